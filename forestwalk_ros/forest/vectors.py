"""Trees on feature vectors instead of pixels.

A vector is a row of bytes, read as an image WIDTH wide from its first pixel. The same trees thus
grow and descend on it: a split compares two entries, or one with its threshold.
"""

import numpy as np

from ..core.errors import ModelError
from .features import Crops, whole_crops
from .tree import Tree

WIDTH = 64
MAX_VECTOR_LEAVES = 4096


def vector_length(entries: int) -> int:
    """The bytes of a vector: whole rows."""
    return -(-entries // WIDTH) * WIDTH


def vector_crops(vectors: np.ndarray) -> Crops:
    """Of uint8 `vectors` (N, length)."""
    count, length = vectors.shape
    return whole_crops(vectors.reshape(count, length // WIDTH, WIDTH))


def with_pairs(crops: Crops, pairs: np.ndarray) -> Crops:
    """Vectors whose splits compare one of the `pairs` (K, 2) of entries."""
    probes = np.dstack([pairs % WIDTH, pairs // WIDTH]).reshape(-1, 4)
    return crops._replace(choices=probes.astype(np.int32))


def vector_places(rows: np.ndarray) -> np.ndarray:
    """The samples that start at the first entry of the vectors with these numbers."""
    places = np.zeros((len(rows), 4), np.int32)
    places[:, 0] = rows
    return places


def check_on_vector(tree: Tree, length: int) -> None:
    """Raise unless a tree reads only the `length` bytes of its vector."""
    if ((tree.probes < 0) | (tree.probes >= (WIDTH, length // WIDTH) * 2)).any():
        raise ModelError("a tree's probes lie outside its vector")
    if tree.leaf_count > MAX_VECTOR_LEAVES:
        raise ModelError(f"a tree on a vector has more than {MAX_VECTOR_LEAVES} leaves")
