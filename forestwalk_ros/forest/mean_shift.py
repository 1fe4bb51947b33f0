"""The modes of weighted points under a Gaussian kernel, for leaves and for votes alike."""

import numpy as np

from ..core.jit import Narrow, kernel, summing_kernel

CANDIDATES = 20  # evenly spaced points that may start a climb
ROUNDS = 8  # the most steps of a climb
SETTLED = 0.05  # in bandwidths: a step so short ends a climb
DISTINCT = 1.5  # in bandwidths: modes and starts closer than this are one


@kernel
def find_modes(points: np.ndarray, count: int, bandwidth: float, modes: np.ndarray) -> int:
    """Fill `modes` (H, 4) with x, y, z and density, densest first, and return how many there are.

    `points` is float32 (4, count or more): rows of x, y, z and weight. Each climb starts from the
    densest candidate that no earlier climb has been near.
    """
    tried = min(count, CANDIDATES)
    sharpness = np.float32(1 / bandwidth**2)
    places = np.empty((tried, 4), np.float32)
    for c in range(tried):
        i = c * count // tried
        x, y, z = points[0, i], points[1, i], points[2, i]
        places[c, 0], places[c, 1], places[c, 2] = x, y, z
        places[c, 3] = _mean_shift(points, count, x, y, z, sharpness)[3]
    found = 0
    for _ in range(min(len(modes) + 1, tried)):
        start = np.argmax(places[:, 3])
        x, y, z, density = places[start, 0], places[start, 1], places[start, 2], places[start, 3]
        if density <= 0 or found == len(modes):
            break
        _clear_near(places, tried, x, y, z, bandwidth)
        for _ in range(ROUNDS):
            dx, dy, dz, density = _mean_shift(points, count, x, y, z, sharpness)
            dx, dy, dz = dx / density, dy / density, dz / density
            x, y, z = x + dx, y + dy, z + dz
            if (dx * dx + dy * dy + dz * dz) * sharpness < SETTLED**2:
                break
        _clear_near(places, tried, x, y, z, bandwidth)
        is_new = True
        for m in range(found):
            square = (modes[m, 0] - x) ** 2 + (modes[m, 1] - y) ** 2 + (modes[m, 2] - z) ** 2
            is_new &= square * sharpness >= DISTINCT**2
        if is_new:
            rank, found = found, found + 1
            while rank and modes[rank - 1, 3] < density:
                for k in range(4):
                    modes[rank, k] = modes[rank - 1, k]
                rank -= 1
            modes[rank, 0], modes[rank, 1], modes[rank, 2], modes[rank, 3] = x, y, z, density
    return found


@kernel
def _clear_near(places: np.ndarray, count: int, x: float, y: float, z: float, width: float) -> None:
    for c in range(count):
        square = (places[c, 0] - x) ** 2 + (places[c, 1] - y) ** 2 + (places[c, 2] - z) ** 2
        places[c, 3] *= square >= (DISTINCT * width) ** 2


@summing_kernel
def _mean_shift(
    points: np.ndarray, count: int, x: float, y: float, z: float, sharpness: float
) -> tuple[Narrow, ...]:
    """The kernel-weighted sum of the ways to the points, and of the weights themselves."""
    sum_x = sum_y = sum_z = total = np.float32(0)
    for i in range(count):
        dx, dy, dz = points[0, i] - x, points[1, i] - y, points[2, i] - z
        # exp(-s) as (1 - s/32)^32: within 0.01 of it, and vector code, which exp is not.
        k = np.float32(1) - (dx * dx + dy * dy + dz * dz) * sharpness * np.float32(1 / 32)
        k = k if k > np.float32(0.3) else np.float32(0)  # smaller would end as a slow subnormal
        k *= k
        k *= k
        k *= k
        k *= k
        k *= k * points[3, i]
        sum_x, sum_y, sum_z, total = sum_x + k * dx, sum_y + k * dy, sum_z + k * dz, total + k
    return sum_x, sum_y, sum_z, total
