"""Offset voting (Girshick et al. 2011) and body-part classification (Shotton et al. 2011)."""

import numpy as np

from ..forest.layout import LANE, Layout, descend, leaf_of, place
from ..forest.mean_shift import find_modes
from ..forest.vote_forest import FULL_WEIGHT, Tuning, VoteForest
from ..jit import kernel, prefetch
from ..people.patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, ORIGIN, SIDE, STRIDE
from .estimate import Estimate

HYPOTHESES = 3
SPACING = 2  # between the pixels that vote
_BATCH = 96  # descents in lockstep


class Voter:
    """One method with its settings, ready to run on any patch. `most` is N, the votes per joint."""

    def __init__(
        self, forest: VoteForest, method: str, trees: int, most: int, tuning: Tuning | None = None
    ) -> None:
        tuning = tuning or forest.tunings[method]
        ballots = forest.ballots(method, tuning.threshold)
        self._plan = (forest.layout, trees, *ballots, most, tuning)

    def __call__(self, pixels: np.ndarray) -> Estimate:
        joints, confidence, hypotheses = _vote(pixels, *self._plan)
        return Estimate(joints, confidence, None, hypotheses)


def part_picture(forest: VoteForest, pixels: np.ndarray) -> np.ndarray:
    """The likeliest body part of each pixel of a patch: (SIDE, SIDE) uint8, 0 for background."""
    return _likeliest_parts(
        *_reach_leaves(pixels, forest.layout, len(forest.trees), 1), forest.parts
    )


@kernel
def _reach_leaves(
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


@kernel
def _vote(
    pixels: np.ndarray,
    layout: Layout,
    trees: int,
    starts: np.ndarray,
    votes: np.ndarray,
    most: int,
    tuning: Tuning,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every pixel of a metric patch covers the same area, so no vote needs its depth squared."""
    places, leaves = _reach_leaves(pixels, layout, trees, SPACING)
    kept, counts, cast = _collect(places, leaves, starts, votes, len(tuning.shift), most)
    hypotheses = np.zeros((len(kept), HYPOTHESES, 4))
    modes = np.empty((HYPOTHESES, 4), np.float32)
    for joint in range(len(kept)):
        found = find_modes(kept[joint], counts[joint], tuning.bandwidth[joint], modes)
        for rank in range(HYPOTHESES):  # spare ranks repeat the last place, with no confidence
            for axis in range(3):
                mode = modes[min(rank, found - 1), axis] + tuning.shift[joint, axis]
                hypotheses[joint, rank, axis] = mode if found else MIDDLE
            if rank < found:
                density = modes[rank, 3] * cast[joint] / counts[joint] / (trees * FULL_WEIGHT)
                hypotheses[joint, rank, 3] = density / (density + tuning.support[joint])
    return hypotheses[:, 0, :3].copy(), hypotheses[:, 0, 3].astype(np.float32), hypotheses


@kernel
def _collect(
    places: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
    joints: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per joint: at most `most` evenly spaced votes as (4, most), how many, and how many were cast."""
    spans, total = np.empty((leaves.size, 2), np.uint32), 0
    for i, leaf in enumerate(leaves.ravel()):
        spans[i, 0], spans[i, 1] = starts[leaf], starts[leaf + 1]
        prefetch(votes, 5 * starts[leaf])
        total += starts[leaf + 1] - starts[leaf]
    # Votes are only listed and sorted by joint; just those that are kept are worked out.
    listed, cast, count = np.empty((total, 2), np.uint32), np.zeros(joints, np.int64), 0
    for i in range(len(spans)):
        pixel = i % len(places)
        for vote in range(spans[i, 0], spans[i, 1]):
            listed[np.uint64(count), 0], listed[np.uint64(count), 1] = vote, pixel
            cast[np.uint8(votes[vote, 0])] += 1
            count += 1
    ends, order = np.cumsum(cast) - cast, np.empty(total, np.uint32)
    for i in range(total):
        joint = np.uint8(votes[listed[i, 0], 0])
        order[np.uint64(ends[joint])] = i
        ends[joint] += 1
    counts = np.minimum(cast, most)
    kept = np.empty((joints, 4, counts.max()), np.float32)
    for joint in range(joints):
        first = ends[joint] - cast[joint]
        for k in range(counts[joint]):
            i = order[np.uint64(first + np.uint32(k * cast[joint]) // np.uint32(counts[joint]))]
            vote, pixel = listed[i, 0], listed[i, 1]
            for axis in range(3):
                kept[joint, axis, k] = (
                    places[pixel, axis] + votes[vote, 1 + axis] / LEVELS_PER_PIXEL
                )
            kept[joint, 3, k] = votes[vote, 4]
    return kept, counts, cast


@kernel
def _likeliest_parts(places: np.ndarray, leaves: np.ndarray, parts: np.ndarray) -> np.ndarray:
    picture, sums = np.zeros((SIDE, SIDE), np.uint8), np.zeros(256, np.int32)
    for pixel in range(len(places)):
        sums[:], best = 0, 0
        for leaf in leaves[:, pixel]:
            for k in range(parts.shape[1]):
                part = parts[leaf, k, 0]
                sums[part] += parts[leaf, k, 1]
                best = part if sums[part] > sums[best] else best
        picture[int(places[pixel, 1]), int(places[pixel, 0])] = best
    return picture
