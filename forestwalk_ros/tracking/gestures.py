"""A raised hand, a wave and a pointing arm. Lengths are in the person's own arms."""

import math

import numpy as np

from ..core.jit import kernel
from .landmarks import (
    ELBOW,
    HEAD,
    HIP,
    KNEE,
    LEFT,
    MIDDLE,
    SHOULDER,
    TRUST,
    UP,
    WRIST,
    incline,
    span,
)

# What an arm does, as bits.
RAISED, WAVING, POINTING = 1, 2, 4
# An arm's memory. `raised` and `pointing` are shares of the last moments, and `aim` is the arm's
# mean direction in them. A swing goes its `way`, 1 or -1, and has come as far as `farthest`.
ARM = np.dtype(
    [(name, np.float64) for name in ("raised", "pointing", "way", "farthest", "since_turn")]
    + [("aim", np.float64, 3), ("swings", np.int64), ("doing", np.int64)]
)

_SEEN = 0.3  # the confidence from which a joint is more often right than wrong
_SETTLING_TIME, _BEGIN, _END = 0.2, 0.7, 0.3  # a gesture begins and ends after 0.25 s
_RAISED_BY, _STEEP = 0.25, 55.0  # the wrist above the shoulder; the forearm's degrees from up
_TOUCHING = 0.8  # of the way from the head to the shoulders: a nearer hand scratches, or phones
_WAVE_HEIGHT, _WAVE_SLANT = -0.2, 65.0  # as for a raised hand; people clap below this
_LOWERED = -0.4  # a wave ends here at once
_SWING, _SLOWEST_SWING, _SWINGS = 0.2, 0.8, 3  # its least width, its most seconds, and how many
_STRAIGHT = 0.9  # of the arm, from shoulder to wrist: an elbow that bends by 50 degrees
_HIGHEST, _LOWEST = 40.0, 150.0  # degrees from up, beyond which an arm is raised or hangs
_RESTING = 0.45  # a wrist so near its hip or knee rests there, however the body leans
_UNSTEADY = 0.15  # radians by which a pointing arm may stray from its mean direction
_ALIKE = 20.0  # degrees of incline within which two arms carry, push or stretch


@kernel
def read_arms(marks: np.ndarray, arms: np.ndarray, elapsed: float, may_point: bool) -> None:
    """Bring the left and the right ARM up to date. At first, `elapsed` is infinite."""
    gain = 1 - math.exp(-elapsed / _SETTLING_TIME)
    inclines = _pointing_incline(marks, 0), _pointing_incline(marks, 1)
    neck = span(marks, SHOULDER + MIDDLE, HEAD)
    for side in range(2):
        arm, shoulder, elbow, wrist = arms[side], SHOULDER + side, ELBOW + side, WRIST + side
        length = span(marks, shoulder, elbow) + span(marks, elbow, wrist)
        lift = (marks[wrist, UP] - marks[shoulder, UP]) / length
        slant, is_seen = incline(marks, elbow, wrist), marks[wrist, TRUST] >= _SEEN
        if is_seen:
            is_free = not span(marks, wrist, HEAD) < _TOUCHING * neck
            is_raised = lift > _RAISED_BY and slant < _STEEP and is_free
        else:  # the hand may have left the top of the image
            is_high = incline(marks, shoulder, elbow) < _STEEP
            is_raised = is_high and marks[elbow, TRUST] >= _SEEN and lift > _RAISED_BY

        reach, strayed = span(marks, shoulder, wrist) + 1e-9, 0.0
        for axis in range(3):
            way = (marks[wrist, axis] - marks[shoulder, axis]) / reach
            arm.aim[axis] = way * gain + arm.aim[axis] * (1 - gain)
            strayed += (way - arm.aim[axis]) ** 2
        is_alone = inclines[side] + _ALIKE < inclines[1 - side]
        is_pointing = may_point and is_alone and strayed < _UNSTEADY**2

        arm.raised += gain * (is_raised - arm.raised)
        arm.pointing += gain * (is_pointing - arm.pointing)
        doing = RAISED * (arm.raised > (_END if arm.doing & RAISED else _BEGIN))
        doing += POINTING * (arm.pointing > (_END if arm.doing & POINTING else _BEGIN))

        arm.since_turn += elapsed
        if arm.since_turn > _SLOWEST_SWING or (is_seen and lift < _LOWERED):
            arm.swings = 0
        place = (marks[wrist, LEFT] - marks[shoulder, LEFT]) / length
        if is_seen and lift > _WAVE_HEIGHT and slant < _WAVE_SLANT:
            moved = place - arm.farthest
            if arm.way == 0 and arm.since_turn > _SLOWEST_SWING:
                arm.farthest, arm.since_turn = place, 0.0
            elif moved * arm.way > 0:
                arm.farthest = place
            elif abs(moved) > _SWING:
                arm.way, arm.farthest, arm.since_turn = math.copysign(1, moved), place, 0.0
                arm.swings += 1
        elif arm.swings == 0:
            arm.way, arm.since_turn = 0.0, math.inf
        arm.doing = doing + WAVING * (arm.swings >= _SWINGS)


@kernel
def _pointing_incline(marks: np.ndarray, side: int) -> float:
    """Degrees from up of an arm that is held out straight; infinite for any other."""
    shoulder, elbow, wrist = SHOULDER + side, ELBOW + side, WRIST + side
    length = span(marks, shoulder, elbow) + span(marks, elbow, wrist)
    degrees = incline(marks, shoulder, wrist)
    is_held_out = _HIGHEST < degrees < _LOWEST
    for rest in range(HIP + side, KNEE + side + 1, KNEE - HIP):
        is_held_out &= not span(marks, wrist, rest) < _RESTING * length
    is_straight = span(marks, shoulder, wrist) > _STRAIGHT * length
    return degrees if is_held_out and is_straight and marks[wrist, TRUST] >= _SEEN else math.inf
