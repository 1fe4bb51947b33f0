"""Trees laid out three levels to a cache line, for the walks and the cascades.

These ask few trees at a time, after the networks have flushed the caches. Their time is that of
waiting for memory, which a descent then does a third as often.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel, prefetch
from .tree import MAX_DIFFERENCE, Tree

_LEVELS = 3
_SPLITS = 2**_LEVELS - 1  # in breadth-first order
_HUGE_PAGE = 2 << 20
_BLOCK = np.dtype(
    [
        *((name, np.int16, _SPLITS) for name in ("first", "second", "threshold")),
        ("exits", np.int16, _SPLITS + 1),  # how far on the next block is, or a leaf's complement
        ("first_leaf", np.uint32),  # the number of leaves before its tree
    ],
    align=True,
)


class Blocks(NamedTuple):
    """Leaves are numbered through all trees, of which none may have more than 32,768."""

    blocks: np.ndarray
    roots: np.ndarray  # per tree, its first block


def table_of(length: int, dtype: np.dtype) -> np.ndarray:
    """Zeros on whole huge pages, which numpy asks for from two on: random reads wait less."""
    size = length * dtype.itemsize
    room = np.zeros(size + 2 * _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size].view(dtype)


def in_blocks(trees: Sequence[Tree], stride: int, zero: int = -1) -> Blocks:
    """For images whose rows are `stride` bytes apart, or vectors whose entry `zero` is always 0."""
    blocks = table_of(sum(tree.leaf_count for tree in trees), _BLOCK)  # most is never touched
    roots, count, leaves = np.empty(len(trees), np.uint32), 0, 0
    for number, tree in enumerate(trees):
        roots[number] = count
        count += _fill(blocks[count:], *map(np.ascontiguousarray, tree[:3]), stride, zero, leaves)
        leaves += tree.leaf_count
    return Blocks(blocks[:count], roots)


@kernel
def _fill(
    blocks: np.ndarray,
    is_split: np.ndarray,
    probes: np.ndarray,
    thresholds: np.ndarray,
    stride: int,
    zero: int,
    first_leaf: int,
) -> int:
    """Returns how many blocks the tree takes. A leaf within a block goes left to its exit."""
    splits_before, tops = np.zeros(len(is_split), np.int64), np.zeros(len(is_split), np.int64)
    for node in range(1, len(is_split)):
        splits_before[node] = splits_before[node - 1] + is_split[node - 1]
    nodes, done, count = np.zeros(2 * _SPLITS + 1, np.int64), 0, 1
    while done < count:
        block, nodes[0] = blocks[done], tops[done]
        block.first_leaf = first_leaf
        for at in range(len(nodes)):
            node = nodes[at]
            split = splits_before[node]
            if at < _SPLITS and is_split[node]:
                first = probes[split, 1] * stride + probes[split, 0]
                second = probes[split, 3] * stride + probes[split, 2]
                block.first[at], block.threshold[at] = first, thresholds[split]
                block.second[at] = zero if first == second and zero >= 0 else second
                nodes[2 * at + 1], nodes[2 * at + 2] = 2 * split + 1, 2 * split + 2
            elif at < _SPLITS:
                block.threshold[at] = MAX_DIFFERENCE + 1
                nodes[2 * at + 1] = nodes[2 * at + 2] = node
            elif is_split[node]:
                block.exits[at - _SPLITS], tops[count] = count - done, node
                count += 1
            else:
                block.exits[at - _SPLITS] = ~(node - split)
        done += 1
    return count


@kernel
def _exit(block: np.record, pixels: np.ndarray, pixel: int, level: int, is_image: bool) -> int:
    """Without branches, so that the misses of many descents overlap."""
    at = np.uint64(0)
    for _ in range(_LEVELS):
        first = np.int64(pixels[np.uint64(pixel + block.first[at])])
        second = np.int64(pixels[np.uint64(pixel + block.second[at])])
        if is_image:
            second += (level - second) * (block.first[at] == block.second[at])
        at += at + np.uint64(1) + np.uint64(first - second >= block.threshold[at])
    return block.exits[at - np.uint64(_SPLITS)]


@kernel
def descend_image(
    blocks: np.ndarray,
    pixels: np.ndarray,
    lanes: np.ndarray,
    count: int,
    depth: int,
    leaves: np.ndarray,
) -> None:
    """Put the `leaves` that the first `count` lanes reach. One that has ended stays where it is."""
    for _ in range(0, max(depth, 1), _LEVELS):
        for i in range(count):
            lane = lanes[i]
            block = blocks[lane.node]
            way = _exit(block, pixels, lane.pixel, lane.level, True)
            lane.node, leaves[i] = lane.node + max(way, 0), block.first_leaf + ~way
            prefetch(blocks, lane.node)


@kernel
def descend_vector(
    blocks: np.ndarray, vector: np.ndarray, roots: np.ndarray, depth: int
) -> np.ndarray:
    """The leaf that a vector reaches from each of the `roots`."""
    places, leaves = np.empty(len(roots), np.uint32), np.empty(len(roots), np.uint32)
    for i in range(len(roots)):
        places[i] = roots[i]
    for _ in range(0, max(depth, 1), _LEVELS):
        for i in range(len(roots)):
            block = blocks[places[i]]
            way = _exit(block, vector, 0, 0, False)
            places[i], leaves[i] = places[i] + max(way, 0), block.first_leaf + ~way
            prefetch(blocks, places[i])
    return leaves
