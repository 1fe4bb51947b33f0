"""Skeletons from depth images, with decision forests."""

from .camera import Camera
from .errors import ForestwalkError
from .skeleton import JOINTS

__version__ = "0.1.0"
__all__ = ["JOINTS", "Camera", "ForestwalkError"]
