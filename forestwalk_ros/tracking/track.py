"""One person over time: where they will be, their build, and their smoothed, rigid skeleton.

Everything here is in the fixed frame. Tuned lengths are in patch pixels, so that a hand is treated
as a body is.
"""

import math

import numpy as np

from ..core.jit import borrowing_kernel
from ..core.person import Evidence, Person
from ..core.vectors import put, row, vector
from .anatomy import Anatomy
from .bones import fit_bones, learn_bones
from .build import Build
from .copying import copied
from .description import Figure
from .facing import is_turned
from .filters import JOINT_MEMORY, TRAVEL, VELOCITY, filter_joints, filter_motion
from .observation import NO_FLOOR, Observation, Pose

_STALE = 0.25  # seconds after which the last joints say nothing about the next
_TRUSTED = 0.5  # the confidence from which a joint's last place is a guide to its next
_FRESH_EVERY = 3  # frames, after which a joint is found without its last place, if that is asked
_SETTLED = 6  # observations, before which the velocity is too noisy to tell front from back
_SCORE_TIME = 0.25  # seconds over which the score is averaged


class Track:
    """Its `key` never changes, and its `id` is 0 until it is known who this is. `is_turned` says
    that the last pose had left and right the wrong way round."""

    def __init__(self, key: int, anatomy: Anatomy, seen: Observation, time: float) -> None:
        self.key, self.id, self.observations = key, 0, 0
        self.score, self.began, self.time = seen.score, time, time
        self.centre = self.entrance = seen.centre.tolist()  # where it is, and where it began
        self.forget_pose(anatomy)

    def forget_pose(self, anatomy: Anatomy) -> None:
        """Keep the id, and take the next poses as those of `anatomy`."""
        if not self.observations or anatomy.skeleton != self._anatomy.skeleton:
            self.build, self._motion = Build(anatomy), np.zeros((4, 3))
        self._anatomy: Anatomy = anatomy
        count, self._figure, self._facing = len(anatomy.twins), Figure(anatomy), np.zeros((2, 3))
        self._smoothed, self._memory = np.zeros((count, 3)), np.zeros((count * JOINT_MEMORY, 3))
        self.joints, self.confidence = np.zeros((count, 3)), np.zeros(count, np.float32)
        self._loose, self.is_turned, self._has_pose = np.empty((count, 3)), False, False

    @property
    def velocity(self) -> np.ndarray:
        """(3) metres a second."""
        return self._motion[VELOCITY]

    @property
    def travel(self) -> np.ndarray:
        """The velocity (3) over the last step or so."""
        return self._motion[TRAVEL]

    def expected_joints(self, time: float, in_turns: bool = False) -> np.ndarray | None:
        """Starts (J, 3) for the next pose, with left and right as the last had them; NaN if unsure.

        `in_turns` leaves out a third of the joints each frame, which undoes a wrong pose.
        """
        if not self._has_pose or time - self.time > _STALE:
            return None
        joints = self._smoothed.copy()
        joints[self.confidence < _TRUSTED] = np.nan
        if in_turns:
            joints[self.observations % _FRESH_EVERY :: _FRESH_EVERY] = np.nan
        return joints[self._anatomy.twins] if self.is_turned else joints

    def update(self, seen: Observation, pose: Pose, time: float) -> None:
        """Take in the next observation."""
        joints, confidence, facing = pose
        anatomy, elapsed = self._anatomy, float(time - self.time)
        self.centre, self.time = seen.centre.tolist(), time
        self.observations += 1
        self.score += (seen.score - self.score) * elapsed / (elapsed + _SCORE_TIME)
        self.is_turned = _move(
            self._motion,
            self._facing,
            joints,
            confidence,
            float(facing),
            seen.up,
            anatomy.core,
            anatomy.across,
            anatomy.unit,
            elapsed,
            self._has_pose,
            self.observations > _SETTLED,
        )
        if self.is_turned:
            joints, confidence = joints[anatomy.twins], confidence[anatomy.twins]
        is_fresh = elapsed > _STALE or not self._has_pose
        self.confidence, self._has_pose = confidence, True
        self._shape(joints, math.inf if is_fresh else elapsed, self.observations > 1)
        posture = self._figure.update(self.joints, confidence, seen, time)
        floor = seen.floor if posture == "standing" and seen.floor is not None else NO_FLOOR
        self.build.learn_height(joints, confidence, floor)

    def inherit(self, earlier: "Track", seen: Observation) -> None:
        """Take the id and the build of somebody who has turned up again, as last `seen`."""
        self.id, self.build = earlier.id, earlier.build.copy()
        self._shape(self.joints.copy(), math.inf, True)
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
        """One that goes its own way from its next `update`."""
        own = "build", "joints", "_figure", "_motion", "_facing", "_smoothed", "_memory"
        return copied(self, *own)

    def _shape(self, readings: np.ndarray, elapsed: float, is_rigid: bool) -> None:
        anatomy = self._anatomy
        _shape(
            self.joints,
            self._smoothed,
            self._memory,
            self.build.bones,
            self._loose,
            self._motion,
            readings,
            self.confidence,
            anatomy.plan,
            anatomy.equals,
            anatomy.unit,
            elapsed,
            is_rigid,
        )


@borrowing_kernel
def _move(
    motion: np.ndarray,
    facings: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    facing: float,
    up: np.ndarray,
    core: np.ndarray,
    across: np.ndarray,
    unit: float,
    elapsed: float,
    goes_on: bool,
    is_settled: bool,
) -> bool:
    """Renews the first two, and says whether the pose is turned."""
    filter_motion(motion, joints, confidence, core, elapsed if goes_on else math.inf, unit)
    velocity = row(motion, VELOCITY) if is_settled else (0.0, 0.0, 0.0)
    return is_turned(facings, joints, facing, across, vector(up), velocity, elapsed, unit)


@borrowing_kernel
def _shape(
    fitted: np.ndarray,
    smoothed: np.ndarray,
    memory: np.ndarray,
    bones: np.ndarray,
    loose: np.ndarray,
    motion: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    plan: np.ndarray,
    equals: np.ndarray,
    unit: float,
    elapsed: float,
    is_rigid: bool,
) -> None:
    """Renews the first four. After an infinite time, the joints start afresh."""
    learn_bones(bones, readings, confidence, plan, equals)
    if elapsed > 0:
        trunk = row(motion, VELOCITY)
        filter_joints(smoothed, memory, readings, confidence, trunk, plan, elapsed, unit)
    if elapsed == math.inf:
        for j in range(len(fitted)):
            put(fitted, j, row(readings, j))
    if is_rigid:
        fit_bones(fitted, loose, smoothed, confidence, bones, plan, elapsed)
