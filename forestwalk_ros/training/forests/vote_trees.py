"""Growing the trees of offset voting and body-part classification."""

from typing import NamedTuple

import numpy as np

from ...core.body_parts import parts_by_bone
from ...core.jit import kernel
from ...core.patch import BACKGROUND, LEVELS_PER_PIXEL
from ...forest.grow import Limits, Sorted, grow
from ...forest.mean_shift import find_modes
from ...forest.objectives import ENTROPY, NEAR_OFFSETS, Objective
from ...forest.tree import Tree
from ...forest.vote_forest import FULL_WEIGHT, LEAF_PARTS
from .patches import Patches

RESERVOIR = 64  # offsets that a leaf keeps for clustering
LONGEST_VOTE = 32.0  # patch pixels; the learned thresholds prune further
_LEAF_BANDWIDTH = 3.5
_LEAST_SHARE = 0.04  # of a leaf's offsets, for a mode to become a vote


class VotePlan(NamedTuple):
    """How a voting tree is grown."""

    limits: Limits
    objective: str = "parts"
    per_leaf: int = 2  # K
    reach: float = 15.0  # ρ of the offsets objective, in patch pixels


class Pixels(NamedTuple):
    """The body pixels that a voting tree learns from."""

    places: np.ndarray  # int32 (N, 4): patch, column, row, depth level; sorted by patch
    parts: np.ndarray  # (N,) uint8


def draw_pixels(
    patches: Patches, parents: tuple[int, ...], count: int, rng: np.random.Generator
) -> Pixels:
    """Body pixels with their parts: the recording's own, else those of the nearest bone."""
    frames = np.sort(rng.integers(0, len(patches.joints), count))
    return Pixels(*_draw_pixels(patches, np.array(parents), frames, int(rng.integers(2**31))))


def grow_structure(patches: Patches, pixels: Pixels, plan: VotePlan, seed: int) -> Sorted:
    """A voting tree's splits, with the pixels sorted by leaf."""
    kind = ENTROPY if plan.objective == "parts" else NEAR_OFFSETS
    targets = np.repeat(pixels.parts[:, None], 3, axis=1)
    objective = Objective(kind, patches.joints, plan.reach)
    return grow(patches.crops, pixels.places, targets, plan.limits, seed, objective)


def fill_leaves(patches: Patches, pixels: Pixels, grown: Sorted, per_leaf: int, seed: int) -> Tree:
    """The grown tree with its votes, up to `per_leaf` for each joint, and its parts."""
    places, spans = pixels.places[grown.order], grown.leaf_spans
    counts, votes = _leaf_votes(places, patches.joints, spans, per_leaf, seed)
    parts = _leaf_parts(pixels.parts[grown.order], spans)
    return grown.tree._replace(leaves={"vote_counts": counts, "votes": votes, "parts": parts})


def train_vote_tree(
    patches: Patches,
    parents: tuple[int, ...],
    points: int,
    plan: VotePlan,
    rng: np.random.Generator,
) -> Tree:
    """One voting tree, from at most `points` pixels."""
    pixels, seed = draw_pixels(patches, parents, points, rng), int(rng.integers(2**31))
    grown = grow_structure(patches, pixels, plan, seed)
    return fill_leaves(patches, pixels, grown, plan.per_leaf, seed)


@kernel
def _draw_pixels(
    patches: Patches, parents: np.ndarray, frames: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    pixels, boxes, known_parts, joints = patches
    np.random.seed(seed)
    places, parts = np.empty((len(frames), 4), np.int32), np.empty(len(frames), np.uint8)
    first = 0
    for i, frame in enumerate(frames):
        start, width, area = boxes[frame, 0], boxes[frame, 3], boxes[frame, 3] * boxes[frame, 4]
        at = int(np.random.random() * area)
        while pixels[start + at] == BACKGROUND:
            at = int(np.random.random() * area)
        places[i, 0], places[i, 3], parts[i] = frame, pixels[start + at], known_parts[start + at]
        places[i, 1], places[i, 2] = boxes[frame, 1] + at % width, boxes[frame, 2] + at // width
        if i + 1 == len(frames) or frames[i + 1] != frame:
            unknown = first + np.flatnonzero(parts[first : i + 1] == 0)
            if len(unknown):
                parts[unknown] = parts_by_bone(centres(places[unknown]), joints[frame], parents)
            first = i + 1
    return places, parts


@kernel
def centres(places: np.ndarray) -> np.ndarray:
    """The patch coordinates of pixels' centres."""
    points = places[:, 1:].astype(np.float32) + np.float32(0.5)
    points[:, 2] /= LEVELS_PER_PIXEL
    return points


@kernel
def reservoir(count: int) -> np.ndarray:
    """At most RESERVOIR of `count` numbers, each as likely as any other, in one pass."""
    kept = np.arange(min(count, RESERVOIR))
    for i in range(RESERVOIR, count):
        slot = int(np.random.random() * (i + 1))
        if slot < RESERVOIR:
            kept[slot] = i
    return kept


@kernel
def _leaf_votes(
    places: np.ndarray, joints: np.ndarray, spans: np.ndarray, per_leaf: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per leaf and joint, the largest modes of its offsets, weighted by their share of them."""
    np.random.seed(seed)
    counts = np.zeros(len(spans), np.uint16)
    votes, total = np.empty((len(spans) * joints.shape[1] * per_leaf, 5), np.int8), 0
    offsets, modes = np.ones((4, RESERVOIR), np.float32), np.empty((per_leaf, 4), np.float32)
    for leaf in range(len(spans)):
        own = places[spans[leaf, 0] + reservoir(spans[leaf, 1] - spans[leaf, 0])]
        points = centres(own)
        for joint in range(joints.shape[1]):
            count = 0
            for i in range(len(own)):
                for axis in range(3):
                    offsets[axis, count] = joints[own[i, 0], joint, axis] - points[i, axis]
                count += not np.isnan(offsets[0, count])
            for k in range(find_modes(offsets, count, _LEAF_BANDWIDTH, modes)):
                length = np.sqrt(modes[k, 0] ** 2 + modes[k, 1] ** 2 + modes[k, 2] ** 2)
                if length <= LONGEST_VOTE and modes[k, 3] >= _LEAST_SHARE * count:
                    votes[total, 0] = joint
                    for axis in range(3):
                        votes[total, 1 + axis] = np.rint(modes[k, axis] * LEVELS_PER_PIXEL)
                    votes[total, 4] = np.rint(FULL_WEIGHT * modes[k, 3] / count)
                    counts[leaf] += 1
                    total += 1
    return counts, votes[:total].copy()


@kernel
def _leaf_parts(parts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    result = np.zeros((len(spans), LEAF_PARTS, 2), np.uint8)
    for leaf in range(len(spans)):
        own = parts[spans[leaf, 0] : spans[leaf, 1]]
        counts = np.bincount(own) if len(own) else np.zeros(1, np.int64)
        for rank in range(LEAF_PARTS):
            part = np.argmax(counts)
            result[leaf, rank, 0] = part
            result[leaf, rank, 1] = np.rint(FULL_WEIGHT * counts[part] / max(len(own), 1))
            counts[part] = 0
    return result
