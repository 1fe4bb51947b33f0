"""Finding the floor by RANSAC: the level plane with most points on it and next to none beneath."""

import numpy as np

from ..core.jit import Narrow, kernel

_STEP = 6  # cells between the points that are tried
_TRIES = 48  # then a floor with half of the level points is missed once in 600 frames
_MIN_AREA = 0.4  # square metres in view

Plane = tuple[float, float, float, float]


@kernel
def roughness(z: float) -> Narrow:
    """How far, in metres, readings of a plane at the depth z stray from it."""
    return np.float32(0.02) + np.float32(0.002) * z * z


@kernel
def find_floor(
    metres: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    up: np.ndarray,
    min_cosine: float,
    cell_area: float,
) -> np.ndarray:
    """(nx, ny, nz, d), so that n·p + d is a point's height; all 0 if there is no floor.

    The normal is within acos(`min_cosine`) of `up`. `xs`, `ys` and `cell_area` are the columns',
    the rows' and a cell's, at a depth of 1.
    """
    points, count, level, level_count = _sample(metres, xs, ys, up, min_cosine)
    floor, chosen = np.zeros(4), np.empty(len(level), np.int64)
    best, best_score = (0.0, 0.0, 0.0, 0.0), 0
    state = 1  # of a linear congruential generator, so that a frame always gives the same floor
    for _ in range(_TRIES if level_count >= 8 else 0):
        for k in range(3):
            state = (state * 1103515245 + 12345) % 2**31
            chosen[k] = level[state * level_count >> 31]
        plane = _fit(points, chosen, 3, up)
        if plane[0] * up[0] + plane[1] * up[1] + plane[2] * up[2] > min_cosine and plane[3] > 0.05:
            score = _support(points, count, plane)
            if score > best_score:
                best, best_score = plane, score
    if best_score == 0:
        return floor
    cubes = 0.0
    for _ in range(2):
        on_it, cubes = 0, 0.0
        for k in range(level_count):
            x, y, z = points[0, level[k]], points[1, level[k]], points[2, level[k]]
            if abs(best[0] * x + best[1] * y + best[2] * z + best[3]) < roughness(z):
                chosen[on_it] = level[k]
                on_it, cubes = on_it + 1, cubes + z * z * z
        best = _fit(points, chosen, on_it, up)
    if cubes * cell_area * _STEP * _STEP / best[3] > _MIN_AREA:
        floor[0], floor[1], floor[2], floor[3] = best
    return floor


@kernel
def closeness(metres: np.ndarray, xs: np.ndarray, ys: np.ndarray, floor: np.ndarray) -> float:
    """How many of the points that `find_floor` tries are on a floor; one near it counts in part."""
    total = 0.0
    for y in range(metres.shape[0] - 1, 0, -_STEP):
        for x in range(0, metres.shape[1], _STEP):
            z = metres[y, x]
            height = (floor[0] * xs[x] + floor[1] * ys[y] + floor[2]) * z + floor[3]
            total += max(1 - abs(height) / roughness(z), 0.0)
    return total


@kernel
def _sample(
    metres: np.ndarray, xs: np.ndarray, ys: np.ndarray, up: np.ndarray, min_cosine: float
) -> tuple[np.ndarray, int, np.ndarray, int]:
    """Points (3, N) all over the image, and the numbers of those on a surface that faces up; each
    with how many there are."""
    height, width = metres.shape
    capacity = (height // _STEP + 1) * (width // _STEP + 1)
    points, level = np.empty((3, capacity), np.float32), np.empty(capacity, np.int64)
    count, level_count = 0, 0
    for y in range(height - 1, _STEP - 1, -_STEP):
        for x in range(0, width - _STEP, _STEP):
            z, beside, above = metres[y, x], metres[y, x + _STEP], metres[y - _STEP, x]
            if z == 0:
                continue
            px, py = xs[x] * z, ys[y] * z
            points[0, count], points[1, count], points[2, count] = px, py, z
            ax, ay = xs[x + _STEP] * beside - px, ys[y] * beside - py
            bx, by = xs[x] * above - px, ys[y - _STEP] * above - py
            az, bz = beside - z, above - z
            nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            facing = (nx * up[0] + ny * up[1] + nz * up[2]) / np.sqrt(nx * nx + ny * ny + nz * nz)
            if beside > 0 and above > 0 and facing > min_cosine - 0.1:
                level[level_count] = count
                level_count += 1
            count += 1
    return points, count, level, level_count


@kernel
def _support(points: np.ndarray, count: int, plane: Plane) -> int:
    """Points beneath count against a plane, which rules out tables, beds and seats."""
    f32, i32 = np.float32, np.int32
    nx, ny, nz, d = f32(plane[0]), f32(plane[1]), f32(plane[2]), f32(plane[3])
    score = i32(0)  # as narrow as the points, so that eight go into one vector
    for i in range(count):
        height = nx * points[0, i] + ny * points[1, i] + nz * points[2, i] + d
        margin = roughness(points[2, i])
        score = i32(score + (abs(height) < margin) - 3 * (height < f32(-4) * margin))
    return int(score)


@kernel
def _fit(points: np.ndarray, chosen: np.ndarray, count: int, up: np.ndarray) -> Plane:
    """The least-squares plane of the first `count` chosen, facing `up`; NaN if there is none."""
    mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
    for k in range(count):
        i = chosen[k]
        mx, my, mz = mx + points[0, i], my + points[1, i], mz + points[2, i]
    mx, my, mz = mx / count, my / count, mz / count
    for k in range(count):
        i = chosen[k]
        x, y, z = points[0, i] - mx, points[1, i] - my, points[2, i] - mz
        xx, xy, xz, yy, yz, zz = (
            xx + x * x,
            xy + x * y,
            xz + x * z,
            yy + y * y,
            yz + y * z,
            zz + z * z,
        )
    # The scatter's adjugate is all but a projection onto the normal.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    nx, ny, nz = up[0], up[1], up[2]
    for _ in range(2):
        nx, ny, nz = a * nx + b * ny + c * nz, b * nx + d * ny + e * nz, c * nx + e * ny + f * nz
        norm = np.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx / norm, ny / norm, nz / norm
    return nx, ny, nz, -(nx * mx + ny * my + nz * mz)
