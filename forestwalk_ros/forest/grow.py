"""Growing a regression tree: the split that removes the most variance is made first."""

import heapq
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..people.patch import BACKGROUND, MAX_PROBE, SIDE
from .tree import Tree

_THRESHOLDS = 6  # tried per feature
_TRIAL_SAMPLES = 1500  # a node with more judges its candidates on this many
_OWN_DEPTH = 0.3  # share of features that compare a probe with the walker's own depth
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
    own_depth = (xs[:count] == xs[count:]) & (ys[:count] == ys[count:])
    indices, depths = np.empty(2 * count, np.int32), np.empty(2 * count, np.uint8)
    targets = np.empty((trials, 3), np.float32)
    all_targets = rows.view(np.float32)
    for trial in range(trials):
        i = trial * len(rows) // trials
        for axis in range(3):
            targets[trial, axis] = all_targets[i, 4 + axis]
        _probe(pixels, boxes, rows[i, 0], rows[i, 1], rows[i, 2], xs, ys, indices, depths)
        level, line = np.float32(rows[i, 3]), values[trial]
        firsts, seconds = depths[:count], depths[count:]
        for f in range(count):
            second = np.float32(seconds[f])
            line[f] = np.float32(firsts[f]) - (level if own_depth[f] else second)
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
        reach = 3 + (MAX_PROBE - 3) * np.random.random() ** 2
        xs[i] = np.rint(reach * (np.random.random() - np.random.random()))
        ys[i] = np.rint(reach * (np.random.random() - np.random.random()))
    own, centred = int(_OWN_DEPTH * count), int((_OWN_DEPTH + _CENTRED) * count)
    for i in range(centred):
        xs[count + i], ys[count + i] = (xs[i], ys[i]) if i < own else (np.int32(0), np.int32(0))
    return xs, ys


@kernel
def _probe(
    pixels: np.ndarray,
    boxes: np.ndarray,
    patch: int,
    column: int,
    row: int,
    xs: np.ndarray,
    ys: np.ndarray,
    indices: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Read the probes around one place into `depths`; those outside the crop see background."""
    start, width, height = boxes[patch, 0], np.uint32(boxes[patch, 3]), np.uint32(boxes[patch, 4])
    left, top = np.int32(column - boxes[patch, 1]), np.int32(row - boxes[patch, 2])
    for i in range(len(xs)):
        x, y = np.uint32(left + xs[i]), np.uint32(top + ys[i])
        indices[i] = np.int32(y * width + x) if (x < width) & (y < height) else np.int32(-1)
    for i in range(len(xs)):
        depths[i] = pixels[np.uint64(start + max(indices[i], 0))]
    for i in range(len(xs)):
        depths[i] |= np.uint8(indices[i] >> 31)


@kernel
def _partition(
    pixels: np.ndarray, boxes: np.ndarray, rows: np.ndarray, feature: np.ndarray, spare: np.ndarray
) -> int:
    """Put the first child's rows first, keeping their order, and return how many they are."""
    xs, ys = feature[0:4:2].copy(), feature[1:4:2].copy()
    own_depth = xs[0] == xs[1] and ys[0] == ys[1]
    indices, depths = np.empty(2, np.int32), np.empty(2, np.uint8)
    is_below = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        _probe(pixels, boxes, rows[i, 0], rows[i, 1], rows[i, 2], xs, ys, indices, depths)
        second = np.int64(rows[i, 3]) if own_depth else np.int64(depths[1])
        is_below[i] = np.int64(depths[0]) - second < feature[4]
    total = np.count_nonzero(is_below)
    below, above = 0, total
    for i in range(len(rows)):
        target = below if is_below[i] else above
        for k in range(8):
            spare[target, k] = rows[i, k]
        below, above = below + is_below[i], above + 1 - is_below[i]
    flat, sorted_flat = rows.ravel(), spare.ravel()
    for i in range(len(flat)):
        flat[i] = sorted_flat[i]
    return total
