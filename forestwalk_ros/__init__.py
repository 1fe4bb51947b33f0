"""Skeletons from depth images, with decision forests."""

from .camera import Camera
from .errors import ForestwalkError
from .estimator import PoseEstimator
from .people.tracker import Tracker
from .person import Person, id_mask
from .skeleton import JOINTS

__version__ = "0.1.0"
__all__ = ["JOINTS", "Camera", "ForestwalkError", "Person", "PoseEstimator", "Tracker", "id_mask"]
