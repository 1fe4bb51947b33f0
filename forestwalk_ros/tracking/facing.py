"""Which side of a person is their front.

From behind a person looks much as from the front; but nobody turns round between two frames, and
few walk backwards for long.
"""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import Vector, between, cross, dot, plus, put, row, unit

_WALKING = 20.0, 45.0  # pixels a second: from here the direction of travel tells, and fully
_CERTAIN = 4.0  # the logit of a facing
# Beside the last facing's 1: a full walk outweighs it, and the pose alone, however sure, does not.
_TRAVEL_WEIGHT, _POSE_WEIGHTS = 1.2, (0.1, 0.6)
_GAIN = 0.35  # per frame, so that one wrong pose does not turn the remembered facing
_BENEFIT_OF_THE_DOUBT = 0.4  # seconds for which someone standing may contradict a certain pose
# The rows of a memory (2, 3): the person's left of late, and the seconds that it was contradicted.
_LEFT, _CONTRADICTED = range(2)


@kernel
def is_turned(
    memory: np.ndarray,
    joints: np.ndarray,
    facing: float,
    pairs: np.ndarray,
    up: Vector,
    velocity: Vector,
    elapsed: float,
    pixel: float,
) -> bool:
    """Whether the next `Pose` has left and right the wrong way round. `pairs` are `across`."""
    if facing == math.inf or len(pairs) == 0:
        return False
    left, last, sureness = (0.0, 0.0, 0.0), row(memory, _LEFT), min(facing, _CERTAIN) / _CERTAIN
    for k in range(len(pairs)):
        left = plus(left, 1.0, between(joints, pairs[k, 0], pairs[k, 1]))
    left = unit(left, left)
    pace = dot(cross(left, up), velocity) / pixel
    walking = min(max(abs(pace) - _WALKING[0], 0.0) / (_WALKING[1] - _WALKING[0]), 1.0)
    support = dot(left, last) + _TRAVEL_WEIGHT * math.copysign(walking, pace)
    turned = support + _POSE_WEIGHTS[0] + _POSE_WEIGHTS[1] * sureness < 0
    contradicted = memory[_CONTRADICTED, 0] + elapsed * sureness
    memory[_CONTRADICTED, 0] = contradicted if turned and not walking else 0.0
    if memory[_CONTRADICTED, 0] > _BENEFIT_OF_THE_DOUBT:
        turned, last = False, left
    put(memory, _LEFT, plus(plus(last, -_GAIN, last), -_GAIN if turned else _GAIN, left))
    return turned
