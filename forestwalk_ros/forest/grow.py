"""Growing a tree: of all leaves, the one whose best split gains most is split first."""

import heapq
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from .features import Crops, draw_probes, evaluate, partition, sample_rows
from .objectives import Objective, gains
from .tree import Tree

_THRESHOLDS = 6  # tried per feature
_TRIAL_SAMPLES = 1500  # a node with more tries its candidates on this many
_LEAST_GAIN = 1e-4  # less is rounding error


class Limits(NamedTuple):
    """How far a tree may grow."""

    leaves: int
    depth: int
    leaf_size: int  # the fewest samples in a leaf
    features: int  # candidates per node


class Sorted(NamedTuple):
    """Samples that have gone down a tree."""

    tree: Tree
    order: np.ndarray  # their numbers, with each node's together
    spans: np.ndarray  # (nodes, 2): each node's start and end in `order`

    @property
    def leaf_spans(self) -> np.ndarray:
        """(leaves, 2): where the samples of each leaf start and end."""
        return self.spans[~self.tree.is_split]

    @property
    def leaf_of_each(self) -> np.ndarray:
        """Per sample, its leaf's number."""
        spans, leaves = self.leaf_spans, np.empty_like(self.order)
        by_start = np.argsort(spans[:, 0])
        leaves[self.order] = np.repeat(by_start, np.diff(spans)[by_start, 0])
        return leaves

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Per node, the sum of its samples' values."""
        running = np.cumsum(np.insert(values[self.order], 0, 0, axis=0), axis=0, dtype=np.float64)
        return running[self.spans[:, 1]] - running[self.spans[:, 0]]


def grow(
    crops: Crops,
    places: np.ndarray,
    targets: np.ndarray,
    limits: Limits,
    seed: int,
    objective: Objective = Objective(),
) -> Sorted:
    """A tree with empty leaves.

    `places` is int32 (N, 4): image, column, row and depth level. `targets` is (N, 3).
    """
    rows = sample_rows(places, targets)
    children, features, spans = _grow(crops, rows, objective, limits, seed)
    levels = [np.zeros(1, np.int64)]
    while len(firsts := children[levels[-1]][children[levels[-1]] > 0]):
        levels.append(np.column_stack([firsts, firsts + 1]).ravel())
    nodes = np.concatenate(levels)
    is_split = children[nodes] > 0
    chosen = features[nodes[is_split]]
    tree = Tree(is_split, chosen[:, :4].astype(np.int8), chosen[:, 4].astype(np.int16), {})
    return Sorted(tree, rows[:, 7].copy(), spans[nodes])


def route(crops: Crops, places: np.ndarray, tree: Tree) -> Sorted:
    """Send other samples down a grown tree."""
    rows = sample_rows(places, np.zeros((len(places), 3)))
    features = np.column_stack([tree.probes, tree.thresholds]).astype(np.int32, order="C")
    spans = _route(crops, rows, np.flatnonzero(tree.is_split), features)
    return Sorted(tree, rows[:, 7].copy(), spans)


@kernel
def _grow(
    crops: Crops, rows: np.ndarray, objective: Objective, limits: Limits, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    np.random.seed(seed)
    capacity = 2 * min(limits.leaves, len(rows)) - 1
    children, depths = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    features, spans = np.zeros((capacity, 5), np.int32), np.zeros((capacity, 2), np.int64)
    spans[0, 1] = len(rows)
    spare = np.empty_like(rows)
    values = np.empty((_TRIAL_SAMPLES, limits.features), np.float32)
    queue = [(0.0, 0) for _ in range(0)]
    tried, count = 0, 1
    while count < capacity:
        for node in range(tried, count):
            own = rows[spans[node, 0] : spans[node, 1]]
            if depths[node] < limits.depth and len(own) >= 2 * limits.leaf_size:
                gain = _choose(crops, own, objective, limits.leaf_size, values, features[node])
                if gain > _LEAST_GAIN:
                    heapq.heappush(queue, (-gain, node))
        tried = count
        if not queue:
            break
        node = heapq.heappop(queue)[1]
        spans[count : count + 2] = _divide(crops, rows, features[node], spans[node], spare)
        children[node] = count
        depths[count : count + 2] = depths[node] + 1
        count += 2
    return children, features, spans


@kernel
def _route(crops: Crops, rows: np.ndarray, splits: np.ndarray, features: np.ndarray) -> np.ndarray:
    spans, spare = np.zeros((2 * len(splits) + 1, 2), np.int64), np.empty_like(rows)
    spans[0, 1] = len(rows)
    for k, node in enumerate(splits):
        spans[2 * k + 1 : 2 * k + 3] = _divide(crops, rows, features[k], spans[node], spare)
    return spans


@kernel
def _divide(
    crops: Crops, rows: np.ndarray, feature: np.ndarray, span: np.ndarray, spare: np.ndarray
) -> np.ndarray:
    """Share a node's samples between its children, and return their spans (2, 2)."""
    middle = span[0] + partition(crops, rows[span[0] : span[1]], feature, spare)
    return np.array(((span[0], middle), (middle, span[1])))


@kernel
def _choose(
    crops: Crops,
    rows: np.ndarray,
    objective: Objective,
    leaf_size: int,
    values: np.ndarray,
    best: np.ndarray,
) -> float:
    """Put the best of some random splits into `best`, and return its gain over all of `rows`."""
    trials, count = min(len(rows), len(values)), values.shape[1]
    picked = np.empty((trials, 8), np.int32)
    for trial in range(trials):
        for k in range(8):
            picked[trial, k] = rows[trial * len(rows) // trials, k]
    xs, ys = draw_probes(crops, count)
    evaluate(crops, picked, xs, ys, values)
    # Thresholds are the values of random samples, and so follow each feature's distribution.
    cuts = np.empty(_THRESHOLDS * count, np.float32)
    for t in range(_THRESHOLDS):
        trial = int((t + np.random.random()) * trials / _THRESHOLDS)
        for f in range(count):
            cuts[t * count + f] = values[trial, f]
    scores, sizes = gains(objective, picked, values, cuts)
    best_gain = 0.0
    for c in range(len(cuts)):
        if scores[c] > best_gain and leaf_size <= sizes[c] <= trials - leaf_size:
            f, best_gain = c % count, scores[c]
            best[0], best[1], best[2], best[3] = xs[f], ys[f], xs[count + f], ys[count + f]
            best[4] = cuts[c]
    return best_gain * len(rows) / trials
