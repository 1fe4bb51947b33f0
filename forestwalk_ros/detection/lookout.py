"""Where a video's next frame must be searched: in a room that stays as it was, only where people
are."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.jit import kernel
from .classify import SPACING
from .grid import FOCAL, Grid
from .scene import Body, Region, Scene
from .segments import gap

_PERIOD = 0.25  # seconds after which the whole scene is searched, whatever has changed
_FRESH = 0.11  # seconds for which a body stays within _MARGIN of where it was
_MARGIN = 0.3  # metres
_NEWCOMER = 0.04  # square metres that have come nearer outside the region
_ALIKE = 0.1  # as a share of a body's cells, and in metres between its centres


class Lookout:
    """Set `stamp`, have the frame searched, then say whom to `expect` in the next."""

    def __init__(self) -> None:
        self.stamp = self._searched = self._seen = -math.inf
        self._grid: Grid | None = None
        self._lattice = np.zeros((0, 0), np.float32)  # at the last full search
        self._bodies: Sequence[Body] = ()

    def expect(self, bodies: Sequence[Body]) -> None:
        """Without this, the next frame is searched in full."""
        self._seen, self._bodies = self.stamp, bodies

    def region(self, scene: Scene) -> Region:
        is_fresh, self._seen = 0 <= self.stamp - self._seen < _FRESH, -math.inf
        if is_fresh and self.stamp - self._searched < _PERIOD and scene.grid is self._grid:
            around = _around(self._bodies)
            if _come_nearer(scene.metres, self._lattice, *around) < _NEWCOMER:
                return around
        self._searched, self._grid, self._bodies = self.stamp, scene.grid, ()
        self._lattice = _without_holes(scene.metres[::SPACING, ::SPACING].copy())
        return Region()

    def recognise(self, body: Body) -> float | None:
        """The belief in a body that has hardly changed, which needs no new verdict until the next
        full search."""
        for last in self._bodies:
            growth = np.count_nonzero(body.cells) / np.count_nonzero(last.cells)
            if (
                abs(growth - 1) < _ALIKE
                and math.dist(body.patch.centre, last.patch.centre) < _ALIKE
            ):
                return last.logit
        return None


def _around(bodies: Sequence[Body]) -> Region:
    if not bodies:
        return Region(0, 0, 0, 0)
    tops, bottoms, lefts, rights, nears, fars = zip(*(body.region for body in bodies), strict=True)
    cells, step = int(_MARGIN * FOCAL / max(min(nears), _MARGIN)), 2 * SPACING
    # From a whole step, so that the same points are asked as in a full search.
    top, left = (max(min(starts) - cells, 0) // step * step for starts in (tops, lefts))
    bottom, right = max(bottoms) + cells, max(rights) + cells
    return Region(top, bottom, left, right, min(nears) - _MARGIN, max(fars) + _MARGIN)


@kernel
def _without_holes(lattice: np.ndarray) -> np.ndarray:
    """Holes come and go, so each takes the farthest reading around it."""
    result = lattice.copy()
    for row, column in np.ndindex(lattice.shape):
        if not lattice[row, column]:
            for y in range(max(row - 2, 0), min(row + 3, lattice.shape[0])):
                for x in range(max(column - 2, 0), min(column + 3, lattice.shape[1])):
                    result[row, column] = max(result[row, column], lattice[y, x])
    return result


@kernel
def _come_nearer(
    metres: np.ndarray,
    before: np.ndarray,
    top: int,
    bottom: int,
    left: int,
    right: int,
    near: float,
    far: float,
) -> float:
    """Square metres outside the region. Edges flicker, so a point counts only amid others."""
    area, above = 0.0, np.zeros(before.shape[1], np.bool_)
    for row in range(before.shape[0]):
        y, beside = row * SPACING, False
        for column in range(before.shape[1]):
            z, last = metres[y, column * SPACING], before[row, column]
            is_new = (z > 0) & ((last == 0) | (last - z > gap(z)))
            if is_new:
                is_new = not (
                    top <= y < bottom and left <= column * SPACING < right and near < z < far
                )
                area += (is_new and beside and above[column]) * (min(z, 4.0) * SPACING / FOCAL) ** 2
            above[column] = beside = is_new
    return area
