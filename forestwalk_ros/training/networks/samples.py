"""Rooms mirrored and scaled at random, and the scene network's batches of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ...core.jit import kernel
from ...core.skeleton import BODY
from ...detection.grid import FOCAL
from ...detection.proposals import (
    CELL,
    HOLE,
    SHRINK,
    cell_point,
    scene_image,
)
from .rooms import HEIGHT, METRES, OWNER_BITS, WIDTH

# Someone must be found of whom this share or this many square metres are seen, as of a pair of
# legs. Nothing is asked about those of whom less is seen.
_VISIBLE, _AREA = 0.3, 0.11


class Seen(NamedTuple):
    """A room as it is shown once. Arrays by person are in metres, in the grid's frame."""

    metres: np.ndarray
    owners: np.ndarray
    left: float  # the ray of the first column
    top: float
    up: np.ndarray
    joints: np.ndarray
    centres: np.ndarray
    must_find: np.ndarray
    change: np.ndarray  # (3,) factors that were applied to the room's points

    @property
    def camera(self) -> Camera:
        """Whose image `metres` is."""
        height, width = self.metres.shape
        return Camera(width, height, FOCAL, FOCAL, -self.left * FOCAL, -self.top * FOCAL)


class Rooms:
    """Shards of rooms, to be drawn from at random. `mirrored` is the odds of that."""

    def __init__(self, shards: Sequence[np.ndarray], mirrored: float = 0.5) -> None:
        self._mirrored = mirrored
        self._shards, self._per_shard = shards, len(shards[0])
        self.count = sum(map(len, shards))
        areas, shares, self.centres = (
            np.concatenate([shard[key] for shard in shards])
            for key in ("areas", "visibility", "centres")
        )
        self.must_find = (areas > 0.02) & (shares > _VISIBLE) | (areas > _AREA)
        self.centres[areas == 0] = np.inf

    def show(self, number: int, rng: np.random.Generator) -> Seen:
        """That room, perhaps mirrored, and a little larger or smaller."""
        room = self._shards[number // self._per_shard][number % self._per_shard]
        (width, height), (cx, cy) = room["size"].tolist(), room["principal"].tolist()
        is_mirrored, scale = rng.random() < self._mirrored, rng.uniform(0.93, 1.05)
        metres, owners = _unpack(room["cells"], width, height, is_mirrored, np.float32(scale))
        change = np.array([-scale if is_mirrored else scale, scale, scale])
        joints = room["joints"][:, BODY.mirrored] if is_mirrored else room["joints"]
        left = -(width - 1 - cx if is_mirrored else cx) / FOCAL
        up, centres = room["up"] * change / scale, room["centres"] * change
        return Seen(
            metres,
            owners,
            left,
            -cy / FOCAL,
            up,
            joints * change,
            centres,
            self.must_find[number],
            change,
        )


@kernel
def _unpack(
    cells: np.ndarray, width: int, height: int, is_mirrored: bool, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    metres, owners = np.empty((height, width), np.float32), np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            cell = cells[y, np.uint64(width - 1 - x if is_mirrored else x)]
            metres[y, x], owners[y, x] = (
                METRES[np.uint64(cell >> OWNER_BITS)] * scale,
                cell % 2**OWNER_BITS,
            )
    return metres, owners


def scene_input(seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    """As `scene_image` gives it."""
    return scene_image(
        seen.metres, (seen.top + np.arange(len(seen.metres)) / FOCAL).astype(np.float32)
    )


def scene_batch(rooms: Rooms, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Images, and per cell: whether it is on a person, the way to their centre, and its weight."""
    images = np.full((size, HEIGHT // SHRINK, WIDTH // SHRINK, 1), HOLE).view(np.uint8)
    truth = np.zeros((size, 5, HEIGHT // SHRINK // CELL, WIDTH // SHRINK // CELL), np.float32)
    for i, number in enumerate(rng.integers(rooms.count, size=size)):
        image, small = scene_input(seen := rooms.show(number, rng))
        images[i, : image.shape[0], : image.shape[1]] = image
        _label_cells(
            small, seen.owners, seen.left, seen.top, seen.centres, seen.must_find, truth[i]
        )
    return {
        "image": images,
        "to_centre": truth[:, :3],
        "person": truth[:, 3],
        "weight": truth[:, 4],
    }


@kernel
def _label_cells(
    small: np.ndarray,
    owners: np.ndarray,
    left: float,
    top: float,
    centres: np.ndarray,
    must_find: np.ndarray,
    truth: np.ndarray,
) -> None:
    """A cell is on whoever has most of its pixels. Small people's cells weigh more."""
    whose = np.zeros((small.shape[0] // CELL, small.shape[1] // CELL), np.int64)
    counts, nearest = np.zeros(len(centres) + 1, np.int64), np.zeros(len(centres) + 1)
    for row, column in np.ndindex(whose.shape):
        counts[:], nearest[:] = 0, np.inf
        for y in range(CELL * row, CELL * row + CELL):
            for x in range(CELL * column, CELL * column + CELL):
                if small[y, x] > 0 and owners[SHRINK * y, SHRINK * x]:
                    number = owners[SHRINK * y, SHRINK * x]
                    counts[number] += 1
                    nearest[number] = min(nearest[number], small[y, x])
        point, owner = cell_point(small, row, column, left, top), np.argmax(counts)
        truth[4, row, column] = point[2] < np.inf and not owner
        if counts[owner] >= 3 and must_find[owner - 1] and nearest[owner] - point[2] < 0.8:
            whose[row, column], truth[3, row, column] = owner, 1
            for axis in range(3):
                truth[axis, row, column] = centres[owner - 1, axis] - point[axis]
    sizes = np.bincount(whose.ravel())
    for row, column in np.ndindex(whose.shape):
        if whose[row, column]:
            truth[4, row, column] = (60 / sizes[whose[row, column]]) ** 0.6
