"""One tree as it is grown and stored: plain arrays in breadth-first order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.patch import MAX_PROBE

MAX_DEPTH = 24
LARGEST = 2**19  # leaves
MAX_DIFFERENCE = 255  # in depth levels; a larger one counts as this
# Laid out for descent, a node's link is its first child, then its threshold plus BIAS.
BIAS = MAX_DIFFERENCE  # makes depth differences and thresholds positive
THRESHOLD_BITS = 9
THRESHOLD_MASK = (1 << THRESHOLD_BITS) - 1
UNREACHED = THRESHOLD_MASK  # a leaf's threshold, which no difference reaches


class Tree(NamedTuple):
    """The k-th split's children are the nodes 2k + 1 and 2k + 2, so no link can point astray.

    A split compares the depth at its first probe, less that at its second, with its threshold, and
    sends smaller values to the first child. Equal probes mean: less the walker's own depth.
    """

    is_split: np.ndarray  # (nodes,) bool
    probes: np.ndarray  # (splits, 4) int8: column and row of both probes, from the walker
    thresholds: np.ndarray  # (splits,) int16, in depth levels
    leaves: Mapping[str, np.ndarray]  # what the tree's method keeps of its samples, leaf by leaf

    @property
    def leaf_count(self) -> int:
        """One more than its splits."""
        return len(self.thresholds) + 1

    def depth(self) -> int:
        """The most splits on a way to a leaf."""
        start, end, depth = 0, 1, 0
        while splits := int(np.count_nonzero(self.is_split[start:end])):
            start, end, depth = end, end + 2 * splits, depth + 1
            if depth > MAX_DEPTH:
                raise ModelError(f"a tree is more than {MAX_DEPTH} levels deep")
        if end != len(self.is_split):
            raise ModelError("a tree has nodes that no split leads to")
        return depth

    def check(self, reach: int = MAX_PROBE) -> int:
        """Raise unless descending this tree is safe; return its `depth`."""
        splits = int(np.count_nonzero(self.is_split))
        if splits >= LARGEST:
            raise ModelError(f"a tree has more than {LARGEST} leaves")
        check_array("nodes", self.is_split, (2 * splits + 1,), np.bool_)
        check_array("probes", self.probes, (splits, 4), np.int8, -reach, reach)
        limit = MAX_DIFFERENCE
        check_array("thresholds", self.thresholds, (splits,), np.int16, -limit, limit)
        return self.depth()

    def arrays(self) -> dict[str, np.ndarray]:
        """Its splits and its leaves, by name."""
        return dict(zip(self._fields[:3], self[:3], strict=True)) | dict(self.leaves)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Tree":
        """The reverse of `arrays`."""
        rest = dict(arrays)
        return cls(rest.pop("is_split"), rest.pop("probes"), rest.pop("thresholds"), rest)


def check_array(
    name: str,
    array: np.ndarray,
    shape: tuple[int, ...],
    dtype: type,
    low: float | None = None,
    high: float | None = None,
) -> None:
    """Raise a ModelError unless an array has this shape, type and range."""
    if array.shape != shape or array.dtype != dtype:
        wanted = f"{np.dtype(dtype)} {shape}"
        raise ModelError(f"its {name} are {array.dtype} {array.shape}, not {wanted}")
    if low is not None and array.size and not low <= array.min() <= array.max() <= high:
        raise ModelError(f"its {name} are not all from {low} to {high}")


def pack_trees(section: str, trees: Sequence[Tree]) -> dict[str, np.ndarray]:
    """Each array of all trees end to end, with its length in each tree."""
    packed = {}
    for name in trees[0].arrays():
        parts = [tree.arrays()[name] for tree in trees]
        # Transposed, so that like values lie together and compress better.
        packed[f"{section}.{name}"] = np.ascontiguousarray(np.concatenate(parts).T)
        packed[f"{section}.{name}.lengths"] = np.array([len(part) for part in parts])
    return packed


def unpack_trees(section: str, packed: Mapping[str, np.ndarray]) -> list[Tree]:
    """The reverse of `pack_trees`; none if the section is missing."""
    keys = [key for key in packed if key.startswith(f"{section}.") and f"{key}.lengths" in packed]
    columns = [np.split(packed[key].T, np.cumsum(packed[f"{key}.lengths"])[:-1]) for key in keys]
    names = [key.removeprefix(f"{section}.") for key in keys]
    rows = zip(*columns, strict=True)
    return [Tree.from_arrays(dict(zip(names, row, strict=True))) for row in rows]
