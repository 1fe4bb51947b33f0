"""What a leaf keeps of its samples: k-means clusters with their weights (equations 11 to 13)."""

import numpy as np

from ..jit import kernel
from .tree import CLUSTERS, WEIGHT_SUM

_ROUNDS = 5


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
