"""Boosting one stage of a cascade."""

from typing import NamedTuple

import joblib
import numpy as np

from ...core.jit import kernel, summing_kernel
from ...forest.cascade import (
    LOGIT_UNIT,
    MOVE,
    MOVE_UNIT,
    NEIGHBOUR,
    OFFSETS,
    POSE_FEATURES,
    SWITCH,
    TURN,
    TWIN,
    padded_joints,
)
from ...forest.grow import Limits, grow
from ...forest.layout import LANE, descend, lay_out, leaf_of
from ...forest.tree import Tree
from ...forest.vectors import WIDTH, vector_crops, vector_places, with_pairs

_RATE = 0.55
_DEPTH, _LEAF_SIZE, _FEATURES = 11, 10, 160
_POSES_PER_LEAF = 800, 150  # that a leaf's value comes from at the least, and that it grows on
_NOISE = 1.6  # in standard errors: a leaf's gradient for a joint that is no steeper is dropped
_CAUTION = 3.0  # a leaf's step is that of this much more curvature than it has


class Recipe(NamedTuple):
    """Lengths are patch pixels."""

    kind: int
    rounds: int  # of a tree per joint
    reach: float  # of the offsets
    tolerance: float = 0.0  # of a MOVE: a joint that is farther off has hardly a steeper gradient


def random_offsets(joints: int, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Half are upright around the joint, and half turn with its bone."""
    shape = joints, 2, OFFSETS
    offsets, half = np.zeros((joints, 5, OFFSETS), np.float32), OFFSETS // 2
    ways = rng.normal(size=shape) * reach * rng.uniform(0.2, 1, (joints, 1, OFFSETS)) ** 1.5
    offsets[:, 3:, :half], offsets[:, 1:3, half:] = ways[..., :half], 0.8 * ways[..., half:]
    shares = rng.uniform(-0.5, 0.8, (joints, half))
    offsets[:, 0, half:] = shares * (rng.random((joints, half)) < 0.7)
    return offsets


def boost(
    vectors: np.ndarray,
    goals: np.ndarray,
    kin: np.ndarray,
    recipe: Recipe,
    most_leaves: int,
    rng: np.random.Generator,
    jobs: int,
) -> list[Tree]:
    """Trees whose leaves add up to the `goals` of the `vectors`.

    `goals` (N, 3, J) are the ways to the true joints, or in the first row 1 for yes and 0 for no.
    NaN is unknown.
    """
    joints, is_move, tolerance = goals.shape[2], recipe.kind == MOVE, float(recipe.tolerance)
    wanted = np.full((len(goals), 3, padded_joints(joints)), np.nan, np.float32)
    wanted[..., :joints] = goals
    sums, trees = np.zeros_like(wanted), []
    gradients = np.zeros((joints, len(goals), 3), np.float32)
    crops = vector_crops(vectors)
    columns = [0 if recipe.kind == TURN else joint for joint in range(joints)]
    unit = MOVE_UNIT if is_move else LOGIT_UNIT
    # A yes or no has less to say than a move, so its trees are smaller.
    size = max(min(most_leaves, len(vectors) // _POSES_PER_LEAF[0]) // (1 if is_move else 2), 6)
    limits = Limits(size, _DEPTH, _LEAF_SIZE, _FEATURES)

    def grow_for(joint: int, rng: np.random.Generator) -> Tree:
        draws = rng.random(len(vectors), np.float32)
        rows, targets = _hard_rows(gradients[columns[joint]], size * _POSES_PER_LEAF[1], draws)
        own = with_pairs(crops, _pairs(joint, kin, 0.7 if recipe.kind == SWITCH else 0.25, rng))
        return grow(own, vector_places(rows), targets, limits, int(rng.integers(2**31))).tree

    with joblib.Parallel(jobs, backend="threading") as parallel:
        for _ in range(recipe.rounds):
            _gradients(wanted, sums, tolerance, gradients)
            order, seeds = rng.permutation(joints), rng.integers(0, 2**63, (joints,))
            grown = parallel(
                joblib.delayed(grow_for)(joint, np.random.default_rng(seed))
                for joint, seed in zip(order, seeds, strict=True)
            )
            layout = lay_out(grown, WIDTH)
            reached = _leaves(vectors, layout.nodes, layout.roots, layout.depths.max())
            values = np.zeros((1, *wanted.shape[1:]), np.float32)
            last = np.zeros(len(vectors), np.uint16)
            for tree, leaves in zip(grown, reached, strict=True):
                by_leaf = _step(wanted, sums, last, values, leaves, tree.leaf_count, tolerance)
                steps = np.rint(_shrunk(*by_leaf) / unit).clip(-127, 127)
                trees.append(tree._replace(leaves={"values": steps[..., :joints].astype(np.int8)}))
                values, last = (steps * unit).astype(np.float32), leaves
            _step(wanted, sums, last, values, last, len(values), tolerance)
    return trees


def _shrunk(total: np.ndarray, weight: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A leaf moves only the joints for which its gradient stands out of the noise."""
    power = np.sum(total**2, axis=1, keepdims=True)
    belief = np.maximum(1 - _NOISE**2 * noise[:, None] / (power + 1e-9), 0)
    return _RATE * belief * total / (weight[:, None] + _CAUTION)


def _pairs(
    joint: int, kin: np.ndarray, on_pose: float, rng: np.random.Generator, count: int = 4000
) -> np.ndarray:
    """Entries of the vector for a joint's splits: mostly its own, then those of its kin."""
    joints = kin.shape[1]
    odds = np.full(joints, 0.1 / joints)
    family = [kin[TWIN, joint], kin[NEIGHBOUR, joint], *np.flatnonzero(kin[NEIGHBOUR] == joint)]
    np.add.at(odds, family, 0.35 / len(family))
    odds[joint] += 0.55
    owners, others = rng.choice(joints, (2, count), p=odds / odds.sum())
    pairs = owners[:, None] * OFFSETS + rng.integers(0, OFFSETS, (count, 2))
    draws, feature = rng.random(count), rng.integers(0, POSE_FEATURES, count)
    pairs[::2, 1] = pairs[::2, 0]
    first = joints * OFFSETS  # of the features of the pose
    geometry = first + POSE_FEATURES * np.column_stack([owners, owners]) + feature[:, None]
    between = first + POSE_FEATURES * np.column_stack([owners, others]) + feature[:, None] % 3
    of_pose = np.where(draws[:, None] > 0.4 * on_pose, geometry, between)
    return np.where(draws[:, None] > on_pose, pairs, of_pose)


@kernel
def _hard_rows(
    gradients: np.ndarray, count: int, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows, drawn by the size of their gradient, and their directions."""
    sizes = np.empty(len(gradients), np.float32)
    for i in range(len(gradients)):
        sizes[i] = np.sqrt(gradients[i, 0] ** 2 + gradients[i, 1] ** 2 + gradients[i, 2] ** 2)
    rows = np.flatnonzero(draws * np.float32(sizes.astype(np.float64).sum() / count) < sizes)
    if not len(rows):  # nothing to learn, which makes a tree of one leaf
        return np.zeros(1, np.int64), np.zeros((1, 3), np.float32)
    return rows, gradients[rows] / sizes[rows].reshape(-1, 1)


@kernel
def _leaves(vectors: np.ndarray, nodes: np.ndarray, roots: np.ndarray, depth: int) -> np.ndarray:
    leaves, lanes = np.empty((len(roots), len(vectors)), np.uint16), np.zeros(len(roots), LANE)
    for i in range(len(vectors)):
        for k in range(len(roots)):
            lanes[k].node = roots[k]
        descend(nodes, vectors[i], lanes, len(roots), depth)
        for k in range(len(roots)):
            leaves[k, i] = leaf_of(nodes, lanes[k])
    return leaves


@summing_kernel
def _gradient(
    wanted: np.ndarray,
    sums: np.ndarray,
    i: int,
    tolerance: float,
    gradient: np.ndarray,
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
            gradient[0, j] = w * x if known else f32(0)
            gradient[1, j] = w * y if known else f32(0)
            gradient[2, j] = w * z if known else f32(0)
    else:
        for j in range(len(weight)):
            gradient[0, j] = weight[j] = 0
            if wanted[i, 0, j] == wanted[i, 0, j]:
                expected = f32(1) / (f32(1) + np.exp(-sums[i, 0, j]))
                gradient[0, j] = wanted[i, 0, j] - expected
                weight[j] = expected * (f32(1) - expected)


@kernel
def _gradients(
    wanted: np.ndarray, sums: np.ndarray, tolerance: float, gradients: np.ndarray
) -> None:
    gradient, weight = np.zeros(wanted.shape[1:], np.float32), np.zeros(wanted.shape[2], np.float32)
    for i in range(len(wanted)):
        _gradient(wanted, sums, i, tolerance, gradient, weight)
        for j in range(len(gradients)):
            for axis in range(3):
                gradients[j, i, axis] = gradient[axis, j]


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
    """Add the last tree's `values`, then sum gradients, weights and squares by the next leaf."""
    joints = wanted.shape[2]
    total, weight = np.zeros((count, 3, joints), np.float32), np.zeros((count, joints), np.float32)
    noise = np.zeros((count, joints), np.float32)
    gradient, own = np.zeros((3, joints), np.float32), np.zeros(joints, np.float32)
    flat, flat_values = sums.reshape(len(sums), -1), values.reshape(len(values), -1)
    flat_total, flat_gradient = total.reshape(count, -1), gradient.ravel()
    for i in range(len(wanted)):
        leaf, before = leaves[i], last[i]
        for k in range(3 * joints):
            flat[i, k] += flat_values[before, k]
        _gradient(wanted, sums, i, tolerance, gradient, own)
        for k in range(3 * joints):
            flat_total[leaf, k] += flat_gradient[k]
        for j in range(joints):
            weight[leaf, j] += own[j]
            noise[leaf, j] += gradient[0, j] ** 2 + gradient[1, j] ** 2 + gradient[2, j] ** 2
    return total, weight, noise
