"""One tree as it is grown and stored: plain arrays in breadth-first order."""

from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..people.patch import MAX_PROBE

MAX_LEAVES = 32768
MAX_DEPTH = 24
CLUSTERS = 3
WEIGHT_SUM = 32  # of a leaf's cluster weights
DIRECTION_UNIT = 32  # the stored length of a unit direction


class Tree(NamedTuple):
    """The k-th split's children are the nodes 2k + 1 and 2k + 2, so no link can point astray.

    A split compares the depth at its first probe, less that at its second, with its threshold, and
    sends smaller values to the first child. Equal probes mean: less the walker's own depth.
    A leaf holds k-means clusters as rows of x, y, z and weight; their weighted mean is its mean.
    """

    is_split: np.ndarray  # (nodes,) bool
    probes: np.ndarray  # (splits, 4) int8: column and row of both probes, from the walker
    thresholds: np.ndarray  # (splits,) int16, in depth levels
    directions: np.ndarray  # (leaves, CLUSTERS, 4) int8: unit vectors to the joint, for walks
    offsets: np.ndarray  # (leaves, CLUSTERS, 4) int8: vectors to it in depth levels, for jumps

    def depth(self) -> int:
        """The most splits on a way to a leaf."""
        start, end, depth = 0, 1, 0
        while splits := int(np.count_nonzero(self.is_split[start:end])):
            start, end, depth = end, end + 2 * splits, depth + 1
        if end != len(self.is_split):
            raise ModelError("a tree has nodes that no split leads to")
        return depth

    def check(self) -> None:
        """Raise unless descending this tree is safe."""
        splits = int(np.count_nonzero(self.is_split))
        leaves = (splits + 1, CLUSTERS, 4)
        shapes = (2 * splits + 1,), (splits, 4), (splits,), leaves, leaves
        types = np.bool_, np.int8, np.int16, np.int8, np.int8
        for name, array, shape, dtype in zip(self._fields, self, shapes, types, strict=True):
            if array.shape != shape or array.dtype != dtype:
                raise ModelError(f"a tree's {name} are {array.dtype} {array.shape}, not {shape}")
        if splits >= MAX_LEAVES or self.depth() > MAX_DEPTH:
            raise ModelError(f"a tree has over {MAX_LEAVES} leaves or {MAX_DEPTH} levels")
        if self.probes.min(initial=0) < -MAX_PROBE or self.probes.max(initial=0) > MAX_PROBE:
            raise ModelError("a probe reaches outside the patch")
        if self.thresholds.min(initial=0) < -255 or self.thresholds.max(initial=0) > 255:
            raise ModelError("a threshold is outside the range of depth differences")
        for clusters in (self.directions, self.offsets):
            weights = clusters[:, :, 3]
            total = sum(weights[:, k].astype(np.int16) for k in range(CLUSTERS))
            if weights.min() < 0 or np.any(total != WEIGHT_SUM):
                raise ModelError("a leaf's weights do not add up")


def leaf_means(clusters: np.ndarray) -> np.ndarray:
    """Each leaf's mean, in the form of a single cluster: (leaves, 1, 4) int8."""
    wide = clusters.astype(np.int16)
    sums = sum(wide[:, k : k + 1] * wide[:, k : k + 1, 3:] for k in range(CLUSTERS))
    means = ((sums + WEIGHT_SUM // 2) // WEIGHT_SUM).astype(np.int8)
    means[:, :, 3] = WEIGHT_SUM
    return means
