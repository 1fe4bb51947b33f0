"""One person's posture and gestures, from their joints and the direction of gravity."""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.person import Pointing
from ..core.skeleton import Skeleton
from .gestures import ARM, POINTING, RAISED, WAVING, read_arms
from .landmarks import SHOULDER, WRIST, landmark_joints, level_landmarks
from .posture import POSTURES, read_posture, steady_posture

GESTURES = ("left_hand_raised", "right_hand_raised", "waving")
_LYING = POSTURES.index("lying")
_UNSETTLED = 5  # frames, in which a first wrong reading is not held on to
_FARTHEST_SPOT = 15.0  # metres along a ray; from there on, a degree moves the spot by 3 m
# By a bit for each of GESTURES.
_COMBINATIONS = [tuple(g for k, g in enumerate(GESTURES) if bits >> k & 1) for bits in range(8)]


class Reading(NamedTuple):
    """As the fields of a `Person`."""

    posture: str
    gestures: tuple[str, ...]
    pointing: Pointing | None


class BodyLanguage:
    """Reads one person. The first `update` judges its pose alone, and later ones do not flicker."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._rows = landmark_joints(skeleton.names)
        self._shares, self._arms = np.zeros(len(POSTURES)), np.zeros(2, ARM)
        self._posture, self._frames, self._time = 0, 0, -math.inf

    def update(
        self,
        joints: np.ndarray,
        confidence: np.ndarray,
        up: np.ndarray,
        floor: np.ndarray | None = None,
        time: float = 0.0,
    ) -> Reading:
        """`joints` (J, 3), the unit vector `up` and `floor` (4) are in any one frame, which may
        differ from call to call. `time` is in seconds."""
        joints, up = np.array(joints, np.float64), np.array(up, np.float64)
        elapsed, self._time = max(time - self._time, 0.0), time
        self._frames += 1
        if floor is not None:
            up = np.array(floor[:3], np.float64)
        level = math.nan if floor is None else -float(floor[3])
        seen = joints, np.array(confidence, np.float64), self._rows, up, level
        memory = self._shares, self._arms, self._posture, elapsed, self._frames
        self._posture, bits, side = _read(*seen, *memory)
        pointing = None if side < 0 else self._ray(joints, side, floor)
        return Reading(POSTURES[self._posture], _COMBINATIONS[bits], pointing)

    def _ray(self, joints: np.ndarray, side: int, floor: np.ndarray | None) -> Pointing | None:
        wrist = joints[self._rows[WRIST + side]]
        way = wrist - joints[self._rows[SHOULDER + side]]
        if not (length := math.sqrt(way @ way)):
            return None
        direction, spot = way / length, None
        if floor is not None:
            height, descent = floor[:3] @ wrist + floor[3], -floor[:3] @ direction
            if 0 <= height < _FARTHEST_SPOT * descent:
                spot = wrist + direction * height / descent
        return Pointing(("left", "right")[side], wrist, direction, spot)


@kernel
def _read(
    joints: np.ndarray,
    confidence: np.ndarray,
    rows: np.ndarray,
    up: np.ndarray,
    floor_level: float,
    shares: np.ndarray,
    arms: np.ndarray,
    held: int,
    elapsed: float,
    frames: int,
) -> tuple[int, int, int]:
    """The posture, a bit for each of GESTURES, and the side that points or -1."""
    marks = level_landmarks(joints, confidence, rows, up)
    seen = read_posture(marks, floor_level, held if frames > _UNSETTLED else -1)
    posture = steady_posture(shares, held, seen, elapsed, frames)
    read_arms(marks, arms, elapsed, posture != _LYING)
    left, right = arms[0].doing, arms[1].doing
    bits = (left & RAISED > 0) + 2 * (right & RAISED > 0) + 4 * ((left | right) & WAVING > 0)
    return posture, bits, 1 if right & POINTING else 0 if left & POINTING else -1
