"""How large a person is, by which they are known again."""

import math

import numpy as np

from .anatomy import Anatomy
from .bones import LENGTH, WEIGHT, learn_bones

# Patch pixels by which two measurements of one person differ: always, and more from one frame.
_BONE_ERRORS, _HEIGHT_ERRORS = (1.0, 1.25), (1.1, 0.75)
_STRANGERS = 0.08  # the share by which the sizes of two adults differ
_TAILS = 6.0  # the degrees of freedom of Student's t: some poses are wrong in spite of confidence


class Build:
    """The bones' lengths, and the height of the head of someone who stands on a floor."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, self.bones = anatomy, np.zeros((len(anatomy.twins), 2))
        self._height, self._weight = 0.0, 0.0

    def learn(self, joints: np.ndarray, confidence: np.ndarray) -> None:
        """Add a pose."""
        learn_bones(self.bones, joints, confidence, self._anatomy.plan, self._anatomy.equals)

    def learn_height(self, metres: float, confidence: float) -> None:
        """Add a height of the head."""
        weight = confidence**4 + 1e-6
        self._weight += weight
        self._height += (metres - self._height) * weight / self._weight

    def likeness(self, other: "Build") -> float:
        """The log of how much likelier the two are one person than two; 0 if nothing is known."""
        own, others = self._measures(), other._measures()
        is_known = (own > 0).all(axis=1) & (others > 0).all(axis=1)
        if not is_known.any():
            return 0.0
        errors = np.array([_BONE_ERRORS] * len(self.bones) + [_HEIGHT_ERRORS]) * self._anatomy.unit
        own, others, (always, once) = own[is_known], others[is_known], errors[is_known].T
        variances = always**2 + once**2 * (1 / own[:, WEIGHT] + 1 / others[:, WEIGHT])
        lengths, gaps = (own + others)[:, LENGTH] / 2, (own - others)[:, LENGTH]
        variance = 1 / (lengths**2 / variances).sum()
        share = variance * (gaps * lengths / variances).sum()  # by which this one is larger
        return _log_density(share, variance) - _log_density(share, variance + _STRANGERS**2)

    def _measures(self) -> np.ndarray:
        return np.vstack([self.bones, (self._height, self._weight)])


def _log_density(x: float, variance: float) -> float:
    return -(math.log(variance) + (_TAILS + 1) * math.log1p(x * x / variance / _TAILS)) / 2
