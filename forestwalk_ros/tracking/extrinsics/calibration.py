"""From each camera's people to the cameras' poses in a room, a call per stage."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial.transform import Rotation

from ...core.errors import RecordingError
from ...core.rigid import moved_points
from ...core.skeleton import JOINTS
from ..views import View
from .adjustment import Setup, adjusted
from .footage import Footage, Pairs
from .linking import link, matched, typical_gap

MAX_CAMERAS = 16
_ROUNDS, _SETTLED = 12, 0.002  # at the most; the metres of a step that ends them
_CHEST, _ANKLES = JOINTS.index("chest"), [JOINTS.index(f"{s}_ankle") for s in ("left", "right")]
_ANKLE_HEIGHT = 0.08  # metres, of the lower one of someone who walks
# A plane that is further from where the walkers put the floor is a wall or a table.
_FLOOR_COSINE, _FLOOR_METRES = math.cos(math.radians(15)), 0.3
_X, _, _Z = np.eye(3)

# Tracks the people of the camera with that number, given the way up in its frame if that is known.
Film = Callable[[int, np.ndarray | None], Iterable[tuple[float, View]]]


class Placement(NamedTuple):
    """One camera in the room: z is up, and the origin is on the floor beneath the first camera."""

    pose: np.ndarray  # (4, 4): from the optical frame
    lead: float  # seconds by which its clock is ahead of the first camera's
    error: float  # metres between its joints and the other cameras' (the median)
    sees_floor: bool
    trace: np.ndarray  # (M, 3): the chests that it saw


def calibrate(names: Sequence[str], film: Film) -> list[Placement]:
    """Each camera's place; or an error that names those which share too little with the rest."""
    if not 2 <= len(names) <= MAX_CAMERAS:
        raise RecordingError(f"calibration takes 2 to {MAX_CAMERAS} cameras, not {len(names)}")
    footage = [Footage.of(film(camera, None)) for camera in range(len(names))]
    setup = Setup(_levelled(_chained(names, footage), footage), np.zeros(len(names)))
    for camera, pose in enumerate(setup.poses):
        if _floor(footage[camera], pose) is None:  # from a ceiling, it is found only with this hint
            footage[camera] = Footage.of(film(camera, pose[2, :3]))
    floors = list(map(_floor, footage, setup.poses))
    for _ in range(_ROUNDS):
        last, setup = setup, adjusted(setup, _shared(footage, setup), floors)
        if np.abs(setup.poses - last.poses).max() < _SETTLED:
            break
    errors: list[list[float]] = [[] for _ in names]
    for cameras, same in _shared(footage, setup).items():
        for camera in cameras:
            errors[camera].append(typical_gap(same, setup.between(*cameras)))
    if not all(errors):
        raise _refusal(names, footage, [camera for camera, own in enumerate(errors) if not own])
    poses = setup.poses
    if all(floor is None for floor in floors):
        poses = _levelled(poses, footage)
    return [
        Placement(
            pose,
            float(lead - setup.leads[0]),
            float(np.median(gaps)),
            floor is not None,
            moved_points(own.joints[:, _CHEST], pose),
        )
        for pose, lead, gaps, floor, own in zip(
            _from_the_first(poses), setup.leads, errors, floors, footage, strict=True
        )
    ]


def _chained(names: Sequence[str], footage: Sequence[Footage]) -> np.ndarray:
    """Poses (C, 4, 4) in the first camera's frame, along the links that share the most."""
    costs, between = np.zeros((len(names),) * 2), {}
    for one, other in combinations(range(len(names)), 2):
        if found := link(Pairs.of(footage[one], footage[other])):
            costs[one, other] = 1 / found.places
            between[one, other], between[other, one] = found.pose, np.linalg.inv(found.pose)
    count, parts = connected_components(costs, directed=False)
    if count > 1:
        sizes = np.bincount(parts)
        is_out = (parts != sizes.argmax()) | (sizes.max() == 1)
        raise _refusal(names, footage, np.flatnonzero(is_out).tolist())
    order, parents = breadth_first_order(minimum_spanning_tree(costs), 0, directed=False)
    poses = np.tile(np.eye(4), (len(names), 1, 1))
    for camera in order[1:]:
        poses[camera] = poses[parents[camera]] @ between[parents[camera], camera]
    return poses


def _refusal(names: Sequence[str], footage: Sequence[Footage], out: list[int]) -> RecordingError:
    if blind := [names[camera] for camera in out if not len(footage[camera].times)]:
        return RecordingError(f"cannot place {', '.join(blind)}: nobody was found in the images")
    spans = [one.times[[0, -1]] for one in footage]
    apart = [c for c in out if sum(a <= spans[c][1] and spans[c][0] <= b for a, b in spans) == 1]
    if apart:
        return RecordingError(
            f"cannot place {', '.join(names[camera] for camera in apart)}: by the stamps, no other "
            "camera saw anybody in that time. Are the clocks in step, and the views shared?"
        )
    return RecordingError(
        f"cannot place {', '.join(names[camera] for camera in out)}: too little is shared with the "
        "other cameras. Walk at least 3 m, in curves, where another camera sees you too"
    )


def _levelled(poses: np.ndarray, footage: Sequence[Footage]) -> np.ndarray:
    """Turned and lifted, so that people stand upright on z = 0."""
    joints = np.concatenate(
        [moved_points(f.joints, p) for f, p in zip(footage, poses, strict=True)]
    )
    weights = np.concatenate([one.weights[:, [_CHEST, *_ANKLES]].min(axis=1) for one in footage])
    ankles, chests = (joints[weights >= np.median(weights)][:, j] for j in (_ANKLES, _CHEST))
    up = np.median(chests - ankles.mean(axis=1), axis=0)
    axis, level = np.cross(up, _Z), np.eye(4)
    angle = math.atan2(np.linalg.norm(axis), up[2])
    axis = axis / np.linalg.norm(axis) if axis.any() else _X
    level[:3, :3] = Rotation.from_rotvec(angle * axis).as_matrix()
    level[2, 3] = _ANKLE_HEIGHT - np.median((ankles @ level[2, :3]).min(axis=1))
    return level @ poses


def _floor(footage: Footage, pose: np.ndarray) -> np.ndarray | None:
    if (floor := footage.floor) is None or floor[:3] @ pose[2, :3] < _FLOOR_COSINE:
        return None
    beneath = np.median(
        footage.joints[:, _CHEST], axis=0
    )  # the height is compared where people are
    return floor if abs((floor - pose[2]) @ (*beneath, 1)) < _FLOOR_METRES else None


def _shared(footage: Sequence[Footage], setup: Setup) -> dict[tuple[int, int], Pairs]:
    shared = {}
    for one, other in combinations(range(len(footage)), 2):
        pairs = Pairs.of(footage[one], footage[other], setup.leads[other] - setup.leads[one])
        if len((same := matched(pairs, setup.between(one, other))).moments):
            shared[one, other] = same
    return shared


def _from_the_first(poses: np.ndarray) -> np.ndarray:
    """With x where the first camera looks; if that is straight down, to the top of its image."""
    down, ahead, place = poses[0, :3, 1:].T
    x, y, _ = ahead if abs(ahead[2]) < 0.9 else -down
    to_room = np.eye(4)
    to_room[:3, :3] = Rotation.from_euler("z", -math.atan2(y, x)).as_matrix()
    to_room[:2, 3] = -to_room[:2, :2] @ place[:2]
    return to_room @ poses
