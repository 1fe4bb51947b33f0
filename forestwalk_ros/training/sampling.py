"""Training points around a joint and the place that its walk starts from, and a tree from them."""

from typing import NamedTuple

import numpy as np

from ..forest.grow import Crops, Limits, grow
from ..forest.leaves import cluster_leaves
from ..forest.tree import DIRECTION_UNIT, Tree
from ..methods.walks import LAST_PLACE
from ..people.patch import LEVELS_PER_PIXEL, MIDDLE

# Radii in patch pixels, drawn evenly: precision needs points near the joint, recovery far ones.
JOINT_RADII = (4.0, 7.0, 11.0, 17.0)
START_RADII = (4.0, 10.0)
AROUND_START = 0.22  # share of the points


class Samples(NamedTuple):
    places: np.ndarray  # int32 (N, 4): patch number, column, row, depth level; sorted by patch
    offsets: np.ndarray  # float32 (N, 3): from the point to the joint, in patch pixels

    @property
    def directions(self) -> np.ndarray:
        return self.offsets / np.maximum(np.linalg.norm(self.offsets, axis=1, keepdims=True), 1e-6)


def draw_samples(
    joints: np.ndarray, joint: int, parent: int, count: int, rng: np.random.Generator
) -> Samples:
    """From the patches in which `joint` is labelled; `joints` is (patches, J, 3)."""
    usable = np.flatnonzero(np.isfinite(joints[:, joint]).all(axis=1))
    frames = usable[np.sort(rng.integers(0, len(usable), count))]
    goals = joints[frames, joint]
    starts = joints[frames, parent] if parent >= 0 else np.full_like(goals, MIDDLE)
    at_start = (rng.random(count) < AROUND_START) & np.isfinite(starts).all(axis=1)
    radii = np.where(at_start, rng.choice(START_RADII, count), rng.choice(JOINT_RADII, count))
    points = np.where(at_start[:, None], starts, goals) + _in_ball(count, rng) * radii[:, None]
    points = points.clip(0, LAST_PLACE)
    places = np.column_stack([frames, points * (1, 1, LEVELS_PER_PIXEL)]).astype(np.int32)
    return Samples(places, (goals - points).astype(np.float32))


def train_tree(crops: Crops, samples: Samples, limits: Limits, seed: int) -> Tree:
    """Walks and jumps share the splits, which are chosen for the directions."""
    directions = samples.directions
    splits = grow(crops, samples.places, directions, limits, seed)
    leaves = (
        cluster_leaves(vectors[splits.order] * np.float32(unit), splits.spans, seed)
        for vectors, unit in ((directions, DIRECTION_UNIT), (samples.offsets, LEVELS_PER_PIXEL))
    )
    return Tree(splits.is_split, splits.probes, splits.thresholds, *leaves)


def _in_ball(count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform in the unit ball, by rejection from the cube around it."""
    points = np.empty((0, 3), np.float32)
    while len(points) < count:
        cube = 2 * rng.random((2 * (count - len(points)) + 16, 3), np.float32) - 1
        points = np.vstack([points, cube[np.einsum("ij,ij->i", cube, cube) <= 1]])
    return points[:count]
