"""What one camera sees at one moment, and the same in the fixed frame at a later one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import SettingError
from ..core.jit import borrowing_kernel
from ..core.person import Person

MAX_PEOPLE = 256  # in one view
_CONFIDENCE, _VELOCITY = 3, 4  # columns of a joint's state, after its place
# Seconds. A limb's velocity changes within a step, so it is averaged briefly and carries only so
# far; from there on the joint moves with the body.
_LIMB_TIME, _LIMB_REACH, _BODY_TIME = 0.02, 0.05, 0.15
_FASTEST = 1.5  # skeleton sizes a second (3.8 m/s): beyond it, a joint has leapt and not moved
_PATIENCE = 0.25, 1.5  # seconds for which a view stands, at the least and at the most
_FRAMES_MISSED = 2.5  # after which a camera counts as silent


class View(NamedTuple):
    """A camera's people as arrays, in its optical frame: all that fusion needs of them."""

    joints: np.ndarray  # (N, J, 3) metres
    confidence: np.ndarray  # (N, J)
    ids: np.ndarray  # (N): the camera's own
    scores: np.ndarray | None = None  # (N)
    floor: np.ndarray | None = None  # (4), as a person's

    @classmethod
    def of(cls, people: Sequence[Person]) -> "View":
        """The view that holds these people."""
        if len({np.shape(person.joints) for person in people}) > 1:
            raise SettingError("the people of one camera must have the same joints")
        return cls(
            np.array([person.joints for person in people]),
            np.array([person.confidence for person in people]),
            np.array([person.id for person in people]),
            np.array([person.score for person in people]),
            people[0].floor if len(people) else None,
        )

    def checked(self, joint_count: int) -> "View":
        """As kernels take it, with scores; or an error that names what is wrong."""
        count = len(self.joints)
        if count > MAX_PEOPLE:
            raise SettingError(f"a camera may see up to {MAX_PEOPLE} people, not {count}")
        return View(
            _numbers("joints", self.joints, count, joint_count, 3),
            _numbers("confidence", self.confidence, count, joint_count),
            _numbers("ids", self.ids, count),
            np.ones(count) if self.scores is None else _numbers("scores", self.scores, count),
            None if self.floor is None else _numbers("floor", self.floor, 4),
        )


def _numbers(name: str, values: np.ndarray, *shape: int) -> np.ndarray:
    array = np.array(values, np.float64, order="C")
    if array.shape != shape and (array.size or shape[0]):
        raise SettingError(
            f"a view's {name} must have the shape {shape}, not {array.shape}"
            + "; do the camera and the fusion use the same skeleton?" * (len(shape) > 1)
        )
    if not math.isfinite(np.add.reduce(array, None)):
        raise SettingError(f"a view's {name} must be finite")
    return array.reshape(shape)


class Source:
    """One camera's latest view in the fixed frame. `size` is the skeleton's, in metres."""

    def __init__(self, joint_count: int, size: float) -> None:
        self.stamp = self._heard = -math.inf
        self.pose, self.eye, self.scores = np.eye(4), np.zeros(3), np.zeros(0)
        self.floor: np.ndarray | None = None  # the last that it saw, in its optical frame
        self.owners = np.zeros(0, np.int64)  # each person's track when last merged, or -1
        self.velocities = np.zeros((0, 3))
        self._states, self._ids = np.zeros((0, joint_count, _VELOCITY + 3)), np.zeros(0)
        self._period, self._fastest = math.inf, _FASTEST * size

    def take(self, view: View, pose: np.ndarray, stamp: float, now: float) -> None:
        """A checked view that is no older than the last. It has arrived at the time `now`."""
        assert view.scores is not None
        elapsed, count = stamp - self.stamp, len(view.ids)
        last = self._states, self.velocities, self.owners, self._ids
        new = np.zeros((count, *last[0].shape[1:])), np.zeros((count, 3)), np.full(count, -1)
        _place(*view[:3], pose, elapsed, self._fastest, *last, *new)
        (self._states, self.velocities, self.owners), self._ids = new, view.ids
        self.scores, self.stamp, self._heard = view.scores, stamp, now
        if pose is not self.pose:
            self.pose, self.eye = pose, pose[:3, 3].copy()
        if view.floor is not None:
            self.floor = view.floor
        if elapsed:  # a pause is not yet a lower rate
            self._period = min(elapsed, max(2 * self._period, _PATIENCE[0]))

    def is_live(self, now: float) -> bool:
        """Whether its view still stands. That counts from its arrival, so a camera may lag."""
        patience = _FRAMES_MISSED * (self._period if self._period < math.inf else _PATIENCE[0])
        return now - self._heard <= min(max(patience, _PATIENCE[0]), _PATIENCE[1])

    def at(self, now: float) -> np.ndarray:
        """(N, J, 4): where the joints will be by then, and their confidence."""
        joints = np.empty((*self._states.shape[:2], 4))
        _carry(self._states, self.velocities, now - self.stamp, joints)
        return joints


@borrowing_kernel
def _place(
    joints: np.ndarray,
    confidence: np.ndarray,
    ids: np.ndarray,
    pose: np.ndarray,
    elapsed: float,
    fastest: float,
    last_states: np.ndarray,
    last_velocities: np.ndarray,
    last_owners: np.ndarray,
    last_ids: np.ndarray,
    states: np.ndarray,
    velocities: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Fills the last three, from the view and from the people who had the same ids before."""
    for i in range(len(ids)):
        for j in range(joints.shape[1]):
            x, y, z = joints[i, j, 0], joints[i, j, 1], joints[i, j, 2]
            for k in range(3):
                states[i, j, k] = pose[k, 0] * x + pose[k, 1] * y + pose[k, 2] * z + pose[k, 3]
            states[i, j, _CONFIDENCE] = min(max(confidence[i, j], 0.0), 1.0)
        for old in range(len(last_ids)):
            if last_ids[old] != ids[i] or elapsed > _PATIENCE[1]:
                continue
            owners[i], total = last_owners[old], 0.0
            for j in range(joints.shape[1]):
                now, before, step = states[i, j], last_states[old, j], 0.0
                for k in range(3):
                    step += (now[k] - before[k]) * (now[k] - before[k])
                has_moved = math.sqrt(step) < fastest * elapsed
                weight = 0.01 + now[_CONFIDENCE] * before[_CONFIDENCE] * has_moved
                for k in range(3):
                    limb, body = before[_VELOCITY + k], last_velocities[old, k]
                    way = now[k] - before[k] if has_moved else body * elapsed
                    now[_VELOCITY + k] = (limb * _LIMB_TIME + way) / (_LIMB_TIME + elapsed)
                    velocities[i, k] += weight * (body * _BODY_TIME + way) / (_BODY_TIME + elapsed)
                total += weight
            for k in range(3):
                velocities[i, k] /= total
            break


@borrowing_kernel
def _carry(states: np.ndarray, velocities: np.ndarray, age: float, joints: np.ndarray) -> None:
    for i in range(len(states)):
        for j in range(states.shape[1]):
            joints[i, j, _CONFIDENCE] = confidence = states[i, j, _CONFIDENCE]
            own = min(age, _LIMB_REACH) * confidence
            for k in range(3):
                way = own * states[i, j, _VELOCITY + k] + (age - own) * velocities[i, k]
                joints[i, j, k] = states[i, j, k] + way
