"""From the body network's mask back to the grid: a person's cells."""

import numpy as np

from ..core.jit import kernel
from ..core.patch import AHEAD, DISTANCE, DOWN, RIGHT
from .crop import HEAT_CELL, PIXEL, SIDE
from .grid import FOCAL
from .segments import gap

_OWN = -0.5  # the logit from which a pixel is taken: a lost hand costs more than a stray pixel
_STRIDE = SIDE + 1  # of `behind`
_SAME_SURFACE = 0.03  # metres between a cell and the crop's pixel that speaks for it


@kernel
def claim_cells(
    mask: np.ndarray,
    sources: np.ndarray,
    behind: np.ndarray,
    view: np.ndarray,
    metres: np.ndarray,
    left: float,
    top: float,
    claimed: np.ndarray,
) -> tuple[np.ndarray, int, int, float]:
    """A person's cells that are not `claimed` yet, as uint16 millimetres in a box; the box's first
    row and column; and the share of the person that was claimed already.

    `sources` and `behind` are from `crop_image`. Near the camera cells are finer than the crop's
    pixels, so a cell at an edge takes after the pixel around it that is nearest in depth.
    """
    f32, i32, u32, (height, width) = np.float32, np.int32, np.uint32, metres.shape
    is_own, taken = np.zeros((SIDE + 1, SIDE + 1), np.bool_), claimed.flat
    first_row, last_row, first_column, last_column, count, lost = height, -1, width, -1, 0, 0
    nearest, farthest = f32(np.inf), f32(-np.inf)
    logits, side, per_cell = mask.flat, SIDE // HEAT_CELL, HEAT_CELL * HEAT_CELL
    for cell in range(side * side):
        is_any = False
        for k in range(per_cell):
            is_any |= logits[cell * per_cell + k] > f32(_OWN)
        for k in range(per_cell * is_any):
            y = cell // side * HEAT_CELL + k // HEAT_CELL
            x = cell % side * HEAT_CELL + k % HEAT_CELL
            if logits[cell * per_cell + k] > f32(_OWN) and behind[y, x] < np.inf:
                source = np.uint32(sources[y, x])
                row = int(np.int32(source // np.uint32(width)))
                column = int(np.int32(source)) - row * width
                first_row, last_row = min(first_row, row), max(last_row, row)
                first_column, last_column = min(first_column, column), max(last_column, column)
                is_own[y, x], count, lost = True, count + 1, lost + taken[source]
                nearest, farthest = min(nearest, behind[y, x]), max(farthest, behind[y, x])
    is_close = _beside(is_own)
    margin = int(PIXEL * FOCAL / view[DISTANCE] + 0.5) * (count > 0)
    first_row, first_column = max(first_row - margin, 0), max(first_column - margin, 0)
    rows = max(min(last_row + margin + 1, height) - first_row, 0)
    columns = max(min(last_column + margin + 1, width) - first_column, 0)
    nearest, farthest = nearest - gap(f32(view[DISTANCE])), farthest + gap(f32(view[DISTANCE]))
    cells = np.zeros((rows, columns), np.uint16)
    # Per cell: its depth, the crop's pixel that it is in, and the first of the four around it.
    depths, pixels, corners = np.empty(columns, f32), np.empty(columns, u32), np.empty(columns, u32)
    surface, owned = behind.flat, is_own.flat
    distance, zoom = f32(view[DISTANCE]), f32(view[DISTANCE] / PIXEL)
    du, dv, dw = f32(view[RIGHT, 0]), f32(view[DOWN, 0]), f32(view[AHEAD, 0])
    for row in range(rows):
        line = metres[first_row + row, first_column:]
        is_taken = claimed[first_row + row, first_column:]
        ray_y, start = top + (first_row + row) / FOCAL, f32(left + first_column / FOCAL)
        u0 = f32(view[RIGHT, 1] * ray_y + view[RIGHT, 2])
        v0 = f32(view[DOWN, 1] * ray_y + view[DOWN, 2])
        w0 = f32(view[AHEAD, 1] * ray_y + view[AHEAD, 2])
        for i in range(columns):
            ray_x = start + f32(np.int32(i)) * f32(1 / FOCAL)
            ahead = max(w0 + dw * ray_x, f32(0.01))
            u = min(max((u0 + du * ray_x) * zoom / ahead + f32(SIDE / 2), f32(0.5)), f32(SIDE))
            v = min(max((v0 + dv * ray_x) * zoom / ahead + f32(SIDE / 2), f32(0.5)), f32(SIDE))
            depths[i] = z = line[i] * ahead - distance
            is_free = (z > nearest) & (z < farthest) & (line[i] > f32(0)) & ~is_taken[i]
            pixels[i] = i32(v) * i32(_STRIDE) + i32(u) if is_free else i32(0)
            corners[i] = i32(v - f32(0.5)) * i32(_STRIDE) + i32(u - f32(0.5))
        target = cells[row]
        for i in range(columns):
            if not is_close[pixels[i]]:
                continue
            least, owns = abs(surface[pixels[i]] - depths[i]), owned[pixels[i]]
            if least > _SAME_SURFACE:
                for step in (0, 1, _STRIDE, _STRIDE + 1):
                    at = u32(corners[i] + step)
                    if abs(surface[at] - depths[i]) < least:
                        least, owns = abs(surface[at] - depths[i]), owned[at]
                owns &= least < gap(line[i])
            target[i] = i32(line[i] * f32(1000) + f32(0.5)) * owns
    return cells, first_row, first_column, lost / max(count, 1)


@kernel
def _beside(is_own: np.ndarray) -> np.ndarray:
    """Flat: the pixels that are or touch an own one, but for the first, which stands for none."""
    own, result = is_own.flat, np.zeros(is_own.size, np.bool_)
    for step in range(9):
        shift = (step // 3 - 1) * _STRIDE + step % 3 - 1
        first = max(-shift, 1)
        for i in range(is_own.size - max(shift, 0) - first):
            result[np.uint64(first + i)] |= own[np.uint64(first + shift + i)]
    return result
