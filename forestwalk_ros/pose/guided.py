"""Walks that start from the body network's rough pose, and that pose as it is."""

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import BODY
from ..detection.rough import HEAT, RIVAL_HEAT, SEEN, Rough
from ..modelfile.guided import GuidedForests
from .confidence import guided_confidence
from .estimate import Estimate, Method, Start
from .refine import CONFIDENCE, FOUND, NOW, RIVAL, Refiner
from .upright import Look


class NetworkJoints(Method):
    """The rough pose's own joints, in the order of `rows`."""

    def __init__(self, look: Look, rows: list[int]) -> None:
        self._look, self._rows = look, rows

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """Without a rough pose to start from, it looks for one."""
        places, beliefs = start if isinstance(start, Rough) else self._look(pixels)
        return Estimate(places[self._rows], (beliefs[:, HEAT] * beliefs[:, SEEN])[self._rows])


class GuidedWalk(Method):
    """A short walk per joint from the rough pose, and a cascade that weighs the two."""

    def __init__(self, forests: GuidedForests, walker: Method, look: Look) -> None:
        self._forests, self._walker, self._look = forests, walker, look
        self._refiner = Refiner(forests.cascade, BODY)

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """Without a rough pose to start from, it looks for one. Its confidence is calibrated."""
        rough = start if isinstance(start, Rough) else self._look(pixels)
        (estimate, rough), (*_, lengths, weights) = self.uncalibrated(pixels, rough), self._forests
        joints, trust = estimate.joints, estimate.confidence
        confidence = guided_confidence(pixels, joints, trust, rough.beliefs, lengths, weights)
        return Estimate(joints, confidence, estimate.paths, None, estimate.facing)

    def uncalibrated(self, pixels: np.ndarray, rough: Rough) -> tuple[Estimate, Rough]:
        """With the cascade's own trust; and the rough pose, with its sides named alike."""
        walked = self._walker(pixels, rough.joints)
        pose = walked_pose(walked.joints, *rough)
        estimate, is_turned = self._refiner.refine(pixels, pose, walked.paths)
        return estimate, rough.with_sides_swapped() if is_turned else rough


@kernel
def walked_pose(walked: np.ndarray, places: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """The pose in the making: NOW where the walkers are, and FOUND where the network had them."""
    count = len(walked)
    pose = np.zeros((count, 3, 4), np.float32)
    for j in range(count):
        for axis in range(3):
            pose[j, NOW, axis] = walked[j, axis]
            pose[j, FOUND, axis], pose[j, RIVAL, axis] = places[j, axis], places[count + j, axis]
        pose[j, FOUND, CONFIDENCE] = beliefs[j, HEAT]
        pose[j, RIVAL, CONFIDENCE] = beliefs[j, RIVAL_HEAT]
    return pose
