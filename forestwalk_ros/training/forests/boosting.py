"""Yes-or-no questions: boosted trees, and logistic regression."""

from collections.abc import Sequence

import joblib
import numpy as np

from ...forest.features import Crops
from ...forest.grow import Limits, grow, route
from ...forest.tree import Tree
from ...modelfile.people_forests import ODDS_UNIT

AT_ONCE = 2  # trees that a round grows
_CAUTION = 8.0  # a leaf's step is that of this much more curvature than it has


def chance(odds: np.ndarray) -> np.ndarray:
    """The probability of each logit."""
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


def logistic_fit(table: np.ndarray, truth: np.ndarray, ridge: float = 0.1) -> np.ndarray:
    """Weights for the columns of `table`, by Newton's method, held towards 0 by `ridge`."""
    weights, kind = np.zeros(table.shape[1]), table.dtype
    for _ in range(25):
        expected = chance(table @ weights.astype(kind))
        scaled = table * np.sqrt(expected * (1 - expected))[:, None]
        slope = table.T @ (truth - expected).astype(kind) - ridge * weights
        step = np.linalg.solve(scaled.T @ scaled + ridge * np.eye(len(weights)), slope)
        weights += step
        if step @ slope < 1e-5 * len(truth):
            break
    return weights


def child_rng(rng: np.random.Generator) -> np.random.Generator:
    """An independent generator, for work that runs in any order."""
    return np.random.default_rng(rng.integers(2**63))


def in_parallel(jobs: Sequence[tuple]) -> list:
    """The results of calling each job's first item with the rest."""
    return joblib.Parallel(len(jobs), backend="threading")((job[0], job[1:], {}) for job in jobs)
