"""The joints that posture and gestures read, in level coordinates and whatever the skeleton."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import Vector, between, cross, dot, plus, row

# Rows. A pair has its left first, then its right, and then the point between the two.
HEAD, SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE, ROWS = 0, 1, 4, 7, 10, 13, 16, 19
MIDDLE = 2
# Columns: metres along the person's level axes and against gravity, and the confidence.
FORWARD, LEFT, UP, TRUST = range(4)
# What a skeleton may call each pair; the later names are openni_tracker's and REP 155's.
_PAIRS = ("shoulder",), ("elbow",), ("wrist", "hand"), ("hip",), ("knee",), ("ankle", "foot")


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
    joints: np.ndarray, confidence: np.ndarray, rows: np.ndarray, up: Vector, marks: np.ndarray
) -> None:
    """Fills `marks` (ROWS, 4), by `landmark_joints`. Of a missing one, NaN, nothing holds."""
    # Nearly nothing, in a slanted direction: the axis of someone whose shoulders give none.
    left = 3e-6, 2e-6, 1e-6
    for pair in (SHOULDER, HIP):
        if rows[pair] >= 0 and rows[pair + 1] >= 0:
            left = plus(left, 1.0, between(joints, rows[pair + 1], rows[pair]))
    ahead = cross(left, up)
    left, length = cross(up, ahead), math.sqrt(dot(ahead, ahead))
    for mark in range(ROWS):
        j = rows[mark]
        place = row(joints, j) if j >= 0 else (math.nan, math.nan, math.nan)
        marks[mark, FORWARD] = dot(place, ahead) / length
        marks[mark, LEFT] = dot(place, left) / length
        marks[mark, UP], marks[mark, TRUST] = dot(place, up), confidence[j] * (j >= 0)
    for pair in range(SHOULDER, ROWS, 3):
        for column in range(4):
            marks[pair + MIDDLE, column] = (marks[pair, column] + marks[pair + 1, column]) / 2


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
