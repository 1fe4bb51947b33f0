"""One person's posture and gestures, from their joints and the direction of gravity."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.person import Pointing
from .gestures import POINTING, RAISED, WAVING, read_arms
from .landmarks import SHOULDER, WRIST
from .posture import POSTURES, read_posture, steady_posture

GESTURES = ("left_hand_raised", "right_hand_raised", "waving")
_LYING = POSTURES.index("lying")
_UNSETTLED = 5  # frames, in which a first wrong reading is not held on to
_FARTHEST_SPOT = 15.0  # metres along a ray; from there on, a degree moves the spot by 3 m
# By a bit for each of GESTURES.
COMBINATIONS = [tuple(g for k, g in enumerate(GESTURES) if bits >> k & 1) for bits in range(8)]


def pointing_ray(
    joints: np.ndarray, rows: np.ndarray, side: int, floor: np.ndarray | None
) -> Pointing | None:
    """From the shoulder through the wrist. `rows` are as `landmark_joints`."""
    wrist = joints[rows[WRIST + side]].copy()
    way = wrist - joints[rows[SHOULDER + side]]
    if not (length := math.sqrt(way @ way)):
        return None
    direction, spot = way / length, None
    if floor is not None:
        height, descent = floor[:3] @ wrist + floor[3], -floor[:3] @ direction
        if 0 <= height < _FARTHEST_SPOT * descent:
            spot = wrist + direction * height / descent
    return Pointing(("left", "right")[side], wrist, direction, spot)


@kernel
def read_body(
    marks: np.ndarray,
    floor_level: float,
    shares: np.ndarray,
    arms: np.ndarray,
    held: int,
    elapsed: float,
    frames: int,
) -> tuple[int, int, int]:
    """The posture, a bit for each of GESTURES, and the side that points or -1.

    A first pose, after an infinite time, is judged alone, and later ones do not flicker.
    """
    seen = read_posture(marks, floor_level, held if frames > _UNSETTLED else -1)
    posture = steady_posture(shares, held, seen, elapsed, frames)
    read_arms(marks, arms, elapsed, posture != _LYING)
    left, right = arms[0].doing, arms[1].doing
    bits = (left & RAISED > 0) + 2 * (right & RAISED > 0) + 4 * ((left | right) & WAVING > 0)
    return posture, bits, 1 if right & POINTING else 0 if left & POINTING else -1
