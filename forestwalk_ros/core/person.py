"""What is found: one person's skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..detection.scene import Body
from ..modelfile.model import Model
from ..pose.estimate import Estimate
from ..pose.votes import part_picture
from .camera import Camera
from .depth import SATURATED, millimetres
from .errors import SettingError
from .patch import SIDE, Patch, to_camera, to_patch


class Evidence(NamedTuple):
    """What a skeleton came from, kept in the cheapest form for the few who ask."""

    estimate: Estimate
    confidence: np.ndarray  # calibrated
    explained: float  # the share of the patch's pixels that lie along the skeleton
    patch: Patch
    body: Body | None  # None from `locate`, whose whole image is the body
    model: Model

    def reordered(self, rows: np.ndarray) -> "Evidence":
        """With other names for its joints."""
        return self._replace(
            estimate=self.estimate.reordered(rows), confidence=self.confidence[rows]
        )

    def cut_out(self, depth: np.ndarray) -> np.ndarray:
        return self.body.cut_out(depth) if self.body else millimetres(depth) % SATURATED


@dataclass(frozen=True, eq=False)
class Person:
    """Rows follow the estimator's `joint_names`. No value is ever NaN."""

    joints: np.ndarray  # (J, 3) metres, in the camera's optical frame
    confidence: np.ndarray  # (J,) from 0 to 1
    orientations: np.ndarray  # (J, 4) quaternions, xyzw
    id: int = 1
    evidence: Evidence | None = field(default=None, repr=False)

    @property
    def paths(self) -> np.ndarray:
        """(J, places, 3): the way that each joint took, in its walk and then in refinement."""
        if self.evidence is None or (paths := self.evidence.estimate.paths) is None:
            return self.joints[:, None]
        return to_camera(paths.reshape(-1, 3), self.evidence.patch.view).reshape(paths.shape)

    @property
    def hypotheses(self) -> np.ndarray:
        """(J, H, 4): x, y, z and confidence of each joint's guesses, best first.

        `votes` and `parts` offer three, of which spare ones have a confidence of 0; walks and
        refinement offer one.
        """
        if self.evidence is None or (guesses := self.evidence.estimate.hypotheses) is None:
            return np.column_stack([self.joints, self.confidence])[:, None]
        flat = guesses.reshape(-1, 4)
        places = to_camera(np.ascontiguousarray(flat[:, :3]), self.evidence.patch.view)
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
        if evidence.model.votes is None:
            raise SettingError("body parts need a voting forest, and this model has none")
        picture = part_picture(evidence.model.votes, evidence.patch.pixels)
        # The image is finer than the patch, so the outline takes its parts from just inside.
        for axis, step in ((0, 1), (0, -1), (1, 1), (1, -1)):
            picture = np.where(picture, picture, np.roll(picture, step, axis))
        rows, columns = np.nonzero(evidence.cut_out(depth))
        places = to_patch(camera.rays(np.column_stack([columns, rows])), evidence.patch.view)
        x, y = places[:, :2].clip(0, SIDE - 1).astype(int).T
        mask[rows, columns] = picture[y, x]
    return mask
