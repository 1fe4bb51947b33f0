"""Telling a joint's position from what a source writes when it has lost the joint."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.skeleton import Skeleton

_REACH = 0.8  # of the skeleton's size: 2 m; a real ankle was 1.6 m from the median of raised arms
_SPREAD = 4.0  # times the median joint's distance; it spares labels that are merely in millimetres


def mean_position(labels: Sequence[Sequence[float]]) -> Sequence[float]:
    """The mean of a joint's labels; but a placeholder among them stays one, for all to see."""
    for x, y, z in labels:
        if x == y == z or len(labels) == 1:
            return x, y, z
    return np.mean(labels, axis=0)


def placeholders(joints: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Which of a person's joints (J, 3), in metres in any frame, cannot be positions."""
    found = (joints == joints[:, :1]).all(axis=1)  # 0, 0, 0 and -1, -1, -1 and 9999, 9999, 9999
    if (twins := skeleton.mirrored) is not None:  # left and right in the very same place
        found |= (joints == joints[twins]).all(axis=1) & (twins != np.arange(len(twins)))
    rest = np.flatnonzero(~found & ~np.isnan(joints[:, 0]))
    reach = _REACH * skeleton.size
    if len(rest) and math.hypot(*np.ptp(joints[rest], axis=0)) > reach:  # else none can be that far
        distances = np.linalg.norm(joints[rest] - np.median(joints[rest], axis=0), axis=1)
        found[rest] = distances > max(reach, _SPREAD * np.median(distances))
    return found
