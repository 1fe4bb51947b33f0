"""Skeletons as an organised PointCloud2: a row per person, a column per joint."""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..core.person import Person
from .cdr import START, Stamped, string, uint32

FIELDS = ("x", "y", "z", "confidence", "id", "qx", "qy", "qz", "qw")
POINT = np.dtype([(name, "<u4" if name == "id" else "<f4") for name in FIELDS])
POSITION, CONFIDENCE, ID, ORIENTATION = slice(0, 3), 3, 4, slice(5, 9)
_DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
_FIELD = attrgetter("name", "datatype", "count", "offset")


def cloud_rows(people: Sequence[Person], joint_count: int) -> np.ndarray:
    """The cloud's memory as float32 (people, joints, 9); the id's column holds uint32 bits."""
    rows = np.empty((len(people), joint_count, len(FIELDS)), "<f4")
    ids = rows.view("<u4")
    for k, person in enumerate(people):
        rows[k, :, POSITION] = person.joints
        rows[k, :, CONFIDENCE] = person.confidence
        ids[k, :, ID] = person.id
        rows[k, :, ORIENTATION] = person.orientations
    return rows


def cloud_message(header: Stamped, rows: np.ndarray) -> bytes:
    """The PointCloud2 of `cloud_rows`. With nobody in view its height is 0."""
    return records_message(header, POINT, rows.shape[:2], rows.tobytes())


def records_message(header: Stamped, point: np.dtype, shape: tuple[int, ...], data: bytes) -> bytes:
    """The dense PointCloud2 of (height, width) little-endian records."""
    return b"".join((START, header.serialised(), _layout(point, *shape), data, b"\1"))


@lru_cache(maxsize=64)
def _layout(point: Any, height: int, width: int) -> bytes:
    """All from a cloud's height to the length of its data."""
    codes = {kind: code for code, kind in _DATATYPES.items()}
    fields = [
        string(name) + struct.pack("<IB3xI", at, codes[kind.base.str[1:]], math.prod(kind.shape))
        for name, (kind, at) in point.fields.items()
    ]
    step = point.itemsize
    steps = struct.pack("<?3x3I", False, step, step * width, step * width * height)
    return b"".join((uint32(height), uint32(width), uint32(len(fields)), *fields, steps))


def read_cloud(message: Any) -> np.ndarray:
    """A cloud as a structured array with its own fields; that of skeletons is (people, joints)."""
    try:
        fields = tuple(map(_FIELD, message.fields))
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
