"""What is found: one person's skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .people.finder import Body
from .people.patch import to_camera


class Evidence(NamedTuple):
    """What a skeleton came from, kept in the cheapest form for the few who ask."""

    paths: np.ndarray  # in patch coordinates
    view: np.ndarray
    body: Body | None  # None from `locate`, whose whole image is the body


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
        """(J, steps + 1, 3): the way that each joint's walk took, in the optical frame."""
        if self.evidence is None:
            return self.joints[:, None]
        paths, view, _ = self.evidence
        return to_camera(paths.reshape(-1, 3), view).reshape(paths.shape)


def id_mask(people: Sequence[Person], depth: np.ndarray) -> np.ndarray:
    """uint16, per pixel of the image that `people` were detected in: 0, or the person's id.

    Ids past 65535 start again at 1.
    """
    mask = np.zeros(depth.shape, np.uint16)
    for person in people:
        if person.evidence and person.evidence.body:
            mask[person.evidence.body.cut_out(depth) > 0] = (person.id - 1) % 65535 + 1
    return mask
