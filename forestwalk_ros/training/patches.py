"""Labelled patches, cropped and packed: all that training keeps of a recording."""

import heapq
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..depth import millimetres
from ..forest.grow import Crops
from ..jit import kernel
from ..people.patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, SIDE, make_patch, to_patch
from ..skeleton import Skeleton

if TYPE_CHECKING:
    from .examples import Example

Labelled = tuple[np.ndarray, np.ndarray]  # a SIDE × SIDE picture, and joints in patch coordinates
_BYTES_PER_FRAME = 600  # beside its pixels and joints, while it is collected


def labelled_patches(examples: Iterable["Example"], skeleton: Skeleton) -> Iterator[Labelled]:
    for example in examples:
        camera = example.camera
        patch = make_patch(millimetres(example.depth), camera.lens, camera.up, skeleton.size)
        if patch is not None:
            yield patch.picture, to_patch(example.joints, patch.view)


def pack(patches: Iterable[Labelled], max_bytes: int, seed: int) -> tuple[Crops, np.ndarray]:
    """The crops and their joints (N, J, 3); past `max_bytes`, a fair random share of them."""
    rng = np.random.default_rng(seed)
    kept: list[tuple[float, int, int, tuple[int, ...], np.ndarray, np.ndarray]] = []
    used, bar = 0, 0.0
    for index, (picture, joints) in enumerate(patches):
        body = picture != BACKGROUND
        rows, columns = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
        if (luck := rng.random()) < bar or not len(rows):
            continue
        crop = picture[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        box = int(columns[0]), int(rows[0]), crop.shape[1], crop.shape[0]
        size = crop.size + 4 * joints.size + _BYTES_PER_FRAME
        heapq.heappush(kept, (luck, index, size, box, crop.flatten(), joints.astype(np.float32)))
        used += size
        while used > max_bytes:
            bar, _, size, *_ = heapq.heappop(kept)
            used -= size
    kept.sort(key=lambda entry: entry[1])
    boxes = np.array([entry[3] for entry in kept], np.int64).reshape(-1, 4)
    areas = boxes[:, 2] * boxes[:, 3]
    pixels = np.concatenate([np.empty(0, np.uint8), *(entry[4] for entry in kept)])
    crops = Crops(pixels, np.column_stack([np.cumsum(areas) - areas, boxes]))
    return crops, np.array([entry[5] for entry in kept], np.float32)


def augmented(
    crops: Crops, joints: np.ndarray, skeleton: Skeleton, copies: int, seed: int
) -> Iterator[Labelled]:
    """Each patch as it is, then copies that are mirrored, tilted, and of another build."""
    rng = np.random.default_rng(seed)
    for frame, labels in enumerate(joints):
        picture = crops.picture(frame)
        yield picture, labels
        for _ in range(copies - 1):
            mirror = skeleton.mirrored is not None and rng.random() < 0.5
            angle = np.radians(rng.normal(0, 4))
            scale = rng.uniform(0.88, 1.12) * rng.uniform([0.9, 0.97, 0.9], [1.1, 1.03, 1.1])
            change = np.diag(scale * (-1 if mirror else 1, 1, 1))
            cosine, sine = np.cos(angle), np.sin(angle)
            change[:2] = np.array([[cosine, -sine], [sine, cosine]]) @ change[:2]
            change[2, :2] = rng.normal(0, 0.07, 2)  # a slant, as from a slightly other viewpoint
            moved = (labels - MIDDLE) @ change.T + MIDDLE
            warped = _warp(picture, change, np.linalg.inv(change[:2, :2]))
            yield warped, moved[skeleton.mirrored] if mirror else moved


@kernel
def _warp(picture: np.ndarray, change: np.ndarray, back: np.ndarray) -> np.ndarray:
    result = np.full((SIDE, SIDE), BACKGROUND, np.uint8)
    for row in range(SIDE):
        for column in range(SIDE):
            x = back[0, 0] * (column + 0.5 - MIDDLE) + back[0, 1] * (row + 0.5 - MIDDLE)
            y = back[1, 0] * (column + 0.5 - MIDDLE) + back[1, 1] * (row + 0.5 - MIDDLE)
            if max(abs(x), abs(y)) >= MIDDLE:
                continue
            level = picture[int(y + MIDDLE), int(x + MIDDLE)]
            if level != BACKGROUND:
                z = (level + 0.5) / LEVELS_PER_PIXEL - MIDDLE
                z = change[2, 0] * x + change[2, 1] * y + change[2, 2] * z
                result[row, column] = int(min(max((z + MIDDLE) * LEVELS_PER_PIXEL, 0), BACKGROUND))
    return result
