"""Skeletons from depth images, with decision forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.camera import Camera
    from .core.errors import ForestwalkError
    from .core.person import Person, id_mask, part_mask
    from .core.skeleton import JOINTS
    from .pipeline import PoseEstimator, Tracker
    from .tracking.fusion import Fusion
    from .tracking.primary import Primary

__version__ = "0.4.0"
__all__ = [
    "JOINTS",
    "Camera",
    "ForestwalkError",
    "Fusion",
    "Person",
    "PoseEstimator",
    "Primary",
    "Tracker",
    "id_mask",
    "part_mask",
]

_MODULES = {
    "JOINTS": "core.skeleton",
    "Camera": "core.camera",
    "ForestwalkError": "core.errors",
    "Fusion": "tracking.fusion",
    "Person": "core.person",
    "PoseEstimator": "pipeline",
    "Primary": "tracking.primary",
    "Tracker": "pipeline",
    "id_mask": "core.person",
    "part_mask": "core.person",
}


def __getattr__(name: str) -> Any:
    # On first use, so that a node can answer Ctrl-C, and a command --help, before numba has loaded.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
