"""Trees on measurements instead of pixels.

A sheet is a row of bytes, read as an image WIDTH wide from its first pixel. The same trees thus
grow and descend on it: a split compares two entries, or one with its threshold.
"""

import numpy as np

from ..core.errors import ModelError
from .features import Crops, whole_crops
from .tree import Tree

WIDTH = 64
MAX_SHEET_LEAVES = 4096


def sheet_length(entries: int) -> int:
    return -(-entries // WIDTH) * WIDTH


def sheet_crops(sheets: np.ndarray) -> Crops:
    """Of uint8 `sheets` (N, length)."""
    count, length = sheets.shape
    return whole_crops(sheets.reshape(count, length // WIDTH, WIDTH))


def with_pairs(crops: Crops, pairs: np.ndarray) -> Crops:
    """Sheets whose splits compare one of the `pairs` (K, 2) of entries."""
    probes = np.dstack([pairs % WIDTH, pairs // WIDTH]).reshape(-1, 4)
    return crops._replace(choices=probes.astype(np.int32))


def sheet_places(rows: np.ndarray) -> np.ndarray:
    places = np.zeros((len(rows), 4), np.int32)
    places[:, 0] = rows
    return places


def check_on_sheet(tree: Tree, length: int) -> None:
    if ((tree.probes < 0) | (tree.probes >= (WIDTH, length // WIDTH) * 2)).any():
        raise ModelError("a tree's probes lie outside its sheet")
    if tree.leaf_count > MAX_SHEET_LEAVES:
        raise ModelError(f"a tree on a sheet has more than {MAX_SHEET_LEAVES} leaves")
