"""Walks that start from the body network's rough pose, and that pose as it is."""

from collections.abc import Callable

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import BODY
from ..detection.rough import HEAT, RIVAL_HEAT, SEEN, Rough
from ..forest.cascade import TWIN, Plan
from ..modelfile.guided import GuidedForests
from .confidence import guided_confidence, guided_cues
from .estimate import Estimate, Method, Start
from .refine import CONFIDENCE, FOUND, NOW, RIVAL, kinship, refine
from .walks import Walker, walk

Look = Callable[[np.ndarray], Rough]  # from a patch's pixels


class Looking:
    """`method`, which needs a rough pose."""

    def __init__(self, method: Method, look: Look) -> None:
        self._method, self._look = method, look

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """Without a rough pose to start from, it looks for one."""
        return self._method(pixels, start if isinstance(start, Rough) else self._look(pixels))


def network_joints(rows: list[int], pixels: np.ndarray, rough: Rough) -> Estimate:
    """The rough pose's own joints, in the order of `rows`."""
    return Estimate(rough.places[rows], (rough.beliefs[:, HEAT] * rough.beliefs[:, SEEN])[rows])


class GuidedWalk:
    """A short walk per joint from the rough pose, and a cascade that weighs the two."""

    def __init__(self, forests: GuidedForests, walker: Walker) -> None:
        _, cascade, lengths, weights = forests
        self._plan = walker.plan, kinship(BODY), cascade.plan, lengths, weights

    def __call__(self, pixels: np.ndarray, rough: Rough) -> Estimate:
        """Its confidence is calibrated."""
        joints, confidence, paths, facing, _ = _guided_walk(pixels, *rough, *self._plan)
        return Estimate(joints, confidence, paths, None, facing)

    def with_cues(self, pixels: np.ndarray, rough: Rough) -> tuple[np.ndarray, np.ndarray]:
        """The joints, and the cues that their confidence weighs."""
        joints, *_, cues = _guided_walk(pixels, *rough, *self._plan)
        return joints, cues


@kernel
def _guided_walk(
    pixels: np.ndarray,
    places: np.ndarray,
    beliefs: np.ndarray,
    walking: tuple,
    kin: np.ndarray,
    refining: Plan,
    lengths: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
    walked, _, so_far = walk(pixels, places, *walking)
    pose = walked_pose(walked, places, beliefs)
    joints, trust, paths, turned = refine(pixels, pose, so_far, kin, refining)
    renamed = np.empty((len(joints), 3), np.float32)
    for j in range(len(joints)):
        for k in range(3):
            renamed[j, k] = beliefs[kin[TWIN, j] if turned > 0 else j, k]
    cues = guided_cues(pixels, joints, trust, renamed, lengths)
    confidence = guided_confidence(pixels, joints, cues, renamed, lengths, weights)
    return joints, confidence, paths, abs(turned), cues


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
