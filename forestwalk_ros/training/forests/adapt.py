"""Fitting a trained tree to new data, and to its labels' own idea of where a joint is.

The splits stay. Every node measures how wrong the leaves below it are on the new samples, and
believes that as far as it has evidence; for the rest it goes with its parent. A constant offset is
thus learned at the root and reaches leaves that the new data never visits.
"""

import numpy as np

from ...core.jit import kernel
from ...forest.features import Crops
from ...forest.grow import route
from ...forest.tree import Tree
from ...forest.walk_forests import leaf_means
from .walk_trees import Samples

_DOUBT = 20.0  # a node with this many samples goes half way from its parent's correction to its own


def adapt_tree(tree: Tree, crops: Crops, samples: Samples) -> Tree:
    """A walk tree with the same splits, and leaves that are moved towards the samples."""
    routed = route(crops, samples.places, tree)
    leaves, counts = np.flatnonzero(~tree.is_split), np.diff(routed.spans).ravel()
    leaf_of_sample = routed.leaf_of_each

    def corrected(clusters: np.ndarray, truth: np.ndarray) -> np.ndarray:
        sums = routed.sums(truth - leaf_means(clusters)[leaf_of_sample, 0, :3])
        shifts = _corrections(np.flatnonzero(tree.is_split), sums, counts, _DOUBT)
        result = clusters.copy()
        result[:, :, :3] = np.rint(clusters[:, :, :3] + shifts[leaves, None]).clip(-127, 127)
        return result

    targets = samples.targets.items()
    return tree._replace(leaves={name: corrected(tree.leaves[name], t) for name, t in targets})


@kernel
def _corrections(
    splits: np.ndarray, sums: np.ndarray, counts: np.ndarray, doubt: float
) -> np.ndarray:
    shifts = np.empty_like(sums)
    for node in range(len(sums)):
        for axis in range(3):
            inherited = shifts[splits[(node - 1) // 2], axis] if node else 0.0
            shifts[node, axis] = (sums[node, axis] + doubt * inherited) / (counts[node] + doubt)
    return shifts
