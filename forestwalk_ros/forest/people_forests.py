"""The forests that find people, which every body model shares, and their file (docs/people.md).

Every leaf holds three int8 `values`. In `centres` they are the way from a point on a person to the
belly, in CENTRE_UNIT. In the others the first is what the leaf adds to the log odds of a person, in
ODDS_UNIT: of a point for `gate` and `points`, and of a whole candidate for `judges`.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..files import PathLike, bundled
from .archive import read_archive, write_archive
from .tree import Tree, check_array, pack_trees, unpack_trees

CENTRE_UNIT = 0.02  # metres, as is a step of a probe
ODDS_UNIT = 1 / 32
CUES = 4  # that `verdict` weighs
FORESTS = ("gate", "points", "centres", "judges")

# A leaf has no `next`, and its values are in `probes`.
_NODE = np.dtype(
    [("probes", np.int8, 4), ("threshold", np.int16), ("own", np.int16), ("next", np.int32)]
)


class Nodes(NamedTuple):
    """A forest laid out for `people.probing`."""

    nodes: np.ndarray
    roots: np.ndarray


class PeopleForests:
    """`verdict` holds the weights of a logistic regression on a candidate's cues."""

    def __init__(self, trees: Mapping[str, Sequence[Tree]], verdict: np.ndarray) -> None:
        self.trees, self.verdict = {name: trees.get(name, ()) for name in FORESTS}, verdict
        check_array("verdict's weights", verdict, (CUES,), np.float64, -1e6, 1e6)
        self.gate, self.points, self.centres, self.judges = map(_lay_out, self.trees.values())

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        arrays = {"verdict": self.verdict}
        for name, trees in self.trees.items():
            arrays |= pack_trees(name, trees)
        write_archive(path, {}, arrays, overwrite)


@cache
def load_people_forests() -> PeopleForests:
    with read_archive(bundled("models/people.npz")) as (_, arrays):
        trees = {name: unpack_trees(name, arrays) for name in FORESTS}
        return PeopleForests(trees, arrays["verdict"])


def _lay_out(trees: Sequence[Tree]) -> Nodes:
    sizes = np.array([len(tree.is_split) for tree in trees], np.int64)
    nodes, roots = np.zeros(sizes.sum(), _NODE), np.cumsum(sizes) - sizes
    for tree, root in zip(trees, roots, strict=True):
        tree.check()
        check_array("leaves", tree.leaves["values"], (tree.leaf_count, 3), np.int8)
        splits, leaves = root + np.flatnonzero(tree.is_split), root + np.flatnonzero(~tree.is_split)
        nodes["probes"][splits], nodes["threshold"][splits] = tree.probes, tree.thresholds
        nodes["own"][splits] = (tree.probes[:, :2] == tree.probes[:, 2:]).all(axis=1)
        nodes["next"][splits] = root + 1 + 2 * np.arange(len(splits))
        nodes["probes"][leaves, :3] = tree.leaves["values"]
    return Nodes(nodes, roots)
