"""Depth images as users bring them (REP 118), and the one form that kernels take."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from .camera import Camera
from .errors import CameraError, DepthError
from .jit import kernel

SATURATED = 65535  # what several drivers send for "no reading", beside 0
Window = tuple[slice, slice]  # rows and columns


def check_depth(depth: np.ndarray, camera: Camera) -> None:
    """Raise unless `depth` is uint16 millimetres or float metres, and `camera` is its camera."""
    if not isinstance(depth, np.ndarray):
        raise DepthError(f"depth must be a numpy array, not {type(depth).__name__}")
    if depth.ndim != 2:
        raise DepthError(f"depth must have the shape (height, width), not {depth.shape}")
    if depth.dtype.kind != "f" and (depth.dtype.kind, depth.itemsize) != ("u", 2):
        raise DepthError(f"depth must be uint16 millimetres or float metres, not {depth.dtype}")
    if not isinstance(camera, Camera):
        raise CameraError(f"camera must be a Camera, not {type(camera).__name__}")
    if depth.shape != (camera.height, camera.width):
        raise CameraError(
            f"the image is {depth.shape[1]}x{depth.shape[0]}, "
            f"but the camera is calibrated for {camera.width}x{camera.height}"
        )


def millimetres(depth: np.ndarray) -> np.ndarray:
    """Contiguous, read-only uint16 millimetres; 0 and SATURATED mean no reading."""
    if isinstance(depth, np.ma.MaskedArray):
        depth = depth.filled(0)
    if depth.dtype.kind == "f":
        with np.errstate(over="ignore"):
            depth = _from_metres(frozen(depth, np.float32))
    return frozen(depth, np.uint16)


def along_axis(
    depth: np.ndarray, camera: Camera, box: Window = np.s_[:, :]
) -> tuple[np.ndarray, Camera]:
    """Depth along the optical axis, and its camera: the arguments, unless that is `radial`.

    `depth` may be just a `box` of the image.
    """
    if not camera.radial:
        return depth, camera
    cosines, axial = _cosines(camera)
    readings = millimetres(depth)
    return (readings * (readings != SATURATED) * cosines[box] + 0.5).astype(np.uint16), axial


@lru_cache(maxsize=4)
def _cosines(camera: Camera) -> tuple[np.ndarray, Camera]:
    lengths = np.linalg.norm(camera.pixel_rays(), axis=-1)
    return (1 / lengths).astype(np.float32), replace(camera, radial=False)


def frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """Contiguous and read-only: numba compiles again for each other layout."""
    view: np.ndarray = np.ascontiguousarray(array, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


@kernel
def _from_metres(metres: np.ndarray) -> np.ndarray:
    result = np.empty(metres.shape, np.uint16)
    source, target = metres.flat, result.flat
    for i in range(metres.size):
        value = source[i] * np.float32(1000) + np.float32(0.5)
        usable = (value > np.float32(0)) & (value < np.float32(SATURATED))  # false for NaN
        target[i] = np.int32(value if usable else np.float32(0))
    return result
