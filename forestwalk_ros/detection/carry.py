"""Carrying a body over to a later frame of a video, which costs a tenth of the body network."""

import math

import numpy as np

from ..core.jit import kernel, summing_kernel
from ..core.patch import DISTANCE
from .grid import FOCAL
from .rough import SEEN
from .scene import Body, Scene
from .segments import gap

_REACH = 2.0  # times the slack: how far any part of the body may have moved
_BLOCK = 4  # cells along the side of a block, within which the body's depths are pooled
_ON_THE_FLOOR = 0.035  # metres
_GROWTH = 2.0  # per metre of slack: the share by which the body's cells may be more or fewer
_A_HAND = 0.008  # square metres
_SPACING, _AROUND = 0.035, 0.15  # metres between the points that follow a joint, and around it
_FEW = 8  # points, which are too few to tell where a joint went


def carried(
    body: Body, then: Scene, now: Scene, claimed: np.ndarray, slack: float
) -> tuple[np.ndarray, int, int, np.ndarray] | None:
    """The cells of a body of `then` in the scene `now`, their first row and column, and its rough
    places in the grid's frame. None if a limb has moved by more than `slack` metres against the
    rest, or if much of the body has come or gone."""
    assert body.rough
    (rows, columns), zoom = body.window, FOCAL / body.patch.view[DISTANCE]
    old, reach = (body.cells, rows.start, columns.start), _REACH * slack
    margin = math.ceil(reach * zoom / _BLOCK)
    cells, top, left, growth, beyond = _cells(
        *old, then.metres, now.metres, claimed, *now.grid.corner, now.floor, margin, reach
    )
    if not abs(growth) < _GROWTH * slack or beyond > _A_HAND * zoom**2:
        return None
    places, step = body.rough.places @ now.grid.to_source, max(round(_SPACING * zoom), 1)
    stray = _follow(*old, cells, top, left, *now.grid.corner, step, places, body.rough.beliefs)
    return (cells, top, left, places) if stray < slack else None


@kernel
def _cells(
    old: np.ndarray,
    old_top: int,
    old_left: int,
    before: np.ndarray,
    metres: np.ndarray,
    claimed: np.ndarray,
    ray_x: float,
    ray_y: float,
    floor: np.ndarray,
    margin: int,
    reach: float,
) -> tuple[np.ndarray, int, int, float, int]:
    """What lies within `margin` blocks and `reach` metres of the `old` cells, but for the floor and
    for what was there `before` beside them. Then the share by which the cells are more, and how
    many came nearer beyond that reach, as where a limb has outrun it."""
    f32, border = np.float32, (margin + 2) * _BLOCK
    top, left = max(old_top - border, 0), max(old_left - border, 0)
    height = min(old_top + old.shape[0] + border, metres.shape[0]) - top
    width = min(old_left + old.shape[1] + border, metres.shape[1]) - left
    cells, count = np.zeros((height, width), np.uint16), 0
    nearest, farthest, beyond = np.inf, 0.0, 0
    # Per block the nearest and, negated, the farthest depth; then the same of all blocks around.
    pooled = np.full((4, height // _BLOCK + 1, width // _BLOCK + 1), np.inf, f32)
    for v in range(old.shape[0]):
        y = v + old_top - top
        for u in range(old.shape[1]):
            if old[v, u]:
                x, z = u + old_left - left, f32(old[v, u]) * f32(0.001)
                cells[y, x], count, row, column = 1, count + 1, y // _BLOCK, x // _BLOCK
                nearest, farthest = min(nearest, float(z) - reach), max(farthest, float(z) + reach)
                pooled[0, row, column] = min(pooled[0, row, column], z)
                pooled[1, row, column] = min(pooled[1, row, column], -z)
    for row in range(pooled.shape[1]):
        for column in range(pooled.shape[2]):
            near, far = pooled[0, row, column] - f32(reach), pooled[1, row, column] - f32(reach)
            if near < np.inf:
                for y in range(max(row - margin, 0), min(row + margin + 1, pooled.shape[1])):
                    for x in range(
                        max(column - margin, 0), min(column + margin + 1, pooled.shape[2])
                    ):
                        pooled[2, y, x] = min(pooled[2, y, x], near)
                        pooled[3, y, x] = min(pooled[3, y, x], far)
    found, lowest = 0, _ON_THE_FLOOR - floor[3] if floor[3] else -np.inf
    for y in range(height):
        rise = floor[0] * (ray_x + left / FOCAL) + floor[1] * (ray_y + (top + y) / FOCAL) + floor[2]
        for x in range(width):
            z, was_own = metres[top + y, left + x], cells[y, x] > 0
            cells[y, x] = 0
            if not nearest < z < farthest or z == 0 or claimed[top + y, left + x]:
                continue
            last, noise = before[top + y, left + x], f32(1.5) * gap(z)
            is_high = z * (rise + floor[0] * x / FOCAL) > lowest
            is_own = was_own and abs(z - last) < noise / 3
            is_own |= is_high and (was_own or last == 0 or last - z > noise)
            if pooled[2, y // _BLOCK, x // _BLOCK] < z < -pooled[3, y // _BLOCK, x // _BLOCK]:
                cells[y, x], found = int(z * f32(1000) + f32(0.5)) * is_own, found + is_own
            else:
                beyond += is_own and not was_own
    return cells, top, left, found / count - 1, beyond


@kernel
def _follow(
    old: np.ndarray,
    old_top: int,
    old_left: int,
    new: np.ndarray,
    top: int,
    left: int,
    ray_x: float,
    ray_y: float,
    step: int,
    places: np.ndarray,
    beliefs: np.ndarray,
) -> float:
    """Move each joint and its rival with the points around it, by mean shift. Returns how far the
    joint that strayed most did so from the whole body's way."""
    before = _points(old, old_top, old_left, ray_x, ray_y, step)
    after = _points(new, top, left, ray_x, ray_y, step)
    start, end = _mean(before, 0.0, 0.0, 0.0, np.inf), _mean(after, 0.0, 0.0, 0.0, np.inf)
    way, stray = (end[0] - start[0], end[1] - start[1], end[2] - start[2]), 0.0
    for j in range(len(beliefs)):
        # From the skin: around a joint that lies deep, the count of points is unsteady.
        x, y, z, _ = _mean(before, places[j, 0], places[j, 1], places[j, 2], _AROUND)
        start, (dx, dy, dz) = _mean(before, x, y, z, _AROUND), way
        if beliefs[j, SEEN] > 0.5 and start[3] >= _FEW:
            for _ in range(2):
                end = _mean(after, x + dx, y + dy, z + dz, _AROUND)
                if 3 * end[3] < start[3]:
                    return np.inf
                dx, dy, dz = end[0] - start[0], end[1] - start[1], end[2] - start[2]
            deeper = max(abs(dz - way[2]) - gap(z) + gap(0.0), 0.0)  # than a sensor's own noise
            stray = max(stray, (dx - way[0]) ** 2 + (dy - way[1]) ** 2 + deeper**2)
        for row in (j, j + len(beliefs)):
            places[row, 0] += dx
            places[row, 1] += dy
            places[row, 2] += dz
    return math.sqrt(stray)


@kernel
def _points(
    cells: np.ndarray, top: int, left: int, ray_x: float, ray_y: float, step: int
) -> tuple[np.ndarray, int]:
    """Of the cells on the grid's own lattice of that `step`: rows of x, y and z, and how many."""
    room, count = (cells.shape[0] // step + 1) * (cells.shape[1] // step + 1), 0
    points = np.empty((3, room), np.float32)
    for v in range(-top % step, cells.shape[0], step):
        for u in range(-left % step, cells.shape[1], step):
            if cells[v, u]:
                points[2, count] = z = cells[v, u] / 1000
                points[0, count] = z * (ray_x + (left + u) / FOCAL)
                points[1, count] = z * (ray_y + (top + v) / FOCAL)
                count += 1
    return points, count


@summing_kernel
def _mean(
    cloud: tuple[np.ndarray, int], x: float, y: float, z: float, radius: float
) -> tuple[float, float, float, float]:
    """Of the points within `radius` of a place; and their count."""
    f32, (points, count) = np.float32, cloud
    a = b = c = total = f32(0)
    for i in range(count):
        u, v, w = points[0, i] - f32(x), points[1, i] - f32(y), points[2, i] - f32(z)
        inside = f32(u * u + v * v + w * w < f32(radius * radius))
        a, b, c, total = a + inside * u, b + inside * v, c + inside * w, total + inside
    share = 1 / max(float(total), 1.0)
    return x + float(a) * share, y + float(b) * share, z + float(c) * share, float(total)
