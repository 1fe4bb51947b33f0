"""From joints to a `Person`: their position, heading and box, in the frame that is asked for."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.orientation import orient, quaternion
from ..core.person import Box, Evidence, Person
from ..core.vectors import Vector, any_across, cross, dot, plus, put, row, unit
from .anatomy import Anatomy
from .body_language import BodyLanguage, Reading
from .observation import Observation

_FLESH = 6.0  # patch pixels from a joint to the skin: the top of the head, the soles, the chest
# The position's error is mostly the pose's own, which lasts for many frames, so no filter lessens
# it. Fitted on held-out walks: patch pixels across the line of sight, and more by doubt squared.
_ERROR, _DOUBTFUL_ERROR = 0.8, 5.0
_MORE_IN_DEPTH = 1.0  # of that variance
_POSITION, _VELOCITY, _HEADING, _CENTRE, _SIZE, _COVARIANCE = range(6)
_ORIGIN, _NO_FLOOR, _SAME_FRAME = np.zeros(3), np.zeros(4), np.eye(4)


class Figure:
    """A person's joints with their frames, and how they were last seen, in the fixed frame."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy, self._language = anatomy, BodyLanguage(anatomy.skeleton)
        self._ys, self._zs = np.empty((len(anatomy.twins), 3)), np.empty((len(anatomy.twins), 3))
        self._time = -math.inf

    def update(
        self, joints: np.ndarray, confidence: np.ndarray, seen: Observation, time: float = 0.0
    ) -> Reading:
        """Take the float64 `joints` (J, 3) and float32 `confidence` (J) of a later time."""
        self._viewpoint = _ORIGIN if seen.viewpoint is None else seen.viewpoint
        self._joints, self._confidence, self._seen = joints, confidence, seen
        elapsed, self._time = time - self._time, time
        orient(joints, self._anatomy.plan, seen.up, self._viewpoint, self._ys, self._zs, elapsed)
        self._reading = self._language.update(joints, confidence, seen.up, seen.floor, time)
        return self._reading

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
        anatomy, seen, (posture, gestures, pointing) = self._anatomy, self._seen, self._reading
        joints, orientations, table, turn, floor = _describe(
            self._joints,
            self._confidence,
            self._ys,
            self._zs,
            anatomy.middle,
            anatomy.trunk,
            anatomy.unit,
            seen.up,
            _NO_FLOOR if seen.floor is None else seen.floor,
            self._viewpoint,
            velocity,
            _SAME_FRAME if placement is None else placement,
        )
        return Person(
            joints.astype(dtype, copy=False),
            self._confidence,
            orientations,
            number,
            evidence,
            score,
            table[_POSITION],
            table[_VELOCITY],
            table[_COVARIANCE:],
            table[_HEADING],
            Box(table[_CENTRE], table[_SIZE], turn),
            posture,
            gestures,
            pointing.moved(placement) if pointing and placement is not None else pointing,
            None if seen.floor is None else floor,
        )


@kernel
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
) -> tuple[np.ndarray, ...]:
    """The joints, their quaternions, a table of vectors, the box's quaternion and the floor."""
    places, turns = np.empty((len(joints), 3)), np.empty((len(joints), 4), np.float32)
    table, box_turn, plane = np.empty((_COVARIANCE + 3, 3)), np.empty(4), np.empty(4)
    shift = placement[0, 3], placement[1, 3], placement[2, 3]
    position, doubt = (0.0, 0.0, 0.0), 1.0
    for j in range(len(joints)):
        y, z = _turned(placement, row(ys, j)), _turned(placement, row(zs, j))
        turns[j, 0], turns[j, 1], turns[j, 2], turns[j, 3] = quaternion(cross(y, z), y, z)
        put(places, j, plus(shift, 1.0, _turned(placement, row(joints, j))))
        position = plus(position, middle[j], row(joints, j))
        doubt -= middle[j] * confidence[j]

    up = vertical[0], vertical[1], vertical[2]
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
    box_turn[0], box_turn[1], box_turn[2], box_turn[3] = quaternion(ahead, cross(up, ahead), up)

    sight = _turned(placement, plus(position, -1.0, (viewpoint[0], viewpoint[1], viewpoint[2])))
    error = (_ERROR + _DOUBTFUL_ERROR * doubt * doubt) * pixel
    ray = unit(sight, up)
    for a in range(3):
        for b in range(3):
            table[_COVARIANCE + a, b] = (
                error * error * ((a == b) + _MORE_IN_DEPTH * ray[a] * ray[b])
            )

    put(table, _POSITION, plus(shift, 1.0, _turned(placement, position)))
    put(table, _VELOCITY, _turned(placement, (velocity[0], velocity[1], velocity[2])))
    put(table, _HEADING, ahead)
    put(table, _CENTRE, plus(shift, 1.0, _turned(placement, centre)))
    normal = _turned(placement, (floor[0], floor[1], floor[2]))
    plane[0], plane[1], plane[2] = normal
    plane[3] = floor[3] - dot(normal, shift)
    return places, turns, table, box_turn, plane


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
