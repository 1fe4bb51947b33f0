"""Growing the trees of walks and jumps, on points around a joint and on the way to it."""

from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.patch import LEVELS_PER_PIXEL, SIDE
from ...forest.features import Crops
from ...forest.grow import Limits, grow
from ...forest.tree import Tree
from ...forest.walk_forests import CLUSTERS, DIRECTION_UNIT, WEIGHT_SUM
from ...pose.walks import LAST_PLACE

_ROUNDS = 5  # of k-means
# Radii in patch pixels, drawn evenly: precision needs points near the joint, recovery far ones.
JOINT_RADII = (4.0, 7.0, 10.0, 14.0)
WAY_RADII = (5.0, 10.0)
_AT_START, _ON_THE_WAY = 0.1, 0.25  # shares of the points; the rest are around the joint
_CELL = 5  # patch pixels: a joint is in the same place while it stays in a cube this wide


class Samples(NamedTuple):
    """The points that a walk tree learns from."""

    places: np.ndarray  # int32 (N, 4): patch number, column, row, depth level; sorted by patch
    offsets: np.ndarray  # float32 (N, 3): from the point to the joint, in patch pixels

    @classmethod
    def at(cls, points: np.ndarray, frames: np.ndarray, goals: np.ndarray) -> "Samples":
        """`points` (N, 3) in the patches `frames`, kept inside them, with their joints `goals`."""
        points = points.clip(0, LAST_PLACE)
        places = np.column_stack([frames, points * (1, 1, LEVELS_PER_PIXEL)]).astype(np.int32)
        return cls(places, (goals - points).astype(np.float32))

    @property
    def targets(self) -> dict[str, np.ndarray]:
        """What leaves learn, in their stored units."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.offsets, self.offsets)).clip(1e-6)
        directions = self.offsets * (DIRECTION_UNIT / lengths)[:, None]
        return {"directions": directions, "offsets": self.offsets * LEVELS_PER_PIXEL}


def draw_samples(
    joints: np.ndarray, joint: int, parent: int, count: int, rng: np.random.Generator
) -> Samples:
    """From the patches in which `joint` is labelled; `joints` is (patches, J, 3)."""
    usable = np.flatnonzero(np.isfinite(joints[:, joint]).all(axis=1))
    labels = joints[usable, joint]
    frames = np.repeat(usable, rng.multinomial(count, _by_rarity(labels)))
    goals = joints[frames, joint]
    starts = joints[frames, parent] if parent >= 0 else usual_places(labels)
    # How far along the way a point is: those drawn before the start or past the joint are at it.
    along = ((rng.random(count, np.float32) - _AT_START) / _ON_THE_WAY).clip(0, 1)
    centres = goals + np.nan_to_num(starts - goals) * (1 - along[:, None])
    radii = np.where(along < 1, rng.choice(WAY_RADII, count), rng.choice(JOINT_RADII, count))
    return Samples.at(centres + _in_ball(count, rng) * radii[:, None], frames, goals)


def usual_places(joints: np.ndarray) -> np.ndarray:
    """The median of the patches' `joints`, where a walk starts that has no parent."""
    return np.nanmedian(joints, axis=0).astype(np.float64).clip(0, LAST_PLACE)


def train_walk_tree(crops: Crops, samples: Samples, limits: Limits, seed: int) -> Tree:
    """Walks and jumps share the splits, which are chosen for the directions."""
    targets = samples.targets
    grown = grow(crops, samples.places, targets["directions"], limits, seed)
    leaves = {
        name: cluster_leaves(vectors[grown.order], grown.leaf_spans, seed)
        for name, vectors in targets.items()
    }
    return grown.tree._replace(leaves=leaves)


def _by_rarity(places: np.ndarray) -> np.ndarray:
    """Each frame's chance. Recordings are mostly plain standing, which would take most leaves.

    A place that is four times as common gets twice the points; evening out fully scores lower.
    """
    cells = (places.clip(0, LAST_PLACE) // _CELL).astype(np.int64) @ (1, SIDE, SIDE**2)
    weights = np.bincount(cells)[cells] ** -0.5
    return weights / weights.sum()


def _in_ball(count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform in the unit ball, by rejection from the cube around it."""
    points = np.empty((0, 3), np.float32)
    while len(points) < count:
        cube = 2 * rng.random((2 * (count - len(points)) + 16, 3), np.float32) - 1
        points = np.vstack([points, cube[np.einsum("ij,ij->i", cube, cube) <= 1]])
    return points[:count]


@kernel
def cluster_leaves(vectors: np.ndarray, spans: np.ndarray, seed: int) -> np.ndarray:
    """int8 (leaves, CLUSTERS, 4) from vectors in stored units; `spans` gives each leaf's rows."""
    np.random.seed(seed)
    result = np.zeros((len(spans), CLUSTERS, 4), np.int8)
    for leaf in range(len(spans)):
        own = vectors[spans[leaf, 0] : spans[leaf, 1]]
        centres, sizes = _k_means(own)
        so_far, given = 0.0, 0
        for rank, k in enumerate(np.argsort(-sizes)):
            so_far += sizes[k]
            weight = int(np.rint(WEIGHT_SUM * so_far / len(own))) - given
            given += weight
            result[leaf, rank, 3] = weight
            for axis in range(3 if weight else 0):
                result[leaf, rank, axis] = np.rint(min(max(centres[k, axis], -127), 127))
    return result


@kernel
def _k_means(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centres, sums = np.empty((CLUSTERS, 3)), np.empty((CLUSTERS, 3))
    sizes = np.empty(CLUSTERS)
    for k in range(CLUSTERS):
        first = int((k + np.random.random()) * len(vectors) / CLUSTERS)
        for axis in range(3):
            centres[k, axis] = vectors[first, axis]
    for _ in range(_ROUNDS):
        sums[:], sizes[:] = 0, 0
        for i in range(len(vectors)):
            nearest, least = 0, np.inf
            for k in range(CLUSTERS):
                distance = 0.0
                for axis in range(3):
                    distance += (vectors[i, axis] - centres[k, axis]) ** 2
                if distance < least:
                    nearest, least = k, distance
            sizes[nearest] += 1
            for axis in range(3):
                sums[nearest, axis] += vectors[i, axis]
        for k in range(CLUSTERS):
            for axis in range(3 if sizes[k] else 0):
                centres[k, axis] = sums[k, axis] / sizes[k]
    return centres, sizes
