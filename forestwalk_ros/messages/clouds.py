"""Depth and its camera from organised PointCloud2 messages, be they rclpy's or rosbags'."""

from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.errors import CameraError, DepthError
from .images import check_size, data_bytes, scaled

_FLOATS = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64
# The fields that point right, down and forward, with their signs (REP 103).
_OPTICAL, _BODY = (("x", 1), ("y", 1), ("z", 1)), (("y", -1), ("z", -1), ("x", 1))
_SAMPLE = np.random.default_rng(0).random(1000)  # not a grid, which regular holes could hide
_FEWEST_POINTS, _LEAST_SPREAD = 50, 4.0  # to fit nine numbers; the spread is a deviation in pixels
# Root-mean-square errors in pixels. Points rounded to millimetres are 0.3 off at 0.7 m.
_EXACT, _WORST = 0.05, 1.0


class CloudDecoder:
    """Decodes one topic's clouds, and keeps their camera for as long as it explains the points.

    A cloud whose x points forward is refused unless `body_axes` is set. The caller then names
    the optical frame, in which the depth and so all results are.
    """

    def __init__(self, body_axes: bool = False) -> None:
        self._body_axes = body_axes
        self._camera: Camera | None = None
        self._axes = _OPTICAL

    def decode(self, message: Any, scale: float | None = None) -> tuple[np.ndarray, Camera]:
        """Depth (height, width) in float32 metres, and its camera. `scale` is metres per unit."""
        cloud = _coordinates(message)
        try:
            depth, camera = self._view(cloud, self._axes, self._camera)
        except CameraError as error:
            other = _BODY if self._axes is _OPTICAL else _OPTICAL
            try:
                depth, camera = self._view(cloud, other, None)
            except CameraError:
                raise error from None
            if other is _BODY and not self._body_axes:
                raise CameraError(
                    "the cloud is in a body frame, with x forward: use the camera's depth image, "
                    "or give the name of its optical frame as optical_frame"
                ) from None
            self._axes = other
        self._camera = camera
        return scaled(depth, scale), camera

    @staticmethod
    def _view(
        cloud: dict[str, np.ndarray], axes: tuple[tuple[str, int], ...], kept: Camera | None
    ) -> tuple[np.ndarray, Camera]:
        with np.errstate(over="ignore", invalid="ignore"):
            depth = cloud[axes[2][0]].astype(np.float32)
        seen = np.flatnonzero((depth > 0) & (depth < np.inf))
        if len(seen) > len(_SAMPLE):
            seen = seen[(_SAMPLE * len(seen)).astype(int)]
        rows, columns = np.divmod(seen, depth.shape[1])
        with np.errstate(over="ignore", invalid="ignore"):
            points = np.column_stack([sign * cloud[name][rows, columns] for name, sign in axes])
            rays = points.astype(float) / points[:, 2:]
        ahead = (np.abs(rays) < 100).all(axis=1)  # false for NaN
        if kept is not None and (kept.height, kept.width) != depth.shape:
            kept = None
        pixels = np.column_stack([columns, rows])
        return depth, _camera(rays[ahead], pixels[ahead], depth.shape, kept)


def _coordinates(message: Any) -> dict[str, np.ndarray]:
    """x, y and z, each (height, width), as views of the message's data."""
    width, height, data = message.width, message.height, data_bytes(message.data)
    if min(width, height) <= 1:
        raise DepthError(
            f"the cloud is unorganised ({width}x{height}), so it is no image: use the camera's "
            "depth image, or have its driver keep the cloud ordered"
        )
    check_size(width, height)
    if message.row_step < width * message.point_step or len(data) != height * message.row_step:
        raise DepthError(
            f"the cloud holds {len(data)} bytes, which are not {height} rows of "
            f"{message.row_step} with {width} points of {message.point_step} each"
        )
    fields = {field.name: field for field in message.fields}
    views = {}
    for name in "xyz":
        if name not in fields or fields[name].datatype not in _FLOATS:
            raise DepthError(f"the cloud has no field {name!r} of FLOAT32 or FLOAT64")
        dtype = np.dtype((">" if message.is_bigendian else "<") + _FLOATS[fields[name].datatype])
        if fields[name].offset + dtype.itemsize > message.point_step:
            raise DepthError(f"the cloud's field {name!r} lies outside its point_step")
        strides = (message.row_step, message.point_step)
        views[name] = np.ndarray((height, width), dtype, data, fields[name].offset, strides)
    return views


def _camera(
    rays: np.ndarray, pixels: np.ndarray, shape: tuple[int, ...], kept: Camera | None
) -> Camera:
    """The first of `kept`, a pinhole and a lens that sends rays (n, 3) to their pixels (n, 2)."""

    def error(camera: Camera) -> float:
        return float(np.sqrt(np.square(camera.project(rays) - pixels).sum(axis=1).mean()))

    if len(rays) < _FEWEST_POINTS or pixels.std(axis=0).min() < _LEAST_SPREAD:
        if kept is None:
            raise CameraError("the cloud has too few points to recover its camera from")
        return kept
    if kept is not None and error(kept) <= _EXACT:
        return kept
    fits = (_fit(rays, pixels, shape, lens) for lens in (False, True))
    errors = {camera: error(camera) for camera in (kept, *fits) if camera is not None}
    best = min(errors.values(), default=np.inf)
    if best > _WORST:
        raise CameraError(
            "the cloud's points do not lie on the rays of a camera: use the cloud as its driver "
            "publishes it, in the camera's optical frame, or the depth image"
        )
    # More parameters always fit noise a little better, which is no reason to change.
    return next(camera for camera, off in errors.items() if off <= 1.5 * best + _EXACT)


def _fit(rays: np.ndarray, pixels: np.ndarray, shape: tuple[int, ...], lens: bool) -> Camera | None:
    """Least squares: along each axis, plumb_bob is linear in c, f, and f times each coefficient."""
    x, y = rays[:, 0], rays[:, 1]
    r2, count = x * x + y * y, 7 if lens else 2
    across = np.column_stack([r2**0, x, x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3])
    down = np.column_stack([r2**0, y, y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3])
    cx, fx, *bend_x = np.linalg.lstsq(across[:, :count], pixels[:, 0], rcond=None)[0]
    cy, fy, *bend_y = np.linalg.lstsq(down[:, :count], pixels[:, 1], rcond=None)[0]
    if not min(fx, fy) > 1:
        return None
    distortion = tuple((a / fx + b / fy) / 2 for a, b in zip(bend_x, bend_y, strict=True))
    fx, fy, cx, cy = np.round([fx, fy, cx, cy], 3)  # as the driver had them, less float32's noise
    return Camera(shape[1], shape[0], fx, fy, cx, cy, distortion)
