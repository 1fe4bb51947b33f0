"""Trees laid out node by node, for descending them from many pixels or samples in lockstep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel, prefetch
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, ORIGIN, SIDE, STRIDE
from .tree import BIAS, THRESHOLD_BITS, THRESHOLD_MASK, UNREACHED, Tree

_BATCH = 96  # pixels that descend in lockstep
_DIGIT = 64  # a leaf's probes spell its number in this base, and so stay inside any image

_NODE = np.dtype([("first", np.int16), ("second", np.int16), ("link", np.uint32)])
# One descent: where it is in the nodes, and its walker's pixel and depth level.
LANE = np.dtype([("node", np.uint32), ("pixel", np.int32), ("level", np.int32)])


class Layout(NamedTuple):
    """A leaf is its own child, so a descent needs no test for its end."""

    nodes: np.ndarray  # probes are distances in the flat patch, `child` is relative
    roots: np.ndarray  # per tree, its first node
    first_leaves: np.ndarray  # per tree, the number of leaves before it
    depths: np.ndarray  # per tree


def lay_out(trees: Sequence[Tree], stride: int = STRIDE, depths: Sequence[int] = ()) -> Layout:
    """For images whose rows are `stride` bytes apart. `depths` spares counting them again."""
    sizes = np.array([len(tree.is_split) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    nodes = np.zeros(sizes.sum(), _NODE)
    for tree, root in zip(trees, roots, strict=True):
        _fill(nodes[root:], *map(np.ascontiguousarray, tree[:3]), stride)
    leaves = (sizes + 1) // 2
    depths = depths or [tree.depth() for tree in trees]
    return Layout(nodes, roots, np.cumsum(leaves) - leaves, np.array(depths))


@kernel
def _fill(
    nodes: np.ndarray, is_split: np.ndarray, probes: np.ndarray, thresholds: np.ndarray, stride: int
) -> None:
    split = 0
    for i in range(len(is_split)):
        node = nodes[i]
        if is_split[i]:
            node.first = probes[split, 1] * stride + probes[split, 0]
            node.second = probes[split, 3] * stride + probes[split, 2]
            node.link = (2 * split + 1 - i) << THRESHOLD_BITS | thresholds[split] + BIAS
            split += 1
        else:
            node.first, node.second = (i - split) % _DIGIT, (i - split) // _DIGIT
            node.link = UNREACHED


@kernel
def place(lane: np.record, root: int, column: float, row: float, depth: float) -> None:
    """Start a descent for a walker that is inside the patch."""
    lane.node = root
    lane.pixel = ORIGIN + int(row) * STRIDE + int(column)
    lane.level = int(depth * LEVELS_PER_PIXEL)


@kernel
def descend(
    nodes: np.ndarray, pixels: np.ndarray, lanes: np.ndarray, count: int, depth: int
) -> None:
    """Take the first `count` lanes to their leaves.

    A level at a time and without branches: the lanes' cache misses overlap, and nothing is
    mispredicted. Unsigned indices spare numba's test for negative ones.
    """
    for _ in range(depth):
        for i in range(count):
            lane = lanes[i]
            node = nodes[lane.node]
            first = np.int64(pixels[np.uint64(lane.pixel + node.first)])
            second = np.int64(pixels[np.uint64(lane.pixel + node.second)])
            second += (lane.level - second) * (node.first == node.second)
            beyond = first - second + BIAS >= np.int64(node.link & THRESHOLD_MASK)
            lane.node += np.uint32(node.link >> THRESHOLD_BITS) + np.uint32(beyond)
            prefetch(nodes, lane.node)


@kernel
def leaf_of(nodes: np.ndarray, lane: np.record) -> int:
    """The number, within its tree, of the leaf that a lane has reached."""
    return nodes[lane.node].first + _DIGIT * nodes[lane.node].second


@kernel
def reach_leaves(
    pixels: np.ndarray, layout: Layout, trees: int, spacing: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places (P, 3) of the body's pixels on a lattice, and the leaves (trees, P) they reach."""
    places, count = np.empty(((SIDE // spacing) ** 2, 3), np.float32), 0
    for row in range(0, SIDE, spacing):
        for column in range(0, SIDE, spacing):
            level = pixels[ORIGIN + row * STRIDE + column]
            if level != BACKGROUND:
                places[count, 0], places[count, 1] = column + 0.5, row + 0.5
                places[count, 2] = (level + 0.5) / LEVELS_PER_PIXEL
                count += 1
    leaves, lanes = np.empty((trees, count), np.uint32), np.empty(_BATCH, LANE)
    nodes = layout.nodes
    for tree in range(trees):
        root, first_leaf = layout.roots[tree], layout.first_leaves[tree]
        for first in range(0, count, _BATCH):
            size = min(_BATCH, count - first)
            for i in range(size):
                at = first + i
                place(lanes[i], root, places[at, 0], places[at, 1], places[at, 2])
            descend(nodes, pixels, lanes, size, layout.depths[tree])
            for i in range(size):
                leaves[tree, first + i] = first_leaf + leaf_of(nodes, lanes[i])
    return places[:count], leaves
