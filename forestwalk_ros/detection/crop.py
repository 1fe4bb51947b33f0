"""The body network's input: a proposal with its surroundings, at a fixed metric scale.

A virtual camera is aimed at the proposal and held upright, as for a patch (core/patch.py).
"""

import numpy as np

from ..core.jit import kernel
from ..core.patch import BACKGROUND, DISTANCE, LEVELS_PER_PIXEL, MIDDLE, RIGHT, aim, view_ray
from ..network.runtime import ZERO
from .grid import FOCAL
from .proposals import squash

SIDE = 96
PIXEL = 2.56 / SIDE  # metres: the crop is as wide as a body's patch
HEAT_CELL = 4  # pixels per cell of a joint's heat map
DEPTH_UNIT = 12  # pixels per unit of a joint's depth
OUT_OF_VIEW = -1
# A body's patch is itself a grid, if it is taken to be at the distance where a cell is as wide as
# its pixels. These are its view, its first cell's ray, and the metres of each of its levels.
_PATCH_PIXEL = SIDE * PIXEL / (2 * MIDDLE)
PATCH_VIEW = np.vstack([np.eye(3), (FOCAL * _PATCH_PIXEL, _PATCH_PIXEL, 0)])
PATCH_CORNER = (0.5 - MIDDLE) / FOCAL
_LEVELS = (np.arange(BACKGROUND) + 0.5) / LEVELS_PER_PIXEL - MIDDLE + FOCAL
PATCH_METRES = np.append(_LEVELS * _PATCH_PIXEL, 0).astype(np.float32)


@kernel
def crop_view(centre: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The view (4, 3) of the crop around a point."""
    return aim(centre[0] / centre[2], centre[1] / centre[2], centre[2], up, PIXEL)


def crop_image(
    metres: np.ndarray,
    in_view: np.ndarray,
    left: float,
    top: float,
    view: np.ndarray,
    image: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `image` (SIDE, SIDE, CHANNELS). Returns each pixel's flat index into the grid, or
    OUT_OF_VIEW, and its metres behind the centre, or infinity.

    The channels are: depth; there is a reading; it is out of view; the slope to the right, and
    down; depth again, finer near the centre's; the distance from the middle; and the centre's own.
    """
    return _fill_crop(metres, in_view, left, top, view, image.view(np.uint32))


@kernel
def _fill_crop(
    metres: np.ndarray,
    in_view: np.ndarray,
    left: float,
    top: float,
    view: np.ndarray,
    image: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A pixel is two words as wide as a float, so that the vectors are full."""
    f32, u32, u64, (height, width) = np.float32, np.uint32, np.uint64, metres.shape
    source, seen, words = metres.flat, in_view.flat, image.flat
    cells, behind = np.empty((SIDE, SIDE), np.int32), np.full((SIDE + 1, SIDE + 1), np.inf, f32)
    distance, gains = f32(view[DISTANCE]), np.empty(SIDE, f32)
    angle, cx, cy = PIXEL / view[DISTANCE], f32(0.5 - left * FOCAL), f32(0.5 - top * FOCAL)
    dx, dy, dz = (
        f32(angle * view[RIGHT, 0]),
        f32(angle * view[RIGHT, 1]),
        f32(angle * view[RIGHT, 2]),
    )
    for row in range(SIDE):
        u, v = (0.5 - SIDE / 2) * angle, (row + 0.5 - SIDE / 2) * angle
        x0, y0, z0 = view_ray(view, u, v)
        places, line = cells[row], behind[row]
        for i in range(SIDE):
            k = f32(np.int32(i))
            gain = f32(1) / (z0 + k * dz)
            x, y = (x0 + k * dx) * gain * f32(FOCAL) + cx, (y0 + k * dy) * gain * f32(FOCAL) + cy
            inside = (
                (x >= f32(0))
                & (x < f32(width))
                & (y >= f32(0))
                & (y < f32(height))
                & (gain > f32(0))
            )
            x, y = (x, y) if inside else (f32(OUT_OF_VIEW), f32(0))
            places[i], gains[i] = np.int32(y) * np.int32(width) + np.int32(x), gain
        for i in range(SIDE):
            at = u64(max(places[i], 0))
            places[i] = places[i] if seen[at] else OUT_OF_VIEW
            line[i] = source[at]
        for i in range(SIDE):
            is_read = (line[i] > f32(0)) & (places[i] != OUT_OF_VIEW)
            line[i] = line[i] * gains[i] - distance if is_read else f32(np.inf)
    own = u32(np.int32(f32(255) * distance / (distance + f32(3)))) << u32(24)
    for row in range(SIDE):
        places, line, right, below = cells[row], behind[row], behind[row, 1:], behind[row + 1]
        for i in range(SIDE):
            z, is_read = min(line[i], f32(9)), line[i] < f32(np.inf)
            low = u64(np.int32(min(max(z * f32(100) + f32(ZERO + 0.5), f32(0)), f32(255))))
            low |= u64(0xC000) if is_read else u64(0x4000)
            low |= u64(0xFF0000) if places[i] == OUT_OF_VIEW else u64(0x800000)
            across = right[i] - line[i] if is_read & (right[i] < f32(np.inf)) else f32(0)
            down = below[i] - line[i] if is_read & (below[i] < f32(np.inf)) else f32(0)
            off = f32(np.int32(i - SIDE // 2)) ** 2 + f32((row - SIDE // 2) ** 2)
            high = squash(down, f32(0.06)) | squash(z, f32(0.2)) << u32(8)
            high |= u32(np.int32(np.sqrt(off) * f32(3.7))) << u32(16)
            words[2 * (row * SIDE + i)] = u32(low | squash(across, f32(0.06)) << u32(24))
            words[2 * (row * SIDE + i) + 1] = u32(high | own)
    return cells, behind
