"""Message classes as an argument, so that one builder serves live topics and bags.

`classes.Point(x=1.0)` is an rclpy message or a `rosbags` one; fields left out are zero or empty.
Float fields need Python floats: rclpy sends anything else as garbage, with no error.
Arrays go through `classes.octets` (uint8[]) or `classes.doubles` (float64[]).
Messages with many parts are written as bytes instead; see `cdr`.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core.camera import Camera
from .definitions import DEFINITIONS

Classes = SimpleNamespace

# The message types that this package builds, by the package that defines them.
_NAMES = {
    "builtin_interfaces": "Duration Time",
    "geometry_msgs": "Point Pose PoseArray PoseStamped PoseWithCovariance Quaternion Transform "
    "TransformStamped Vector3",
    "sensor_msgs": "CameraInfo Image PointCloud2 PointField",
    "std_msgs": "ColorRGBA Header String",
    "tf2_msgs": "TFMessage",
    "visualization_msgs": "Marker MarkerArray",
    **{package: " ".join(messages) for package, messages in DEFINITIONS.items()},
}
PACKAGES = {name: package for package, names in _NAMES.items() for name in names.split()}
_ZEROS = {"bool": False, "string": "", "float32": 0.0, "float64": 0.0}


def bag_classes(typestore: Any) -> Classes:
    """The classes of a `rosbags` type store, which learns those of `DEFINITIONS`."""
    from rosbags.typesys import get_types_from_msg  # slow to import, and the node needs none

    types: dict[str, Any] = {}
    for package, messages in DEFINITIONS.items():
        for name, lines in messages.items():
            types |= get_types_from_msg("\n".join(lines), f"{package}/msg/{name}")
    typestore.register(types)
    makers = {name: _with_defaults(typestore, f"{PACKAGES[name]}/msg/{name}") for name in PACKAGES}
    return Classes(
        **makers,
        octets=lambda array: np.ascontiguousarray(array).reshape(-1).view(np.uint8),
        doubles=lambda array: np.asarray(array, float).ravel(),
    )


def header(classes: Classes, stamp_ns: int, frame_id: str) -> Any:
    """A std_msgs/Header."""
    sec, nanosec = divmod(int(stamp_ns), 1_000_000_000)
    return classes.Header(stamp=classes.Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def image(classes: Classes, header: Any, pixels: np.ndarray, encoding: str) -> Any:
    """A sensor_msgs/Image of an array (height, width) or (height, width, channels)."""
    return classes.Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.str[0] == ">"),
        step=pixels[0].nbytes,
        data=classes.octets(pixels),
    )


def depth_image(classes: Classes, header: Any, depth: np.ndarray) -> Any:
    """A sensor_msgs/Image of millimetres or metres, as REP 118 has it."""
    encoding, dtype = ("32FC1", "<f4") if depth.dtype.kind == "f" else ("16UC1", "<u2")
    return image(classes, header, depth.astype(dtype, copy=False), encoding)


def info_message(classes: Classes, header: Any, camera: Camera) -> Any:
    """The sensor_msgs/CameraInfo of a camera. It has no field for `roll` or `radial`."""
    model, count = ("rational_polynomial", 8) if len(camera.distortion) > 5 else ("plumb_bob", 5)
    if camera.lens_model == "equidistant":
        model, count = "equidistant", 4
    return classes.CameraInfo(
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=model,
        d=classes.doubles([*camera.distortion, *[0.0] * count][:count]),
        k=classes.doubles(camera.matrix),
        r=classes.doubles(np.eye(3)),
        p=classes.doubles(np.c_[camera.matrix, np.zeros(3)]),
    )


def _with_defaults(typestore: Any, name: str) -> Callable[..., Any]:
    """`rosbags` wants every field, and the fields of a Marker differ between distributions."""

    def zero(kind: Any, detail: Any) -> Any:
        if kind.name == "NAME":
            return _with_defaults(typestore, detail)()
        if kind.name == "BASE":
            return _ZEROS.get(detail[0], 0)
        (item_kind, item), length = detail
        if item_kind.name == "NAME" or item[0] == "string":
            return []
        return np.zeros(length if kind.name == "ARRAY" else 0, item[0])

    defaults = {field: zero(*description) for field, description in typestore.fielddefs[name][1]}
    if name == "geometry_msgs/msg/Quaternion":
        defaults["w"] = 1.0
    return partial(typestore.types[name], **defaults)
