"""People's state as a PointCloud2 with a point per person, and back."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..core.person import Box, Person, Pointing
from ..tracking.body_language import GESTURES
from ..tracking.posture import POSTURES
from .classes import Classes
from .skeleton_cloud import read_cloud, records_message

_SIDES = ("", "left", "right")
_NONE = (np.nan,) * 3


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
    classes: Classes, header: Any, people: Sequence[Person], joint_count: int, primary: int | None
) -> Any:
    """The cloud of people who are in the header's frame. `primary` is an id."""
    points = np.empty((1, len(people)), _point(joint_count))
    for column, one in enumerate(people):
        side, origin, direction, spot = one.pointing or ("", _NONE, _NONE, None)
        gestures = sum(1 << GESTURES.index(gesture) for gesture in one.gestures)
        points[0, column] = (
            *one.position, *one.velocity, one.score, one.id,
            POSTURES.index(one.posture), gestures, _SIDES.index(side), one.id == primary,
            one.heading, one.covariance.ravel(), *one.box,
            origin, direction, _NONE if spot is None else spot,
            np.nan if one.floor is None else one.floor,
            one.joints.ravel(), one.confidence, one.orientations.ravel(),
        )  # fmt: skip
    return records_message(classes, header, points)


def people_table(message: Any) -> np.ndarray:
    """A message on `~/people` as a structured array (people,), with its values unchecked."""
    points = read_cloud(message).ravel()
    fields = points.dtype.names or ()
    if missing := [name for name in _point(1).names or () if name not in fields]:
        raise RecordingError(f"this is no cloud of people: it has no field {missing[0]!r}")
    return points


def read_people(message: Any) -> list[Person]:
    """The people of a message on `~/people`, in the frame of its header."""
    points = people_table(message)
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
