"""How likely each joint is to be within a hit's distance.

A logistic regression per method and joint, fitted on held-out frames, weighs these cues.
"""

import math

import numpy as np

from ..core.jit import kernel
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, ORIGIN, SIDE, STRIDE
from ..core.skeleton import BODY, JOINTS
from ..core.vectors import cross, dot, plus, unit
from ..core.vectors import row as at
from ..detection import rough
from ..modelfile import calibration as cue

HIT = 5.0  # patch pixels: a body's 10 cm
_SPACING = 4  # between the pixels that a skeleton must explain
_GIRTH = 8.5  # a pixel this near to a bone is explained by it
_INSIDE = 3.0  # how far behind the skin a joint in a limb lies
_BESIDE = 2  # patch pixels off the body, by which a joint in a thin limb may well lie
GUESSED = 0.5  # the most confidence in a joint of which nothing is seen
_PARENTS = np.array(BODY.parents)
_CHEST, _BELLY, _SHOULDERS, _ELBOWS, _WRISTS = map(
    JOINTS.index, ("chest", "belly", "left_shoulder", "left_elbow", "left_wrist")
)
# As shares of the upper arm's length: an elbow clears the trunk this far out, or this far before or
# behind it; and a shorter arm is a stump.
_CLEAR, _BEFORE, _STUMP = 0.08, 0.35, 0.65
_SURE_HAND = 0.92  # the confidence in a wrist that shows an arm to be there, however close


@kernel
def joint_cues(
    pixels: np.ndarray,
    joints: np.ndarray,
    own: np.ndarray,
    parents: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """The cues (J, GUIDED_CUES), of which those past CUES are 0.

    `own` is the method's own confidence, and `lengths` are the usual ones of the bones.
    """
    count = len(joints)
    cues = np.zeros((count, cue.GUIDED_CUES))
    explained, stretch, mean_own = _explained(pixels, joints, parents), 0.0, 0.0
    for j in range(count):
        cues[j, cue.OWN] = _logit(own[j])
        column, row = min(max(joints[j, 0], 0), SIDE - 1), min(max(joints[j, 1], 0), SIDE - 1)
        level = pixels[ORIGIN + int(row) * STRIDE + int(column)]
        if level == BACKGROUND:  # hidden, or out of view
            cues[j, cue.HIDDEN] = 1
        else:
            cues[j, cue.DEPTH] = min(
                abs(joints[j, 2] - level / LEVELS_PER_PIXEL - _INSIDE) / 10, 1.5
            )
        if parents[j] >= 0:
            square = 0.0
            for axis in range(3):
                square += (joints[j, axis] - joints[parents[j], axis]) ** 2
            cues[j, cue.STRETCH] = min(abs(np.sqrt(square) / lengths[j] - 1), 1.0)
        stretch, mean_own = (
            stretch + cues[j, cue.STRETCH] / count,
            mean_own + cues[j, cue.OWN] / count,
        )
    for j in range(count):
        parent = parents[j] if parents[j] >= 0 else j
        cues[j, cue.BIAS], cues[j, cue.PARENT_OWN] = 1, cues[parent, cue.OWN]
        cues[j, cue.MEAN_OWN], cues[j, cue.MEAN_STRETCH] = mean_own, stretch
        cues[j, cue.PARENT_MISPLACED] = cues[parent, cue.HIDDEN] + cues[parent, cue.DEPTH]
        cues[j, cue.EXPLAINED] = explained
    return cues


@kernel
def calibrated(
    pixels: np.ndarray,
    joints: np.ndarray,
    own: np.ndarray,
    parents: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """float32 confidences (J)."""
    return _weighed(joint_cues(pixels, joints, own, parents, lengths), weights)


@kernel
def guided_cues(
    pixels: np.ndarray,
    joints: np.ndarray,
    own: np.ndarray,
    beliefs: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """The cues (15, GUIDED_CUES) of joints that came from a rough pose with `beliefs`."""
    cues = joint_cues(pixels, joints, own, _PARENTS, lengths)
    for j in range(len(joints)):
        parent = _PARENTS[j] if _PARENTS[j] >= 0 else j
        cues[j, cue.SEEN] = _logit(beliefs[j, rough.SEEN])
        cues[j, cue.PARENT_SEEN] = _logit(beliefs[parent, rough.SEEN])
        cues[j, cue.HEAT] = _logit(beliefs[j, rough.HEAT])
    return cues


@kernel
def guided_confidence(
    pixels: np.ndarray,
    joints: np.ndarray,
    cues: np.ndarray,
    beliefs: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """float32 (15). A guess may well be right, but is never given as more than a guess."""
    confidence = _weighed(cues, weights)
    for j in range(len(joints)):
        if beliefs[j, rough.SEEN] < 0.5 or not _is_on_the_body(pixels, joints[j, 0], joints[j, 1]):
            confidence[j] = min(confidence[j], GUESSED)
    for side in range(2):
        if confidence[_WRISTS + side] < _SURE_HAND and _is_no_arm(joints, lengths, side):
            for j in (_ELBOWS + side, _WRISTS + side):
                confidence[j] = min(confidence[j], GUESSED)
    return confidence


@kernel
def _is_no_arm(joints: np.ndarray, lengths: np.ndarray, side: int) -> bool:
    """An arm that is not there is made up: in its stump, or along the edge of the trunk."""
    shoulder, elbow = at(joints, _SHOULDERS + side), at(joints, _ELBOWS + side)
    arm, spine = plus(elbow, -1.0, shoulder), plus(at(joints, _BELLY), -1.0, at(joints, _CHEST))
    out = unit(plus(shoulder, -1.0, at(joints, _SHOULDERS + 1 - side)), (1.0, 0.0, 0.0))
    length, down = math.sqrt(dot(arm, arm)), unit(spine, (0.0, 1.0, 0.0))
    ahead = abs(dot(arm, cross(out, down)))
    is_within = dot(arm, down) > 0 and dot(arm, out) < _CLEAR * length and ahead < _BEFORE * length
    return is_within or length < _STUMP * lengths[_ELBOWS + side]


@kernel
def _is_on_the_body(pixels: np.ndarray, x: float, y: float) -> bool:
    column, row = int(min(max(x, 0), SIDE - 1)), int(min(max(y, 0), SIDE - 1))
    for v in range(row - _BESIDE, row + _BESIDE + 1):
        for u in range(column - _BESIDE, column + _BESIDE + 1):
            if pixels[ORIGIN + v * STRIDE + u] != BACKGROUND:
                return True
    return False


@kernel
def _logit(share: float) -> float:
    return np.log((share + 0.02) / (1.02 - share))


@kernel
def _weighed(cues: np.ndarray, weights: np.ndarray) -> np.ndarray:
    confidence = np.empty(len(cues), np.float32)
    for j in range(len(cues)):
        logit = 0.0
        for c in range(weights.shape[1]):
            logit += cues[j, c] * weights[j, c]
        confidence[j] = 1 / (1 + np.exp(-logit))
    return confidence


@kernel
def _explained(pixels: np.ndarray, joints: np.ndarray, parents: np.ndarray) -> float:
    f32 = np.float32
    points, count = np.empty((3, (SIDE // _SPACING) ** 2), f32), 0
    for row in range(0, SIDE, _SPACING):
        for column in range(0, SIDE, _SPACING):
            level = pixels[np.uint64(ORIGIN + row * STRIDE + column)]
            if level != BACKGROUND:
                points[0, count], points[1, count] = column + 0.5, row + 0.5
                points[2, count] = level / LEVELS_PER_PIXEL + _INSIDE
                count += 1
    near = np.zeros(count, np.bool_)
    for j in range(len(joints)):
        parent = parents[j] if parents[j] >= 0 else j
        x0, y0, z0 = f32(joints[parent, 0]), f32(joints[parent, 1]), f32(joints[parent, 2])
        ax, ay, az = f32(joints[j, 0]) - x0, f32(joints[j, 1]) - y0, f32(joints[j, 2]) - z0
        inverse = f32(1) / (ax * ax + ay * ay + az * az + f32(1e-6))
        for i in range(count):
            x, y, z = points[0, i] - x0, points[1, i] - y0, points[2, i] - z0
            t = min(max((x * ax + y * ay + z * az) * inverse, f32(0)), f32(1))
            x, y, z = x - t * ax, y - t * ay, z - t * az
            near[i] |= x * x + y * y + z * z < f32(_GIRTH**2)
    explained = 0
    for i in range(count):
        explained += near[i]
    return explained / count if count else 1.0
