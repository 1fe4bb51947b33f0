"""Where a set of labels puts each joint, as against where a model does."""

from typing import NamedTuple

import numpy as np

from ..core.skeleton import Skeleton
from ..pose.refine import kinship


class Convention(NamedTuple):
    """Per joint, a step towards its twin, one along its bone, and one that is fixed in the view.

    The first two turn with the body, so they also hold for poses that the labels never showed.
    """

    kin: np.ndarray  # (2, J), as `kinship` gives it
    steps: np.ndarray  # (2, J): the length of the step towards each of those
    shift: np.ndarray  # (J, 3)

    @classmethod
    def between(cls, own: np.ndarray, other: np.ndarray, skeleton: Skeleton) -> "Convention":
        """What takes the joints `own` (N, J, 3) to `other`, which is NaN where unknown."""
        kin, rest, steps = kinship(skeleton), other - own, []
        for way in _ways(own, kin):
            steps.append(_median(np.sum(rest * way, axis=2)))
            rest = rest - steps[-1][:, None] * way
        return cls(kin, np.array(steps), _median(rest))

    def applied(self, joints: np.ndarray) -> np.ndarray:
        """The joints (N, J, 3) as the other labels would have them."""
        moves = self.steps[:, None, :, None] * _ways(joints, self.kin)
        return (joints + moves.sum(axis=0) + self.shift).astype(joints.dtype)


def _ways(joints: np.ndarray, kin: np.ndarray) -> np.ndarray:
    """Unit vectors (2, N, J, 3); 0 for a joint that is its own twin."""
    ways = np.array([joints[:, row] - joints for row in kin])
    return ways / np.linalg.norm(ways, axis=3, keepdims=True).clip(1e-6)


def _median(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), 0)
