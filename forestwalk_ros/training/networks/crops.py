"""The body network's batches: crops of rooms and of cut-out people, with what is true of them."""

import numpy as np

from ...core.depth import millimetres
from ...core.jit import kernel
from ...core.patch import (
    AHEAD,
    DISTANCE,
    MIDDLE,
    PIXEL_SIZE,
    Patch,
    make_patch,
    to_camera,
    to_patch,
)
from ...core.skeleton import BODY, JOINTS
from ...detection.crop import PATCH_CORNER, PATCH_METRES, PATCH_VIEW, SIDE, crop_image, crop_view
from ...detection.grid import FOCAL
from ...detection.proposals import CELL, SHRINK, gather_votes, unclaimed_support
from ...network.runtime import CHANNELS, Network
from ...synthetic.rotations import Z, turn
from ...synthetic.sensors.room_sensor import blotches
from .cut_outs import CutOuts
from .samples import Rooms, Seen, scene_input

_ALONE = 0.4  # share of crops that show a cut-out person; the other shares are of the rest
_BEFORE_A_WALL = 0.3  # share of cut-out people
_MASKED = 0.08  # share of a room's people of whom all else is removed
_NOBODY = 0.3
_ON_TARGET, _OFF_TARGET = 0.45, 0.35  # metres from a centre to a true proposal, and to a false one
_ON_A_THING = 0.12  # a proposal with less than this share of its pixels on people
_HARD = 1.5  # the logit below which false proposals are drawn less and less
_LEAST_SUPPORT = 0.015  # square metres
_HAND_WEIGHT = 4.0  # of a hand's pixels, which are few and matter most
_WRISTS = JOINTS.index("left_wrist"), JOINTS.index("right_wrist")
_UP = np.array([0, -1.0, 0])

Picked = tuple[Seen, np.ndarray, int]  # with the crop's centre, and who is there, or -1


def mine_proposals(rooms: Rooms, scene: Network, rng: np.random.Generator) -> np.ndarray:
    """The scene network's proposals in all rooms, as rows of a room's number, a centre, a logit,
    and the share of the voting cells' pixels that are on a person."""
    rows, side = [], CELL * SHRINK
    for number in range(rooms.count):
        image, small = scene_input(seen := rooms.show(number, rng))
        (person,), (to_centre,) = scene(image[None])
        found, choices = gather_votes(person, to_centre, small, seen.left, seen.top)
        unclaimed, is_person = np.zeros(seen.metres.shape, bool), seen.owners > 0
        supports = unclaimed_support(choices, found, person, seen.metres, unclaimed)
        for index, (x, y, z, logit) in enumerate(found):
            if supports[index] > _LEAST_SUPPORT:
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

    def __init__(
        self, rooms: Rooms, mined: np.ndarray = np.zeros((0, 6)), cut_outs: CutOuts | None = None
    ) -> None:
        self._rooms, self._people, self._cut_outs = rooms, np.argwhere(rooms.must_find), cut_outs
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
            alone = self._cut_outs if self._cut_outs and rng.random() < _ALONE else None
            picked = _alone(alone, rng) if alone else self._in_a_room(rng)
            if picked is None:
                continue
            (seen, centre, person), metres = picked, picked[0].metres
            view = crop_view(centre, seen.up)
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

    def _in_a_room(self, rng: np.random.Generator) -> Picked | None:
        seen, centre, person = self._pick(rng)
        if centre[2] < 0.2:
            return None
        # Gravity is known roughly, or taken to be the image's own vertical.
        up = seen.up if abs(seen.up[2]) < 0.8 and rng.random() < 0.6 else _UP
        seen = seen._replace(up=turn(Z, rng.normal(0, 4 if rng.random() < 0.9 else 20)) @ up)
        if person >= 0 and rng.random() < _MASKED:
            return _as_patch(seen, person)
        return seen, centre, person

    def _pick(self, rng: np.random.Generator) -> Picked:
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


def shown_alone(cut_outs: CutOuts, rng: np.random.Generator, turned: float) -> Seen:
    """Any of them, perhaps mirrored and smaller. `turned` is the odds that `up` is any way."""
    metres, (left, top), joints = cut_outs[int(rng.integers(cut_outs.count))]
    change = np.full(3, scale := rng.uniform(0.85, 1.03))
    if rng.random() < 0.5:
        metres, joints, change[0] = metres[:, ::-1], joints[BODY.mirrored], -scale
        left = -left - (metres.shape[1] - 1) / FOCAL
    metres, joints = metres * np.float32(scale), joints * change
    up = turn(Z, rng.normal(0, 180 if rng.random() < turned else 6)) @ _UP
    return Seen(metres, (metres > 0).view(np.uint8), left, top, up, joints[None], *[change] * 3)


def _alone(cut_outs: CutOuts, rng: np.random.Generator) -> Picked | None:
    if rng.random() > _BEFORE_A_WALL:
        return _as_patch(shown_alone(cut_outs, rng, 0.08), 0)
    # Turned far before a wall, anyone standing is someone on the floor under a ceiling camera.
    seen = shown_alone(cut_outs, rng, 0.4)
    metres, is_own, left, top = seen.metres, seen.owners.view(bool), seen.left, seen.top
    rows, columns = np.nonzero(is_own)
    z = metres[rows, columns]
    points = (left + columns / FOCAL) * z, (top + rows / FOCAL) * z, z
    centre = np.average(points, axis=1, weights=z * z) + rng.normal(0, rng.uniform(0.02, 0.1), 3)
    wall = _wall(metres.shape, left, top, seen.joints[0], rng)
    is_own &= metres < wall  # and with it `seen.owners`
    return seen._replace(metres=np.where(is_own, metres, wall)), centre, 0


def own_patch(seen: Seen, person: int) -> Patch | None:
    """Of one person's true pixels."""
    own = millimetres(seen.metres * (seen.owners == person + 1))
    return make_patch(own, seen.camera.lens, seen.up, BODY.size)


def _as_patch(seen: Seen, person: int) -> Picked | None:
    """One person's pixels alone, by way of their patch, as a pose method shows them."""
    if (patch := own_patch(seen, person)) is None:
        return None
    metres = PATCH_METRES.take(patch.picture)
    joints = to_camera(to_patch(seen.joints[person], patch.view), PATCH_VIEW).astype(np.float64)
    owners, corner = (metres > 0).view(np.uint8), (PATCH_CORNER,) * 2
    centre = PATCH_VIEW[AHEAD] * PATCH_VIEW[DISTANCE]
    return Seen(metres, owners, *corner, _UP, joints[None], *seen[6:]), centre, 0


def _wall(
    shape: tuple[int, ...], left: float, top: float, joints: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """float32 metres to a plane along the spine and close behind it, in a sensor's steps."""
    chest, belly = joints[1:3]
    lean = np.clip((chest - belly)[2] / max((belly - chest)[1], 0.1), -0.5, 0.5)
    normal = np.array([rng.normal(0, 0.15), lean / 2 + rng.normal(0, 0.08), 1.0])
    farthest = np.quantile(joints @ normal, rng.uniform(0.6, 1))
    normal /= max(farthest + 0.04 + rng.exponential(0.1), 0.3)
    xs, ys = left + np.arange(shape[1]) / FOCAL, top + np.arange(shape[0]) / FOCAL
    disparity = (normal[0] * xs + (normal[1] * ys + normal[2])[:, None]).astype(np.float32)
    disparity += np.float32(rng.uniform(0, 0.002)) * blotches(shape, rng.uniform(2, 15), rng)
    quantum = np.float32(rng.choice([0.0003, 0.0028]))
    return 1 / np.maximum(np.rint(disparity / quantum) * quantum, np.float32(0.05))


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
