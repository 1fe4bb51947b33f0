"""Whether a video's scene has changed enough since its last search to hold somebody new."""

import numpy as np

from ..core.jit import kernel
from .grid import FOCAL
from .segments import gap

_SPACING = 4  # cells between the points that are compared


@kernel
def background(metres: np.ndarray) -> np.ndarray:
    """Every few cells' depth. Holes come and go, so each takes the farthest reading around it."""
    lattice = metres[::_SPACING, ::_SPACING]
    result = lattice.copy()
    for row, column in np.ndindex(lattice.shape):
        if not lattice[row, column]:
            for y in range(max(row - 2, 0), min(row + 3, lattice.shape[0])):
                for x in range(max(column - 2, 0), min(column + 3, lattice.shape[1])):
                    result[row, column] = max(result[row, column], lattice[y, x])
    return result


@kernel
def come_nearer(metres: np.ndarray, before: np.ndarray, claimed: np.ndarray) -> float:
    """Square metres that are nobody's, and nearer than the `background` that was there `before`.

    Edges flicker, so a point counts only amid others, and a far one no more than one at 4 m.
    """
    area, above = 0.0, np.zeros(before.shape[1], np.bool_)
    for row in range(before.shape[0]):
        y, beside = row * _SPACING, False
        for column in range(before.shape[1]):
            z, last = metres[y, column * _SPACING], before[row, column]
            is_new = (z > 0) & ((last == 0) | (last - z > gap(z))) & ~claimed[y, column * _SPACING]
            area += (is_new & beside & above[column]) * (min(z, 4.0) * _SPACING / FOCAL) ** 2
            above[column] = beside = is_new
    return area
