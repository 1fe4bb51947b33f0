"""One person over time: where they will be, which way they face, and their smoothed joints.

Everything here is in the tracker's fixed frame. Lengths are in patch pixels times `unit`, so that a
hand is treated as a body is.
"""

import math

import numpy as np

from ..jit import kernel

_NOMINAL_PERIOD = 1 / 30
_VELOCITY_TIME = 0.25  # seconds over which a body's velocity is averaged
_AT_REST = 0.12  # the share of the way to a new reading that a still joint goes, at 30 Hz
_MOVING = 3.2  # pixels: a steady lead of the readings that opens the filter fully
_TREND_GAIN = 0.45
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
        self._trend = np.zeros((0, 3))
        self._left = np.zeros(3)
        self._contradicted = 0.0

    def expected_place(self, stamp: float) -> np.ndarray:
        return self.place + self.velocity * (stamp - self.stamp)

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
            self.joints, self._trend = joints.copy(), np.zeros_like(joints)
        else:
            _filter(
                self.joints,
                self._trend,
                joints,
                confidence,
                elapsed / _NOMINAL_PERIOD,
                _MOVING * self.unit,
                _AT_REST,
                _TREND_GAIN,
            )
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
    trend: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    frames: float,
    moving: float,
    at_rest: float,
    trend_gain: float,
) -> None:
    """A low-pass filter that opens as the readings keep pulling one way, which noise does not."""
    for j in range(len(state)):
        lead = 0.0
        for axis in range(3):
            pull = readings[j, axis] - state[j, axis]
            trend[j, axis] += (pull - trend[j, axis]) * (1 - (1 - trend_gain) ** frames)
            lead += trend[j, axis] ** 2
        gain = 1 - (1 - min(at_rest + lead / moving**2, 1.0)) ** frames
        for axis in range(3):
            state[j, axis] += gain * (readings[j, axis] - state[j, axis])
