"""Where a set of labels puts each joint, as against where a model does."""

from typing import NamedTuple

import numpy as np

from ..core.skeleton import Skeleton
from ..pose.refine import TWIN, kinship


class Convention(NamedTuple):
    """Per joint, a step towards its twin, which turns with the body, and a shift in the view.

    Steps along the bones are left out. Taking one tracker's longer arms to every other pose and
    person gained 0.003 on its own labels, and lost 0.02 on motion capture.
    """

    twins: np.ndarray  # (J)
    inwards: np.ndarray  # (J, 1)
    shift: np.ndarray  # (J, 3)

    @classmethod
    def between(cls, own: np.ndarray, other: np.ndarray, skeleton: Skeleton) -> "Convention":
        """What takes the joints `own` (N, J, 3) to `other`, which is NaN where unknown."""
        ways = _ways(own, twins := kinship(skeleton)[TWIN])
        inwards = _median(np.sum((other - own) * ways, axis=2, keepdims=True))
        return cls(twins, inwards, _median(other - own - inwards * ways))

    def applied(self, joints: np.ndarray) -> np.ndarray:
        """The joints (N, J, 3) as the other labels would have them."""
        return (joints + self.inwards * _ways(joints, self.twins) + self.shift).astype(joints.dtype)


def _ways(joints: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """Unit vectors; 0 for a joint that is its own twin."""
    ways = joints[:, twins] - joints
    return ways / np.linalg.norm(ways, axis=2, keepdims=True).clip(1e-6)


def _median(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=0), 0)
