"""Skeletons as an organised PointCloud2: a row per person, a column per joint."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..core.person import Person
from .classes import Classes

FIELDS = ("x", "y", "z", "confidence", "id", "qx", "qy", "qz", "qw")
POINT = np.dtype([(name, "<u4" if name == "id" else "<f4") for name in FIELDS])
POSITION, CONFIDENCE, ID, ORIENTATION = slice(0, 3), 3, 4, slice(5, 9)
_DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}


def cloud_rows(people: Sequence[Person], joint_count: int) -> np.ndarray:
    """The cloud's memory as float32 (people, joints, 9); the id's column holds uint32 bits."""
    rows = np.empty((len(people), joint_count, len(FIELDS)), "<f4")
    for row, person in zip(rows, people, strict=True):
        row[:, POSITION] = person.joints
        row[:, CONFIDENCE] = person.confidence
        row.view("<u4")[:, ID] = person.id
        row[:, ORIENTATION] = person.orientations
    return rows


def cloud_message(classes: Classes, header: Any, rows: np.ndarray) -> Any:
    """The PointCloud2 of `cloud_rows`. With nobody in view its height is 0."""
    return records_message(classes, header, rows.view(POINT)[..., 0])


def records_message(classes: Classes, header: Any, points: np.ndarray) -> Any:
    """The PointCloud2 of a little-endian structured array (height, width)."""
    return classes.PointCloud2(
        header=header,
        height=points.shape[0],
        width=points.shape[1],
        fields=_fields(classes.PointField, points.dtype),
        point_step=points.itemsize,
        row_step=points.itemsize * points.shape[1],
        data=classes.octets(points),
        is_dense=True,
    )


@cache
def _fields(field: Any, point: Any) -> list[Any]:
    codes = {kind: code for code, kind in _DATATYPES.items()}
    return [
        field(name=name, offset=at, datatype=codes[kind.base.str[1:]], count=math.prod(kind.shape))
        for name, (kind, at) in point.fields.items()
    ]


def read_cloud(message: Any) -> np.ndarray:
    """A cloud as a structured array with its own fields; that of skeletons is (people, joints)."""
    try:
        fields = tuple((one.name, one.datatype, one.count, one.offset) for one in message.fields)
        shape = message.height, message.width
        point = _point_type(fields, message.point_step, ">" if message.is_bigendian else "<")
        if 0 in shape:
            return np.empty(shape, point)
        return np.ndarray(shape, point, message.data, 0, (message.row_step, message.point_step))
    except (KeyError, TypeError, ValueError) as error:
        raise RecordingError(f"a point cloud's layout does not fit its data: {error}") from error


@lru_cache(maxsize=8)
def _point_type(fields: tuple[tuple[str, int, int, int], ...], size: int, order: str) -> np.dtype:
    layout: Any = {"names": [], "formats": [], "offsets": [], "itemsize": size}
    for name, datatype, count, offset in fields:
        layout["names"].append(name)
        layout["formats"].append((order + _DATATYPES[datatype], (count,) * (count > 1)))
        layout["offsets"].append(offset)
    return np.dtype(layout)
