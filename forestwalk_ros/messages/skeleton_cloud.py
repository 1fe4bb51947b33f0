"""Skeletons as an organised PointCloud2: a row per person, a column per joint."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..core.person import Person
from .classes import Classes

FIELDS = ("x", "y", "z", "confidence", "id", "qx", "qy", "qz", "qw")
POINT = np.dtype([(name, "<u4" if name == "id" else "<f4") for name in FIELDS])
POSITION, CONFIDENCE, ID, ORIENTATION = slice(0, 3), 3, 4, slice(5, 9)
_DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_UINT32, _FLOAT32 = 6, 7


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
    return classes.PointCloud2(
        header=header,
        height=rows.shape[0],
        width=rows.shape[1],
        fields=_fields(classes.PointField),
        point_step=POINT.itemsize,
        row_step=POINT.itemsize * rows.shape[1],
        data=classes.octets(rows),
        is_dense=True,
    )


@cache
def _fields(field: Any) -> list[Any]:
    return [
        field(name=name, offset=4 * index, datatype=_UINT32 if index == ID else _FLOAT32, count=1)
        for index, name in enumerate(FIELDS)
    ]


def read_cloud(message: Any) -> np.ndarray:
    """A skeleton cloud as a structured array (people, joints), with the message's own fields."""
    order = ">" if message.is_bigendian else "<"
    try:
        layout: Any = {
            "names": [field.name for field in message.fields],
            "formats": [order + _DATATYPES[field.datatype] for field in message.fields],
            "offsets": [field.offset for field in message.fields],
            "itemsize": message.point_step,
        }
        shape, point = (message.height, message.width), np.dtype(layout)
        if 0 in shape:
            return np.empty(shape, point)
        return np.ndarray(shape, point, message.data, 0, (message.row_step, message.point_step))
    except (KeyError, TypeError, ValueError) as error:
        raise RecordingError(f"a point cloud's layout does not fit its data: {error}") from error
