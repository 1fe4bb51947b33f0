"""Labelled patches, cropped and packed: all that training keeps of a recording."""

import heapq
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.body_parts import renumbered_parts
from ...core.depth import along_axis, millimetres
from ...core.jit import kernel
from ...core.patch import (
    BACKGROUND,
    MIDDLE,
    ORIGIN,
    PADDED,
    SIDE,
    STRIDE,
    make_patch,
    picture_of,
    to_patch,
)
from ...core.skeleton import Skeleton
from ...forest.features import Crops
from ...pose.upright import changed, source_of, warp

if TYPE_CHECKING:
    from ...evaluation.examples import Example

_BYTES_PER_FRAME = 700  # beside its pixels and joints, while it is collected
_NO_PARTS = np.empty(0, np.uint8)


class Labelled(NamedTuple):
    """One patch with its true parts and joints."""

    picture: np.ndarray  # SIDE × SIDE
    parts: np.ndarray  # the same; 0 where unknown
    joints: np.ndarray  # in patch coordinates


class Patches(NamedTuple):
    """`pixels` and `boxes` are as in `Crops`; `parts` is laid out as `pixels` is."""

    pixels: np.ndarray
    boxes: np.ndarray
    parts: np.ndarray
    joints: np.ndarray  # (patches, J, 3) float32

    @property
    def crops(self) -> Crops:
        """The depth, as trees grow on it."""
        return Crops(self.pixels, self.boxes)

    def take(self, frames: np.ndarray | slice) -> "Patches":
        """Some of the patches, without a copy of their pixels."""
        boxes, joints = (np.ascontiguousarray(a[frames]) for a in (self.boxes, self.joints))
        return self._replace(boxes=boxes, joints=joints)

    def joined(self, other: "Patches") -> "Patches":
        """These and then the others, without their parts."""
        boxes = other.boxes + np.array([len(self.pixels), 0, 0, 0, 0])
        pixels, joints = (
            np.append(self.pixels, other.pixels),
            np.vstack([self.joints, other.joints]),
        )
        return Patches(pixels, np.vstack([self.boxes, boxes]), _NO_PARTS, joints)

    def padded(self) -> Iterator[np.ndarray]:
        """Each patch's pixels, as methods take them."""
        return (unpack(self.pixels, box, np.empty(PADDED, np.uint8)) for box in self.boxes)

    def labelled(self, frame: int) -> Labelled:
        """One frame, unpacked."""
        parts = Crops(self.parts, self.boxes).picture(frame, outside=0)
        return Labelled(self.crops.picture(frame), parts, self.joints[frame])


@kernel
def unpack(pixels: np.ndarray, box: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Put one crop into the flat form of a patch."""
    start, left, top, width, height = box
    patch[:] = BACKGROUND
    for y in range(height):
        line, source = patch[ORIGIN + (top + y) * STRIDE + left :], pixels[start + y * width :]
        for x in range(width):
            line[x] = source[x]
    return patch


def labelled_patches(examples: Iterable["Example"], skeleton: Skeleton) -> Iterator[Labelled]:
    """The patches of the examples' bodies; one that is too small is left out."""
    for example in examples:
        depth, camera = along_axis(example.depth, example.camera)
        patch = make_patch(millimetres(depth), camera.lens, camera.up, skeleton.size)
        if patch is not None:
            parts = np.zeros((SIDE, SIDE), np.uint8)
            if example.parts is not None:
                parts = patch.resample(example.parts, camera)
            yield Labelled(patch.picture, parts, to_patch(example.joints, patch.view))


def pack(
    patches: Iterable[Labelled], max_bytes: int, seed: int, with_parts: bool = True
) -> Patches:
    """Past `max_bytes`, a fair random share of the patches is kept."""
    rng = np.random.default_rng(seed)
    kept: list[tuple[Any, ...]] = []  # a heap, with the lowest random priority on top
    used, bar = 0, 0.0
    for index, (picture, parts, joints) in enumerate(patches):
        body = picture != BACKGROUND
        rows, columns = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
        if (priority := rng.random()) < bar or not len(rows):
            continue
        crop = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        box = np.array([columns[0], rows[0], *picture[crop].shape[::-1]])
        kept_parts = parts[crop].flatten() if with_parts else _NO_PARTS
        size = picture[crop].size + kept_parts.size + 4 * joints.size + _BYTES_PER_FRAME
        arrays = picture[crop].flatten(), box, kept_parts, joints.astype(np.float32)
        heapq.heappush(kept, (priority, index, size, *arrays))
        used += size
        while used > max_bytes:
            bar, _, size, *_ = heapq.heappop(kept)
            used -= size
    kept.sort(key=lambda entry: entry[1])
    pixels, parts = (np.concatenate([np.empty(0, np.uint8), *(e[k] for e in kept)]) for k in (3, 5))
    boxes = np.array([entry[4] for entry in kept], np.int64).reshape(-1, 4)
    areas = boxes[:, 2] * boxes[:, 3]
    boxes = np.column_stack([np.cumsum(areas) - areas, boxes])
    return Patches(pixels, boxes, parts, np.array([entry[6] for entry in kept], np.float32))


def augmented(patches: Patches, skeleton: Skeleton, copies: int, seed: int) -> Iterator[Labelled]:
    """Each patch as it is, then copies that are mirrored, tilted, and of another build."""
    rng, twins = np.random.default_rng(seed), skeleton.mirrored
    for frame in range(len(patches.joints)):
        original = patches.labelled(frame)
        pixels = unpack(patches.pixels, patches.boxes[frame], np.empty(PADDED, np.uint8))
        yield original
        for _ in range(copies - 1):
            mirror = twins is not None and rng.random() < 0.5
            angle = np.radians(rng.normal(0, 4))
            scale = rng.uniform(0.88, 1.12) * rng.uniform([0.9, 0.97, 0.9], [1.1, 1.03, 1.1])
            change = np.diag(scale * (-1 if mirror else 1, 1, 1))
            cosine, sine = np.cos(angle), np.sin(angle)
            change[:2] = np.array([[cosine, -sine], [sine, cosine]]) @ change[:2]
            change[2, :2] = rng.normal(0, 0.07, 2)  # a slant, as from a slightly other viewpoint
            joints, picture = changed(original.joints, change), picture_of(warp(pixels, change))
            parts = _warped_parts(original.parts, change) * (picture != BACKGROUND)
            if mirror and twins is not None:
                parts, joints = renumbered_parts(twins, len(twins))[parts], joints[twins]
            yield Labelled(picture, parts, joints)


@kernel
def _warped_parts(parts: np.ndarray, change: np.ndarray) -> np.ndarray:
    result = np.zeros_like(parts)
    for row, column in np.ndindex(parts.shape):
        x, y = source_of(column, row, change)
        if max(abs(x), abs(y)) < MIDDLE:
            result[row, column] = parts[int(y + MIDDLE), int(x + MIDDLE)]
    return result
