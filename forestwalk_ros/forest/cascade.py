"""The forests that refine a whole pose, stage by stage.

Each stage sums its trees' leaves for a vector of features that are indexed by the present pose.
A leaf's `values` are int8 (3, J). A MOVE stage adds them to x, y and z, in MOVE_UNIT. The others
hold logits in their first row, in LOGIT_UNIT: SWITCH that a joint's rival place is the better one,
TURN that left and right are the wrong way round (first column), and TRUST that a joint is a hit.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.patch import SIDE
from .blocks import in_blocks, table_of
from .tree import Tree, check_array, pack_trees, unpack_trees
from .vectors import WIDTH, check_on_vector, vector_length

MOVE, SWITCH, TURN, TRUST = KINDS = range(4)
MOVE_UNIT = 1 / 16  # patch pixels
LOGIT_UNIT = 1 / 32
OFFSETS = 64  # pixels read per joint
POSE_FEATURES = 17  # about each joint itself, after all the offsets
MAX_STAGES = 64
# The rows of a stage's offsets: the share of the way to the joint's neighbour, pixels along and
# across that bone, and pixels in the patch.
SHARE, ALONG, ACROSS, RIGHT, DOWN = range(5)
TWIN, NEIGHBOUR = range(2)  # the rows of a skeleton's kinship


class Stage(NamedTuple):
    """`offsets`, float32 (J, 5, OFFSETS), say where around each joint its pixels are read."""

    kind: int
    offsets: np.ndarray
    trees: Sequence[Tree]


class Plan(NamedTuple):
    """A cascade laid out for kernels."""

    size: int  # of a feature vector
    stages: np.ndarray  # rows of kind, first tree, last tree + 1, and depth
    offsets: np.ndarray
    blocks: np.ndarray
    roots: np.ndarray
    values: np.ndarray  # (leaves, 3 × padded joints)


def vector_size(joints: int) -> int:
    """The bytes of a feature vector, of which the last is always 0."""
    return vector_length(joints * (OFFSETS + POSE_FEATURES) + 1)


def padded_joints(joints: int) -> int:
    """Whole vectors' worth."""
    return -(-joints // 16) * 16


class Cascade:
    """`entry` (J, 3) takes a method's joints to the places that the first stage expects."""

    def __init__(self, stages: Sequence[Stage], entry: np.ndarray) -> None:
        self.entry, self.joints = entry, (joints := len(entry))
        check_array("entry shifts", entry, (joints, 3), np.float64, -SIDE, SIDE)
        if not 1 <= len(stages) <= MAX_STAGES:
            raise ModelError(f"its refinement has {len(stages)} stages")
        depths = []
        for kind, offsets, trees in stages:
            if kind not in KINDS or not trees:
                raise ModelError("a stage of its refinement is of no known kind, or has no trees")
            check_array("offsets", offsets, (joints, 5, OFFSETS), np.float32, -SIDE, SIDE)
            for tree in trees:
                depths.append(tree.check(reach=127))  # a vector of 80 joints has 102 rows
                check_on_vector(tree, vector_size(joints))
                check_array("moves", tree.leaves["values"], (tree.leaf_count, 3, joints), np.int8)
        trees = [tree for stage in stages for tree in stage.trees]
        size, row = vector_size(joints), 3 * padded_joints(joints)
        ends = np.cumsum([tree.leaf_count for tree in trees])
        values = table_of(ends[-1] * row, np.dtype(np.int8))
        values = values.reshape(-1, 3, row // 3)
        # The trees that are kept read their leaves from the table, so that none is in memory twice.
        self.trees = []
        for tree, rows in zip(trees, np.split(values, ends[:-1]), strict=True):
            rows[..., :joints] = tree.leaves["values"]
            self.trees.append(tree._replace(leaves={"values": rows[..., :joints]}))
        self.stages, table, first = [], [], 0
        for stage in stages:
            last = first + len(stage.trees)
            self.stages.append(stage._replace(trees=self.trees[first:last]))
            table.append((stage.kind, first, last, max(depths[first:last])))
            first = last
        offsets = np.array([stage.offsets for stage in stages])
        blocks = in_blocks(trees, WIDTH, size - 1)
        self.plan = Plan(size, np.array(table), offsets, *blocks, values.reshape(-1, row))

    def arrays(self) -> dict[str, np.ndarray]:
        """As the model file holds them."""
        return pack_trees("cascade", self.trees) | {
            "stages": np.array([(stage.kind, len(stage.trees)) for stage in self.stages]),
            "sights": np.array([stage.offsets for stage in self.stages]),  # as in format 1
            "entry": self.entry,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Cascade":
        """The reverse of `arrays`."""
        trees, stages = unpack_trees("cascade", arrays), []
        for (kind, count), offsets in zip(arrays["stages"].tolist(), arrays["sights"], strict=True):
            stages.append(Stage(kind, offsets, trees[:count]))
            trees = trees[count:]
        return cls(stages, arrays["entry"])
