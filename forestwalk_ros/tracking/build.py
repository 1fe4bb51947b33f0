"""How large a person is, by which they are known again."""

import math
from operator import mul, sub

import numpy as np

from ..core.jit import borrowing_kernel
from ..core.vectors import dot, row, vector
from .anatomy import Anatomy
from .bones import LENGTH, WEIGHT
from .copying import copied
from .landmarks import HEAD

# Patch pixels by which two measurements of one person differ: always, and more from one frame.
_BONE_ERRORS, _HEIGHT_ERRORS = (1.0, 1.25), (1.0, 2.0)
_ON_THE_FLOOR = -2.0, 11.0  # pixels above it that the lowest joint may be; else it is no floor
_SCATTER = 2  # after LENGTH and WEIGHT: the weighted sum of the heights' squared deviations
_STRANGERS = 0.08  # the share by which the sizes of two adults differ
_TAILS = 6.0  # the degrees of freedom of Student's t: some poses are wrong in spite of confidence


class Build:
    """The bones' lengths, and the height of the head of someone who stands on a floor."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.bones, self._height = np.zeros((len(anatomy.twins), 2)), np.zeros(3)
        self._unit, self._head = anatomy.unit, int(anatomy.landmarks[HEAD])
        self._measured = np.zeros((len(anatomy.twins), 3)), np.zeros(4)  # the last joints and floor

    def learn_height(self, joints: np.ndarray, confidence: np.ndarray, floor: np.ndarray) -> None:
        """Add a pose, with the floor (4) that it stands on, or NO_FLOOR."""
        if _learn_height(self._height, joints, confidence, self._head, floor, self._unit):
            self._measured = joints, floor

    @property
    def poses(self) -> float:
        """About how many confident poses the bones rest on."""
        return sum(self.bones[:, WEIGHT].tolist()) / len(self.bones)

    def likeness(self, other: "Build") -> float:
        """The log of how much likelier the two are one person than two; 0 if nothing is known."""
        (joints, floor), (always, once) = self._measured, _HEIGHT_ERRORS
        # Where little floor is in view, it may be another plane each time.
        tilt = map(sub, floor.tolist(), other._measured[1].tolist())
        step = sum(map(mul, tilt, [*joints[self._head].tolist(), 1]))
        more = math.hypot(step, self._unsteadiness(), other._unsteadiness()) / self._unit
        errors = [_BONE_ERRORS] * len(self.bones) + [(math.hypot(always, more), once)]
        precision = larger = 0.0
        for (own, own_weight), (others, others_weight), (always, once) in zip(
            self._measures(), other._measures(), errors, strict=True
        ):
            if own > 0 and others > 0:
                variance = always * always + once * once * (1 / own_weight + 1 / others_weight)
                length = (own + others) / 2
                precision += length * length / variance
                larger += length * (own - others) / variance
        if not precision:
            return 0.0
        share, variance = larger / precision, self._unit**2 / precision  # by which this is larger
        return _log_density(share, variance) - _log_density(share, variance + _STRANGERS**2)

    def copy(self) -> "Build":
        """One that goes its own way from here."""
        return copied(self, "bones", "_height")

    def _unsteadiness(self) -> float:
        """The heights' standard deviation, which is large for somebody who stoops."""
        _, weight, scatter = self._height.tolist()
        return math.sqrt(abs(scatter) / max(weight, 1e-9))

    def _measures(self) -> list[list[float]]:
        return [*self.bones.tolist(), self._height.tolist()[:_SCATTER]]


@borrowing_kernel
def _learn_height(
    known: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    head: int,
    floor: np.ndarray,
    unit: float,
) -> bool:
    up, lowest = vector(floor), math.inf
    for j in range(len(joints)):
        lowest = min(lowest, dot(row(joints, j), up) + floor[3])
    if head < 0 or not _ON_THE_FLOOR[0] < lowest / unit < _ON_THE_FLOOR[1]:
        return False
    sure = np.float64(confidence[head])
    height, weight = dot(row(joints, head), up) + floor[3], sure * sure * sure * sure + 1e-6
    surprise = height - known[LENGTH]
    known[WEIGHT] += weight
    known[LENGTH] += surprise * weight / known[WEIGHT]
    known[_SCATTER] += weight * surprise * (height - known[LENGTH])
    return True


def _log_density(x: float, variance: float) -> float:
    return -(math.log(variance) + (_TAILS + 1) * math.log1p(x * x / variance / _TAILS)) / 2
