"""The joints that posture and gestures read, in level coordinates and whatever the skeleton."""

import math
from functools import lru_cache

import numpy as np

from ..core.jit import kernel

# Rows. A pair has its left first, then its right, and then the point between the two.
HEAD, SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE, _ROWS = 0, 1, 4, 7, 10, 13, 16, 19
MIDDLE = 2
# Columns: metres along the person's level axes and against gravity, and the confidence.
FORWARD, LEFT, UP, TRUST = range(4)
# What a skeleton may call each pair; the later names are openni_tracker's and REP 155's.
_PAIRS = ("shoulder",), ("elbow",), ("wrist", "hand"), ("hip",), ("knee",), ("ankle", "foot")


@lru_cache(maxsize=8)
def landmark_joints(names: tuple[str, ...]) -> np.ndarray:
    """For each row, its index among a skeleton's joint names; -1 if it has none."""

    def first(*candidates: str) -> int:
        return next((names.index(name) for name in candidates if name in names), -1)

    rows = [first("head")]
    for parts in _PAIRS:
        for side in ("left", "right"):
            rows.append(first(*(f"{word}_{part}" for part in parts for word in (side, side[0]))))
        rows.append(-1)
    return np.array(rows)


@kernel
def level_landmarks(
    joints: np.ndarray, confidence: np.ndarray, rows: np.ndarray, up: np.ndarray
) -> np.ndarray:
    """(rows, 4) of `landmark_joints`. One that is missing is NaN, so nothing holds of it."""
    # Nearly nothing, in a slanted direction: the axis of someone whose shoulders give none.
    x, y, z = 3e-6, 2e-6, 1e-6
    for pair in (SHOULDER, HIP):
        left, right = rows[pair], rows[pair + 1]
        if left >= 0 and right >= 0:
            x += joints[left, 0] - joints[right, 0]
            y += joints[left, 1] - joints[right, 1]
            z += joints[left, 2] - joints[right, 2]
    ax, ay, az = y * up[2] - z * up[1], z * up[0] - x * up[2], x * up[1] - y * up[0]
    lx, ly, lz = up[1] * az - up[2] * ay, up[2] * ax - up[0] * az, up[0] * ay - up[1] * ax
    length = math.sqrt(ax * ax + ay * ay + az * az)
    marks = np.empty((_ROWS, 4))
    for row in range(_ROWS):
        j = rows[row]
        blank = 0.0 if j >= 0 else math.nan
        marks[row, FORWARD] = (joints[j, 0] * ax + joints[j, 1] * ay + joints[j, 2] * az) / length
        marks[row, LEFT] = (joints[j, 0] * lx + joints[j, 1] * ly + joints[j, 2] * lz) / length
        marks[row, UP] = joints[j, 0] * up[0] + joints[j, 1] * up[1] + joints[j, 2] * up[2]
        marks[row, TRUST] = confidence[j] * (j >= 0)
        for column in range(3):
            marks[row, column] += blank
    for pair in range(SHOULDER, _ROWS, 3):
        for column in range(4):
            marks[pair + MIDDLE, column] = (marks[pair, column] + marks[pair + 1, column]) / 2
    return marks


@kernel
def span(marks: np.ndarray, start: int, end: int) -> float:
    """Metres between two rows."""
    squared = 0.0
    for column in range(3):
        squared += (marks[end, column] - marks[start, column]) ** 2
    return math.sqrt(squared)


@kernel
def incline(marks: np.ndarray, start: int, end: int) -> float:
    """Degrees between straight up and the way from one row to another."""
    rise = (marks[end, UP] - marks[start, UP]) / (span(marks, start, end) + 1e-9)
    return math.degrees(math.acos(rise))
