"""One person over time: where they will be, their build, and their smoothed, rigid skeleton.

Everything here is in the fixed frame. Tuned lengths are in patch pixels, so that a hand is treated
as a body is.
"""

import math
from typing import TypeVar

import numpy as np

from ..core.jit import kernel
from ..core.person import Evidence, Person
from ..core.vectors import dot, plus
from .anatomy import Anatomy
from .body_language import BodyLanguage
from .bones import fit_bones
from .build import Build
from .description import Figure
from .facing import Facing
from .filters import TRAVEL, VELOCITY, JointFilter, Motion
from .observation import Observation, Pose

_HEIGHT_DISCOUNT = 0.9  # of a squared step up or down: the centre leaps so when a part is hidden
_STALE = 0.25  # seconds after which the last joints say nothing about the next
_TRUSTED = 0.5  # the confidence from which a joint's last place is a guide to its next
_FRESH_EVERY = 3  # frames, after which a joint is found without its last place, if that is asked
_SETTLED = 6  # observations, before which the velocity is too noisy to tell front from back
_SCORE_TIME = 0.25  # seconds over which the score is averaged
_AT_REST = np.zeros(3)

_T = TypeVar("_T")


class Track:
    """Its `key` never changes, and its `id` is 0 until it is known who this is. `is_turned` says
    that the last pose had left and right the wrong way round."""

    def __init__(self, key: int, anatomy: Anatomy, seen: Observation, time: float) -> None:
        self.key, self.id, self.observations = key, 0, 0
        self.centre, self.score, self.began, self.time = seen.centre, seen.score, time, time
        self.entrance = seen.centre  # where it began
        self.forget_pose(anatomy)
        self.build, self._motion = Build(anatomy), Motion(anatomy)

    def forget_pose(self, anatomy: Anatomy) -> None:
        """Keep the id, and take the next poses as those of `anatomy`."""
        if self.observations and anatomy.skeleton != self._anatomy.skeleton:
            self.build, self._motion = Build(anatomy), Motion(anatomy)
        self._anatomy: Anatomy = anatomy
        self._facing, self._figure, self.is_turned = Facing(anatomy), Figure(anatomy), False
        self.joints, self.confidence = np.zeros((0, 3)), np.zeros(0, np.float32)
        self._filter: JointFilter | None = None

    @property
    def position(self) -> np.ndarray:
        """(3): midway between the hips."""
        return self._anatomy.middle @ self.joints if len(self.joints) else self.centre

    @property
    def velocity(self) -> np.ndarray:
        """(3) metres a second."""
        return self._motion.state[VELOCITY]

    @property
    def travel(self) -> np.ndarray:
        """The velocity (3) over the last step or so."""
        return self._motion.state[TRAVEL]

    def strayed(self, seen: Observation, time: float) -> float:
        """Pixels from where a constant velocity would have led."""
        metres = _strayed(seen.centre, seen.up, self.centre, self.velocity, time - self.time)
        return metres / self._anatomy.unit

    def expected_joints(self, time: float, in_turns: bool = False) -> np.ndarray | None:
        """Starts (J, 3) for the next pose, with left and right as the last had them; NaN if unsure.

        `in_turns` leaves out a third of the joints each frame, which undoes a wrong pose.
        """
        if self._filter is None or time - self.time > _STALE:
            return None
        joints = self._filter.joints.copy()
        joints[self.confidence < _TRUSTED] = np.nan
        if in_turns:
            joints[self.observations % _FRESH_EVERY :: _FRESH_EVERY] = np.nan
        return joints[self._anatomy.twins] if self.is_turned else joints

    def update(self, seen: Observation, pose: Pose, time: float) -> None:
        """Take in the next observation."""
        anatomy, elapsed, (joints, confidence, _) = self._anatomy, float(time - self.time), pose
        self.centre, self.time, self.observations = seen.centre, time, self.observations + 1
        self.score += (seen.score - self.score) * elapsed / (elapsed + _SCORE_TIME)
        self._motion.update(joints, confidence, elapsed if self._filter else math.inf)
        velocity = self.velocity if self.observations > _SETTLED else _AT_REST
        self.is_turned = self._facing.is_turned(pose, seen.up, velocity, elapsed)
        if self.is_turned:
            joints, confidence = joints[anatomy.twins], confidence[anatomy.twins]
        self.confidence = confidence
        self.build.learn(joints, confidence)
        if self._filter is None or elapsed > _STALE:
            self._filter, self.joints = JointFilter(joints, anatomy), joints.copy()
        elif elapsed:
            self._filter.update(joints, confidence, elapsed)
        if self.observations > 1:
            self._fit(self._filter.joints, elapsed)
        reading = self._figure.update(self.joints, confidence, seen, time)
        floor = seen.floor if reading.posture == "standing" else None
        self.build.learn_height(joints, confidence, floor)

    def inherit(self, earlier: "Track", seen: Observation) -> None:
        """Take the id and the build of somebody who has turned up again, as last `seen`."""
        self.id, self.build = earlier.id, _copied(earlier.build)
        self._fit(self.joints, math.inf)
        self._figure.update(self.joints, self.confidence, seen, self.time)

    def person(
        self,
        evidence: Evidence | None = None,
        placement: np.ndarray | None = None,
        dtype: type = np.float64,
    ) -> Person:
        """As last updated; in the fixed frame, or in the one to which `placement` (4, 4) leads."""
        return self._figure.person(self.id, self.score, evidence, placement, self.velocity, dtype)

    def copy(self) -> "Track":
        """One that goes its own way from here."""
        return _copied(self)

    def _fit(self, joints: np.ndarray, elapsed: float) -> None:
        fit_bones(
            self.joints, joints, self.confidence, self.build.bones, self._anatomy.plan, elapsed
        )


def _copied(thing: _T) -> _T:
    """With its own arrays, and its own parts."""
    other = object.__new__(type(thing))
    other.__dict__ = state = vars(thing).copy()
    for name, part in vars(thing).items():
        if type(part) is np.ndarray:
            state[name] = part.copy()
        elif type(part) in _PARTS:
            state[name] = _copied(part)
    return other


_PARTS = {BodyLanguage, Build, Facing, Figure, JointFilter, Motion}


@kernel
def _strayed(
    centre: np.ndarray, up: np.ndarray, last: np.ndarray, velocity: np.ndarray, elapsed: float
) -> float:
    way = centre[0] - last[0], centre[1] - last[1], centre[2] - last[2]
    way = plus(way, -elapsed, (velocity[0], velocity[1], velocity[2]))
    rise = dot(way, (up[0], up[1], up[2]))
    return math.sqrt(dot(way, way) - _HEIGHT_DISCOUNT * rise * rise)
