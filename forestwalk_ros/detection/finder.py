"""The detectors by name."""

import numpy as np

from ..core.camera import Camera
from ..core.frame import Frame
from ..core.skeleton import Skeleton
from ..modelfile.networks import Networks
from .detector import Detector, MaskDetector, NearestDetector
from .people import PeopleDetector
from .scene import Body, survey

# A skeleton's `finder` names its detector, and a frame with a mask takes "mask".
DETECTORS: dict[str, type[Detector]] = {
    "people": PeopleDetector,
    "nearest": NearestDetector,
    "mask": MaskDetector,
}


def find_bodies(
    depth: np.ndarray, camera: Camera, skeleton: Skeleton, networks: Networks | None = None
) -> list[Body]:
    """What a skeleton's detector finds in one image, nearest first."""
    detector = DETECTORS[skeleton.finder](skeleton, networks)
    bodies = detector.find(survey(Frame(depth, camera), detector.uses_floor))
    return sorted(bodies, key=Body.distance)
