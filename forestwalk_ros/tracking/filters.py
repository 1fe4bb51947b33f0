"""A Kalman filter for where a person is going, and a One Euro filter (Casiez et al. 2012) for
their joints. Both weigh confidence."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import Vector, between, dot, plus, put, row

# The cutoff in radians a second: this much at rest, and more by the joint's speed squared, in
# pixels a second against the trunk. A body's wrist at 1 m/s thus lags by 5 ms.
_MIN_CUTOFF, _BETA = 4.0, 0.1
_WALKING = 25.0  # pixels a second, at which the trunk's velocity counts half: at rest it is noise
_SPEED_TIME = 0.1  # seconds over which a joint's velocity is averaged
_LEAP = 15.0  # pixels from where a confident joint was heading; a doubtful one leaps with less
_HIDDEN = 0.7  # the confidence below which a joint is more and more taken as hidden
_GUESS_TIME = 0.3  # seconds over which the guesses of where a hidden joint is are averaged

_READING_ERROR = 1.0, 3.0  # pixels, of the trunk's centre: if it is confident, and more if not
_AGILITY = 30.0  # pixels a second by which a velocity changes in a second; more follows the noise
_FAR_OFF = 3.0  # standard deviations
_ANY_SPEED = 75.0  # pixels a second, of someone who has been seen once
_TRAVEL_TIME = 0.5  # seconds over which the way of travel is averaged: a step

# The rows of a motion (4, 3). SPREAD holds, for any one axis, the variance of the position, its
# covariance with the velocity, and the variance of that.
POSITION, VELOCITY, TRAVEL, SPREAD = range(4)
# The rows (3) that are remembered of each joint: its last reading that was taken, its velocity, the
# seconds since that reading, and its last move against the trunk.
JOINT_MEMORY = 4
_TAKEN, _VELOCITY, _WAITED, _MOVE = range(JOINT_MEMORY)


@kernel
def filter_motion(
    state: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    shares: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    """Take in `joints` (J, 3) that come `elapsed` seconds after the last, or infinitely.

    It follows the trunk and the head, which are steadier than the hips. `shares` are `core`.
    """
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


@kernel
def filter_joints(
    joints: np.ndarray,
    memory: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    trunk: Vector,
    plan: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    """Move `joints` (J, 3) towards `readings` that come `elapsed` seconds later, or infinitely.

    All first go along with the `trunk`'s velocity, so that a walker does not trail. A leap is left
    out once, unless frames are too far apart to wait for the next. A hidden joint goes along with
    its parent, and drifts only slowly to the guess of where it is.
    """
    pace = dot(trunk, trunk) / (_WALKING * unit * _WALKING * unit)
    carried = elapsed * pace * pace / (1 + pace * pace) if elapsed < math.inf else 0.0
    for step in range(len(plan)):
        j, parent = plan[step, 0], plan[step, 1]
        own, reading = j * JOINT_MEMORY, row(readings, j)
        before = plus(row(joints, j), carried, trunk)
        place, velocity, waited = reading, (0.0, 0.0, 0.0), 0.0
        if elapsed < math.inf:
            place, sure, hidden = before, np.float64(confidence[j]), 0.0
            if parent >= 0:
                hidden = max(1 - sure / _HIDDEN, 0.0)
                place = plus(place, hidden, row(memory, parent * JOINT_MEMORY + _MOVE))
            velocity, waited = row(memory, own + _VELOCITY), memory[own + _WAITED, 0]
            since, taken = elapsed + waited, plus(row(memory, own + _TAKEN), carried, trunk)
            surprise = plus(plus(reading, -1.0, taken), -since, velocity)
            leap = _LEAP * unit * (0.25 + sure * sure * sure * sure)
            if dot(surprise, surprise) > leap * leap and not waited and elapsed < _SPEED_TIME / 2:
                reading, waited = taken, elapsed
            else:
                velocity, waited = plus(velocity, 1 / (since + _SPEED_TIME), surprise), 0.0
                opening = _BETA * dot(velocity, velocity) / (unit * unit)
                rate = (_MIN_CUTOFF + opening) * (0.1 + 0.9 * sure * sure)
                rate = since / (1 / rate + hidden * _GUESS_TIME)
                place = plus(place, rate / (1 + rate), plus(reading, -1.0, place))
        put(joints, j, place)
        put(memory, own + _MOVE, plus(place, -1.0, before))
        put(memory, own + _TAKEN, reading)
        put(memory, own + _VELOCITY, velocity)
        memory[own + _WAITED, 0] = waited
