"""Blocks, rods, cushions and balls: what rooms are built of, and ray casting them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.camera import Camera
from ..core.jit import kernel
from .raster import NEAREST, Canvas
from .rotations import X, Y, rotate, turn

BLOCK, ROD, CUSHION, BALL = range(4)
# Each shape is the cube from -1 to 1, cut to where a x² + b y² + c z² <= 1.
_QUADRICS = np.array([(0, 0, 0), (1, 0, 1), (0.55, 0.55, 0.55), (1, 1, 1)], np.float32)
_CORNERS = np.array(np.meshgrid(*[(-1.0, 1.0)] * 3)).reshape(3, -1)


class Solid(NamedTuple):
    """In metres and degrees, placed by its centre. It is tilted about x, then turned about y."""

    x: float
    y: float
    z: float
    width: float
    height: float
    depth: float
    shape: int | np.integer = BLOCK
    tilt: float = 0.0
    yaw: float = 0.0


def solid_at(
    centre: ArrayLike,
    size: ArrayLike,
    shape: int | np.integer = BLOCK,
    tilt: float = 0,
    yaw: float = 0,
) -> Solid:
    """A solid from its centre and its size as vectors."""
    (x, y, z), (width, height, depth) = np.asarray(centre), np.asarray(size)
    return Solid(x, y, z, width, height, depth, shape, tilt, yaw)


def between(
    start: ArrayLike, end: ArrayLike, thickness: float, shape: int | np.integer = ROD
) -> Solid:
    """A rod, or another shape, that reaches from one point to another."""
    x, y, z = way = np.subtract(end, start)
    tilt, yaw = math.degrees(math.atan2(math.hypot(x, z), y)), math.degrees(math.atan2(x, z))
    (x, y, z), length = np.add(start, way / 2), math.hypot(x, y, z) + thickness / 2
    return Solid(x, y, z, thickness, length, thickness, shape, tilt, yaw)


def placed(solids: Sequence[Solid], x: float, z: float, yaw: float, y: float = 0.0) -> list[Solid]:
    """Turned about the vertical through the origin, then moved."""
    cosine, sine = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
    return [
        Solid(
            x + cosine * s.x + sine * s.z,
            y + s.y,
            z + cosine * s.z - sine * s.x,
            *s[3:8],
            s.yaw + yaw,
        )
        for s in solids
    ]


def cast(
    canvas: Canvas,
    solids: Sequence[Solid],
    tags: Sequence[int],
    camera: Camera,
    rays: np.ndarray,
    axes: np.ndarray,
    height: float,
) -> None:
    """Draw solids for a camera `height` above the origin. `rays` is float32 (2, rows, columns)."""
    table = np.array(solids, float).reshape(-1, len(Solid._fields))
    rotations = axes @ turn(Y, table[:, 8]) @ turn(X, table[:, 7])
    centres, halves = (table[:, :3] - height * Y) @ axes.T, table[:, 3:6] / 2
    corners = centres[:, None] + (rotations * halves[:, None] @ _CORNERS).transpose(0, 2, 1)
    pixels = camera.project(corners)
    bounds = np.hstack([pixels.min(axis=1), pixels.max(axis=1) + 1])
    whole = np.array([0, 0, camera.width, camera.height])
    bounds[np.isnan(bounds[:, 0]) | bool(camera.distortion)] = whole  # no box holds it then
    bounds[corners[..., 2].max(axis=1) < NEAREST] = 0
    to_cube = rotations.transpose(0, 2, 1) / halves[..., None]
    _cast(
        *canvas,
        rays,
        np.ascontiguousarray(to_cube, np.float32),
        rotate(to_cube, -centres).astype(np.float32),
        _QUADRICS[table[:, 6].astype(int)],
        bounds.clip(0, whole[[2, 3, 2, 3]]).astype(np.int64),
        np.array(tags, np.uint8),
    )


@kernel
def _cast(
    metres: np.ndarray,
    pixel_tags: np.ndarray,
    rays: np.ndarray,
    to_cube: np.ndarray,
    eyes: np.ndarray,
    quadrics: np.ndarray,
    bounds: np.ndarray,
    tags: np.ndarray,
) -> None:
    """In each solid's own cube, a ray is inside from its last entry to its first exit."""
    f32 = np.float32
    for s in range(len(tags)):
        (m00, m01, m02), (m10, m11, m12), (m20, m21, m22) = (
            to_cube[s, 0],
            to_cube[s, 1],
            to_cube[s, 2],
        )
        (ex, ey, ez), (qx, qy, qz), tag = eyes[s], quadrics[s], tags[s]
        c = qx * ex * ex + qy * ey * ey + qz * ez * ez - f32(1)
        left, right = bounds[s, 0], bounds[s, 2]
        for row in range(bounds[s, 1], bounds[s, 3]):
            xs, ys = rays[0, row, left:right], rays[1, row, left:right]
            depths, owners = metres[row, left:right], pixel_tags[row, left:right]
            for i in range(right - left):
                dx = m00 * xs[i] + m01 * ys[i] + m02 + f32(1e-12)
                dy = m10 * xs[i] + m11 * ys[i] + m12 + f32(1e-12)
                dz = m20 * xs[i] + m21 * ys[i] + m22 + f32(1e-12)
                ix, iy, iz = f32(1) / dx, f32(1) / dy, f32(1) / dz
                enter = max(-ex * ix - abs(ix), -ey * iy - abs(iy), -ez * iz - abs(iz))
                leave = min(-ex * ix + abs(ix), -ey * iy + abs(iy), -ez * iz + abs(iz))
                a = qx * dx * dx + qy * dy * dy + qz * dz * dz + f32(1e-12)
                b = qx * dx * ex + qy * dy * ey + qz * dz * ez
                root = np.sqrt(max(b * b - a * c, f32(0)))
                enter, leave = max(enter, (-b - root) / a), min(leave, (root - b) / a)
                hit = (enter > f32(NEAREST)) & (enter < leave) & (enter < depths[i])
                depths[i], owners[i] = (enter, tag) if hit else (depths[i], owners[i])
