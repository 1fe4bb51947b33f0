"""Offset voting (Girshick et al. 2011) and body-part classification (Shotton et al. 2011)."""

import numpy as np

from ..core.jit import kernel, prefetch
from ..core.patch import LEVELS_PER_PIXEL, MIDDLE, SIDE
from ..forest.layout import Layout, reach_leaves
from ..forest.mean_shift import find_modes
from ..forest.vote_forest import FULL_WEIGHT, JOINT, OFFSET, WEIGHT, Tuning, VoteForest
from .estimate import Estimate, Start, joints_of

HYPOTHESES = 3
_CONFIDENCE = 3  # the column after x, y and z
SPACING = 2  # between the pixels that vote
_STAYED, _LOYALTY = 7.0, 1.6  # a guess within so many pixels of the last counts so many times


class Voter:
    """`method` is votes or parts, and `most` is N, the votes per joint."""

    def __init__(
        self, forest: VoteForest, method: str, trees: int, most: int, tuning: Tuning | None = None
    ) -> None:
        tuning = tuning or forest.tunings[method]
        ballots = forest.ballots(method, tuning.threshold)
        self._no_last = np.full((forest.joints, 3), np.nan)
        self._plan = (forest.layout, trees, *ballots, most, tuning)

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """A guess near a joint's `start` is preferred to a somewhat better one."""
        hypotheses = _vote(pixels, *self._plan)
        joints, confidence = _choose(hypotheses, joints_of(start, self._no_last))
        return Estimate(joints, confidence, None, hypotheses)


def part_picture(forest: VoteForest, pixels: np.ndarray) -> np.ndarray:
    """The likeliest body part of each pixel of a patch: (SIDE, SIDE) uint8, 0 for background."""
    return _likeliest_parts(
        *reach_leaves(pixels, forest.layout, len(forest.trees), 1), forest.parts
    )


@kernel
def _vote(
    pixels: np.ndarray,
    layout: Layout,
    trees: int,
    starts: np.ndarray,
    votes: np.ndarray,
    most: int,
    tuning: Tuning,
) -> np.ndarray:
    """Every pixel of a metric patch covers the same area, so no vote needs its depth squared."""
    places, leaves = reach_leaves(pixels, layout, trees, SPACING)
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
                hypotheses[joint, rank, _CONFIDENCE] = density / (density + tuning.support[joint])
    return hypotheses


@kernel
def _choose(hypotheses: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    joints, confidence = np.empty((len(last), 3)), np.empty(len(last), np.float32)
    for joint in range(len(last)):
        best = -1.0
        for guess in hypotheses[joint]:
            square = 0.0
            for axis in range(3):
                square += (guess[axis] - last[joint, axis]) ** 2
            odds = (
                guess[_CONFIDENCE]
                / (1 - guess[_CONFIDENCE])
                * (_LOYALTY if square < _STAYED**2 else 1)
            )
            if odds > best:
                best, confidence[joint] = odds, guess[_CONFIDENCE]
                for axis in range(3):
                    joints[joint, axis] = guess[axis]
    return joints, confidence


@kernel
def _collect(
    places: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
    joints: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per joint: at most `most` evenly spaced votes as (4, most), their count, and that of all."""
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
            cast[np.uint8(votes[vote, JOINT])] += 1
            count += 1
    ends, order = np.cumsum(cast) - cast, np.empty(total, np.uint32)
    for i in range(total):
        own = np.uint8(votes[listed[i, 0], JOINT])
        order[np.uint64(ends[own])] = i
        ends[own] += 1
    counts = np.minimum(cast, most)
    kept = np.empty((joints, 4, counts.max()), np.float32)
    for joint in range(joints):
        first = ends[joint] - cast[joint]
        for k in range(counts[joint]):
            i = order[np.uint64(first + np.uint32(k * cast[joint]) // np.uint32(counts[joint]))]
            vote, pixel = listed[i, 0], listed[i, 1]
            for axis in range(3):
                kept[joint, axis, k] = (
                    places[pixel, axis] + votes[vote, OFFSET + axis] / LEVELS_PER_PIXEL
                )
            kept[joint, 3, k] = votes[vote, WEIGHT]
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
