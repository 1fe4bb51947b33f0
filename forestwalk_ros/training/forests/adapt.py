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
from ...modelfile.model import Model
from ...pose.methods import build_method
from ...pose.settings import Options
from .patches import Patches
from .walk_trees import Samples

_DOUBT = 20.0  # a node with this many samples goes half way from its parent's correction to its own
_EVERY = 3  # steps of a walk between the places that are kept
_ASTRAY = 2.0  # patch pixels by which a point lies off a walk
_ERRORS = 1.5, 10.0  # patch pixels: the range over which a worse walk gets more points


def walks_of(model: Model, patches: Patches) -> np.ndarray:
    """Places (N, J, P, 3) that its plain walks pass on the patches; the last is where they end."""
    walker = build_method(model, Options(method="gfw").resolve(model))
    paths = (np.asarray(walker(pixels).paths) for pixels in patches.padded())
    return np.array([one[:, ::_EVERY].astype(np.float16) for one in paths])


def with_mistakes(
    samples: Samples, goals: np.ndarray, walks: np.ndarray, rng: np.random.Generator
) -> Samples:
    """`samples`, and as many points along one joint's `walks` (N, P, 3) to its `goals` (N, 3).

    Points around the true joint never reach the wrong limb on which a walker settles (Ross et al.
    2011). They suit a new tree: in adapted ones they moved leaves that had been right.
    """
    errors = np.linalg.norm(walks[:, -1] - goals, axis=1).astype(np.float64)
    odds, count = np.nan_to_num(errors.clip(*_ERRORS) ** 2), len(samples.places)
    frames = rng.choice(len(goals), count, p=odds / odds.sum())
    points = walks[frames, rng.integers(walks.shape[1], size=count)]
    own = Samples.at(points + rng.normal(0, _ASTRAY, points.shape), frames, goals[frames])
    places, offsets = map(np.vstack, zip(samples, own, strict=True))
    order = np.argsort(places[:, 0], kind="stable")
    return Samples(places[order], offsets[order])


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
