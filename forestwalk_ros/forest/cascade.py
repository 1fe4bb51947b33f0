"""The forests that refine a whole pose, stage by stage.

Each stage fills a sheet with what lies around the joints as they stand, and sums its trees' leaves.
A leaf's `values` are int8 (3, J). A MOVE stage adds them to x, y and z, in MOVE_UNIT. The others
hold log odds in their first row, in ODDS_UNIT: SWITCH that a joint's rival place is the better one,
TURN that left and right are the wrong way round (first column), and TRUST that a joint is a hit.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.patch import SIDE
from .layout import lay_out
from .sheets import WIDTH, check_on_sheet, sheet_length
from .tree import Tree, check_array, pack_trees, unpack_trees

MOVE, SWITCH, TURN, TRUST = KINDS = range(4)
MOVE_UNIT = 1 / 16  # patch pixels
ODDS_UNIT = 1 / 32
SIGHTS = 64  # pixels read per joint
FACTS = 17  # about each joint itself, after all the sights
MAX_STAGES = 64


class Stage(NamedTuple):
    """`sights` is float32 (J, 5, SIGHTS): the share of the way to the joint's neighbour, pixels
    along and across that bone, and pixels right and down."""

    kind: int
    sights: np.ndarray
    trees: Sequence[Tree]


class Plan(NamedTuple):
    """A cascade laid out for kernels."""

    stages: np.ndarray  # rows of kind, first tree, last tree + 1, and depth
    sights: np.ndarray
    nodes: np.ndarray
    roots: np.ndarray
    first_leaves: np.ndarray
    values: np.ndarray  # (leaves, 3 × padded joints)


def sheet_size(joints: int) -> int:
    return sheet_length(joints * (SIGHTS + FACTS))


def padded_joints(joints: int) -> int:
    """Whole vectors' worth."""
    return -(-joints // 16) * 16


class Cascade:
    """`entry` (J, 3) takes a method's joints to the places that the first stage expects."""

    def __init__(self, stages: Sequence[Stage], entry: np.ndarray) -> None:
        self.stages, self.entry, self.joints = stages, entry, (joints := len(entry))
        check_array("entry shifts", entry, (joints, 3), np.float64, -SIDE, SIDE)
        if not 1 <= len(stages) <= MAX_STAGES:
            raise ModelError(f"its refinement has {len(stages)} stages")
        for kind, sights, trees in stages:
            if kind not in KINDS or not trees:
                raise ModelError("a stage of its refinement is of no known kind, or has no trees")
            check_array("sights", sights, (joints, 5, SIGHTS), np.float32, -SIDE, SIDE)
            for tree in trees:
                tree.check(reach=127)  # a sheet of 80 joints has 102 rows
                check_on_sheet(tree, sheet_size(joints))
                check_array("moves", tree.leaves["values"], (tree.leaf_count, 3, joints), np.int8)

    @property
    def trees(self) -> list[Tree]:
        return [tree for stage in self.stages for tree in stage.trees]

    @cached_property
    def plan(self) -> Plan:
        layout, rows, first = lay_out(self.trees, WIDTH), [], 0
        for stage in self.stages:
            last = first + len(stage.trees)
            rows.append((stage.kind, first, last, layout.depths[first:last].max()))
            first = last
        leaves = sum(tree.leaf_count for tree in self.trees)
        values = np.zeros((leaves, 3, padded_joints(self.joints)), np.int8)
        starts = iter(layout.first_leaves)

        def moved(tree: Tree) -> Tree:
            """With its leaves in the table, so that they are not in memory twice."""
            rows = values[next(starts) :, :, : self.joints][: tree.leaf_count]
            rows[:] = tree.leaves["values"]
            return tree._replace(leaves={"values": rows})

        self.stages = [s._replace(trees=list(map(moved, s.trees))) for s in self.stages]
        sights = np.array([stage.sights for stage in self.stages])
        return Plan(np.array(rows), sights, *layout[:3], values.reshape(leaves, -1))

    def arrays(self) -> dict[str, np.ndarray]:
        return pack_trees("cascade", self.trees) | {
            "stages": np.array([(stage.kind, len(stage.trees)) for stage in self.stages]),
            "sights": np.array([stage.sights for stage in self.stages]),
            "entry": self.entry,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Cascade":
        trees, stages = unpack_trees("cascade", arrays), []
        for (kind, count), sights in zip(arrays["stages"].tolist(), arrays["sights"], strict=True):
            stages.append(Stage(kind, sights, trees[:count]))
            trees = trees[count:]
        return cls(stages, arrays["entry"])
