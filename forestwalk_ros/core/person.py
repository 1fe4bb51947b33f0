"""What is found: one person's skeleton."""

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from .camera import Camera
from .depth import SATURATED, millimetres
from .errors import SettingError
from .patch import SIDE, to_camera, to_patch


class Evidence(NamedTuple):
    """What a skeleton came from, kept in the cheapest form for the few who ask."""

    view: np.ndarray  # of the patch, in whose coordinates the next two are
    paths: np.ndarray | None
    hypotheses: np.ndarray | None
    cut_out: Callable[[np.ndarray], np.ndarray]  # from the depth image, the body's pixels alone
    parts: Callable[[], np.ndarray] | None  # the body part of each pixel of the patch

    def __reduce__(self) -> tuple:
        # The parts are worked out now, so that a copy needs neither the patch nor the model.
        parts = self.parts and partial(np.array, self.parts())
        paths = None if self.paths is None else self.paths.astype(np.float32)
        plain = self.view, paths, self.hypotheses, self.cut_out, parts
        return _unpacked, (zlib.compress(pickle.dumps(plain)),)


def _unpacked(packed: bytes) -> Evidence:
    return Evidence(*pickle.loads(zlib.decompress(packed)))


def all_readings(depth: np.ndarray) -> np.ndarray:
    """The `cut_out` of a body that is alone in its image."""
    return millimetres(depth) % SATURATED


@dataclass(frozen=True, eq=False)
class Person:
    """A plain value. Rows follow the estimator's `joint_names`, and nothing is ever NaN."""

    joints: np.ndarray  # (J, 3) metres, in the camera's optical frame
    confidence: np.ndarray  # (J,) from 0 to 1
    orientations: np.ndarray  # (J, 4) quaternions, xyzw
    id: int = 1
    evidence: Evidence | None = field(default=None, repr=False)
    score: float = 1.0  # from 0 to 1: that this is somebody

    @property
    def paths(self) -> np.ndarray:
        """(J, places, 3): the way that each joint took, in its walk and then in refinement."""
        if self.evidence is None or (paths := self.evidence.paths) is None:
            return self.joints[:, None]
        places = paths.reshape(-1, 3).astype(np.float32).astype(np.float64)  # as in a copy
        return to_camera(places, self.evidence.view).reshape(paths.shape)

    @property
    def hypotheses(self) -> np.ndarray:
        """(J, H, 4): x, y, z and confidence of each joint's guesses, best first.

        `votes` and `parts` offer three, of which spare ones have a confidence of 0; walks and
        refinement offer one.
        """
        if self.evidence is None or (guesses := self.evidence.hypotheses) is None:
            return np.column_stack([self.joints, self.confidence])[:, None]
        flat = guesses.reshape(-1, 4)
        places = to_camera(np.ascontiguousarray(flat[:, :3]), self.evidence.view)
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
        rows, columns = np.nonzero(evidence.cut_out(depth))
        places = to_patch(camera.rays(np.column_stack([columns, rows])), evidence.view)
        x, y = places[:, :2].clip(0, SIDE - 1).astype(int).T
        mask[rows, columns] = picture[y, x]
    return mask
