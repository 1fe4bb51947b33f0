"""One person over time: where they will be, which way they face, and their smoothed joints.

Everything here is in the fixed frame. Tuned lengths are in patch pixels, so that a hand is treated
as a body is.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.patch import SIDE
from ..core.skeleton import Skeleton
from .filters import JointFilter

_VELOCITY_TIME = 0.25  # seconds over which a body's velocity is averaged
_HEIGHT_DISCOUNT = 0.9  # of a squared step up or down: the centre leaps so when a part is hidden
_STALE = 0.25  # seconds after which the last joints say nothing about the next
_TRUSTED = 0.5  # the confidence from which a joint's last place is a guide to its next
_FRESH_EVERY = 3  # frames, after which a joint is found without its last place, if that is asked
_SETTLED = 6  # observations, before which the velocity is too noisy to tell front from back
_WALKING = 20.0, 45.0  # pixels a second: from here the direction of travel tells, and fully
_CERTAIN = 4.0  # the logit of a facing
# Beside the last facing's 1: a full walk outweighs it, and the pose alone, however sure, does not.
_TRAVEL_WEIGHT, _POSE_WEIGHTS = 1.2, (0.1, 0.6)
_FACING_GAIN = 0.35  # per frame, so that one wrong pose does not turn the remembered facing
_BENEFIT_OF_THE_DOUBT = 0.4  # seconds for which someone standing may contradict a certain pose


class Observation(NamedTuple):
    """Where a camera saw a body, in metres in the fixed frame."""

    centre: np.ndarray  # (3)
    down: np.ndarray  # (3): a unit vector, straight down as the camera saw it
    score: float = 1.0  # from 0 to 1: that it is somebody
    is_distinct: bool = False  # known to be nobody else, however close they are


class Pose(NamedTuple):
    """The joints of an observation, in metres in the fixed frame."""

    joints: np.ndarray  # (J, 3)
    confidence: np.ndarray  # (J,) float32
    facing: float = 1.0  # the logit that left and right are the right way round


class Track:
    """`is_turned` says that the last pose had left and right the wrong way round."""

    def __init__(self, number: int, skeleton: Skeleton, centre: np.ndarray, time: float) -> None:
        self.id, self.centre, self.time = number, centre, time
        self.velocity, self.observations = np.zeros(3), 0
        self._left, self._contradicted = np.zeros(3), 0.0
        self.forget_pose(skeleton)

    def forget_pose(self, skeleton: Skeleton) -> None:
        """Keep the id and the motion, and take the next poses as `skeleton`'s."""
        self._twins, self._across = skeleton.mirrored, np.array(skeleton.across)
        self._unit, self.is_turned = skeleton.size / SIDE, False
        self.confidence = np.zeros(0, np.float32)
        self._filter: JointFilter | None = None

    def strayed(self, observation: Observation, time: float) -> float:
        """Pixels from where a constant velocity would have led."""
        way = observation.centre - self.centre - self.velocity * (time - self.time)
        return math.sqrt(way @ way - _HEIGHT_DISCOUNT * (way @ observation.down) ** 2) / self._unit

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
        return joints[self._twins] if self.is_turned else joints

    def update(self, observation: Observation, pose: Pose, time: float) -> np.ndarray:
        """Take in the next observation, and return the smoothed joints (J, 3)."""
        if elapsed := time - self.time:  # a plain mean at first, then an exponential one
            gain = max(elapsed / (elapsed + _VELOCITY_TIME), 1 / max(self.observations, 1) / 2)
            self.velocity += gain * ((observation.centre - self.centre) / elapsed - self.velocity)
        self.centre, self.time, self.observations = observation.centre, time, self.observations + 1
        if len(self._across):
            self._face(pose, -observation.down, elapsed)
        joints, self.confidence = pose.joints, pose.confidence
        if self.is_turned:
            joints, self.confidence = joints[self._twins], self.confidence[self._twins]
        if self._filter is None or elapsed > _STALE:
            self._filter = JointFilter(joints, self._unit)
        elif elapsed:
            self._filter.update(joints, self.confidence, elapsed)
        return self._filter.joints

    def _face(self, pose: Pose, up: np.ndarray, elapsed: float) -> None:
        """From behind a person looks much as from the front; but nobody turns round between two
        frames, and few walk backwards for long."""
        left, pace = _left_and_pace(pose.joints, self._across, up, self.velocity)
        pace = pace / self._unit * (self.observations > _SETTLED)
        walking = min(max(abs(pace) - _WALKING[0], 0) / (_WALKING[1] - _WALKING[0]), 1)
        sureness = min(pose.facing, _CERTAIN) / _CERTAIN
        support = float(left @ self._left) + _TRAVEL_WEIGHT * math.copysign(walking, pace)
        turned = support + _POSE_WEIGHTS[0] + _POSE_WEIGHTS[1] * sureness < 0
        self._contradicted = (self._contradicted + elapsed * sureness) * (turned and not walking)
        if self._contradicted > _BENEFIT_OF_THE_DOUBT:
            turned, self._left = False, left
        self._left = self._left + _FACING_GAIN * ((-left if turned else left) - self._left)
        self.is_turned = turned


@kernel
def _left_and_pace(
    joints: np.ndarray, across: np.ndarray, up: np.ndarray, velocity: np.ndarray
) -> tuple[np.ndarray, float]:
    """The unit vector to a person's left, and their speed forward."""
    left, pace = np.zeros(3), 0.0
    for pair in across:
        for k in range(3):
            left[k] += joints[pair[1], k] - joints[pair[0], k]
    left /= max(np.sqrt(np.sum(left * left)), 1e-9)
    for k in range(3):
        pace += (left[k - 2] * up[k - 1] - left[k - 1] * up[k - 2]) * velocity[k]
    return left, pace
