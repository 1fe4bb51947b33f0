"""Trees on feature vectors, laid out three levels to a cache line.

A cascade is asked once per body, after the networks have flushed the caches, so its time is that of
waiting for memory: here four times a tree, and not eleven.
"""

import numpy as np

from ..core.jit import kernel, prefetch
from .layout import Layout, leaf_numbers, table_of
from .tree import BIAS, THRESHOLD_BITS, THRESHOLD_MASK

LEVELS = 3
_SPLITS = 2**LEVELS - 1  # in breadth-first order
# An exit is which of the blocks from `onward` on comes next, or else the complement of its leaf.
_BLOCK = np.dtype(
    [
        *((name, np.uint16, _SPLITS) for name in ("first", "second")),
        ("threshold", np.int16, _SPLITS),
        ("exits", np.int16, _SPLITS + 1),
        ("onward", np.uint32),
    ],
    align=True,
)


def blocks_of(layout: Layout, zero: int) -> np.ndarray:
    """The trees' first blocks, in their order, and then the others. Entry `zero` is always 0."""
    nodes, tops, parts = layout.nodes, layout.roots, []
    ahead = (nodes["link"] >> THRESHOLD_BITS).astype(np.int32)  # 0 in a leaf
    while len(tops):
        levels = [tops[:, None]]
        for _ in range(LEVELS):
            steps = ahead[levels[-1]]
            firsts = levels[-1] + steps
            levels.append(np.dstack([firsts, firsts + (steps > 0)]).reshape(len(tops), -1))
        exits = levels.pop()
        splits, goes_on = nodes[np.hstack(levels)], ahead[exits] > 0
        parts.append(blocks := np.zeros(len(tops), _BLOCK))
        blocks["first"] = splits["first"]
        blocks["second"] = np.where(splits["first"] == splits["second"], zero, splits["second"])
        blocks["threshold"] = (splits["link"] & THRESHOLD_MASK).astype(np.int16) - BIAS
        ranks, counts = goes_on.cumsum(axis=1) - 1, goes_on.sum(axis=1)
        blocks["exits"] = np.where(goes_on, ranks, ~leaf_numbers(nodes[exits]))
        blocks["onward"] = sum(map(len, parts)) + counts.cumsum() - counts
        tops = exits[goes_on]
    return np.concatenate(parts, out=table_of(sum(map(len, parts)), _BLOCK))


@kernel
def find_leaves(
    blocks: np.ndarray, vector: np.ndarray, first: int, last: int, depth: int
) -> np.ndarray:
    """The leaf that a vector reaches in each of the trees from `first` to before `last`."""
    places, leaves = np.empty(last - first, np.uint32), np.empty(last - first, np.uint32)
    for i in range(len(places)):
        places[i] = first + i
    for _ in range(0, max(depth, 1), LEVELS):
        for i in range(len(places)):
            block, at = blocks[places[i]], np.uint64(0)
            for _ in range(LEVELS):
                gap = np.int64(vector[block.first[at]]) - np.int64(vector[block.second[at]])
                at += at + np.uint64(1) + np.uint64(gap >= block.threshold[at])
            way = np.int64(block.exits[at - np.uint64(_SPLITS)])
            # By a mask, not a branch. A tree that has ended asks its last block again.
            places[i] += (block.onward + way - places[i]) & ~(way >> 63)
            leaves[i] = ~way
            prefetch(blocks, places[i])
    return leaves
