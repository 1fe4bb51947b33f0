"""One person over time: where they will be, which way they face, and their smoothed joints.

Everything here is in the tracker's fixed frame. Lengths are in patch pixels times `unit`, so that a
hand is treated as a body is.
"""

import math

import numpy as np

from ..core.jit import kernel

_VELOCITY_TIME = 0.25  # seconds over which a body's velocity is averaged
# A joint closes the gap to its readings at a rate per second: this much at rest, and more by its
# speed squared, in pixels a second. A body's wrist at 1 m/s thus lags by 5 ms.
_AT_REST, _PER_SPEED = 5.0, 0.08
_SPEED_TIME = 0.1  # seconds over which a joint's velocity is averaged
_LEAP = 10.0  # pixels from where a confident joint was heading; a doubtful one leaps with less
_WALKING = 20.0, 45.0  # pixels a second: from here the direction of travel tells, and fully
_CERTAIN = 4.0  # log odds of a facing
_BENEFIT_OF_THE_DOUBT = 0.4  # seconds for which someone standing may contradict certain forests


class Track:
    def __init__(self, place: np.ndarray, stamp: float, unit: float) -> None:
        self.place, self.stamp, self.unit = place, stamp, unit
        self.velocity = np.zeros(3)
        self.sightings = 0
        self.id = 0  # until the tracker is sure that this is somebody
        self.turned = False
        self.joints: np.ndarray | None = None
        self.confidence = np.zeros(0, np.float32)
        self._motion = np.zeros((0, 7))
        self._left = np.zeros(3)
        self._contradicted = 0.0

    def strayed(self, place: np.ndarray, down: np.ndarray, stamp: float) -> float:
        """Pixels from the expected place. Height counts little: it leaps when a part is hidden."""
        way = place - self.place - self.velocity * (stamp - self.stamp)
        return math.sqrt(way @ way - 0.9 * (way @ down) ** 2) / self.unit

    def move_to(self, place: np.ndarray, stamp: float) -> None:
        if elapsed := stamp - self.stamp:
            gain = max(elapsed / (elapsed + _VELOCITY_TIME), 1 / max(self.sightings, 1) / 2)
            self.velocity += gain * ((place - self.place) / elapsed - self.velocity)
        self.place, self.stamp, self.sightings = place, stamp, self.sightings + 1

    def face(
        self, joints: np.ndarray, across: np.ndarray, facing: float, up: np.ndarray, elapsed: float
    ) -> None:
        """Set `turned`: whether the forests have left and right the wrong way round in `joints`.

        `facing` is their log odds against that, and `across` the pairs from right to left. From
        behind a person looks much as from the front; but nobody turns round between two frames,
        and few walk backwards for long.
        """
        left, pace = _left_and_pace(joints, across, up, self.velocity)
        pace = pace / self.unit * (self.sightings > 6)
        walking = min(max(abs(pace) - _WALKING[0], 0) / (_WALKING[1] - _WALKING[0]), 1)
        sureness = min(facing, _CERTAIN) / _CERTAIN
        travel = math.copysign(walking, pace)
        turned = float(left @ self._left) + 1.2 * travel + 0.1 + 0.6 * sureness < 0
        self._contradicted = (self._contradicted + elapsed * sureness) * (turned and not walking)
        if self._contradicted > _BENEFIT_OF_THE_DOUBT:
            turned, self._left = False, left
        self._left = self._left + 0.35 * ((-left if turned else left) - self._left)
        self.turned = turned

    def smooth(self, joints: np.ndarray, confidence: np.ndarray, elapsed: float) -> np.ndarray:
        if self.joints is None:
            self.joints, self._motion = joints.copy(), np.pad(joints, ((0, 0), (0, 4)))
        elif elapsed:
            _filter(self.joints, self._motion, joints, confidence, elapsed, self.unit)
        self.confidence = confidence
        return self.joints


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


@kernel
def _filter(
    state: np.ndarray,
    motion: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    """A low-pass filter that opens with speed and with confidence, and waits out a lone leap.

    A row of `motion` is the last reading taken, the velocity, and the seconds for which it waited.
    """
    for j in range(len(state)):
        since, surprise, speed = elapsed + motion[j, 6], 0.0, 0.0
        for axis in range(3):
            surprise += (readings[j, axis] - motion[j, axis] - motion[j, 3 + axis] * since) ** 2
        leap = _LEAP * unit * (0.25 + confidence[j] ** 4)
        if surprise > leap * leap and not motion[j, 6] and elapsed < _SPEED_TIME / 2:
            motion[j, 6] = elapsed
            continue
        for axis in range(3):
            velocity = (readings[j, axis] - motion[j, axis]) / since
            motion[j, 3 + axis] += (velocity - motion[j, 3 + axis]) * since / (since + _SPEED_TIME)
            motion[j, axis], speed = readings[j, axis], speed + (motion[j, 3 + axis] / unit) ** 2
        pull = (_AT_REST + _PER_SPEED * speed) * (0.1 + 0.9 * confidence[j] ** 2) * since
        for axis in range(3):
            state[j, axis] += (readings[j, axis] - state[j, axis]) * pull / (1 + pull)
        motion[j, 6] = 0
