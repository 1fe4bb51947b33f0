"""A Kalman filter for where a person is going, and a One Euro filter (Casiez et al. 2012) for
their joints. Both weigh confidence."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import between, dot, plus, put, row
from .anatomy import Anatomy

# The cutoff in radians a second: this much at rest, and more by the joint's speed squared, in
# pixels a second. A body's wrist at 1 m/s thus lags by 5 ms.
_MIN_CUTOFF, _BETA = 5.0, 0.1
_SPEED_TIME = 0.1  # seconds over which a joint's velocity is averaged
_LEAP = 15.0  # pixels from where a confident joint was heading; a doubtful one leaps with less
_HIDDEN = 0.7  # the confidence below which a joint is more and more taken as hidden
_GUESS_TIME = 0.3  # seconds over which the guesses of where a hidden joint is are averaged

_READING_ERROR = 1.0, 3.0  # pixels, of the trunk's centre: if it is confident, and more if not
_AGILITY = 30.0  # pixels a second by which a velocity changes in a second; more follows the noise
_FAR_OFF = 3.0  # standard deviations
_ANY_SPEED = 75.0  # pixels a second, of someone who has been seen once
_TRAVEL_TIME = 0.5  # seconds over which the way of travel is averaged: a step

# The rows of a `Motion`. SPREAD holds, for any one axis, the variance of the position, its
# covariance with the velocity, and the variance of that.
POSITION, VELOCITY, TRAVEL, SPREAD = range(4)


class Motion:
    """The centre of the trunk, which is steadier than the hips, at a nearly constant velocity."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._shares, self._unit = anatomy.core, anatomy.unit
        self.state = np.zeros((4, 3))

    def update(self, joints: np.ndarray, confidence: np.ndarray, elapsed: float) -> None:
        """Take in `joints` (J, 3) that come `elapsed` seconds after the last, or infinitely."""
        _kalman(self.state, joints, confidence, self._shares, elapsed, self._unit)


@kernel
def _kalman(
    state: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    shares: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    reading, doubt = (0.0, 0.0, 0.0), 1.0
    for j in range(len(joints)):
        reading, doubt = plus(reading, shares[j], row(joints, j)), doubt - shares[j] * confidence[j]
    error = (_READING_ERROR[0] + _READING_ERROR[1] * doubt) * unit
    noise = error * error
    if elapsed == math.inf:
        put(state, POSITION, reading)
        put(state, SPREAD, (noise, 0.0, _ANY_SPEED * _ANY_SPEED * unit * unit))
        return
    xx, xv, vv = row(state, SPREAD)
    push = _AGILITY * _AGILITY * unit * unit * elapsed
    xx += elapsed * (2 * xv + elapsed * (vv + push / 3))
    xv, vv = xv + elapsed * (vv + push / 2), vv + push
    expected = plus(row(state, POSITION), elapsed, row(state, VELOCITY))
    surprise = plus(reading, -1.0, expected)
    # Huber's weight: a reading that is far off pulls no harder than one at the limit.
    total = (xx + noise) * max(math.sqrt(dot(surprise, surprise) / (xx + noise)) / _FAR_OFF, 1.0)
    put(state, POSITION, plus(expected, xx / total, surprise))
    put(state, VELOCITY, plus(row(state, VELOCITY), xv / total, surprise))
    put(state, SPREAD, (xx - xx * xx / total, xv - xx * xv / total, vv - xv * xv / total))
    gain = elapsed / (elapsed + _TRAVEL_TIME)
    put(state, TRAVEL, plus(row(state, TRAVEL), gain, between(state, TRAVEL, VELOCITY)))


class JointFilter:
    """`joints` (J, 3) are the smoothed ones, in metres."""

    def __init__(self, joints: np.ndarray, anatomy: Anatomy) -> None:
        self.joints, self._plan, self._unit = joints.copy(), anatomy.plan, anatomy.unit
        # Of each joint: its last reading that was taken, its velocity, and the seconds since.
        self._taken, self._velocities = joints.copy(), np.zeros(joints.shape)
        self._waited = np.zeros(len(joints))

    def update(self, readings: np.ndarray, confidence: np.ndarray, elapsed: float) -> None:
        """Take in `readings` (J, 3) that come `elapsed` seconds after the last."""
        state = self.joints, self._taken, self._velocities, self._waited
        _one_euro(*state, readings, confidence, self._plan, elapsed, self._unit)


@kernel
def _one_euro(
    joints: np.ndarray,
    taken: np.ndarray,
    velocities: np.ndarray,
    waited: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    plan: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    """A leap is left out once, unless frames are too far apart to wait for the next. A hidden
    joint goes along with its parent, and drifts only slowly to the guess of where it is."""
    before = joints.copy()
    for step in range(len(plan)):
        j, parent = plan[step, 0], plan[step, 1]
        sure, hidden = np.float64(confidence[j]), 0.0
        if parent >= 0:
            hidden = max(1 - sure / _HIDDEN, 0.0)
            moved = plus(row(joints, parent), -1.0, row(before, parent))
            put(joints, j, plus(row(joints, j), hidden, moved))
        since, velocity = elapsed + waited[j], row(velocities, j)
        surprise = plus(plus(row(readings, j), -1.0, row(taken, j)), -since, velocity)
        leap = _LEAP * unit * (0.25 + sure * sure * sure * sure)
        if dot(surprise, surprise) > leap * leap and not waited[j] and elapsed < _SPEED_TIME / 2:
            waited[j] = elapsed
            continue
        velocity = plus(velocity, 1 / (since + _SPEED_TIME), surprise)
        opening = _BETA * dot(velocity, velocity) / (unit * unit)
        rate = (_MIN_CUTOFF + opening) * (0.1 + 0.9 * sure * sure)
        rate = since / (1 / rate + hidden * _GUESS_TIME)
        way = plus(row(readings, j), -1.0, row(joints, j))
        put(joints, j, plus(row(joints, j), rate / (1 + rate), way))
        put(taken, j, row(readings, j))
        put(velocities, j, velocity)
        waited[j] = 0
