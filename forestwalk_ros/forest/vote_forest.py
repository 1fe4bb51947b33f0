"""The one forest that serves offset voting and body-part classification.

Its trees are descended from the body's own pixels. A leaf holds `vote_counts` rows of `votes`
(joint, x, y, z in depth levels, weight), and its likeliest `parts` as rows of part and weight.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.jit import kernel
from ..core.patch import LEVELS_PER_PIXEL, SIDE
from .layout import Layout, lay_out
from .tree import Tree, check_array
from .walk_forests import MAX_TREES

FULL_WEIGHT = 127  # of a vote or a part that all of a leaf's samples agree on
LEAF_PARTS = 4
JOINT, OFFSET, WEIGHT = 0, 1, 4  # the columns of a vote; the offset has three


class Tuning(NamedTuple):
    """Per joint, learned on held-out frames. Lengths are patch pixels; all are float32."""

    threshold: np.ndarray  # votes: the longest that is cast (λ); parts: the least probability
    bandwidth: np.ndarray
    shift: np.ndarray  # (joints, 3), added to a mode: parts are seen on the skin, joints lie inside
    support: np.ndarray  # the density of a mode that is given a confidence of a half


class Ballots(NamedTuple):
    """What each leaf casts, for the leaves in the layout's order."""

    starts: np.ndarray  # (leaves + 1,) into `votes`
    votes: np.ndarray  # (N, 5) int8: joint, x, y, z, weight


class VoteForest:
    """Checked trees for a skeleton of `joints`, with a tuning each for votes and parts."""

    def __init__(self, trees: Sequence[Tree], joints: int, tunings: Mapping[str, Tuning]) -> None:
        self.joints, self.tunings = joints, tunings
        if not 1 <= len(trees) <= MAX_TREES:
            raise ModelError(f"it has {len(trees)} voting trees")
        self._depths = [tree.check() for tree in trees]
        for tree in trees:
            counts, votes, parts = (tree.leaves[name] for name in ("vote_counts", "votes", "parts"))
            check_array("vote counts", counts, (tree.leaf_count,), np.uint16)
            check_array("votes", votes, (int(counts.sum()), 5), np.int8)
            check_array("votes' joints", votes[:, JOINT], votes.shape[:1], np.int8, 0, joints - 1)
            check_array("vote weights", votes[:, WEIGHT], votes.shape[:1], np.int8, 1, FULL_WEIGHT)
            check_array("parts", parts, (tree.leaf_count, LEAF_PARTS, 2), np.uint8)
            check_array("part weights", parts[..., 1], parts.shape[:2], np.uint8, 0, FULL_WEIGHT)
        for tuning in tunings.values():
            check_array("thresholds", tuning.threshold, (joints,), np.float32, 0, SIDE)
            check_array("bandwidths", tuning.bandwidth, (joints,), np.float32, 0.1, SIDE)
            check_array("shifts", tuning.shift, (joints, 3), np.float32, -SIDE, SIDE)
            check_array("supports", tuning.support, (joints,), np.float32, 1e-9, 1e9)
        # The trees that are kept read their votes from the table, so that none is in memory twice.
        own = [tree.leaves["votes"] for tree in trees]
        self._votes = np.ascontiguousarray(np.concatenate(own))
        shares = np.split(self._votes, np.cumsum([len(votes) for votes in own])[:-1])
        self.trees = [
            tree._replace(leaves={**tree.leaves, "votes": votes})
            for tree, votes in zip(trees, shares, strict=True)
        ]

    @cached_property
    def layout(self) -> Layout:
        """Its trees, for kernels."""
        return lay_out(self.trees, depths=self._depths)

    @cached_property
    def parts(self) -> np.ndarray:
        """(leaves, LEAF_PARTS, 2), in the layout's order."""
        return np.ascontiguousarray(np.concatenate([tree.leaves["parts"] for tree in self.trees]))

    def ballots(self, method: str, threshold: np.ndarray) -> Ballots:
        """The votes that pass each joint's threshold.

        Under `parts`, a pixel votes for its own place, by the probability of a joint's part.
        """
        if method == "parts":
            part, weight = self.parts.reshape(-1, 2).T
            of_a_joint = (part >= 1) & (part <= self.joints)
            votes = np.zeros((len(part), 5), np.int8)
            votes[:, JOINT], votes[:, WEIGHT] = (part - 1) * of_a_joint, weight * of_a_joint
            counts = np.full(len(self.parts), LEAF_PARTS, np.uint16)
            longest, least = np.zeros_like(threshold), threshold * FULL_WEIGHT
        else:
            counts = np.concatenate([tree.leaves["vote_counts"] for tree in self.trees])
            votes, longest, least = self._votes, threshold, np.zeros_like(threshold)
        starts, kept = passing(counts, votes, longest, least)
        all_pass = len(kept) == len(votes)  # as training leaves them: then no copy is kept
        return Ballots(starts, votes if all_pass else kept)


@kernel
def passing(
    counts: np.ndarray, votes: np.ndarray, longest: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `Ballots`: those that are per joint at most `longest` pixels, and weigh over `least`."""
    starts, kept = np.zeros(len(counts) + 1, np.uint32), np.empty((len(votes) + 1, 5), np.int8)
    first, total = 0, 0
    for leaf in range(len(counts)):
        for vote in range(first, first + counts[leaf]):
            for k in range(5):
                kept[total, k] = votes[vote, k]
            joint, square = kept[total, JOINT], 0
            for axis in range(OFFSET, WEIGHT):
                square += kept[total, axis] * np.int64(kept[total, axis])
            is_short = square <= (longest[joint] * LEVELS_PER_PIXEL) ** 2
            total += is_short & (kept[total, WEIGHT] > least[joint])
        first, starts[leaf + 1] = first + counts[leaf], total
    return starts, kept[:total]
