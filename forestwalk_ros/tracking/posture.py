"""Standing, sitting, crouching or lying: the stance whose ranges a body's measures miss least.

Lengths are in the person's own legs, so that a child is read as an adult is. A measure counts by
the confidence of its joints, and not at all if the skeleton lacks them or the floor is unknown.
"""

import math

import numpy as np

from ..core.jit import kernel
from .landmarks import (
    ANKLE,
    FORWARD,
    HIP,
    KNEE,
    LEFT,
    MIDDLE,
    SHOULDER,
    TRUST,
    UP,
    incline,
    span,
)

POSTURES = ("other", "standing", "sitting", "crouching", "lying")  # as hri_msgs numbers them
_OTHER, _STANDING, _SITTING, _CROUCHING, _LYING = range(len(POSTURES))

# The measures:
#   trunk   degrees between the trunk and straight up
#   thigh   degrees between the steeper thigh and straight down
#   fold    degrees between the trunk and the thighs; 180 is stretched out
#   rise    of the hips above the lower ankle
#   behind  how far the centre of mass is behind the feet, which takes a seat
#   height  of the hips above the floor
_TOLERANCES = np.array([12, 15, 25, 0.12, 0.1, 0.1])  # a miss by so much costs 1
_ANY = -999, 999
# Rare stances start with a cost, or guessed legs would take them. Of two that fit alike the first
# wins, so lying comes last.
_STANCES = (
    #            cost trunk      thigh      fold        rise          behind      height
    (_STANDING,  0,   (0, 50),   (0, 35),   _ANY,       (0.82, 9),    _ANY,       (0.85, 9)),
    (_SITTING,   0,   (0, 60),   (50, 150), _ANY,       (-0.6, 0.8),  (0.11, 9),  (0, 0.85)),
    (_SITTING,   0,   (0, 55),   (60, 170), _ANY,       (-0.3, 0.1),  _ANY,       (0, 0.25)),
    (_CROUCHING, 0.1, (0, 65),   (45, 165), _ANY,       (0.1, 0.78),  (-9, 0.06), (0.25, 0.8)),
    # kneeling, and on a high stool with the feet drawn under it
    (_CROUCHING, 0.4, (0, 45),   (0, 45),   _ANY,       (0.2, 0.6),   _ANY,       (0.3, 0.65)),
    (_SITTING,   0.5, (0, 25),   (60, 120), _ANY,       (0.25, 0.6),  _ANY,       (0.85, 2)),
    # bent over, and doubled up
    (_OTHER,     0,   (60, 180), (0, 55),   _ANY,       (0.35, 9),    _ANY,       (0.4, 9)),
    (_OTHER,     0,   (65, 180), _ANY,      (0, 70),    (0.25, 9),    _ANY,       (0.3, 9)),
    # flat, and with the shins over a bed's edge
    (_LYING,     0,   (65, 115), (60, 180), (60, 180),  (-0.7, 0.2),  _ANY,       (0, 2)),
    (_LYING,     0,   (70, 110), (70, 120), (140, 180), (0, 0.5),     _ANY,       (0, 2)),
)  # fmt: skip
_POSTURE_OF, _COSTS = (np.array([stance[k] for stance in _STANCES]) for k in (0, 1))
_RANGES = np.array([stance[2:] for stance in _STANCES], float)
_WORST_FIT = 2.5  # a cost; a body that fits no stance better is `other`
_HYSTERESIS = 0.4  # the cost by which a new posture must fit better than the last
_GUESS = 0.01  # the weight of a measure of hidden joints: it decides only if nothing else does
_LEGS_PER_TRUNK, _LEGS_SHARE = 1.65, 0.62  # from hips to ankles, against hips to shoulders or both
# Hips and shoulders below this height lie, whatever the limbs seem to do. The second is in metres,
# for a skeleton that has come out too small: a small child who sits on the floor reaches above it.
_ON_THE_FLOOR = 0.48, 0.28
_BENEATH = 0.4  # a plane with a leg so far under it is a table or a bed, not this person's floor
_SETTLING_TIME, _LEAD = 0.25, 0.4  # a new posture is reported after it has held for 0.3 s


@kernel
def read_posture(marks: np.ndarray, floor_level: float, held: int) -> int:
    """An index into POSTURES, as is `held` unless it is -1. `floor_level` is the floor's UP among
    the landmarks, or NaN."""
    hips, shoulders, knees, ankles = HIP + MIDDLE, SHOULDER + MIDDLE, KNEE + MIDDLE, ANKLE + MIDDLE
    trunk = span(marks, hips, shoulders)
    legs = 0.0
    for side in range(2):
        legs += (span(marks, HIP + side, KNEE + side) + span(marks, KNEE + side, ANKLE + side)) / 2
    leg = _LEGS_SHARE * (trunk + legs) if legs > 0 else _LEGS_PER_TRUNK * trunk
    if (floor_level - marks[ankles, UP]) / leg > _BENEATH:
        floor_level = math.nan
    height = (marks[hips, UP] - floor_level) / leg
    if not trunk > 0 or (math.isnan(height) and math.isnan(marks[knees, UP])):
        return _OTHER
    top = max(marks[hips, UP], marks[shoulders, UP]) - floor_level
    if top < max(_ON_THE_FLOOR[0] * leg, _ON_THE_FLOOR[1]):
        return _LYING

    knee, ankle = _lower(marks, KNEE, leg), _lower(marks, ANKLE, leg)
    thigh, gap = span(marks, hips, knees), span(marks, shoulders, knees)
    cosine = (trunk * trunk + thigh * thigh - gap * gap) / (2 * trunk * thigh + 1e-9)
    behind = reach = 0.0
    for axis in range(FORWARD, LEFT + 1):
        # Forward is where the knees go, which holds even if front and back were mistaken.
        forward = marks[knees, axis] - marks[hips, axis]
        mass = 0.35 * marks[shoulders, axis] + 0.45 * marks[hips, axis] + 0.2 * marks[knees, axis]
        behind, reach = behind + (marks[ankles, axis] - mass) * forward, reach + forward * forward
    measures = (
        (incline(marks, hips, shoulders), 1.0),  # even a doubtful trunk lies along the body
        (incline(marks, knee, knee - KNEE + HIP), marks[knee, TRUST]),
        (math.degrees(math.acos(cosine)), marks[knees, TRUST]),
        ((marks[hips, UP] - marks[ankle, UP]) / leg, marks[ankle, TRUST]),
        (behind / math.sqrt(reach) / leg, marks[ankles, TRUST]),
        (height, 1.0),
    )

    best, least = _OTHER, _WORST_FIT
    for stance in range(len(_RANGES)):
        cost = _COSTS[stance] - _HYSTERESIS * (_POSTURE_OF[stance] == held)
        for k in range(len(measures)):
            measure, trust = measures[k]
            low, high = _RANGES[stance, k, 0], _RANGES[stance, k, 1]
            miss = (abs(measure - (low + high) / 2) - (high - low) / 2) / _TOLERANCES[k]
            if miss > 0:
                cost += miss * miss * (_GUESS + trust * trust)
        if cost < least:
            best, least = _POSTURE_OF[stance], cost
    return best


@kernel
def _lower(marks: np.ndarray, pair: int, leg: float) -> int:
    """The row of the leg that bears weight, unless only the other is seen."""
    left = marks[pair, UP] / leg - marks[pair, TRUST] / 2
    return pair + (marks[pair + 1, UP] / leg - marks[pair + 1, TRUST] / 2 < left)


@kernel
def steady_posture(shares: np.ndarray, held: int, seen: int, elapsed: float, frames: int) -> int:
    """The posture to report after `held`. `shares` is how often each was seen of late."""
    gain = max(1 - math.exp(-elapsed / _SETTLING_TIME), 1 / frames)
    for posture in range(len(shares)):
        shares[posture] += gain * ((posture == seen) - shares[posture])
    return seen if shares[seen] > shares[held] + _LEAD else held
