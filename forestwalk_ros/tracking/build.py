"""How large a person is, by which they are known again."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import dot, row
from .anatomy import Anatomy
from .bones import LENGTH, WEIGHT, learn_bones

# Patch pixels by which two measurements of one person differ: always, and more from one frame.
_BONE_ERRORS, _HEIGHT_ERRORS = (1.0, 1.25), (1.0, 2.0)
_ON_THE_FLOOR = -2.0, 11.0  # pixels above it that the lowest joint may be; else it is no floor
_NO_FLOOR = np.array([0, 0, 0, math.inf])  # which nobody is on
_SCATTER = 2  # after LENGTH and WEIGHT: the weighted sum of the heights' squared deviations
_STRANGERS = 0.08  # the share by which the sizes of two adults differ
_TAILS = 6.0  # the degrees of freedom of Student's t: some poses are wrong in spite of confidence


class Build:
    """The bones' lengths, and the height of the head of someone who stands on a floor."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, self.bones = anatomy, np.zeros((len(anatomy.twins), 2))
        self._height = np.zeros(3)
        self._floor, self._head = np.zeros(4), np.zeros(3)  # of the last height

    def learn(self, joints: np.ndarray, confidence: np.ndarray) -> None:
        """Add a pose."""
        learn_bones(self.bones, joints, confidence, self._anatomy.plan, self._anatomy.equals)

    def learn_height(
        self, joints: np.ndarray, confidence: np.ndarray, floor: np.ndarray | None
    ) -> None:
        """Add a pose, with the floor (4) that it stands on, if any."""
        floor = _NO_FLOOR if floor is None or self._anatomy.head < 0 else floor
        head, unit = self._anatomy.head, self._anatomy.unit
        if _learn_height(self._height, joints, confidence.item(head), head, floor, unit):
            self._floor, self._head = floor, joints[head].copy()

    @property
    def poses(self) -> float:
        """About how many confident poses the bones rest on."""
        return self.bones[:, WEIGHT].sum() / len(self.bones)

    def likeness(self, other: "Build") -> float:
        """The log of how much likelier the two are one person than two; 0 if nothing is known."""
        own, others = self._measures(), other._measures()
        is_known = (own > 0).all(axis=1) & (others > 0).all(axis=1)
        if not is_known.any():
            return 0.0
        errors = np.array([_BONE_ERRORS] * len(self.bones) + [_HEIGHT_ERRORS]) * self._anatomy.unit
        # Where little floor is in view, it may be another plane each time.
        step = (self._floor - other._floor) @ (*self._head, 1)
        errors[-1, 0] = math.hypot(errors[-1, 0], step, self._unsteadiness(), other._unsteadiness())
        own, others, (always, once) = own[is_known], others[is_known], errors[is_known].T
        variances = always**2 + once**2 * (1 / own[:, WEIGHT] + 1 / others[:, WEIGHT])
        lengths, gaps = (own + others)[:, LENGTH] / 2, (own - others)[:, LENGTH]
        variance = 1 / (lengths**2 / variances).sum()
        share = variance * (gaps * lengths / variances).sum()  # by which this one is larger
        return _log_density(share, variance) - _log_density(share, variance + _STRANGERS**2)

    def _unsteadiness(self) -> float:
        """The heights' standard deviation, which is large for somebody who stoops."""
        return math.sqrt(abs(self._height[_SCATTER]) / max(self._height[WEIGHT], 1e-9))

    def _measures(self) -> np.ndarray:
        return np.vstack([self.bones, self._height[:_SCATTER]])


@kernel
def _learn_height(
    known: np.ndarray, joints: np.ndarray, sure: float, head: int, floor: np.ndarray, unit: float
) -> bool:
    up, lowest = (floor[0], floor[1], floor[2]), math.inf
    for j in range(len(joints)):
        lowest = min(lowest, dot(row(joints, j), up) + floor[3])
    if not _ON_THE_FLOOR[0] < lowest / unit < _ON_THE_FLOOR[1]:
        return False
    height, weight = dot(row(joints, head), up) + floor[3], sure * sure * sure * sure + 1e-6
    surprise = height - known[LENGTH]
    known[WEIGHT] += weight
    known[LENGTH] += surprise * weight / known[WEIGHT]
    known[_SCATTER] += weight * surprise * (height - known[LENGTH])
    return True


def _log_density(x: float, variance: float) -> float:
    return -(math.log(variance) + (_TAILS + 1) * math.log1p(x * x / variance / _TAILS)) / 2
