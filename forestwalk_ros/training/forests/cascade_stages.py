"""Boosting one stage of a cascade."""

from typing import NamedTuple

import joblib
import numpy as np

from ...core.jit import kernel, summing_kernel
from ...forest.cascade import FACTS, MOVE, MOVE_UNIT, ODDS_UNIT, SIGHTS, SWITCH, TURN, padded_joints
from ...forest.grow import Limits, grow
from ...forest.layout import LANE, descend, lay_out, leaf_of
from ...forest.sheets import WIDTH, sheet_crops, sheet_places, with_pairs
from ...forest.tree import Tree

_RATE = 0.55
_DEPTH, _LEAF_SIZE, _FEATURES = 11, 10, 160
_POSES_PER_LEAF = 800, 150  # that a leaf's value comes from at the least, and that it grows on
_NOISE = 1.6  # in standard errors: a leaf's pull on a joint that is no stronger is dropped
_CAUTION = 3.0  # a leaf's step is that of this much more curvature than it has


class Recipe(NamedTuple):
    """Lengths are patch pixels."""

    kind: int
    rounds: int  # of a tree per joint
    reach: float  # of the sights
    tolerance: float = 0.0  # of a MOVE: a joint that is farther off pulls hardly any harder


def random_sights(joints: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Half are upright around the joint, and half turn with its bone."""
    shape = joints, 2, SIGHTS
    sights, half = np.zeros((joints, 5, SIGHTS), np.float32), SIGHTS // 2
    ways = rng.normal(size=shape) * reach * rng.uniform(0.2, 1, (joints, 1, SIGHTS)) ** 1.5
    sights[:, 3:, :half], sights[:, 1:3, half:] = ways[..., :half], 0.8 * ways[..., half:]
    sights[:, 0, half:] = rng.uniform(-0.5, 0.8, (joints, half)) * (
        rng.random((joints, half)) < 0.7
    )
    return sights


def boost(
    sheets: np.ndarray,
    goals: np.ndarray,
    kin: np.ndarray,
    recipe: Recipe,
    most_leaves: int,
    rng: np.random.Generator,
    jobs: int,
) -> list[Tree]:
    """Trees whose leaves add up to the `goals` of the `sheets`.

    `goals` (N, 3, J) are the ways to the true joints, or in the first row 1 for yes and 0 for no.
    NaN is unknown.
    """
    joints, is_move = goals.shape[2], recipe.kind == MOVE
    wanted = np.full((len(goals), 3, padded_joints(joints)), np.nan, np.float32)
    wanted[..., :joints] = goals
    sums, trees = np.zeros_like(wanted), []
    pulls = np.zeros((joints, len(goals), 3), np.float32)
    crops = sheet_crops(sheets)
    columns = [0 if recipe.kind == TURN else joint for joint in range(joints)]
    unit = MOVE_UNIT if is_move else ODDS_UNIT
    # A yes or no has less to say than a move, so its trees are smaller.
    size = max(min(most_leaves, len(sheets) // _POSES_PER_LEAF[0]) // (1 if is_move else 2), 6)
    limits = Limits(size, _DEPTH, _LEAF_SIZE, _FEATURES)

    def grow_for(joint: int, rng: np.random.Generator) -> Tree:
        luck = rng.random(len(sheets), np.float32)
        rows, targets = _hard_rows(pulls[columns[joint]], size * _POSES_PER_LEAF[1], luck)
        own = with_pairs(crops, _pairs(joint, kin, 0.7 if recipe.kind == SWITCH else 0.25, rng))
        return grow(own, sheet_places(rows), targets, limits, int(rng.integers(2**31))).tree

    with joblib.Parallel(jobs, backend="threading") as parallel:
        for _ in range(recipe.rounds):
            _pulls(wanted, sums, float(recipe.tolerance), pulls)
            order, seeds = rng.permutation(joints), rng.integers(0, 2**63, (joints,))
            grown = parallel(
                joblib.delayed(grow_for)(joint, np.random.default_rng(seed))
                for joint, seed in zip(order, seeds, strict=True)
            )
            layout = lay_out(grown, WIDTH)
            reached = _leaves(sheets, layout.nodes, layout.roots, layout.depths.max())
            values = np.zeros((1, *wanted.shape[1:]), np.float32)
            last = np.zeros(len(sheets), np.uint16)
            for tree, leaves in zip(grown, reached, strict=True):
                total, weight, noise = _step(
                    wanted, sums, last, values, leaves, tree.leaf_count, float(recipe.tolerance)
                )
                steps = _shrunk(total, weight, noise) / unit
                steps = np.rint(steps).clip(-127, 127)
                trees.append(tree._replace(leaves={"values": steps[..., :joints].astype(np.int8)}))
                values, last = (steps * unit).astype(np.float32), leaves
            _step(wanted, sums, last, values, last, len(values), float(recipe.tolerance))
    return trees


def _shrunk(total: np.ndarray, weight: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A leaf moves only the joints for which its pull stands out of the noise."""
    power = np.sum(total**2, axis=1, keepdims=True)
    belief = np.maximum(1 - _NOISE**2 * noise[:, None] / (power + 1e-9), 0)
    return _RATE * belief * total / (weight[:, None] + _CAUTION)


def _pairs(
    joint: int, kin: np.ndarray, on_facts: float, rng: np.random.Generator, count: int = 4000
) -> np.ndarray:
    """Entries of the sheet for a joint's splits: mostly its own, then those of its kin."""
    joints = kin.shape[1]
    odds = np.full(joints, 0.1 / joints)
    family = [kin[0, joint], kin[1, joint], *np.flatnonzero(kin[1] == joint)]
    np.add.at(odds, family, 0.35 / len(family))
    odds[joint] += 0.55
    owners, others = rng.choice(joints, (2, count), p=odds / odds.sum())
    pairs = owners[:, None] * SIGHTS + rng.integers(0, SIGHTS, (count, 2))
    luck, fact = rng.random(count), rng.integers(0, FACTS, count)
    pairs[::2, 1] = pairs[::2, 0]
    facts = joints * SIGHTS + FACTS * np.column_stack([owners, owners]) + fact[:, None]
    between = joints * SIGHTS + FACTS * np.column_stack([owners, others]) + fact[:, None] % 3
    return np.where(
        luck[:, None] > on_facts, pairs, np.where(luck[:, None] > 0.4 * on_facts, facts, between)
    )


@kernel
def _hard_rows(pulls: np.ndarray, count: int, luck: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows, drawn by how hard they pull, and their directions."""
    sizes = np.empty(len(pulls), np.float32)
    for i in range(len(pulls)):
        sizes[i] = np.sqrt(pulls[i, 0] ** 2 + pulls[i, 1] ** 2 + pulls[i, 2] ** 2)
    rows = np.flatnonzero(luck * np.float32(sizes.astype(np.float64).sum() / count) < sizes)
    if not len(rows):  # nothing to learn, which makes a tree of one leaf
        return np.zeros(1, np.int64), np.zeros((1, 3), np.float32)
    return rows, pulls[rows] / sizes[rows].reshape(-1, 1)


@kernel
def _leaves(sheets: np.ndarray, nodes: np.ndarray, roots: np.ndarray, depth: int) -> np.ndarray:
    leaves, lanes = np.empty((len(roots), len(sheets)), np.uint16), np.zeros(len(roots), LANE)
    for i in range(len(sheets)):
        for k in range(len(roots)):
            lanes[k].node = roots[k]
        descend(nodes, sheets[i], lanes, len(roots), depth)
        for k in range(len(roots)):
            leaves[k, i] = leaf_of(nodes, lanes[k])
    return leaves


@summing_kernel
def _pull(
    wanted: np.ndarray,
    sums: np.ndarray,
    i: int,
    tolerance: float,
    pull: np.ndarray,
    weight: np.ndarray,
) -> None:
    """One pose's gradient and curvature: of a robust distance, or without `tolerance` log loss."""
    f32 = np.float32
    if tolerance:
        for j in range(len(weight)):
            x, y = wanted[i, 0, j] - sums[i, 0, j], wanted[i, 1, j] - sums[i, 1, j]
            z = wanted[i, 2, j] - sums[i, 2, j]
            square = x * x + y * y + z * z
            known = square == square
            w = f32(1) / np.sqrt(f32(1) + square / f32(tolerance * tolerance))
            weight[j] = w if known else f32(0)
            pull[0, j] = w * x if known else f32(0)
            pull[1, j] = w * y if known else f32(0)
            pull[2, j] = w * z if known else f32(0)
    else:
        for j in range(len(weight)):
            pull[0, j] = weight[j] = 0
            if wanted[i, 0, j] == wanted[i, 0, j]:
                expected = f32(1) / (f32(1) + np.exp(-sums[i, 0, j]))
                pull[0, j], weight[j] = wanted[i, 0, j] - expected, expected * (f32(1) - expected)


@kernel
def _pulls(wanted: np.ndarray, sums: np.ndarray, tolerance: float, pulls: np.ndarray) -> None:
    pull, weight = np.zeros(wanted.shape[1:], np.float32), np.zeros(wanted.shape[2], np.float32)
    for i in range(len(wanted)):
        _pull(wanted, sums, i, tolerance, pull, weight)
        for j in range(len(pulls)):
            for axis in range(3):
                pulls[j, i, axis] = pull[axis, j]


@kernel
def _step(
    wanted: np.ndarray,
    sums: np.ndarray,
    last: np.ndarray,
    values: np.ndarray,
    leaves: np.ndarray,
    count: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add the last tree's `values`, and sum by the next one's leaf: pulls, weights and squares."""
    joints = wanted.shape[2]
    total, weight = np.zeros((count, 3, joints), np.float32), np.zeros((count, joints), np.float32)
    noise = np.zeros((count, joints), np.float32)
    pull, own = np.zeros((3, joints), np.float32), np.zeros(joints, np.float32)
    flat, flat_values = sums.reshape(len(sums), -1), values.reshape(len(values), -1)
    flat_total, flat_pull = total.reshape(count, -1), pull.ravel()
    for i in range(len(wanted)):
        leaf, before = leaves[i], last[i]
        for k in range(3 * joints):
            flat[i, k] += flat_values[before, k]
        _pull(wanted, sums, i, tolerance, pull, own)
        for k in range(3 * joints):
            flat_total[leaf, k] += flat_pull[k]
        for j in range(joints):
            weight[leaf, j] += own[j]
            noise[leaf, j] += pull[0, j] ** 2 + pull[1, j] ** 2 + pull[2, j] ** 2
    return total, weight, noise
