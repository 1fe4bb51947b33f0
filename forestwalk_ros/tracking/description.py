"""From joints to a `Person`: their position, heading and box, in the frame that is asked for."""

import math

import numpy as np

from ..core.jit import borrowing_kernel, kernel
from ..core.orientation import orient, quaternion
from ..core.person import Box, Evidence, Person
from ..core.vectors import (
    Vector,
    any_across,
    cross,
    dot,
    plus,
    put,
    row,
    unit,
    vector,
)
from .anatomy import Anatomy
from .body_language import COMBINATIONS, pointing_ray, read_body
from .copying import copied
from .gestures import ARM
from .landmarks import ROWS, level_landmarks
from .observation import NO_FLOOR, Observation
from .posture import POSTURES

_FLESH = 6.0  # patch pixels from a joint to the skin: the top of the head, the soles, the chest
# The position's error is mostly the pose's own, which lasts for many frames, so no filter lessens
# it. Fitted on held-out walks: patch pixels across the line of sight, and more by doubt squared.
_ERROR, _DOUBTFUL_ERROR = 0.8, 5.0
_MORE_IN_DEPTH = 1.0  # of that variance
# The rows of a description: its vectors (3), whose last are the joints, and those of 4 numbers.
_POSITION, _VELOCITY, _HEADING, _CENTRE, _SIZE, _COVARIANCE, _JOINTS = 0, 1, 2, 3, 4, 5, 8
_TURN, _FLOOR = range(2)
_ORIGIN, _SAME_FRAME = np.zeros(3), np.eye(4)


class Figure:
    """A person's joints with their frames, and how they were last seen, in the fixed frame."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, count = anatomy, len(anatomy.twins)
        self._ys, self._zs = np.empty((count, 3)), np.empty((count, 3))
        self._shares, self._arms = np.zeros(len(POSTURES)), np.zeros(2, ARM)
        self._marks = np.empty((ROWS, 4))
        self._posture, self._frames, self._time = 0, 0, -math.inf

    def update(
        self, joints: np.ndarray, confidence: np.ndarray, seen: Observation, time: float = 0.0
    ) -> str:
        """Take the float64 `joints` (J, 3) and float32 `confidence` (J) of a later time, and give
        the posture."""
        self._joints, self._confidence, self._seen = joints, confidence, seen
        elapsed, self._time, self._frames = time - self._time, time, self._frames + 1
        self._posture, self._gestures, self._pointer = _read(
            joints,
            confidence,
            self._anatomy.plan,
            self._anatomy.landmarks,
            seen.up,
            NO_FLOOR if seen.floor is None else seen.floor,
            _ORIGIN if seen.viewpoint is None else seen.viewpoint,
            self._ys,
            self._zs,
            self._marks,
            self._shares,
            self._arms,
            self._posture,
            elapsed,
            self._frames,
        )
        return POSTURES[self._posture]

    def person(
        self,
        number: int,
        score: float,
        evidence: Evidence | None = None,
        placement: np.ndarray | None = None,
        velocity: np.ndarray = _ORIGIN,
        dtype: type = np.float64,
    ) -> Person:
        """`placement` (4, 4) leads from the fixed frame to the person's. `dtype` is of `joints`."""
        anatomy, seen, count = self._anatomy, self._seen, len(self._joints)
        table, fours = np.empty((_JOINTS + count, 3)), np.empty((2, 4))
        orientations, pointing = np.empty((count, 4), np.float32), None
        _describe(
            self._joints,
            self._confidence,
            self._ys,
            self._zs,
            anatomy.middle,
            anatomy.trunk,
            anatomy.unit,
            seen.up,
            NO_FLOOR if seen.floor is None else seen.floor,
            _ORIGIN if seen.viewpoint is None else seen.viewpoint,
            velocity,
            _SAME_FRAME if placement is None else placement,
            table,
            fours,
            orientations,
        )
        if self._pointer >= 0:
            pointing = pointing_ray(self._joints, anatomy.landmarks, self._pointer, seen.floor)
        return Person.of_fields(
            joints=table[_JOINTS:].astype(dtype, copy=False),
            confidence=self._confidence.copy(),  # the track still reads its own
            orientations=orientations,
            id=number,
            evidence=evidence,
            score=score,
            position=table[_POSITION],
            velocity=table[_VELOCITY],
            covariance=table[_COVARIANCE:_JOINTS],
            heading=table[_HEADING],
            box=Box(table[_CENTRE], table[_SIZE], fours[_TURN]),
            posture=POSTURES[self._posture],
            gestures=COMBINATIONS[self._gestures],
            pointing=pointing.moved(placement) if pointing and placement is not None else pointing,
            floor=None if seen.floor is None else fours[_FLOOR],
        )

    def copy(self) -> "Figure":
        """One that goes its own way from its next `update`."""
        return copied(self, "_ys", "_zs", "_shares", "_arms")


@borrowing_kernel
def _read(
    joints: np.ndarray,
    confidence: np.ndarray,
    plan: np.ndarray,
    landmarks: np.ndarray,
    vertical: np.ndarray,
    floor: np.ndarray,
    viewpoint: np.ndarray,
    ys: np.ndarray,
    zs: np.ndarray,
    marks: np.ndarray,
    shares: np.ndarray,
    arms: np.ndarray,
    held: int,
    elapsed: float,
    frames: int,
) -> tuple[int, int, int]:
    """Renews the joints' frames, and gives what `read_body` does."""
    orient(joints, plan, vector(vertical), vector(viewpoint), ys, zs, elapsed)
    up = vector(vertical) if math.isnan(floor[3]) else vector(floor)
    level_landmarks(joints, confidence, landmarks, up, marks)
    return read_body(marks, -floor[3], shares, arms, held, elapsed, frames)


@borrowing_kernel
def _describe(
    joints: np.ndarray,
    confidence: np.ndarray,
    ys: np.ndarray,
    zs: np.ndarray,
    middle: np.ndarray,
    trunk: np.ndarray,
    pixel: float,
    vertical: np.ndarray,
    floor: np.ndarray,
    viewpoint: np.ndarray,
    velocity: np.ndarray,
    placement: np.ndarray,
    table: np.ndarray,
    fours: np.ndarray,
    turns: np.ndarray,
) -> None:
    """Fills the last three: a description's two tables, and the joints' quaternions."""
    shift = placement[0, 3], placement[1, 3], placement[2, 3]
    position, doubt = (0.0, 0.0, 0.0), 1.0
    for j in range(len(joints)):
        left, aim = _turned(placement, row(ys, j)), _turned(placement, row(zs, j))
        turns[j, 0], turns[j, 1], turns[j, 2], turns[j, 3] = quaternion(cross(left, aim), left, aim)
        put(table, _JOINTS + j, plus(shift, 1.0, _turned(placement, row(joints, j))))
        position = plus(position, middle[j], row(joints, j))
        doubt -= middle[j] * confidence[j]

    up = vector(vertical)
    ahead = _heading(ys, zs, trunk, up)
    axes, centre = (ahead, cross(up, ahead), up), (0.0, 0.0, 0.0)
    for k in range(3):
        low, high = math.inf, -math.inf
        for j in range(len(joints)):
            along = dot(row(joints, j), axes[k])
            low, high = min(low, along), max(high, along)
        low, high = low - _FLESH * pixel, high + _FLESH * pixel
        centre, table[_SIZE, k] = plus(centre, (low + high) / 2, axes[k]), high - low
    ahead, up = _turned(placement, ahead), _turned(placement, up)
    x, y, z, fours[_TURN, 3] = quaternion(ahead, cross(up, ahead), up)
    put(fours, _TURN, (x, y, z))

    sight = _turned(placement, plus(position, -1.0, vector(viewpoint)))
    error = (_ERROR + _DOUBTFUL_ERROR * doubt * doubt) * pixel
    ray = unit(sight, up)
    for a in range(3):
        for b in range(3):
            table[_COVARIANCE + a, b] = (
                error * error * ((a == b) + _MORE_IN_DEPTH * ray[a] * ray[b])
            )

    put(table, _POSITION, plus(shift, 1.0, _turned(placement, position)))
    put(table, _VELOCITY, _turned(placement, vector(velocity)))
    put(table, _HEADING, ahead)
    put(table, _CENTRE, plus(shift, 1.0, _turned(placement, centre)))
    normal = _turned(placement, vector(floor))
    put(fours, _FLOOR, normal)
    fours[_FLOOR, 3] = floor[3] - dot(normal, shift)


@kernel
def _heading(ys: np.ndarray, zs: np.ndarray, trunk: np.ndarray, up: Vector) -> Vector:
    """Where the trunk's front points; as that turns to the floor or the sky, its left tells."""
    way = 0.0, 0.0, 0.0
    for k in range(len(trunk)):
        left = row(ys, trunk[k])
        front = cross(left, row(zs, trunk[k]))
        rise = dot(front, up)
        way = plus(plus(plus(way, 1.0, front), -rise, up), abs(rise), cross(left, up))
    return unit(way, any_across(up))


@kernel
def _turned(matrix: np.ndarray, a: Vector) -> Vector:
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)
