"""The forests of walks and jumps, one per joint.

A leaf holds k-means clusters as rows of x, y, z and weight, whose weighted mean is its mean:
`directions` of unit vectors to the joint, for walks, and `offsets` in depth levels, for jumps.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.errors import ModelError
from ..core.patch import MIDDLE, SIDE, STRIDE
from .blocks import Blocks, in_blocks
from .tree import Tree, check_array

MAX_TREES = 16
MAX_LEAVES = 32768  # the most that a block's exit can name
CLUSTERS = 3
WEIGHT_SUM = 32  # of a leaf's cluster weights
DIRECTION_UNIT = 32  # the stored length of a unit direction


class WalkForests:
    """`trees` lists them joint by joint. Run-time tables are derived when first needed.

    A joint without a parent starts from its row of `origins` (joints, 3), in patch coordinates; by
    default from the body's centre.
    """

    def __init__(
        self, trees: Sequence[Tree], joints: int, origins: np.ndarray | None = None
    ) -> None:
        self.origins = np.full((joints, 3), float(MIDDLE)) if origins is None else origins
        check_array("walks' origins", self.origins, (joints, 3), np.float64, 0, SIDE)
        self.trees, self.per_joint = trees, len(trees) // joints
        if len(trees) % joints or not 1 <= self.per_joint <= MAX_TREES:
            raise ModelError(f"it has {len(trees)} trees for {joints} joints")
        self.depths = np.array([tree.check() for tree in trees])
        for tree in trees:
            if tree.leaf_count > MAX_LEAVES:
                raise ModelError(f"a walk's tree has more than {MAX_LEAVES} leaves")
            for name in ("directions", "offsets"):
                check_array(name, tree.leaves[name], (tree.leaf_count, CLUSTERS, 4), np.int8)
                weights = tree.leaves[name][:, :, 3]
                total = sum(weights[:, k].astype(np.int16) for k in range(CLUSTERS))
                if weights.min() < 0 or np.any(total != WEIGHT_SUM):
                    raise ModelError("a leaf's weights do not add up")
        self._moves: dict[tuple[bool, bool], np.ndarray] = {}

    def tree(self, joint: int, index: int) -> Tree:
        """One of a joint's trees."""
        return self.trees[joint * self.per_joint + index]

    @cached_property
    def layout(self) -> Blocks:
        """Its trees, for kernels."""
        return in_blocks(self.trees, STRIDE)

    def moves(self, jumps: bool, greedy: bool) -> np.ndarray:
        """Of every leaf in the layout's order, what one method reads: (leaves, clusters, 4)."""
        if (jumps, greedy) not in self._moves:
            tables = [tree.leaves["offsets" if jumps else "directions"] for tree in self.trees]
            tables = [leaf_means(table) for table in tables] if greedy else tables
            self._moves[jumps, greedy] = np.ascontiguousarray(np.concatenate(tables))
        return self._moves[jumps, greedy]


def leaf_means(clusters: np.ndarray) -> np.ndarray:
    """Each leaf's mean, in the form of a single cluster: (leaves, 1, 4) int8."""
    wide = clusters.astype(np.int16)
    sums = np.sum([wide[:, k] * wide[:, k, 3:] for k in range(CLUSTERS)], axis=0, dtype=np.int16)
    means = np.asarray((sums + WEIGHT_SUM // 2) // WEIGHT_SUM, np.int8)
    means[:, 3] = WEIGHT_SUM
    return means[:, None]
