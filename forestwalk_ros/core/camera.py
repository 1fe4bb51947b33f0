"""The camera: a pinhole with optional lens distortion, in the optical frame of REP 103."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from .errors import CameraError
from .jit import kernel

MAX_PIXELS = 4096 * 2304  # above every 4K format, and what bounds the memory of one frame
LENS_MODELS = ("rational", "equidistant")
# The entries of `Camera.lens`.
FX, FY, CX, CY, K1, K2, P1, P2, K3, K4, K5, K6, IS_EQUIDISTANT = range(13)
_WIDEST_ANGLE = math.radians(89)  # a fisheye may see past 90 degrees, where no ray has a depth of 1


@dataclass(frozen=True)
class Camera:
    """Intrinsics of a depth image, in pixels.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, then optionally k3, then k4, k5, k6.
    With `lens_model="equidistant"` it is the k1 to k4 of a fisheye (Kannala and Brandt 2006).
    `roll` is in degrees, clockwise seen from behind the camera: at 90, heads point to the left.
    `radial` says that pixels hold the distance along their ray, and not along the optical axis.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    roll: float = 0.0
    radial: bool = False
    lens_model: str = "rational"

    def __post_init__(self) -> None:
        for name in ("width", "height", "fx", "fy", "cx", "cy", "roll"):
            value = _finite(name, getattr(self, name))
            if name in ("fx", "fy") and value <= 0:
                raise CameraError(f"the focal length {name} is {value:g}: calibrate the camera")
            if name in ("width", "height"):
                if value < 1 or value % 1:
                    raise CameraError(f"the camera's {name} is {value:g}, not a number of pixels")
                value = int(value)
            object.__setattr__(self, name, value)
        if self.width * self.height > MAX_PIXELS:
            raise CameraError(f"{self.width}x{self.height} is over the size limit of 4096x2304")
        given = () if self.distortion is None else np.ravel(self.distortion)
        coefficients = tuple(_finite("distortion", value) for value in given)
        if self.radial not in (True, False):
            raise CameraError(f"the camera's radial is True or False, not {self.radial!r}")
        if self.lens_model not in LENS_MODELS:
            raise CameraError(f"lens_model is {' or '.join(LENS_MODELS)}, not {self.lens_model!r}")
        if self.lens_model == "equidistant":  # which bends rays even when all four are 0
            if any(coefficients[4:]) or (any(coefficients) and len(coefficients) < 4):
                raise CameraError(f"an equidistant lens has 4 coefficients, not {len(given)}")
            coefficients = (*coefficients, 0.0, 0.0, 0.0, 0.0)[:4]
        elif not any(coefficients):
            coefficients = ()
        elif len(coefficients) < 4 or any(coefficients[8:]):
            raise CameraError(f"distortion takes 4, 5 or 8 coefficients, not {len(coefficients)}")
        object.__setattr__(self, "distortion", coefficients[:8])

    @classmethod
    def from_matrix(
        cls,
        matrix: np.ndarray,
        width: int,
        height: int,
        distortion: Sequence[float] = (),
        **more: Any,
    ) -> "Camera":
        """A camera from its 3×3 matrix K. `more` are its other fields, such as `radial`."""
        k = np.asarray(matrix)
        if k.size != 9:
            raise CameraError(f"a camera matrix has 3x3 entries, not {k.size}")
        k = k.reshape(3, 3)
        camera = cls(width, height, k[0, 0], k[1, 1], k[0, 2], k[1, 2], distortion, **more)
        if k[2, 0] or k[2, 1]:
            raise CameraError(
                f"the camera matrix ends in the row {k[2].tolist()} instead of 0, 0, 1: "
                "it seems to be transposed, so write it row by row"
            )
        return camera

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # and no cache

    @property
    def matrix(self) -> np.ndarray:
        """The 3×3 matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @cached_property
    def up(self) -> np.ndarray:
        """The unit vector against gravity, if the camera looks level."""
        angle = math.radians(self.roll)
        return np.array([-math.sin(angle), -math.cos(angle), 0.0])

    @cached_property
    def lens(self) -> np.ndarray:
        """The intrinsics as kernels take them: float64, indexed by FX to IS_EQUIDISTANT."""
        lens = np.zeros(IS_EQUIDISTANT + 1)
        lens[:K1] = self.fx, self.fy, self.cx, self.cy
        if self.lens_model == "equidistant":
            lens[[K1, K2, K3, K4, IS_EQUIDISTANT]] = *self.distortion, 1
        else:
            lens[K1 : K1 + len(self.distortion)] = self.distortion
        return lens

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) of points (..., 3); NaN for a point that is not in front."""
        flat = np.array(points, np.float64, order="C").reshape(-1, 3)
        return project(flat, self.lens).reshape((*np.shape(points)[:-1], 2))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """The points (..., 3) at a depth of 1 that pixels (..., 2) see."""
        flat = np.array(pixels, np.float64, order="C").reshape(-1, 2)
        return _rays(flat, self.lens).reshape((*np.shape(pixels)[:-1], 3))

    def pixel_rays(self) -> np.ndarray:
        """The ray of every pixel, (height, width, 3): times depth, a point cloud."""
        return self.rays(np.dstack(np.meshgrid(np.arange(self.width), np.arange(self.height))))

    def ray_planes(self) -> np.ndarray:
        """x and y of `pixel_rays`, as kernels take them: float32 (2, height, width)."""
        return np.ascontiguousarray(np.moveaxis(self.pixel_rays()[..., :2], -1, 0), np.float32)

    def decimated(self, stride: int) -> "Camera":
        """The camera of `depth[::stride, ::stride]`."""
        return replace(
            self,
            width=-(-self.width // stride),
            height=-(-self.height // stride),
            fx=self.fx / stride,
            fy=self.fy / stride,
            cx=self.cx / stride,
            cy=self.cy / stride,
        )


def _finite(name: str, value: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError) as error:
        raise CameraError(f"the camera's {name} is {value!r}, not a number") from error
    if not math.isfinite(number):
        raise CameraError(f"the camera's {name} is {number}: the calibration is not valid")
    return number


@kernel
def distort(x: float, y: float, lens: np.ndarray) -> tuple[float, float]:
    """Where the lens bends the ray (x, y, 1): OpenCV's rational model, or its fisheye."""
    r2 = x * x + y * y
    if lens[IS_EQUIDISTANT]:
        radius = max(np.sqrt(r2), 1e-12)
        scale = _fisheye_radius(np.arctan(radius), lens) / radius
        return x * scale, y * scale
    radial = (1 + r2 * (lens[K1] + r2 * (lens[K2] + r2 * lens[K3]))) / (
        1 + r2 * (lens[K4] + r2 * (lens[K5] + r2 * lens[K6]))
    )
    return (
        x * radial + 2 * lens[P1] * x * y + lens[P2] * (r2 + 2 * x * x),
        y * radial + 2 * lens[P2] * x * y + lens[P1] * (r2 + 2 * y * y),
    )


@kernel
def _fisheye_radius(angle: float, lens: np.ndarray) -> float:
    a2 = angle * angle
    return angle * (1 + a2 * (lens[K1] + a2 * (lens[K2] + a2 * (lens[K3] + a2 * lens[K4]))))


@kernel
def pixel_ray(column: float, row: float, lens: np.ndarray) -> tuple[float, float]:
    """The ray (x, y, 1) of a pixel, by Newton's method on `distort`."""
    goal_x, goal_y = (column - lens[CX]) / lens[FX], (row - lens[CY]) / lens[FY]
    x, y, nudge = goal_x, goal_y, 1e-6
    if lens[IS_EQUIDISTANT]:  # solved for the angle, since the ray grows without bound
        radius = max(np.hypot(x, y), 1e-12)
        angle = min(radius, _WIDEST_ANGLE)
        for _ in range(8):
            at = _fisheye_radius(angle, lens)
            slope = (_fisheye_radius(angle + nudge, lens) - at) / nudge
            angle = min(max(angle + (radius - at) / max(slope, 0.1), 0.0), _WIDEST_ANGLE)
        return x * np.tan(angle) / radius, y * np.tan(angle) / radius
    for _ in range(20):
        at_x, at_y = distort(x, y, lens)
        miss_x, miss_y = goal_x - at_x, goal_y - at_y
        if abs(miss_x) + abs(miss_y) < 1e-9:
            break
        xx, yx = distort(x + nudge, y, lens)
        xy, yy = distort(x, y + nudge, lens)
        xx, yx, xy, yy = xx - at_x, yx - at_y, xy - at_x, yy - at_y
        determinant = (xx * yy - xy * yx) / nudge
        if not determinant > 0:  # past the image circle, where the model folds back
            break
        x += (yy * miss_x - xy * miss_y) / determinant
        y += (xx * miss_y - yx * miss_x) / determinant
    return x, y


@kernel
def project(points: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """`Camera.project`, for kernels: points (N, 3) to pixels (N, 2)."""
    pixels = np.empty((len(points), 2))
    for i in range(len(points)):
        z = points[i, 2] if points[i, 2] > 0 else np.nan
        x, y = distort(points[i, 0] / z, points[i, 1] / z, lens)
        pixels[i, 0], pixels[i, 1] = lens[FX] * x + lens[CX], lens[FY] * y + lens[CY]
    return pixels


@kernel
def _rays(pixels: np.ndarray, lens: np.ndarray) -> np.ndarray:
    rays = np.empty((len(pixels), 3))
    for i in range(len(pixels)):
        rays[i, 0], rays[i, 1] = pixel_ray(pixels[i, 0], pixels[i, 1], lens)
        rays[i, 2] = 1
    return rays
