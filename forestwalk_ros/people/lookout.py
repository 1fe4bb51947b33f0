"""Where a video's next frame must be searched: in a room that stays as it was, only where people
are."""

import math
from collections.abc import Sequence

import numpy as np

from ..jit import kernel
from .classify import SPACING
from .grid import FOCAL
from .scene import Body, Region, Scene
from .segments import gap

_PERIOD = 0.25  # seconds after which the whole scene is searched, whatever has changed
_FRESH = 0.11  # seconds for which a body stays within _MARGIN of where it was
_MARGIN = 0.3  # metres
_NEWCOMER = 0.04  # square metres that have come nearer outside the region
_NOWHERE = Region(0, 0, 0, 0)


class Lookout:
    def __init__(self) -> None:
        self._searched = self._seen = -math.inf
        self._lattice, self._grid = np.zeros((0, 0), np.float32), None  # at the last full search
        self._around = _NOWHERE

    def expect(self, bodies: Sequence[Body], stamp: float) -> None:
        """Say where everyone is. Without this, the next frames are searched in full."""
        self._seen, self._around = stamp, _NOWHERE
        if bodies:
            tops, bottoms, lefts, rights, nears, fars = zip(*(b.region for b in bodies), strict=True)
            cells = int(_MARGIN * FOCAL / max(min(nears), _MARGIN))
            # From a multiple of this, so that the same points are asked as in a full search.
            top, left = (max(min(at) - cells, 0) // (2 * SPACING) * 2 * SPACING for at in (tops, lefts))
            bottom, right = max(bottoms) + cells, max(rights) + cells
            self._around = Region(top, bottom, left, right, min(nears) - _MARGIN, max(fars) + _MARGIN)

    def region(self, scene: Scene, stamp: float) -> Region:
        is_fresh, self._seen = 0 <= stamp - self._seen < _FRESH, -math.inf
        if (
            is_fresh
            and stamp - self._searched < _PERIOD
            and scene.grid is self._grid
            and _come_nearer(scene.metres, self._lattice, *self._around) < _NEWCOMER
        ):
            return self._around
        self._searched, self._grid = stamp, scene.grid  # type: ignore[assignment]
        self._lattice = scene.metres[::SPACING, ::SPACING].copy()
        return Region()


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
                is_new = not (top <= y < bottom and left <= column * SPACING < right and near < z < far)
                area += (is_new and beside and above[column]) * (min(z, 4.0) * SPACING / FOCAL) ** 2
            above[column] = beside = is_new
    return area
