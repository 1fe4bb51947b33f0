"""Descending the people forests on a whole scene, where probes shrink with distance."""

import numpy as np

from ..forest.features import ZOOM_BITS, probe_scale, scaled
from ..forest.people_forests import CENTRE_UNIT
from ..forest.tree import MAX_DIFFERENCE
from ..jit import kernel
from .grid import FOCAL

# What a probe reads besides centimetres: the image's edge hides things, and a hole is taken as far.
UNSEEN, HOLE = 0, 65535
ZOOM = int((1 << ZOOM_BITS) * 100 * CENTRE_UNIT * FOCAL)


@kernel
def scene_picture(metres: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """The grid as the trees read it, with a border of one UNSEEN cell."""
    height, width = metres.shape
    picture = np.zeros((height + 2, width + 2), np.uint16)
    for y in range(height):
        line, depths, seen = picture[y + 1, 1:], metres[y], in_view[y]
        for x in range(width):
            level = np.int32(depths[x] * np.float32(100) + np.float32(0.5))
            line[x] = (level if level else np.int32(HOLE)) * seen[x]
    return picture


@kernel
def descend_scene(
    picture: np.ndarray,
    zoom: int,
    places: np.ndarray,
    nodes: np.ndarray,
    at: np.ndarray,
) -> None:
    """Move each `at[i]` from a root to the leaf of `places[i]`: int32 column, row and depth level.

    All descend in lockstep, and those that have arrived leave the queue: walls are soon done.
    Probes past the picture read its border.
    """
    flat, last_row, last_column = picture.ravel(), picture.shape[0] - 1, picture.shape[1] - 1
    queue, scales = np.arange(len(at)).astype(np.uint32), np.empty(len(at), np.int32)
    for i in range(len(at)):
        scales[i] = probe_scale(zoom, places[i, 2])
    count = len(at)
    while count:
        waiting = 0
        for k in range(count):
            queue[np.uint64(waiting)] = queue[k]
            waiting += nodes[at[queue[k]]].next != 0
        count = waiting
        for k in range(count):
            i = queue[k]
            node, x, y, scale = nodes[at[i]], places[i, 0], places[i, 1], scales[i]
            u = min(max(x + scaled(node.probes[0], scale), 0), last_column)
            v = min(max(y + scaled(node.probes[1], scale), 0), last_row)
            first = np.int64(flat[np.uint64(v * (last_column + 1) + u)])
            u = min(max(x + scaled(node.probes[2], scale), 0), last_column)
            v = min(max(y + scaled(node.probes[3], scale), 0), last_row)
            second = np.int64(flat[np.uint64(v * (last_column + 1) + u)])
            second += (places[i, 2] - second) * node.own
            at[i] = node.next + (max(first - second, -MAX_DIFFERENCE) >= node.threshold)
