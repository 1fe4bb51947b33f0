"""What is found: one person's skeleton."""

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .camera import Camera, pixel_ray
from .depth import SATURATED, millimetres
from .errors import SettingError
from .jit import kernel
from .patch import SIDE, to_camera, to_patch
from .rigid import moved_plane, moved_points, turned_quaternions
from .skeleton import JOINTS

_HIPS = [JOINTS.index("left_hip"), JOINTS.index("right_hip")]
_FROM_JOINTS: Any = None  # the default of a field that is then worked out from the joints


class Evidence(NamedTuple):
    """What a skeleton came from, kept in the cheapest form for the few who ask."""

    view: np.ndarray  # of the patch, in whose coordinates the next two are
    paths: np.ndarray | None
    hypotheses: np.ndarray | None
    cut_out: Callable[[np.ndarray], np.ndarray]  # from the depth image, the body's pixels alone
    parts: Callable[[], np.ndarray] | None  # the body part of each pixel of the patch
    placement: np.ndarray | None = None  # (4, 4) from the optical frame to the person's, if another

    def to_person(self, places: np.ndarray) -> np.ndarray:
        """Points (N, 3), from the patch's coordinates to the person's frame."""
        points = to_camera(places, self.view)
        return points if self.placement is None else moved_points(points, self.placement)

    def __reduce__(self) -> tuple:
        # The parts are worked out now, so that a copy needs neither the patch nor the model.
        parts = self.parts and partial(np.array, self.parts())
        paths = None if self.paths is None else self.paths.astype(np.float32)
        plain = self.view, paths, self.hypotheses, self.cut_out, parts, self.placement
        return _unpacked, (zlib.compress(pickle.dumps(plain)),)


def _unpacked(packed: bytes) -> Evidence:
    return Evidence(*pickle.loads(zlib.decompress(packed)))


def all_readings(depth: np.ndarray) -> np.ndarray:
    """The `cut_out` of a body that is alone in its image."""
    return millimetres(depth) % SATURATED


class Box(NamedTuple):
    """An upright box around a person: x is their heading, y their left and z up."""

    centre: np.ndarray  # (3) metres
    size: np.ndarray  # (3) metres along its own x, y and z
    orientation: np.ndarray  # (4) a quaternion, xyzw


class Pointing(NamedTuple):
    """The ray of an arm that points."""

    side: str  # "left" or "right"
    origin: np.ndarray  # (3) metres
    direction: np.ndarray  # (3) a unit vector
    on_floor: np.ndarray | None = None  # (3): where the ray meets the floor, if it does

    def moved(self, matrix: np.ndarray) -> "Pointing":
        """In another frame, to which the rigid 4×4 `matrix` leads."""
        origin, direction = moved_points(self.origin, matrix), matrix[:3, :3] @ self.direction
        spot = None if self.on_floor is None else moved_points(self.on_floor, matrix)
        return Pointing(self.side, origin, direction, spot)


@dataclass(frozen=True, eq=False)
class Person:
    """A plain value. Rows follow the estimator's `joint_names`, and nothing is ever NaN.

    Every vector is in the frame of `joints`.
    """

    joints: np.ndarray  # (J, 3) metres, in the camera's optical frame
    confidence: np.ndarray  # (J,) from 0 to 1
    orientations: np.ndarray  # (J, 4) quaternions, xyzw
    id: int = 1
    evidence: Evidence | None = field(default=None, repr=False)
    score: float = 1.0  # from 0 to 1: that this is somebody
    position: np.ndarray = _FROM_JOINTS  # (3) midway between the hips
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))  # against the fixed frame
    covariance: np.ndarray = field(default_factory=lambda: np.eye(3) * 0.05**2)  # of `position`
    heading: np.ndarray = field(default_factory=lambda: np.array([0.0, 0, -1]))  # level, length 1
    box: Box = _FROM_JOINTS
    posture: str = "other"  # or "standing", "sitting", "crouching" or "lying"
    gestures: tuple[str, ...] = ()  # of "left_hand_raised", "right_hand_raised" and "waving"
    pointing: Pointing | None = None
    floor: np.ndarray | None = None  # (4): n and d, so that n·p + d is a point's height in metres

    def __post_init__(self) -> None:
        """A person who is made of joints alone stands before a level camera, and faces it."""
        if self.position is None:
            joints = np.asarray(self.joints, np.float64)
            middle = joints[_HIPS] if len(joints) == len(JOINTS) else joints
            object.__setattr__(self, "position", middle.mean(axis=0))
        if self.box is None:
            low, high = np.min(self.joints, axis=0), np.max(self.joints, axis=0)
            box = Box((low + high) / 2, (high - low)[[2, 0, 1]], np.array([0.5, 0.5, -0.5, 0.5]))
            object.__setattr__(self, "box", box)

    @classmethod
    def of_fields(cls, **fields: Any) -> "Person":
        """From all its fields, in a quarter of the time that a frozen dataclass takes."""
        person = object.__new__(cls)
        object.__setattr__(person, "__dict__", fields)
        return person

    def moved(self, matrix: np.ndarray) -> "Person":
        """The same person in another frame, to which the rigid 4×4 `matrix` leads."""
        matrix = np.array(matrix, np.float64)
        rotation, evidence, box = matrix[:3, :3], self.evidence, self.box
        turned = turned_quaternions(
            np.concatenate([self.orientations, [box.orientation]]), rotation
        )
        vectors = [self.velocity, self.heading, self.position, box.centre]
        rows = np.concatenate([self.covariance, vectors, self.joints]) @ rotation.T
        rows[5:] += matrix[:3, 3]  # the points
        if evidence:
            before = evidence.placement
            evidence = evidence._replace(placement=matrix if before is None else matrix @ before)
        changed = {
            "joints": rows[7:],
            "orientations": turned[:-1].astype(np.float32),
            "evidence": evidence,
            "position": rows[5],
            "velocity": rows[3],
            "covariance": rotation @ rows[:3],
            "heading": rows[4],
            "box": Box(rows[6], box.size, turned[-1]),
            "pointing": self.pointing and self.pointing.moved(matrix),
            "floor": None if self.floor is None else moved_plane(self.floor, matrix),
        }
        return self.of_fields(**vars(self) | changed)

    @property
    def paths(self) -> np.ndarray:
        """(J, places, 3): the way that each joint took, in its walk and then in refinement."""
        if self.evidence is None or (paths := self.evidence.paths) is None:
            return self.joints[:, None]
        places = paths.reshape(-1, 3).astype(np.float32).astype(np.float64)  # as in a copy
        return self.evidence.to_person(places).reshape(paths.shape)

    @property
    def hypotheses(self) -> np.ndarray:
        """(J, H, 4): x, y, z and confidence of each joint's guesses, best first.

        `votes` and `parts` offer three, of which spare ones have a confidence of 0; walks and
        refinement offer one.
        """
        if self.evidence is None or (guesses := self.evidence.hypotheses) is None:
            return np.column_stack([self.joints, self.confidence])[:, None]
        flat = guesses.reshape(-1, 4)
        places = self.evidence.to_person(np.ascontiguousarray(flat[:, :3]))
        return np.column_stack([places, flat[:, 3]]).astype(np.float32).reshape(guesses.shape)


def id_mask(people: Sequence[Person], depth: np.ndarray) -> np.ndarray:
    """uint16, per pixel of the image that `people` were found in: 0, or the person's id.

    Ids past 65535 start again at 1.
    """
    mask = np.zeros(depth.shape, np.uint16)
    for person in people:
        if person.evidence:
            mask[person.evidence.cut_out(depth) > 0] = (person.id - 1) % 65535 + 1
    return mask


def part_mask(people: Sequence[Person], depth: np.ndarray, camera: Camera) -> np.ndarray:
    """uint8, per pixel: 0, or its likeliest body part (docs/skeleton.md), whatever the method."""
    mask = np.zeros(depth.shape, np.uint8)
    for evidence in (person.evidence for person in people if person.evidence):
        if evidence.parts is None:
            raise SettingError("body parts need a voting forest, and this model has none")
        picture = evidence.parts()
        # The image is finer than the patch, so the outline takes its parts from just inside.
        for axis, step in ((0, 1), (0, -1), (1, 1), (1, -1)):
            picture = np.where(picture, picture, np.roll(picture, step, axis))
        _paint(mask, evidence.cut_out(depth), picture, camera.lens, evidence.view)
    return mask


@kernel
def _paint(
    mask: np.ndarray, own: np.ndarray, picture: np.ndarray, lens: np.ndarray, view: np.ndarray
) -> None:
    """Give each of a body's `own` pixels the value that it has in a `picture` of the patch."""
    columns, rays = np.empty(own.shape[1], np.uint32), np.empty((own.shape[1], 3))
    for row in range(len(own)):
        count = 0
        for column in range(own.shape[1]):
            if own[row, column]:
                rays[count, 0], rays[count, 1] = pixel_ray(float(column), float(row), lens)
                rays[count, 2], columns[count] = 1, column
                count += 1
        places = to_patch(rays[:count], view)
        for k in range(count):
            x, y = int(places[k, 0]), int(places[k, 1])
            mask[row, columns[k]] = picture[min(max(y, 0), SIDE - 1), min(max(x, 0), SIDE - 1)]
