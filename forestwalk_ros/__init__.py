"""Skeletons from depth images, with decision forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .camera import Camera
    from .errors import ForestwalkError
    from .estimator import PoseEstimator
    from .people.tracker import Tracker
    from .person import Person, id_mask, part_mask
    from .skeleton import JOINTS

__version__ = "0.1.0"
__all__ = [
    "JOINTS",
    "Camera",
    "ForestwalkError",
    "Person",
    "PoseEstimator",
    "Tracker",
    "id_mask",
    "part_mask",
]

_MODULES = {
    "JOINTS": "skeleton",
    "Camera": "camera",
    "ForestwalkError": "errors",
    "Person": "person",
    "PoseEstimator": "estimator",
    "Tracker": "people.tracker",
    "id_mask": "person",
    "part_mask": "person",
}


def __getattr__(name: str) -> Any:
    # On first use, so that a node can answer Ctrl-C, and a command --help, before numba has loaded.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
