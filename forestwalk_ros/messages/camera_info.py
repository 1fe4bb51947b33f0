"""A camera from a CameraInfo message, and the naming rules that tie it to an image topic."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.errors import CameraError

TRANSPORTS = ("compressedDepth", "compressed", "zstd")
_MODELS = ("plumb_bob", "rational_polynomial", "brown_conrady")  # all in OpenCV's order
_camera = lru_cache(16)(Camera)  # the same object for the same info, with what it has cached


def camera_from_info(info: Any, *, roll: float = 0.0, rectified: bool | None = None) -> Camera:
    """The camera of the images that `info` describes, after binning and region of interest.

    A rectified image (see `is_rectified`) follows `p`; any other follows `k` and `d`.
    """
    k, d, p = (np.asarray(_field(info, name), float) for name in "kdp")
    if rectified and p.any():
        fx, fy, cx, cy = p[[0, 5, 2, 6]].tolist()
    else:
        fx, fy, cx, cy = k[[0, 4, 2, 5]].tolist()
    distortion = () if rectified else checked_distortion(info.distortion_model, d)
    roi = info.roi
    across, down = info.binning_x or 1, info.binning_y or 1
    try:
        return _camera(
            (roi.width or info.width) // across,
            (roi.height or info.height) // down,
            fx / across,
            fy / down,
            (cx - roi.x_offset) / across,
            (cy - roi.y_offset) / down,
            distortion,
            roll,
        )
    except CameraError as error:
        if not (fx > 0 and fy > 0):
            raise CameraError(
                f"the calibration in camera_info has a focal length of {fx:g} by {fy:g}: "
                "calibrate the camera"
            ) from error
        raise CameraError(f"the calibration in camera_info is unusable: {error}") from error


def checked_distortion(model: str, coefficients: np.ndarray) -> tuple[float, ...]:
    """The coefficients as `Camera` takes them, if their model is one that it knows."""
    if not coefficients.any():
        return ()
    if model.strip().lower().replace(" ", "_") not in _MODELS:
        raise CameraError(
            f"the distortion model {model[:40]!r} is not supported: "
            "rectify the depth, or calibrate with plumb_bob or rational_polynomial"
        )
    return tuple(coefficients.tolist())


def base_topic(image_topic: str) -> str:
    """The image topic without its transport suffix."""
    base, _, last = image_topic.rpartition("/")
    return base if base and last in TRANSPORTS else image_topic


def info_topic(image_topic: str) -> str:
    """The `camera_info` beside an image topic, as image_transport derives it."""
    namespace, slash, _ = base_topic(image_topic).rpartition("/")
    return f"{namespace}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    """Whether the topic's name says that it is rectified, as `image_rect_raw` does."""
    words = base_topic(image_topic).rpartition("/")[2].split("_")
    return "rect" in words or "rectified" in words


def _field(info: Any, name: str) -> Any:
    return getattr(info, name) if hasattr(info, name) else getattr(info, name.upper())  # ROS 1
