"""Finding the floor by RANSAC: the level plane with most points on it and next to none beneath."""

import numpy as np

from ..core.jit import Narrow, kernel

_STEP = 6  # cells between the points that are tried
_TRIES = 48  # then a floor with half of the level points is missed once in 600 frames
_MIN_AREA = 0.4  # square metres in view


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
    points, level = _sample(metres, xs, ys, up, min_cosine)
    best, best_score = np.zeros(4), 0.0
    if len(level) < 8:
        return best
    state = 1  # of a linear congruential generator, so that a frame always gives the same floor
    trio = np.empty(3, np.int64)
    for _ in range(_TRIES):
        for k in range(3):
            state = (state * 1103515245 + 12345) % 2**31
            trio[k] = level[state * len(level) >> 31]
        plane = _fit(points, trio, up)
        if plane[0] * up[0] + plane[1] * up[1] + plane[2] * up[2] > min_cosine and plane[3] > 0.05:
            score = _support(points, plane)
            if score > best_score:
                best, best_score = plane, score
    if best_score == 0:
        return best
    area = 0.0
    for _ in range(2):
        on_it = np.array([i for i in level if _is_on(points, i, best)])
        best = _fit(points, on_it, up)
        area = np.sum(points[2][on_it] ** 3) * cell_area * _STEP**2 / best[3]
    return best if area > _MIN_AREA else np.zeros(4)


@kernel
def _sample(
    metres: np.ndarray, xs: np.ndarray, ys: np.ndarray, up: np.ndarray, min_cosine: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points (3, N) all over the image, and the numbers of those on a surface that faces up."""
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
    return points[:, :count].copy(), level[:level_count]


@kernel
def _is_on(points: np.ndarray, i: int, plane: np.ndarray) -> bool:
    height = plane[0] * points[0, i] + plane[1] * points[1, i] + plane[2] * points[2, i] + plane[3]
    return abs(height) < roughness(points[2, i])


@kernel
def _support(points: np.ndarray, plane: np.ndarray) -> int:
    """Points beneath count against a plane, which rules out tables, beds and seats."""
    nx, ny, nz, d = plane.astype(np.float32)
    score = 0
    for i in range(points.shape[1]):
        height = nx * points[0, i] + ny * points[1, i] + nz * points[2, i] + d
        margin = roughness(points[2, i])
        score += (abs(height) < margin) - 3 * (height < np.float32(-4) * margin)
    return score


@kernel
def _fit(points: np.ndarray, chosen: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The least-squares plane, with its normal on the side of `up`; NaN if there is none."""
    mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
    for i in chosen:
        mx, my, mz = mx + points[0, i], my + points[1, i], mz + points[2, i]
    mx, my, mz = mx / len(chosen), my / len(chosen), mz / len(chosen)
    for i in chosen:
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
    return np.array((nx, ny, nz, -(nx * mx + ny * my + nz * mz)))
