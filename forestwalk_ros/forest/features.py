"""Depth-difference features of training samples, on many images packed together.

A sample is a row of eight int32: image, column, row and depth level; three float32 targets; and its
number. It moves as a whole when samples are sorted into a tree's nodes.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import Narrow, kernel, prefetch
from ..core.patch import BACKGROUND, MAX_PROBE, SIDE
from .tree import MAX_DIFFERENCE

_OWN_DEPTH = 0.45  # share of features that compare a probe with the walker's own depth
_CENTRED = 0.15  # share whose second probe is the walker's pixel


class Crops(NamedTuple):
    """Images, each cut to a box. By default they are body patches."""

    pixels: np.ndarray  # flat
    boxes: np.ndarray  # (images, 5): start in `pixels`, left, top, width, height
    choices: np.ndarray = np.zeros((0, 4), np.int32)  # pairs of probes to try, if not any pair

    def picture(self, index: int, outside: int = BACKGROUND) -> np.ndarray:
        """One crop, back in its SIDE × SIDE image."""
        start, left, top, width, height = self.boxes[index]
        picture = np.full((SIDE, SIDE), outside, np.uint8)
        crop = self.pixels[start : start + width * height].reshape(height, width)
        picture[top : top + height, left : left + width] = crop
        return picture


def whole_crops(images: np.ndarray) -> Crops:
    """Images (N, height, width) of one size, uncut."""
    count, height, width = images.shape
    boxes = np.tile([0, 0, 0, width, height], (count, 1))
    boxes[:, 0] = np.arange(count) * width * height
    return Crops(images.ravel(), boxes)


def sample_rows(places: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """int32 rows of each sample's place, the bits of its float32 targets, and its number."""
    numbers = np.arange(len(places), dtype=np.int32)
    return np.column_stack([places, targets.astype(np.float32).view(np.int32), numbers])


@kernel
def random_probes(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows of `count` first probes, then of the second ones, at mixed scales."""
    xs, ys = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
    for i in range(2 * count):
        draw = np.random.random()
        reach = 3 + (MAX_PROBE - 3) * draw * np.sqrt(draw)
        xs[i] = np.rint(reach * (np.random.random() - np.random.random()))
        ys[i] = np.rint(reach * (np.random.random() - np.random.random()))
    own, centred = int(_OWN_DEPTH * count), int((_OWN_DEPTH + _CENTRED) * count)
    for i in range(centred):
        xs[count + i], ys[count + i] = (xs[i], ys[i]) if i < own else (np.int32(0), np.int32(0))
    return xs, ys


@kernel
def draw_probes(crops: Crops, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As `random_probes`, from the choices of `crops` if it has any."""
    if not len(crops.choices):
        return random_probes(count)
    xs, ys = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
    for i in range(count):
        pair = crops.choices[int(np.random.random() * len(crops.choices))]
        xs[i], ys[i], xs[count + i], ys[count + i] = pair[0], pair[1], pair[2], pair[3]
    return xs, ys


@kernel
def _in_crop(x: int, y: int, width: int, height: int) -> Narrow:
    """A pixel's index in its crop, or -1."""
    inside = (np.uint32(x) < np.uint32(width)) & (np.uint32(y) < np.uint32(height))
    return np.int32(np.int32(y) * np.int32(width) + x) if inside else np.int32(-1)


@kernel
def evaluate(
    crops: Crops, rows: np.ndarray, xs: np.ndarray, ys: np.ndarray, values: np.ndarray
) -> None:
    """Every feature of every sample. All loops but the gather become vector code."""
    pixels, count = crops.pixels, len(xs) // 2
    outside, limit = np.float32(BACKGROUND), np.float32(MAX_DIFFERENCE)
    own_depth = (xs[:count] == xs[count:]) & (ys[:count] == ys[count:])
    indices, depths = np.empty(len(xs), np.int32), np.empty(len(xs), np.int32)
    boxes = np.empty((len(rows), 5), np.int64)
    for i in range(len(rows)):
        for k in range(5):
            boxes[i, k] = crops.boxes[rows[i, 0], k]
    for i in range(len(rows)):
        # Neighbouring samples lie in different images, so memory is asked ahead of time.
        ahead = min(i + 2, len(rows) - 1)
        row, width = rows[ahead, 2] - boxes[ahead, 2], boxes[ahead, 3]
        for at in range(max(row - 20, 0) * width, min(row + 20, boxes[ahead, 4]) * width, 64):
            prefetch(pixels, boxes[ahead, 0] + at)
        start, width, height = boxes[i, 0], boxes[i, 3], boxes[i, 4]
        column, row = rows[i, 1] - boxes[i, 1], rows[i, 2] - boxes[i, 2]
        level = np.float32(rows[i, 3])
        for p in range(len(xs)):
            indices[p] = _in_crop(column + xs[p], row + ys[p], width, height)
        for p in range(len(xs)):
            depths[p] = pixels[np.uint64(start + max(indices[p], 0))]
        for f in range(count):
            g = np.uint64(count + f)
            first, second = np.float32(depths[f]), np.float32(depths[g])
            first = first if indices[f] >= 0 else outside
            second = second if indices[g] >= 0 else outside
            values[i, f] = min(max(first - (level if own_depth[f] else second), -limit), limit)


@kernel
def partition(crops: Crops, rows: np.ndarray, feature: np.ndarray, spare: np.ndarray) -> int:
    """Put the first child's rows first, keeping their order, and return how many they are."""
    pixels, boxes = crops.pixels, crops.boxes
    x1, y1, x2, y2, threshold = feature[0], feature[1], feature[2], feature[3], feature[4]
    own_depth = x1 == x2 and y1 == y2
    is_below = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        image = np.uint32(rows[i, 0])
        start, width, height = boxes[image, 0], boxes[image, 3], boxes[image, 4]
        column, row = rows[i, 1] - boxes[image, 1], rows[i, 2] - boxes[image, 2]
        a = _in_crop(column + x1, row + y1, width, height)
        b = _in_crop(column + x2, row + y2, width, height)
        # By masks, not branches: a misprediction would throw away the loads that are under way.
        out_a, out_b = np.int64(a) >> 63, np.int64(b) >> 63
        first = pixels[np.uint64(start + (a & ~out_a))] & ~out_a | BACKGROUND & out_a
        second = pixels[np.uint64(start + (b & ~out_b))] & ~out_b | BACKGROUND & out_b
        difference = first - (np.int64(rows[i, 3]) if own_depth else second)
        is_below[i] = max(difference, -MAX_DIFFERENCE) < threshold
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
    return int(total)
