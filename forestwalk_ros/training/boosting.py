"""Yes-or-no questions: boosted trees, and logistic regression."""

import numpy as np

from ..forest.features import Crops
from ..forest.grow import Limits, grow, route
from ..forest.people_forests import ODDS_UNIT
from ..forest.tree import Tree

_CAUTION = 8.0  # a leaf's step is that of this much more curvature than it has


def chance(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-odds.clip(-30, 30)))


def boosting_tree(
    crops: Crops,
    places: np.ndarray,
    truth: np.ndarray,
    odds: np.ndarray,
    limits: Limits,
    points: int,
    rate: float,
    rng: np.random.Generator,
) -> tuple[Tree, np.ndarray]:
    """A tree that corrects the log `odds` of the samples, and what it adds to each.

    It grows on about `points` of them, drawn by how wrong they are; its leaves take a Newton step
    on all of them.
    """
    expected = chance(odds)
    errors = truth - expected
    hard = np.flatnonzero(rng.random(len(odds)) * np.abs(errors).sum() < points * np.abs(errors))
    targets = np.outer(truth[hard], np.array([1, 0, 0], np.float32))
    tree = grow(crops, places[hard], targets, limits, int(rng.integers(2**31))).tree
    routed = route(crops, places, tree)
    steps = (
        rate * routed.leaf_sums(errors) / (routed.leaf_sums(expected * (1 - expected)) + _CAUTION)
    )
    values = np.outer(np.rint(steps / ODDS_UNIT).clip(-127, 127), (1, 0, 0)).astype(np.int8)
    added = values[routed.leaf_of_each, 0] * np.float32(ODDS_UNIT)
    return tree._replace(leaves={"values": values}), added


def logistic_fit(table: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Weights for the columns of `table`, by Newton's method, lightly held towards 0."""
    weights, ridge = np.zeros(table.shape[1]), 0.1 * np.eye(table.shape[1])
    for _ in range(25):
        expected = chance(table @ weights)
        curvature = table.T @ (table * (expected * (1 - expected))[:, None]) + ridge
        weights += np.linalg.solve(curvature, table.T @ (truth - expected) - ridge @ weights)
    return weights
