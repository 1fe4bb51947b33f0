"""From the lattice's points to every cell of a body."""

import numpy as np

from ..core.jit import kernel
from .classify import SPACING
from .grid import FOCAL
from .segments import gap

_TOES = 0.12  # metres that a foot reaches below the lattice's last point on it, in the image


@kernel
def outline(
    owners: np.ndarray, depths: np.ndarray, metres: np.ndarray, is_low: np.ndarray
) -> np.ndarray:
    """The body of every cell: that of the lattice point around it which is closest in depth.

    `metres` may hold cells that `depths` does not, such as soles that were taken with the floor.
    """
    rows, columns = owners.shape
    height, width = metres.shape
    labels = np.zeros((height, width), np.int32)
    for top in range(rows):
        below = min(top + 1, rows - 1)
        for left in range(columns):
            right = min(left + 1, columns - 1)
            if (
                not owners[top, left]
                | owners[top, right]
                | owners[below, left]
                | owners[below, right]
            ):
                continue
            zs = depths[top, left], depths[top, right], depths[below, left], depths[below, right]
            ids = owners[top, left], owners[top, right], owners[below, left], owners[below, right]
            for y in range(top * SPACING, min((top + 1) * SPACING, height)):
                for x in range(left * SPACING, min((left + 1) * SPACING, width)):
                    z = metres[y, x]
                    least, owner = np.float32(1.6) * gap(z) * np.float32(z > 0), np.int32(0)
                    for k in range(4):
                        away = abs((top + k // 2) * SPACING - y) + abs((left + k % 2) * SPACING - x)
                        cost = abs(z - zs[k]) + np.float32(0.001) * np.float32(away) * z
                        owner, least = ids[k] if cost < least else owner, min(cost, least)
                    labels[y, x] = owner
    _add_feet(labels, metres, is_low)
    return labels


@kernel
def _add_feet(labels: np.ndarray, metres: np.ndarray, is_low: np.ndarray) -> None:
    """Feet are too flat to have points of their own, so a body runs on down into them."""
    grown = np.zeros(labels.shape[1], np.float32)
    for y in range(1, len(labels)):
        line, above, depths, upper, low = (
            labels[y],
            labels[y - 1],
            metres[y],
            metres[y - 1],
            is_low[y],
        )
        for x in range(len(grown)):
            z = depths[x]
            grows = (line[x] == 0) & low[x] & (abs(z - upper[x]) < gap(z))
            grows &= (above[x] != 0) & (grown[x] < np.float32(_TOES))
            line[x] = above[x] if grows else line[x]
            grown[x] = grown[x] + z * np.float32(1 / FOCAL) if grows else np.float32(0)
