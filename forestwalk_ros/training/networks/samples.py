"""Batches for the two networks: rooms mirrored and scaled at random, with what is true of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.patch import MIDDLE, PIXEL_SIZE, to_patch
from ...core.skeleton import BODY, JOINTS
from ...detection.crop import SIDE, crop_image, crop_view
from ...detection.grid import FOCAL
from ...detection.proposals import (
    CELL,
    HOLE,
    SHRINK,
    cell_point,
    gather_votes,
    scene_image,
    unclaimed_support,
)
from ...network.runtime import CHANNELS, Network
from ...synthetic.rotations import Z, turn
from .rooms import HEIGHT, METRES, OWNER_BITS, WIDTH

# Someone must be found of whom this share or this many square metres are seen, as of a pair of
# legs. Nothing is asked about those of whom less is seen.
_VISIBLE, _AREA = 0.3, 0.11
_CUT_OUT = 0.08  # share of crops with all but the person removed, as `locate` and masks give them
_NOBODY = 0.26  # share of crops
_ON_TARGET, _OFF_TARGET = 0.45, 0.35  # metres from a centre to a true proposal, and to a false one
_ON_A_THING = 0.12  # a proposal with less than this share of its pixels on people
_HARD = 1.5  # the logit below which false proposals are drawn less and less
_LEAST_SUPPORT = 0.015  # square metres
_HAND_WEIGHT = 4.0  # of a hand's pixels, which are few and matter most
_WRISTS = JOINTS.index("left_wrist"), JOINTS.index("right_wrist")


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


class Rooms:
    """Shards of rooms, to be drawn from at random."""

    def __init__(self, shards: Sequence[np.ndarray]) -> None:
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
        is_mirrored, scale = rng.random() < 0.5, rng.uniform(0.93, 1.05)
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


def _scene_image(seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    return scene_image(seen.metres, np.float32(seen.top + np.arange(len(seen.metres)) / FOCAL))


def scene_batch(rooms: Rooms, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Images, and per cell: whether it is on a person, the way to their centre, and its weight."""
    images = np.full((size, HEIGHT // SHRINK, WIDTH // SHRINK, 1), HOLE).view(np.uint8)
    truth = np.zeros((size, 5, HEIGHT // SHRINK // CELL, WIDTH // SHRINK // CELL), np.float32)
    for i, number in enumerate(rng.integers(rooms.count, size=size)):
        image, small = _scene_image(seen := rooms.show(number, rng))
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


def mine_proposals(rooms: Rooms, scene: Network, rng: np.random.Generator) -> np.ndarray:
    """The scene network's proposals in all rooms, as rows of a room's number, a centre, a logit,
    and the share of the voting cells' pixels that are on a person."""
    rows, side = [], CELL * SHRINK
    for number in range(rooms.count):
        image, small = _scene_image(seen := rooms.show(number, rng))
        (person,), (to_centre,) = scene(image[None])
        found, choices = gather_votes(person, to_centre, small, seen.left, seen.top)
        unclaimed, is_person = np.zeros(seen.metres.shape, bool), seen.owners > 0
        for index, (x, y, z, logit) in enumerate(found):
            support = unclaimed_support(choices, index, person, seen.metres, z, unclaimed)
            if support > _LEAST_SUPPORT:
                cells = np.argwhere(choices == index) * side
                share = np.mean(
                    [
                        is_person[v : v + side, u : u + side].mean()
                        for v, u in cells[:: 1 + len(cells) // 8]
                    ]
                )
                rows.append([number, *(np.array([x, y, z]) / seen.change), logit, share])
    return np.reshape(rows, (-1, 6))


class Crops:
    """Crops around people, around the scene network's proposals, and around what fooled it."""

    def __init__(self, rooms: Rooms, mined: np.ndarray = np.zeros((0, 6))) -> None:
        self._rooms, self._people = rooms, np.argwhere(rooms.must_find)
        numbers, logits, shares = mined[:, 0].astype(int), mined[:, 4], mined[:, 5]
        distances = np.linalg.norm(rooms.centres[numbers] - mined[:, None, 1:4], axis=-1)
        gaps, is_wanted = distances.min(axis=1), rooms.must_find[numbers, distances.argmin(axis=1)]
        is_false = (gaps > _OFF_TARGET) & (shares < _ON_A_THING)
        self._hits = mined[(gaps < _ON_TARGET) & is_wanted & (shares > _ON_A_THING), :4]
        self._false = mined[is_false, :4]
        self._false_odds = np.cumsum(1 / (1 + np.exp(_HARD - logits[is_false])))

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Images and masks; joints in the crop's pixels, which of them are seen; and verdicts."""
        images = np.empty((size, SIDE, SIDE, CHANNELS), np.uint8)
        masks = np.zeros((size, 2, SIDE, SIDE), np.float32)
        joints = np.zeros((size, len(JOINTS), 3), np.float32)
        is_seen = np.zeros((size, len(JOINTS)), np.float32)
        verdicts, i = np.zeros(size, np.float32), 0
        while i < size:
            seen, centre, person = self._pick(rng)
            if centre[2] < 0.2:
                continue
            metres = seen.metres
            if person >= 0 and rng.random() < _CUT_OUT:
                metres = metres * (seen.owners == person + 1)
            # Gravity is known roughly, or taken to be the image's own vertical.
            up = seen.up if abs(seen.up[2]) < 0.8 and rng.random() < 0.6 else np.array([0, -1.0, 0])
            view = crop_view(centre, turn(Z, rng.normal(0, 4 if rng.random() < 0.9 else 20)) @ up)
            cells, behind = crop_image(
                metres, np.ones(metres.shape, bool), seen.left, seen.top, view, images[i]
            )
            if person >= 0:
                joints[i] = to_patch(seen.joints[person], view) - (MIDDLE - SIDE / 2)
                verdicts[i] = 1
                _label_crop(
                    cells,
                    behind,
                    seen.owners,
                    person + 1,
                    joints[i],
                    view[PIXEL_SIZE],
                    masks[i],
                    is_seen[i],
                )
            i += 1
        return {
            "image": images,
            "mask": masks[:, 0],
            "weight": masks[:, 1],
            "joints": joints,
            "seen": is_seen,
            "person": verdicts,
        }

    def _pick(self, rng: np.random.Generator) -> tuple[Seen, np.ndarray, int]:
        """A room, the crop's centre, and the index of the person there, or -1."""
        rooms, draw, shake = self._rooms, rng.random(), rng.normal(0, rng.uniform(0.02, 0.13), 3)
        if draw < _NOBODY * 0.9 and len(self._false):
            row = np.searchsorted(self._false_odds, rng.random() * self._false_odds[-1])
            (number, *centre), shake = self._false[row], shake / 2
        elif draw < _NOBODY:  # anywhere, as where someone was a moment ago
            number = rng.integers(rooms.count)
            centre = rng.uniform((-0.5, -0.3, 1), (0.5, 0.3, 1)) * rng.uniform(0.7, 6)
        elif draw < 0.6 and len(self._hits):
            (number, *centre), shake = self._hits[rng.integers(len(self._hits))], shake / 4
        else:
            number, person = self._people[rng.integers(len(self._people))]
            centre = rooms.centres[number, person]
        distances = np.linalg.norm(rooms.centres[int(number)] - (centre + shake), axis=1)
        person = -1 if draw < _NOBODY else int(distances.argmin())
        if not (
            distances.min() > _OFF_TARGET if person < 0 else rooms.must_find[int(number), person]
        ):
            return self._pick(rng)
        seen = rooms.show(int(number), rng)
        return seen, (centre + shake) * seen.change, person


@kernel
def _label_crop(
    cells: np.ndarray,
    behind: np.ndarray,
    owners: np.ndarray,
    owner: int,
    joints: np.ndarray,
    pixel: float,
    mask: np.ndarray,
    is_seen: np.ndarray,
) -> None:
    """Fill `mask` with the person's pixels and each pixel's weight, which is most at the hands."""
    flat = owners.ravel()
    for y in range(SIDE):
        for x in range(SIDE):
            if behind[y, x] < np.inf:
                mask[0, y, x], mask[1, y, x] = flat[cells[y, x]] == owner, 1
    for j in range(len(joints)):
        reach = 6 if j in _WRISTS else 1
        column, row = int(np.floor(joints[j, 0])), int(np.floor(joints[j, 1]))
        for y in range(max(row - reach, 0), min(row + reach + 1, SIDE)):
            for x in range(max(column - reach, 0), min(column + reach + 1, SIDE)):
                under = (joints[j, 2] - SIDE / 2) * pixel - behind[y, x]
                if mask[0, y, x] and abs(under) < 0.2:
                    is_seen[j] = max(is_seen[j], abs(y - row) < 2 and abs(x - column) < 2)
                    mask[1, y, x] = _HAND_WEIGHT if j in _WRISTS else mask[1, y, x]
