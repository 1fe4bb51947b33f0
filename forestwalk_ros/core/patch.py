"""The body patch: one body resampled into a small image of fixed metric scale.

A virtual camera at the real one's place is aimed at the body's centre and held upright. Its picture
has SIDE × SIDE pixels of `skeleton.size / SIDE` metres at the centre's distance, and a byte per
pixel for depth. Walkers move in patch coordinates (column, row, depth in pixel sizes; the centre
is at MIDDLE on each axis), so a probe needs no projection, and one model serves every camera.
"""

from typing import NamedTuple

import numpy as np

from .camera import CX, CY, FX, FY, K1, Camera, distort, pixel_ray, project
from .jit import Narrow, kernel

SIDE = 128
MIDDLE = SIDE // 2
LEVELS_PER_PIXEL = 2  # depth is stored twice as finely as the image plane
BACKGROUND = 255
# The rows of a view: the virtual camera's axes, and then its DISTANCE and PIXEL_SIZE in metres.
RIGHT, DOWN, AHEAD, SCALE = range(4)
DISTANCE, PIXEL_SIZE = (SCALE, 0), (SCALE, 1)
MAX_PROBE = 63  # pixels from the walker, on each axis
# Background surrounds the picture as far as a probe reaches, so that no probe needs a bounds check.
# The margin after one row is also the margin before the next.
STRIDE = SIDE + MAX_PROBE + 1
ORIGIN = (MAX_PROBE + 1) * STRIDE
PADDED = 2 * ORIGIN + SIDE * STRIDE
_MIN_AREA = 25  # patch pixels; anything smaller is no body
_UNTURNED = np.eye(3)


class Patch(NamedTuple):
    """`pixels[ORIGIN + row * STRIDE + column]`, and the view that they were taken from."""

    pixels: np.ndarray  # flat uint8
    view: np.ndarray  # (4, 3): RIGHT, DOWN and AHEAD in the optical frame, then SCALE

    @property
    def picture(self) -> np.ndarray:
        """The pixels as a SIDE × SIDE image, in the same memory."""
        return picture_of(self.pixels)

    @property
    def centre(self) -> np.ndarray:
        """The mean of the body's pixels (3), in metres in the optical frame."""
        return self.view[AHEAD] * self.view[DISTANCE]

    def resample(self, image: np.ndarray, camera: Camera) -> np.ndarray:
        """Another image of the camera, such as labels, at the patch's pixels; 0 off the body."""
        return _sample_labels(self.pixels, self.view, image, camera.lens)


def picture_of(pixels: np.ndarray) -> np.ndarray:
    """A patch's pixels as a SIDE × SIDE image, in the same memory."""
    return pixels[ORIGIN:].reshape(-1, STRIDE)[:SIDE, :SIDE]


def make_patch(
    depth: np.ndarray,
    lens: np.ndarray,
    up: np.ndarray,
    size: float,
    near: int = 1,
    far: int = 65534,
    corner: tuple[int, int] = (0, 0),
    turn: np.ndarray = _UNTURNED,
) -> Patch | None:
    """The patch of the pixels of `depth` (from `millimetres`) in near..far; None if too few.

    `depth` may be a part of the image, from the row and column `corner`. `turn` (3, 3) takes the
    view from the frame of `lens` and `up` to the optical frame.
    """
    pixels, view = _make_patch(depth, lens, up, size / SIDE, near, far, *corner, turn)
    return Patch(pixels, view) if len(pixels) else None


@kernel
def to_patch(points: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Points (N, 3) in the optical frame to patch coordinates."""
    distance, pixel_size, result = view[DISTANCE], view[PIXEL_SIZE], np.empty((len(points), 3))
    for i in range(len(points)):
        for axis in range(3):
            x, y, z = view[axis, 0], view[axis, 1], view[axis, 2]
            result[i, axis] = points[i, 0] * x + points[i, 1] * y + points[i, 2] * z
        spread = distance / max(result[i, 2], 1e-3)
        for axis in range(3):
            metres = result[i, axis] * spread if axis < 2 else result[i, 2] - distance
            result[i, axis] = MIDDLE + metres / pixel_size
    return result


@kernel
def to_camera(points: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Patch coordinates (N, 3) to float32 points in the optical frame."""
    distance, pixel_size = view[DISTANCE], view[PIXEL_SIZE]
    result = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        z = max(distance + (points[i, 2] - MIDDLE) * pixel_size, pixel_size)
        x = (points[i, 0] - MIDDLE) * pixel_size * z / distance
        y = (points[i, 1] - MIDDLE) * pixel_size * z / distance
        for axis in range(3):
            result[i, axis] = x * view[RIGHT, axis] + y * view[DOWN, axis] + z * view[AHEAD, axis]
    return result


@kernel
def _sample_labels(
    pixels: np.ndarray, view: np.ndarray, image: np.ndarray, lens: np.ndarray
) -> np.ndarray:
    result = np.zeros((SIDE, SIDE), image.dtype)
    body = np.flatnonzero(pixels != BACKGROUND) - ORIGIN
    rows, columns = body // STRIDE, body % STRIDE
    places = np.column_stack((columns + 0.5, rows + 0.5, np.full(len(body), float(MIDDLE))))
    sources = project(to_camera(places, view).astype(np.float64), lens)
    for i in range(len(body)):
        x, y = sources[i, 0] + 0.5, sources[i, 1] + 0.5
        if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
            result[rows[i], columns[i]] = image[int(y), int(x)]
    return result


@kernel
def _make_patch(
    depth: np.ndarray,
    whole_lens: np.ndarray,
    up: np.ndarray,
    pixel_size: float,
    near: int,
    far: int,
    top: int,
    left: int,
    turn: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    lens = whole_lens.copy()
    lens[CX], lens[CY] = lens[CX] - left, lens[CY] - top
    # Rows are sampled at a focal length of about 130, which is 2 cm apart at 2.6 m.
    count, column, row, z, box = _measure(depth, max(1, int(lens[FY] / 130)), near, far)
    if count < 8 or count * z * z / (lens[FX] * lens[FY]) < _MIN_AREA * pixel_size**2:
        return np.empty(0, np.uint8), np.empty((4, 3))
    x, y = pixel_ray(column, row, lens)
    view = aim(x, y, z, up, pixel_size)
    pixels = _resample(depth, lens, view, _footprint(box, lens, view), near, far)
    for axis in range(SCALE):
        x, y, z = view[axis, 0], view[axis, 1], view[axis, 2]
        for k in range(3):
            view[axis, k] = turn[k, 0] * x + turn[k, 1] * y + turn[k, 2] * z
    return pixels, view


@kernel
def _measure(
    depth: np.ndarray, row_step: int, near: int, far: int
) -> tuple[int, float, float, float, tuple[int, int, int, int]]:
    """The body's pixel count, mean column, row and metres, and box, from every few rows."""
    height, width = depth.shape
    low, span = np.uint16(near), np.uint16(far - near)
    per_column = np.zeros(width, np.uint32)
    depth_sums = np.zeros(width, np.uint32)
    row_sum, top, bottom = 0, height, -1
    for y in range(row_step // 2, height, row_step):
        line = depth[y]
        count = np.uint32(0)
        for x in range(width):
            valid = np.uint32(np.uint16(line[x] - low) <= span)
            per_column[x] += valid
            depth_sums[x] += np.uint32(valid * line[x])
            count = np.uint32(count + valid)
        if count:
            row_sum += y * int(count)
            top, bottom = min(top, y), y
    total, column_sum, depth_sum, left, right = 0, 0, 0, width, -1
    for x in range(width):
        if per_column[x]:
            total += int(per_column[x])
            column_sum += x * int(per_column[x])
            depth_sum += int(depth_sums[x])
            left, right = min(left, x), x
    box = left - 1, top - row_step, right + 1, bottom + row_step
    n = max(total, 1)
    return total * row_step, column_sum / n, row_sum / n, depth_sum / n / 1000, box


@kernel
def aim(x: float, y: float, z: float, up: np.ndarray, pixel_size: float) -> np.ndarray:
    """The view of a virtual camera that looks along the ray (x, y, 1), to the depth z."""
    length = np.sqrt(x * x + y * y + 1)
    ax, ay, az = x / length, y / length, 1 / length
    rx, ry, rz = ay * up[2] - az * up[1], az * up[0] - ax * up[2], ax * up[1] - ay * up[0]
    if rx * rx + ry * ry + rz * rz < 1e-4:  # looking along gravity, where any roll is upright
        rx, ry, rz = az, 0.0, -ax
    norm = np.sqrt(rx * rx + ry * ry + rz * rz)
    rx, ry, rz = rx / norm, ry / norm, rz / norm
    down = ay * rz - az * ry, az * rx - ax * rz, ax * ry - ay * rx
    return np.array(((rx, ry, rz), down, (ax, ay, az), (z * length, pixel_size, 0.0)))


@kernel
def view_ray(view: np.ndarray, u: float, v: float) -> tuple[Narrow, Narrow, Narrow]:
    """The float32 ray (u, v, 1) of a virtual camera, in the frame that its `view` is in."""
    return (
        np.float32(u * view[RIGHT, 0] + v * view[DOWN, 0] + view[AHEAD, 0]),
        np.float32(u * view[RIGHT, 1] + v * view[DOWN, 1] + view[AHEAD, 1]),
        np.float32(u * view[RIGHT, 2] + v * view[DOWN, 2] + view[AHEAD, 2]),
    )


@kernel
def _footprint(
    box: tuple[int, int, int, int], lens: np.ndarray, view: np.ndarray
) -> tuple[int, int, int, int]:
    """The part of the patch that an image box covers: left, top, and one past right and bottom."""
    left, top, right, bottom = float(SIDE), float(SIDE), 0.0, 0.0
    for i in range(3):  # the middles of the edges too, which a lens bends
        for j in range(3):
            column, row = box[0] + (box[2] - box[0]) * i / 2, box[1] + (box[3] - box[1]) * j / 2
            x, y = pixel_ray(column, row, lens)
            ahead = max(x * view[AHEAD, 0] + y * view[AHEAD, 1] + view[AHEAD, 2], 1e-3)
            scale = view[DISTANCE] / view[PIXEL_SIZE] / ahead
            u = MIDDLE + scale * (x * view[RIGHT, 0] + y * view[RIGHT, 1] + view[RIGHT, 2])
            v = MIDDLE + scale * (x * view[DOWN, 0] + y * view[DOWN, 1] + view[DOWN, 2])
            left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
    return (
        int(max(left, 0)),
        int(max(top, 0)),
        int(min(right + 1, SIDE)),
        int(min(bottom + 1, SIDE)),
    )


@kernel
def _resample(
    depth: np.ndarray,
    lens: np.ndarray,
    view: np.ndarray,
    footprint: tuple[int, int, int, int],
    near: int,
    far: int,
) -> np.ndarray:
    """Nearest neighbour, since interpolating across a depth edge invents points."""
    f32 = np.float32
    height, width = depth.shape
    source = depth.flat
    pixels = np.full(PADDED, BACKGROUND, np.uint8)
    left, top, right, bottom = footprint
    count = max(right - left, 0)
    angle = view[PIXEL_SIZE] / view[DISTANCE]
    per_millimetre = f32(LEVELS_PER_PIXEL / view[PIXEL_SIZE] / 1000)
    zero_level = f32(LEVELS_PER_PIXEL * (MIDDLE - view[DISTANCE] / view[PIXEL_SIZE]))
    fx, fy, cx, cy = f32(lens[FX]), f32(lens[FY]), f32(lens[CX] + 0.5), f32(lens[CY] + 0.5)
    dx, dy, dz = (
        f32(angle * view[RIGHT, 0]),
        f32(angle * view[RIGHT, 1]),
        f32(angle * view[RIGHT, 2]),
    )
    bent = False
    for k in range(K1, len(lens)):
        bent |= lens[k] != 0
    xs, ys, gains = np.empty(SIDE, f32), np.empty(SIDE, f32), np.empty(SIDE, f32)
    sources, readings = np.empty(SIDE, np.uint32), np.empty(SIDE, np.int32)
    # Short loops with one job each, so that all but the gather become vector code.
    for row in range(top, bottom):
        u, v = (left + 0.5 - MIDDLE) * angle, (row + 0.5 - MIDDLE) * angle
        x0, y0, z0 = view_ray(view, u, v)
        for i in range(count):
            n = f32(np.int32(i))
            gains[i] = f32(1) / (z0 + n * dz)
            xs[i], ys[i] = (x0 + n * dx) * gains[i], (y0 + n * dy) * gains[i]
        if bent:
            for i in range(count):
                xs[i], ys[i] = distort(np.float64(xs[i]), np.float64(ys[i]), lens)
        for i in range(count):
            x, y = xs[i] * fx + cx, ys[i] * fy + cy
            inside = (x >= f32(0)) & (x < f32(width)) & (y >= f32(0)) & (y < f32(height))
            x, y = (x, y) if inside else (f32(0), f32(0))
            sources[i] = np.int32(y) * np.int32(width) + np.int32(x)
            gains[i] = gains[i] * per_millimetre if inside else f32(0)
        for i in range(count):
            readings[i] = source[sources[i]]
        line = pixels[ORIGIN + row * STRIDE + left :]
        for i in range(count):
            z = f32(readings[i])
            level = z * gains[i] + zero_level
            valid = (z >= f32(near)) & (z <= f32(far)) & (gains[i] > f32(0))
            valid &= (level >= f32(0)) & (level < f32(BACKGROUND))
            line[i] = np.int32(level if valid else f32(BACKGROUND))
    return pixels
