"""Descending the people forests on a whole scene, where probes shrink with distance."""

import numpy as np

from ..core.jit import Narrow, kernel
from ..forest.features import ZOOM_BITS, probe_scale, scaled
from ..forest.tree import BIAS, MAX_DIFFERENCE, THRESHOLD_BITS, THRESHOLD_MASK
from ..modelfile.people_forests import CENTRE_UNIT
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
    picture: np.ndarray, zoom: int, places: np.ndarray, nodes: np.ndarray, at: np.ndarray
) -> None:
    """Move each uint32 `at[i]` from a root to the leaf of `places[:, i]`: column, row and level.

    All descend in lockstep, in loops that either load or compute: the loads' cache misses overlap,
    and the arithmetic becomes vector code. Probes past the picture read its border.
    """
    i32, count = np.int32, len(at)
    flat, width = picture.ravel(), i32(picture.shape[1])
    last_column, last_row = i32(width - 1), i32(picture.shape[0] - 1)
    xs, ys, levels = places[0], places[1], places[2]
    scales, probes, links = np.empty(count, i32), np.empty(count, i32), np.empty(count, np.uint32)
    firsts, seconds = np.empty(count, i32), np.empty(count, i32)
    for i in range(count):
        scales[i] = probe_scale(zoom, levels[i])

    def address(i: int, shift: int) -> Narrow:
        x = i32(xs[i] + scaled(i32(np.int8(probes[i] >> shift)), scales[i]))
        y = i32(ys[i] + scaled(i32(np.int8(probes[i] >> shift + 8)), scales[i]))
        return i32(min(max(y, i32(0)), last_row) * width + min(max(x, i32(0)), last_column))

    moved = True
    while moved:
        for i in range(count):
            node = nodes[at[i]]
            probes[i], links[i] = i32(node), np.uint32(node >> np.uint64(32))
        for i in range(count):
            firsts[i], seconds[i] = address(i, 0), address(i, 16)
        for i in range(count):
            firsts[i], seconds[i] = flat[np.uint32(firsts[i])], flat[np.uint32(seconds[i])]
        changes = np.uint32(0)
        for i in range(count):
            second, level = seconds[i], levels[i]
            second = level if np.int16(probes[i]) == np.int16(probes[i] >> 16) else second
            value = min(max(i32(firsts[i] - second), i32(-MAX_DIFFERENCE)), i32(MAX_DIFFERENCE))
            beyond = i32(value + BIAS) >= i32(links[i] & THRESHOLD_MASK)
            child = np.uint32((links[i] >> THRESHOLD_BITS) + beyond)
            changes, at[i] = np.uint32(changes | child ^ at[i]), child
        moved = changes != 0
