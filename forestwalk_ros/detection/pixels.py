"""From a body's cells on the grid back to its pixels in the image."""

import numpy as np

from ..core.depth import SATURATED, Window, check_depth
from ..core.jit import kernel
from .grid import Grid
from .segments import gap


def cut_out(cells: np.ndarray, window: Window, grid: Grid, depth: np.ndarray) -> np.ndarray:
    """The frame's `depth` in millimetres, with 0 off the `cells` that lie in `window`."""
    check_depth(depth, grid.source)  # the kernels index it unchecked
    rows, columns = window
    top, left = max(rows.start - 1, 0), max(columns.start - 1, 0)
    around = np.s_[top : rows.stop + 1, left : columns.stop + 1]
    box, part, sampled = grid.part(depth, around)
    own, result = np.zeros(sampled.shape, np.uint16), np.zeros(depth.shape, np.uint16)
    own[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] = cells
    corner, first = (box[0].start, box[1].start), top * grid.camera.width + left
    places = _places(own, first, grid.camera.width, grid.in_view.size)
    _own_pixels(part, corner, grid.nearest_cells, places, own, sampled, result)
    return result


@kernel
def _places(own: np.ndarray, first: int, grid_width: int, grid_size: int) -> np.ndarray:
    """Per cell of the grid, and one more: 1 + its flat index in `own`, which starts at the cell
    `first`; or 0 if it is neither on the body nor beside it, as most are."""
    places, (height, width) = np.zeros(grid_size + 1, np.uint32), own.shape
    for row in range(height):
        for column in range(width):
            if own[row, column]:
                for y in range(max(row - 1, 0), min(row + 2, height)):
                    for x in range(max(column - 1, 0), min(column + 2, width)):
                        places[np.uint64(first + y * grid_width + x)] = 1 + y * width + x
    return places


@kernel
def _own_pixels(
    part: np.ndarray,
    corner: tuple[int, int],
    cell_of: np.ndarray,
    places: np.ndarray,
    own: np.ndarray,
    sampled: np.ndarray,
    result: np.ndarray,
) -> None:
    """A pixel goes with its cell; or, across an edge from that, with a cell around it.

    `part` of the image starts at `corner`.
    """
    (height, width), own_cells, sampled_cells = own.shape, own.flat, sampled.flat
    for v in range(part.shape[0]):
        cells, target = cell_of[corner[0] + v, corner[1] :], result[corner[0] + v, corner[1] :]
        for u in range(part.shape[1]):
            if not places[cells[u]]:
                continue
            reading, place = part[v, u], np.uint32(places[cells[u]] - 1)
            if not 0 < reading < SATURATED:
                continue
            z = np.float32(reading)
            reach = np.float32(1000) * gap(z * np.float32(0.001))
            if abs(z - sampled_cells[place]) < reach:
                target[u] = reading * (own_cells[place] > 0)
                continue
            row, column = place // width, place % width
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(column - 1, 0), min(column + 2, width)):
                    if own[y, x] and abs(z - own[y, x]) < reach:
                        target[u] = reading
