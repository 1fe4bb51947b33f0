"""One camera's rough pose in another's frame, by RANSAC over who might be whom."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.rigid import moved_points
from .footage import TWINS, Pairs, are_swapped

_TRIES = 150
_SAME = 0.25  # metres between the centres of one person in two cameras, at the most
_PLACE = 0.25  # metres: the side of a cell, each of which counts once however long someone stays
_ENOUGH_PLACES = 12  # about 2.5 m of walking
# Two people in two rooms may walk alike for a while, but not whenever they pass there, nor in step.
_CONSISTENT, _ALIKE = 0.5, 0.12  # a share of those times; metres between joints (the median)


class Link(NamedTuple):
    """What two cameras share."""

    places: int  # in which both saw the same person
    pose: np.ndarray  # (4, 4): from the second's optical frame to the first's


def link(pairs: Pairs) -> Link | None:
    """None if the two cameras share too little."""
    if not len(pairs.moments):
        return None
    rng, (middles, weights, centres) = np.random.default_rng(0), _without_sides(pairs)
    cells = np.unique(centres[:, 0] // _PLACE, axis=0, return_inverse=True)[1].ravel()

    def fitted(rows: np.ndarray) -> Link:
        pose = _rigid_fit(middles[rows, 1], middles[rows, 0], weights[rows])
        return Link(len(np.unique(cells[_distances(centres, pose) < _SAME])), pose)

    odds = weights.sum(axis=1) / np.bincount(cells)[cells]
    tries = rng.choice(len(cells), _TRIES, p=odds / odds.sum())
    samples = ([i, rng.choice(np.flatnonzero(pairs.couples == pairs.couples[i]))] for i in tries)
    best = max(map(fitted, map(np.array, samples)), key=lambda one: one.places)
    for _ in range(3):
        if best.places:
            best = fitted(_distances(centres, best.pose) < _SAME)
    if best.places < _ENOUGH_PLACES:
        return None
    is_same = _distances(centres, best.pose) < _SAME
    chances = np.unique(pairs.moments[np.isin(cells, cells[is_same])])
    is_consistent = len(np.unique(pairs.moments[is_same])) > _CONSISTENT * len(chances)
    same = matched(pairs, best.pose)
    return best if is_consistent and typical_gap(same, best.pose) < _ALIKE else None


def matched(pairs: Pairs, pose: np.ndarray) -> Pairs:
    """The pairs that are one person under a `Link`'s pose, with left and right as in the first."""
    same = pairs.take(_distances(_without_sides(pairs)[2], pose) < _SAME)
    first, second = same.joints[:, 0], moved_points(same.joints[:, 1], pose)
    is_swapped = are_swapped(first, second, same.common_weights())
    for field in (same.joints[:, 1], same.weights[:, 1], same.velocities):
        field[is_swapped] = field[is_swapped][:, TWINS]
    return same


def typical_gap(same: Pairs, pose: np.ndarray) -> float:
    """Metres between the two cameras' joints: the median, by their weights."""
    gaps = _distances(same.joints, pose).ravel()
    order = gaps.argsort()
    weights = same.common_weights().ravel()[order].cumsum()
    return float(gaps[order[np.searchsorted(weights, weights[-1] / 2)]])


def _without_sides(pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each joint midway to its twin (N, 2, 15, 3), its weight (N, 15), and the mean (N, 2, 3)."""
    middles = (pairs.joints + pairs.joints[:, :, TWINS]) / 2
    weights = pairs._replace(weights=np.minimum(pairs.weights, pairs.weights[..., TWINS]))
    shares = weights.common_weights()
    centres = np.einsum("nj,ncjk->nck", shares / shares.sum(axis=1, keepdims=True), middles)
    return middles, shares, centres


def _distances(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, 0] - moved_points(points[:, 1], pose), axis=-1)


def _rigid_fit(points: np.ndarray, goals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Kabsch's method."""
    points, goals, weights = points.reshape(-1, 3), goals.reshape(-1, 3), weights.ravel()
    start, end, pose = weights @ points / weights.sum(), weights @ goals / weights.sum(), np.eye(4)
    pose[:3, :3] = Rotation.align_vectors(goals - end, points - start, weights)[0].as_matrix()
    pose[:3, 3] = end - pose[:3, :3] @ start
    return pose
