"""Whether a video's scene has changed enough since its last search to hold somebody new."""

import numpy as np

from ..core.jit import kernel
from .grid import FOCAL
from .segments import gap

_SPACING = 4  # cells between the points that are compared
_AROUND = 2 * _SPACING


@kernel
def background(metres: np.ndarray) -> np.ndarray:
    """Every few cells' depth. Holes come and go, so each takes the farthest reading around it."""
    height, width = metres.shape
    result = np.empty((-(-height // _SPACING), -(-width // _SPACING)), np.float32)
    for y in range(0, height, _SPACING):
        for x in range(0, width, _SPACING):
            z = metres[y, x]
            if not z:
                for v in range(max(y - _AROUND, 0), min(y + _AROUND + 1, height), _SPACING):
                    for u in range(max(x - _AROUND, 0), min(x + _AROUND + 1, width), _SPACING):
                        z = max(z, metres[v, u])
            result[y // _SPACING, x // _SPACING] = z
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
