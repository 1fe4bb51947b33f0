"""Which side of a person is their front."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import between, cross, dot, plus, put, row, unit
from .anatomy import Anatomy
from .observation import Pose

_WALKING = 20.0, 45.0  # pixels a second: from here the direction of travel tells, and fully
_CERTAIN = 4.0  # the logit of a facing
# Beside the last facing's 1: a full walk outweighs it, and the pose alone, however sure, does not.
_TRAVEL_WEIGHT, _POSE_WEIGHTS = 1.2, (0.1, 0.6)
_GAIN = 0.35  # per frame, so that one wrong pose does not turn the remembered facing
_BENEFIT_OF_THE_DOUBT = 0.4  # seconds for which someone standing may contradict a certain pose


class Facing:
    """From behind a person looks much as from the front; but nobody turns round between two
    frames, and few walk backwards for long."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._across, self._unit = anatomy.across, anatomy.unit
        self._left, self._contradicted = np.zeros((1, 3)), 0.0

    def is_turned(self, pose: Pose, up: np.ndarray, velocity: np.ndarray, elapsed: float) -> bool:
        """Whether the next pose has left and right the wrong way round."""
        if pose.facing == math.inf or not len(self._across):
            return False
        sureness = min(float(pose.facing), _CERTAIN) / _CERTAIN
        seen = pose.joints, self._across, up, velocity, self._unit, sureness
        turned, self._contradicted = _weigh(*seen, self._left, self._contradicted, elapsed)
        return turned


@kernel
def _weigh(
    joints: np.ndarray,
    pairs: np.ndarray,
    up: np.ndarray,
    velocity: np.ndarray,
    pixel: float,
    sureness: float,
    remembered: np.ndarray,
    contradicted: float,
    elapsed: float,
) -> tuple[bool, float]:
    left, last = (0.0, 0.0, 0.0), row(remembered, 0)
    for k in range(len(pairs)):
        left = plus(left, 1.0, between(joints, pairs[k, 0], pairs[k, 1]))
    left = unit(left, left)
    ahead = cross(left, (up[0], up[1], up[2]))
    pace = dot(ahead, (velocity[0], velocity[1], velocity[2])) / pixel
    walking = min(max(abs(pace) - _WALKING[0], 0.0) / (_WALKING[1] - _WALKING[0]), 1.0)
    support = dot(left, last) + _TRAVEL_WEIGHT * math.copysign(walking, pace)
    turned = support + _POSE_WEIGHTS[0] + _POSE_WEIGHTS[1] * sureness < 0
    contradicted = contradicted + elapsed * sureness if turned and not walking else 0.0
    if contradicted > _BENEFIT_OF_THE_DOUBT:
        turned, last = False, left
    put(remembered, 0, plus(plus(last, -_GAIN, last), -_GAIN if turned else _GAIN, left))
    return turned, contradicted
