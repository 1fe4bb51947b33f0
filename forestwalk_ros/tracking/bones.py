"""A skeleton that holds together: its bones' lengths, and its fit to the joints that were seen."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.vectors import any_across, between, dot, plus, put, row, towards, unit

LENGTH, WEIGHT = range(2)  # the columns of what is known of the bones (J, 2)
_MOST_WEIGHT = 600.0  # confident readings, after which the oldest fade
_ODD = 0.25  # of a bone's length: a reading that differs by this counts half
_SWING = 30.0  # radians a second, which only a thrower's forearm exceeds
_SWEEPS = 10  # over all bones; more change a joint by under a millimetre


@kernel
def learn_bones(
    bones: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    plan: np.ndarray,
    equals: np.ndarray,
) -> None:
    """Add a pose to each bone's mean length, by the confidence of its ends. Twins share theirs."""
    for step in range(len(plan)):
        joint, parent = plan[step, 0], plan[step, 1]
        if parent >= 0:
            bone, known = between(joints, parent, joint), bones[joint, WEIGHT]
            surprise = math.sqrt(dot(bone, bone)) - bones[joint, LENGTH]
            trust, odd = confidence[joint] * confidence[parent], _ODD * bones[joint, LENGTH] + 1e-9
            weight = (trust * trust + 1e-3) / (1 + min(known, 1) * surprise * surprise / odd / odd)
            length = bones[joint, LENGTH] + surprise * weight / (known + weight)
            for own in (joint, equals[joint]):
                bones[own, LENGTH], bones[own, WEIGHT] = length, min(known + weight, _MOST_WEIGHT)


@kernel
def fit_bones(
    fitted: np.ndarray,
    loose: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    bones: np.ndarray,
    plan: np.ndarray,
    elapsed: float,
) -> None:
    """Renew `fitted` (J, 3), which is `elapsed` seconds old, with a rigid skeleton near `joints`.

    As in position-based dynamics (Müller et al. 2007), each bone in turn moves its two ends until
    it has its length, and the doubtful end gives way. `loose` (J, 3) is room to work in.
    """
    for j in range(len(joints)):
        put(loose, j, row(joints, j))
    for _ in range(_SWEEPS):
        for step in range(len(plan)):
            joint, parent = plan[step, 0], plan[step, 1]
            if parent >= 0:
                bone = between(loose, parent, joint)
                excess = 1 - bones[joint, LENGTH] / max(math.sqrt(dot(bone, bone)), 1e-6)
                own, other = _variance(confidence[joint]), _variance(confidence[parent])
                put(loose, joint, plus(row(loose, joint), -excess * own / (own + other), bone))
                put(loose, parent, plus(row(loose, parent), excess * other / (own + other), bone))
    for step in range(len(plan)):  # outwards from the root, which makes the lengths exact
        joint, parent = plan[step, 0], plan[step, 1]
        place = row(loose, joint)
        put(loose, joint, row(fitted, joint))  # where it was, for its children
        if parent >= 0:
            last = unit(between(loose, parent, joint), (0.0, 1.0, 0.0))
            aim = unit(plus(place, -1.0, row(fitted, parent)), last)
            aim = towards(last, aim, _SWING * elapsed, any_across(last))
            place = plus(row(fitted, parent), bones[joint, LENGTH], aim)
        put(fitted, joint, place)


@kernel
def _variance(confidence: float) -> float:
    """Of a joint's error, in any unit: it grows fourfold in size as the confidence falls to 0."""
    spread = 1.3 - confidence
    return spread * spread
