"""Splitting a depth image where depth breaks, and measuring the pieces. Depth 0 is empty."""

import numpy as np

from ..jit import kernel

SEGMENT = np.dtype(
    [
        ("cells", np.int64),
        ("area", np.float32),  # square metres, as seen
        ("depth", np.float32),  # mean
        ("low", np.float32, 3),  # its box along the axes given: across, up, ahead
        ("high", np.float32, 3),
    ]
)


@kernel
def gap(z: float) -> float:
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
            if y and labels[row, x] not in (0, joined) and abs(z - metres[row, x]) <= reach:
                joined = labels[row, x]
                a, b = _root(parents, label), _root(parents, joined)
                parents[max(a, b)] = min(a, b)
    found = 1
    for run in range(1, count):  # a run's parent comes before it, and has its number by now
        is_root = parents[run] == run
        parents[run] = found if is_root else parents[parents[run]]
        found += is_root
    relabel(labels, parents)
    return labels, found


@kernel
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def relabel(labels: np.ndarray, table: np.ndarray) -> None:
    flat = labels.ravel()
    for i in range(len(flat)):
        flat[i] = table[np.uint32(flat[i])]


@kernel
def measure(
    metres: np.ndarray,
    rays: np.ndarray,
    labels: np.ndarray,
    count: int,
    axes: np.ndarray,
    cell_area: float,
) -> np.ndarray:
    """A SEGMENT for each label. A run of cells in a row is taken as a straight piece."""
    segments = np.zeros(count, SEGMENT)
    for segment in segments:
        segment.low[:], segment.high[:] = np.inf, -np.inf
    height, width = metres.shape
    for y in range(height):
        x = 0
        while x < width:
            label, start, total, squares = labels[y, x], x, 0.0, 0.0
            while x < width and labels[y, x] == label:
                total, squares = total + metres[y, x], squares + metres[y, x] ** 2
                x += 1
            if label == 0:
                continue
            segment = segments[label]
            segment.cells += x - start
            segment.area += squares * cell_area
            segment.depth += total
            for end in (start, x - 1):
                for k in range(3):
                    ray = axes[k, 0] * rays[0, y, end] + axes[k, 1] * rays[1, y, end] + axes[k, 2]
                    segment.low[k] = min(segment.low[k], ray * metres[y, end])
                    segment.high[k] = max(segment.high[k], ray * metres[y, end])
    for segment in segments:
        segment.depth /= max(segment.cells, 1)
    return segments


@kernel
def standing_out(metres: np.ndarray, cell_width: float) -> np.ndarray:
    """Where something farther lies within about a metre on both sides: not on walls or sofas."""
    height, width = metres.shape
    result = np.ones((height, width), np.bool_)
    fade, memory = np.float32(0.12 * cell_width), np.float32(0.14)
    behind = np.empty(height, np.float32)
    columns = metres.T.copy()  # so that all rows advance together, in vector code
    flags = result.T.copy()
    for first, end, step in ((0, width, 1), (width - 1, -1, -1)):
        behind[:] = 0
        for x in range(first, end, step):
            depths, out = columns[x], flags[x]
            for y in range(height):
                z = depths[y]
                needed = z + np.float32(0.07) + np.float32(0.003) * z * z
                seen = max(z, min(behind[y] - fade * z, needed + memory))
                behind[y] = seen if z > 0 else behind[y]
                out[y] &= seen > needed
    return flags.T.copy()
