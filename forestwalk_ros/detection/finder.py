"""The detectors by name."""

from collections.abc import Callable

import numpy as np

from ..core.camera import Camera
from ..core.frame import Frame
from ..core.skeleton import Skeleton
from .detector import Detector, MaskDetector, NearestDetector
from .people import PeopleDetector
from .scene import Body, survey

# A skeleton's `finder` names its detector, and a frame with a mask takes "mask".
DETECTORS: dict[str, Callable[[Skeleton], Detector]] = {
    "people": PeopleDetector,
    "nearest": NearestDetector,
    "mask": MaskDetector,
}


def find_bodies(depth: np.ndarray, camera: Camera, skeleton: Skeleton) -> list[Body]:
    """What a skeleton's detector finds in one image, nearest first, with no pose to confirm it."""
    detector = DETECTORS[skeleton.finder](skeleton)
    bodies = detector.find(survey(Frame(depth, camera), detector.uses_floor))
    return sorted(bodies, key=Body.distance)
