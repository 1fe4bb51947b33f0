"""Connected components of a depth image, by union-find over runs. A depth of 0 is empty."""

import numpy as np

from ..core.jit import Narrow, kernel


@kernel
def gap(z: float) -> Narrow:
    """The largest step in depth, in metres, between neighbouring cells of one surface."""
    return np.float32(0.055) + np.float32(0.005) * z * z


@kernel
def connect(metres: np.ndarray, slack: float) -> tuple[np.ndarray, int]:
    """Number the surfaces from 1, and return the count of numbers, 0 included.

    Neighbours belong together within `slack` times the usual gap, also across one empty cell.
    """
    height, width = metres.shape
    labels = np.zeros((height, width), np.int32)
    parents = np.empty(height * width + 1, np.int32)
    parents[0], count = 0, 1
    for y in range(height):
        label, last_z, last_x, joined = 0, np.float32(0), -9, 0
        for x in range(width):
            z = metres[y, x]
            if z == 0:
                continue
            reach = np.float32(slack) * gap(z)
            if x - last_x > 2 or abs(z - last_z) > reach:
                parents[count] = label = count
                count, joined = count + 1, 0
            labels[y, x], last_z, last_x = label, z, x
            row = y - 1 if y < 2 or metres[y - 1, x] else y - 2
            if y and 0 != labels[row, x] != joined and abs(z - metres[row, x]) <= reach:
                joined = int(np.int64(labels[row, x]))
                a, b = _root(parents, label), _root(parents, joined)
                parents[max(a, b)] = min(a, b)
    found = 1
    for run in range(1, count):  # a run's parent comes before it, and has its number by now
        is_root = parents[run] == run
        parents[run] = found if is_root else parents[parents[run]]
        found += is_root
    flat = labels.flat
    for i in range(labels.size):
        flat[i] = parents[np.uint32(flat[i])]
    return labels, found


@kernel
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
