"""A camera from a CameraInfo message."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.errors import CameraError

_RATIONAL = ("plumb_bob", "rational_polynomial", "brown_conrady")  # all in OpenCV's order


def camera_from_info(
    info: Any, *, roll: float = 0.0, rectified: bool | None = None, radial: bool = False
) -> Camera:
    """The camera of the images that `info` describes, after binning and region of interest.

    A rectified image (see `is_rectified`) follows `p`, and any other `k` and `d`. Where that
    matrix has no focal length, the other one stands in.
    """
    names = "kdp" if hasattr(info, "k") else "KDP"  # ROS 1
    k, d, p = (np.asarray(getattr(info, name), float).tolist() for name in names)
    p = p[0:3] + p[4:7] + p[8:11]
    follows_p = _has_focal(p) and (rectified or not _has_focal(k))
    matrix = p if follows_p else k
    if not _has_focal(matrix):
        raise CameraError(
            f"the calibration in camera_info has a focal length of {k[0]:g} by {k[4]:g}: "
            "calibrate the camera"
        )
    lens = {} if rectified or follows_p else _lens(info.distortion_model, d)
    roi = info.roi
    region = (roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    binning = (info.binning_x or 1, info.binning_y or 1)
    try:
        return _camera(tuple(matrix), region, binning, roll=roll, radial=radial, **lens)
    except CameraError as error:
        raise CameraError(f"the calibration in camera_info is unusable: {error}") from error


def is_cropped(info: Any) -> bool:
    """Whether a region of interest leaves out part of the calibrated image."""
    return info.roi.width not in (0, info.width) or info.roi.height not in (0, info.height)


def _has_focal(matrix: list[float]) -> bool:
    return matrix[0] > 0 and matrix[4] > 0  # false for NaN


def _lens(model: str, coefficients: list[float]) -> dict[str, Any]:
    name = model.strip().lower().replace(" ", "_")
    if name == "equidistant":
        return {"distortion": tuple(coefficients), "lens_model": name}
    if name not in _RATIONAL and any(coefficients):
        raise CameraError(
            f"the distortion model {model[:40]!r} is not supported: rectify the depth, "
            "or calibrate with plumb_bob, rational_polynomial or equidistant"
        )
    return {"distortion": tuple(coefficients)}


@lru_cache(16)  # the same object for the same info, with what it has cached
def _camera(
    matrix: tuple[float, ...], region: tuple[int, ...], binning: tuple[int, int], **more: Any
) -> Camera:
    (left, top, width, height), (across, down) = region, binning
    whole = Camera.from_matrix(np.array(matrix), width // across, height // down, **more)
    cx, cy = (whole.cx - left) / across, (whole.cy - top) / down
    return replace(whole, fx=whole.fx / across, fy=whole.fy / down, cx=cx, cy=cy)
