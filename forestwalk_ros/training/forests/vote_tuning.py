"""Learning each joint's threshold, bandwidth and shift for votes and parts, on held-out frames."""

import itertools
from collections.abc import Sequence

import numpy as np

from ...forest.tree import Tree
from ...forest.vote_forest import Tuning, VoteForest, passing
from ...pose.confidence import HIT
from ...pose.settings import DEFAULT_VOTES
from ...pose.votes import Voter
from .patches import Patches
from .vote_trees import LONGEST_VOTE

THRESHOLDS = {"votes": (7.0, 10.0, 15.0, 22.0, LONGEST_VOTE), "parts": (0.0, 0.1, 0.2, 0.35)}
BANDWIDTHS = {"votes": (2.0, 2.8, 4.0, 5.6), "parts": (4.0, 5.6, 8.0, 11.0)}
TUNING_FRAMES = 1000
_THRIFT = 0.0015  # of the score, per pixel of threshold: long votes are many, and cost time
_UNSURE = 0.15  # the share of estimates that get a confidence under a half


def tuned_forest(trees: Sequence[Tree], held_out: Patches) -> VoteForest:
    """With its tunings, and without the votes that they never cast."""
    joints = held_out.joints.shape[1]
    untuned = VoteForest(trees, joints, {})
    tunings = {method: tune(untuned, method, held_out) for method in THRESHOLDS}
    return VoteForest([_pruned(t, tunings["votes"].threshold) for t in trees], joints, tunings)


def tune(
    forest: VoteForest, method: str, held_out: Patches, thresholds: Sequence[float] = ()
) -> Tuning:
    """Joints do not affect each other, so each takes the best of one common grid."""
    ones = np.ones(forest.joints, np.float32)
    grid = itertools.product(thresholds or THRESHOLDS[method], BANDWIDTHS[method])
    shift, pixels = np.zeros((forest.joints, 3), np.float32), list(held_out.padded())
    plain = (Tuning(threshold * ones, width * ones, shift, ones) for threshold, width in grid)
    fits = [_fitted(forest, method, tuning, pixels, held_out) for tuning in plain]
    trials, scores = zip(*fits, strict=True)
    costs = _THRIFT * np.array([trial.threshold for trial in trials])
    best = np.argmax(scores * (1 - costs), axis=0), np.arange(forest.joints)
    return Tuning(*(np.array(field)[best] for field in zip(*trials, strict=True)))


def shifted_forest(forest: VoteForest, patches: Patches) -> VoteForest:
    """With its joints moved to where the labels of `patches` have them."""
    pixels = list(patches.padded())
    tunings = {m: _fitted(forest, m, t, pixels, patches)[0] for m, t in forest.tunings.items()}
    return VoteForest(forest.trees, forest.joints, tunings)


def _fitted(
    forest: VoteForest, method: str, tuning: Tuning, pixels: list[np.ndarray], patches: Patches
) -> tuple[Tuning, np.ndarray]:
    """`tuning` with the shift and support that fit the labels, and its score per joint."""
    voter = Voter(forest, method, len(forest.trees), DEFAULT_VOTES, tuning)
    best = np.array([voter(one).hypotheses[:, 0] for one in pixels])  # type: ignore[index]
    shift, support, scores = tuning.shift.copy(), tuning.support.copy(), np.zeros(forest.joints)
    for joint in range(forest.joints):
        errors, confidence = patches.joints[:, joint] - best[:, joint, :3], best[:, joint, 3]
        if (usable := np.isfinite(errors[:, 0]) & (confidence > 0)).any():
            bias = np.median(errors[usable], axis=0)
            shift[joint] += bias
            low = np.quantile(confidence[usable], _UNSURE)
            support[joint] *= low / (1 - low)
            scores[joint] = np.exp(-np.sum((errors[usable] - bias) ** 2, axis=1) / HIT**2).sum()
    return tuning._replace(shift=shift, support=support), scores


def _pruned(tree: Tree, threshold: np.ndarray) -> Tree:
    counts, votes = tree.leaves["vote_counts"], np.ascontiguousarray(tree.leaves["votes"])
    starts, kept = passing(counts, votes, threshold, np.zeros_like(threshold))
    leaves = {"vote_counts": np.diff(starts).astype(np.uint16), "votes": kept}
    return tree._replace(leaves={**tree.leaves, **leaves})
