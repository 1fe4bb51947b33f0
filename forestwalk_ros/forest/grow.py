"""Growing a regression tree: the split that removes the most variance is made first."""

import heapq
from typing import NamedTuple

import numpy as np

from ..jit import kernel, prefetch
from ..people.patch import BACKGROUND, MAX_PROBE, SIDE
from .tree import Tree

_THRESHOLDS = 6  # tried per feature
_TRIAL_SAMPLES = 1500  # a node with more judges its candidates on this many
_OWN_DEPTH = 0.45  # share of features that compare a probe with the walker's own depth
_CENTRED = 0.15  # share whose second probe is the walker's pixel


class Crops(NamedTuple):
    """Many patches, each cut to its body's box."""

    pixels: np.ndarray  # flat uint8
    boxes: np.ndarray  # (patches, 5): start in `pixels`, left, top, width, height

    def picture(self, index: int) -> np.ndarray:
        start, left, top, width, height = self.boxes[index]
        picture = np.full((SIDE, SIDE), BACKGROUND, np.uint8)
        crop = self.pixels[start : start + width * height].reshape(height, width)
        picture[top : top + height, left : left + width] = crop
        return picture


class Limits(NamedTuple):
    leaves: int
    depth: int
    leaf_size: int  # the fewest samples in a leaf
    features: int  # candidates per node


class Splits(NamedTuple):
    """The first three fields of a `Tree`, and the samples that each of its leaves got."""

    is_split: np.ndarray
    probes: np.ndarray
    thresholds: np.ndarray
    order: np.ndarray  # sample numbers, leaf by leaf
    spans: np.ndarray  # (leaves, 2): each leaf's start and end in `order`


def grow(
    crops: Crops, places: np.ndarray, targets: np.ndarray, limits: Limits, seed: int
) -> Splits:
    """`places` is int32 (N, 4): patch number, column, row, depth level. `targets` is (N, 3)."""
    rows = _rows(places, targets)
    children, features, spans = _grow(crops.pixels, crops.boxes, rows, *limits, seed)
    levels = [np.zeros(1, np.int64)]
    while len(firsts := children[levels[-1]][children[levels[-1]] > 0]):
        levels.append(np.column_stack([firsts, firsts + 1]).ravel())
    nodes = np.concatenate(levels)
    is_split = children[nodes] > 0
    chosen = features[nodes[is_split]]
    probes, thresholds = chosen[:, :4].astype(np.int8), chosen[:, 4].astype(np.int16)
    return Splits(is_split, probes, thresholds, rows[:, 7].copy(), spans[nodes[~is_split]])


def route(crops: Crops, places: np.ndarray, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Send samples down a grown tree: their numbers leaf by leaf, and every node's span in those."""
    rows = _rows(places, np.zeros((len(places), 3)))
    features = np.column_stack([tree.probes, tree.thresholds]).astype(np.int32, order="C")
    spans = _route(crops.pixels, crops.boxes, rows, np.flatnonzero(tree.is_split), features)
    return rows[:, 7].copy(), spans


def _rows(places: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A sample's place, target and number in 32 bytes, which move together as samples are sorted."""
    numbers = np.arange(len(places), dtype=np.int32)
    return np.column_stack([places, targets.astype(np.float32).view(np.int32), numbers])


@kernel
def _route(
    pixels: np.ndarray,
    boxes: np.ndarray,
    rows: np.ndarray,
    splits: np.ndarray,
    features: np.ndarray,
) -> np.ndarray:
    spans, spare = np.zeros((2 * len(splits) + 1, 2), np.int64), np.empty_like(rows)
    spans[0, 1] = len(rows)
    for k, node in enumerate(splits):
        _divide(pixels, boxes, rows, features[k], spans, node, 2 * k + 1, spare)
    return spans


@kernel
def _divide(
    pixels: np.ndarray,
    boxes: np.ndarray,
    rows: np.ndarray,
    feature: np.ndarray,
    spans: np.ndarray,
    node: int,
    child: int,
    spare: np.ndarray,
) -> None:
    """Share a node's samples between `child` and the node after it."""
    start, end = spans[node, 0], spans[node, 1]
    middle = start + _partition(pixels, boxes, rows[start:end], feature, spare)
    spans[child, 0], spans[child, 1] = start, middle
    spans[child + 1, 0], spans[child + 1, 1] = middle, end


@kernel
def _grow(
    pixels: np.ndarray,
    boxes: np.ndarray,
    rows: np.ndarray,
    max_leaves: int,
    max_depth: int,
    leaf_size: int,
    candidates: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`rows` holds a sample each (place, target, number), and ends up sorted by leaf."""
    np.random.seed(seed)
    capacity = 2 * max_leaves - 1
    children, depths = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    features, spans = np.zeros((capacity, 5), np.int32), np.zeros((capacity, 2), np.int64)
    spans[0, 1] = len(rows)
    spare = np.empty_like(rows)
    values = np.empty((_TRIAL_SAMPLES, candidates), np.float32)
    queue = [(0.0, 0)]
    queue.pop()
    judged, count = 0, 1
    while count < capacity:
        for node in range(judged, count):
            own = rows[spans[node, 0] : spans[node, 1]]
            if depths[node] < max_depth and len(own) >= 2 * leaf_size:
                gain = _choose(pixels, boxes, own, leaf_size, values, features[node])
                if gain > 0:
                    heapq.heappush(queue, (-gain, node))
        judged = count
        if not queue:
            break
        node = heapq.heappop(queue)[1]
        _divide(pixels, boxes, rows, features[node], spans, node, count, spare)
        children[node] = count
        depths[count : count + 2] = depths[node] + 1
        count += 2
    return children, features, spans


@kernel
def _choose(
    pixels: np.ndarray,
    boxes: np.ndarray,
    rows: np.ndarray,
    leaf_size: int,
    values: np.ndarray,
    best: np.ndarray,
) -> float:
    """Put the best of some random splits (equation 5) into `best`; return the variance it removes."""
    trials, count = min(len(rows), len(values)), values.shape[1]
    xs, ys = _random_probes(count)
    picked = np.empty((trials, 8), np.int32)
    for trial in range(trials):
        for k in range(8):
            picked[trial, k] = rows[trial * len(rows) // trials, k]
    _evaluate(pixels, boxes, picked, xs, ys, values)
    targets = picked.view(np.float32)[:, 4:7].copy()
    for axis in range(3):  # centred, so that one side's sum tells the other's
        targets[:, axis] -= targets[:, axis].mean()

    # Thresholds are the values of random samples, and so follow each feature's distribution.
    cuts = np.empty(_THRESHOLDS * count, np.float32)
    for t in range(_THRESHOLDS):
        cuts[t * count : (t + 1) * count] = values[
            int((t + np.random.random()) * trials / _THRESHOLDS)
        ]
    sizes, sum_x, sum_y, sum_z = _sum_below(values, targets, cuts)
    best_gain = 0.0
    for c in range(len(cuts)):
        if leaf_size <= sizes[c] <= trials - leaf_size:
            squares = sum_x[c] ** 2 + sum_y[c] ** 2 + sum_z[c] ** 2
            gain = squares * len(rows) / (sizes[c] * (trials - sizes[c]))
            if gain > best_gain:
                f, best_gain = c % count, gain
                best[0], best[1], best[2], best[3] = xs[f], ys[f], xs[count + f], ys[count + f]
                best[4] = cuts[c]
    return best_gain


@kernel
def _sum_below(
    values: np.ndarray, targets: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Per cut, the count and the summed targets of the samples below it."""
    count = values.shape[1]
    sizes, sum_x = np.zeros(len(cuts), np.float32), np.zeros(len(cuts), np.float32)
    sum_y, sum_z = np.zeros(len(cuts), np.float32), np.zeros(len(cuts), np.float32)
    for trial in range(len(targets)):
        x, y, z = targets[trial, 0], targets[trial, 1], targets[trial, 2]
        for t in range(_THRESHOLDS):
            for f in range(count):
                c = np.uint64(t * count + f)
                below = np.float32(1) if values[trial, f] < cuts[c] else np.float32(0)
                sizes[c] += below
                sum_x[c] += below * x
                sum_y[c] += below * y
                sum_z[c] += below * z
    return sizes, sum_x, sum_y, sum_z


@kernel
def _random_probes(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows of `count` first probes, then of the second ones, at mixed scales."""
    xs, ys = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
    for i in range(2 * count):
        reach = 3 + (MAX_PROBE - 3) * np.random.random() ** 1.5
        xs[i] = np.rint(reach * (np.random.random() - np.random.random()))
        ys[i] = np.rint(reach * (np.random.random() - np.random.random()))
    own, centred = int(_OWN_DEPTH * count), int((_OWN_DEPTH + _CENTRED) * count)
    for i in range(centred):
        xs[count + i], ys[count + i] = (xs[i], ys[i]) if i < own else (np.int32(0), np.int32(0))
    return xs, ys


@kernel
def _in_crop(x: int, y: int, width: int, height: int) -> int:
    """A pixel's index in its crop; -1 outside, where all is background."""
    inside = (np.uint32(x) < np.uint32(width)) & (np.uint32(y) < np.uint32(height))
    return np.int32(np.int32(y) * np.int32(width) + x) if inside else np.int32(-1)


@kernel
def _evaluate(
    pixels: np.ndarray,
    boxes: np.ndarray,
    rows: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    values: np.ndarray,
) -> None:
    """Every feature of every sample. All loops but the gather become vector code."""
    count = len(xs) // 2
    own_depth = (xs[:count] == xs[count:]) & (ys[:count] == ys[count:])
    indices, depths = np.empty(len(xs), np.int32), np.empty(len(xs), np.uint8)
    crops = np.empty((len(rows), 5), np.int64)
    for i in range(len(rows)):
        for k in range(5):
            crops[i, k] = boxes[rows[i, 0], k]
    for i in range(len(rows)):
        # Neighbouring samples lie in different patches, so memory is asked ahead of time.
        ahead = min(i + 2, len(rows) - 1)
        row, width = rows[ahead, 2] - crops[ahead, 2], crops[ahead, 3]
        for at in range(max(row - 20, 0) * width, min(row + 20, crops[ahead, 4]) * width, 64):
            prefetch(pixels, crops[ahead, 0] + at)
        start, width, height = crops[i, 0], crops[i, 3], crops[i, 4]
        column, row = rows[i, 1] - crops[i, 1], rows[i, 2] - crops[i, 2]
        for p in range(len(xs)):
            indices[p] = _in_crop(column + xs[p], row + ys[p], width, height)
        for p in range(len(xs)):
            depths[p] = pixels[np.uint64(start + max(indices[p], 0))]
        level = np.float32(rows[i, 3])
        for f in range(count):
            g = np.uint64(count + f)
            first = np.float32(np.uint8(depths[f] | indices[f] >> 31))
            second = np.float32(np.uint8(depths[g] | indices[g] >> 31))
            values[i, f] = first - (level if own_depth[f] else second)


@kernel
def _partition(
    pixels: np.ndarray, boxes: np.ndarray, rows: np.ndarray, feature: np.ndarray, spare: np.ndarray
) -> int:
    """Put the first child's rows first, keeping their order, and return how many they are."""
    x1, y1, x2, y2, threshold = feature[0], feature[1], feature[2], feature[3], feature[4]
    own_depth = x1 == x2 and y1 == y2
    is_below = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        patch = np.uint32(rows[i, 0])
        start, width, height = boxes[patch, 0], boxes[patch, 3], boxes[patch, 4]
        column, row = rows[i, 1] - boxes[patch, 1], rows[i, 2] - boxes[patch, 2]
        a = _in_crop(column + x1, row + y1, width, height)
        b = _in_crop(column + x2, row + y2, width, height)
        first = np.uint8(pixels[np.uint64(start + (a & ~(a >> 31)))] | a >> 31)
        second = np.uint8(pixels[np.uint64(start + (b & ~(b >> 31)))] | b >> 31)
        is_below[i] = np.int64(first) - (rows[i, 3] if own_depth else np.int32(second)) < threshold
    total = np.count_nonzero(is_below)
    below, above = 0, total
    for i in range(len(rows)):
        target = np.uint64(above + (below - above) * is_below[i])
        for k in range(8):
            spare[target, k] = rows[i, k]
        below, above = below + is_below[i], above + 1 - is_below[i]
    flat, sorted_flat = rows.ravel(), spare.ravel()
    for i in range(len(flat)):
        flat[i] = sorted_flat[i]
    return total
