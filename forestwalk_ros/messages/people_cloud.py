"""People's state as a PointCloud2 with a point per person, and back."""

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..core.person import Box, Person, Pointing
from ..tracking.body_language import GESTURES
from ..tracking.posture import POSTURES
from .cdr import Stamped
from .skeleton_cloud import read_cloud, records_message

_SIDES = ("", "left", "right")
_NO_POINT, _NO_FLOOR = np.full(3, np.nan), np.full(4, np.nan)
_SCALARS = struct.Struct("<7fI4B")  # how `_point` begins


@cache
def _point(joint_count: int) -> np.dtype:
    """What viewers can show comes first, and then the fields that hold several numbers."""
    scalars = [(name, "<f4") for name in ("x", "y", "z", "vx", "vy", "vz", "score")]
    codes = [(name, "u1") for name in ("posture", "gestures", "pointing", "primary")]
    counts = {
        "heading": 3, "covariance": 9, "box_centre": 3, "box_size": 3, "box_orientation": 4,
        "pointing_origin": 3, "pointing_direction": 3, "pointing_on_floor": 3, "floor": 4,
        "joints": 3 * joint_count, "confidence": joint_count, "orientations": 4 * joint_count,
    }  # fmt: skip
    vectors = [(name, "<f4", (count,)) for name, count in counts.items()]
    return np.dtype([*scalars, ("id", "<u4"), *codes, *vectors])


def people_message(
    header: Stamped, people: Sequence[Person], joint_count: int, primary: int | None
) -> bytes:
    """The cloud of people who are in the header's frame. `primary` is an id."""
    data = b"".join([_record(person, person.id == primary) for person in people])
    return records_message(header, _point(joint_count), (1, len(people)), data)


def _record(one: Person, is_primary: bool) -> bytes:
    side, origin, direction, spot = one.pointing or ("", _NO_POINT, _NO_POINT, None)
    gestures = sum([1 << GESTURES.index(gesture) for gesture in one.gestures])
    scalars = _SCALARS.pack(
        *one.position.tolist(), *one.velocity.tolist(), one.score, one.id,
        POSTURES.index(one.posture), gestures, _SIDES.index(side), is_primary,
    )  # fmt: skip
    vectors = (
        one.heading, one.covariance, *one.box,
        origin, direction, _NO_POINT if spot is None else spot,
        _NO_FLOOR if one.floor is None else one.floor,
        one.joints, one.confidence, one.orientations,
    )  # fmt: skip
    return scalars + np.concatenate(vectors, axis=None, dtype="<f4").tobytes()


def read_people(message: Any) -> list[Person]:
    """The people of a message on `~/people`, in the frame of its header."""
    points = read_cloud(message).ravel()
    fields = points.dtype.names or ()
    if missing := [name for name in _point(1).names or () if name not in fields]:
        raise RecordingError(f"this is no cloud of people: it has no field {missing[0]!r}")
    try:
        return [_person(point) for point in points]
    except (IndexError, TypeError, ValueError) as error:
        raise RecordingError(f"a cloud of people has a faulty field: {error}") from error


def _person(point: np.void) -> Person:
    def needed(*names: str, shape: tuple[int, ...] = (3,), kind: type = np.float64) -> np.ndarray:
        values: np.ndarray = np.array([point[name] for name in names], kind).reshape(shape)
        if not np.isfinite(values).all():
            raise ValueError(f"{names[0]} is not finite")
        return values

    def optional(name: str, count: int) -> np.ndarray | None:
        return None if np.isnan(point[name]).any() else needed(name, shape=(count,))

    joints, pointing = needed("joints", shape=(-1, 3), kind=np.float32), None
    if side := _SIDES[point["pointing"]]:
        ray = needed("pointing_origin"), needed("pointing_direction")
        pointing = Pointing(side, *ray, optional("pointing_on_floor", 3))
    gestures = int(point["gestures"])
    return Person(
        joints,
        needed("confidence", shape=(len(joints),), kind=np.float32),
        needed("orientations", shape=(len(joints), 4), kind=np.float32),
        int(point["id"]),
        score=float(needed("score", shape=())),
        position=needed("x", "y", "z"),
        velocity=needed("vx", "vy", "vz"),
        covariance=needed("covariance", shape=(3, 3)),
        heading=needed("heading"),
        box=Box(needed("box_centre"), needed("box_size"), needed("box_orientation", shape=(4,))),
        posture=POSTURES[point["posture"]],
        gestures=tuple(name for bit, name in enumerate(GESTURES) if gestures >> bit & 1),
        pointing=pointing,
        floor=optional("floor", 4),
    )
