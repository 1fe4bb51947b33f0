"""The forests that find people, which every body model shares, and their file (docs/people.md).

Every leaf holds three int8 `values`. In `centres` they are the way from a point on a person to the
belly, in CENTRE_UNIT. In the others the first is what the leaf adds to the log odds of a person, in
ODDS_UNIT: of a point for `gate` and `points`, and of a whole candidate for `judges`.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.files import PathLike, bundled
from ..core.jit import kernel
from ..forest.tree import (
    BIAS,
    THRESHOLD_BITS,
    UNREACHED,
    Tree,
    check_array,
    pack_trees,
    unpack_trees,
)
from .archive import read_archive, write_archive

CENTRE_UNIT = 0.02  # metres, as is a step of a probe
ODDS_UNIT = 1 / 32
SHEET = 896  # bytes that describe a candidate
FORESTS = ("gate", "points", "centres", "judges")


class Nodes(NamedTuple):
    """A forest laid out for `people.probing`: a node is four int8 probes, then a uint32 link.

    A leaf is its own child, and has its values in place of probes.
    """

    nodes: np.ndarray  # uint64
    values: np.ndarray  # the same memory as int8 (nodes, 8)
    roots: np.ndarray


class PeopleForests:
    """A candidate's log odds are `verdict` times its sheet, the judges' sum and 1."""

    def __init__(
        self, trees: Mapping[str, Sequence[Tree]], verdict: np.ndarray = np.zeros(SHEET + 2)
    ) -> None:
        self.trees, self.verdict = {name: trees.get(name, ()) for name in FORESTS}, verdict
        check_array("verdict's weights", verdict, (SHEET + 2,), np.float64, -1e6, 1e6)
        self.gate, self.points, self.centres, self.judges = map(_lay_out, self.trees.values())
        self.point_forests = self.gate, self.points, self.centres

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        arrays = {"verdict": self.verdict}
        for name, trees in self.trees.items():
            arrays |= pack_trees(name, trees) if trees else {}
        write_archive(path, {}, arrays, overwrite)


@cache
def load_people_forests(path: PathLike | None = None) -> PeopleForests:
    with read_archive(path or bundled("models/people.npz")) as (_, arrays):
        trees = {name: unpack_trees(name, arrays) for name in FORESTS}
        return PeopleForests(trees, arrays["verdict"])


def _lay_out(trees: Sequence[Tree]) -> Nodes:
    sizes = np.array([len(tree.is_split) for tree in trees], np.int64)
    nodes, roots = np.zeros(sizes.sum(), np.uint64), np.cumsum(sizes) - sizes
    if len(nodes) >> 32 - THRESHOLD_BITS:
        raise ModelError("a forest has too many nodes")
    values, links = nodes.view(np.int8).reshape(-1, 8), nodes.view(np.uint32).reshape(-1, 2)
    for tree, root in zip(trees, roots, strict=True):
        tree.check()
        check_array("leaves", tree.leaves["values"], (tree.leaf_count, 3), np.int8)
        _fill(values, links, root, *map(np.ascontiguousarray, (*tree[:3], tree.leaves["values"])))
    return Nodes(nodes, values, roots)


@kernel
def _fill(
    values: np.ndarray,
    links: np.ndarray,
    root: int,
    is_split: np.ndarray,
    probes: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> None:
    split = 0
    for i in range(len(is_split)):
        if is_split[i]:
            for k in range(4):
                values[root + i, k] = probes[split, k]
            links[root + i, 1] = (root + 1 + 2 * split) << THRESHOLD_BITS | thresholds[split] + BIAS
            split += 1
        else:
            for k in range(3):
                values[root + i, k] = leaves[i - split, k]
            links[root + i, 1] = (root + i) << THRESHOLD_BITS | UNREACHED
