"""How a patch must be turned and scaled so that it shows an upright adult."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import BODY, JOINTS

_PARENTS = np.array(BODY.parents)
_UPPER = tuple(JOINTS.index(name) for name in ("head", "chest", "left_shoulder", "right_shoulder"))
_LOWER = tuple(j for j, name in enumerate(JOINTS) if name.endswith(("hip", "knee", "ankle")))
_ADULT = 3.8  # metres of bones in a small adult, as the network sees them
_CHILD = 0.88  # a share of that, below which the forests gain by a larger patch
_SMALLEST = 0.5
_TILTED = math.cos(math.radians(35))  # the forests do as well on anyone who leans less
_FORESHORTENED = 0.15  # metres across the view, below which a body has no direction in it


@kernel
def stance(joints: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """From a body's rough joints (15, 3): its own up, its size against an adult's, and whether
    either differs enough from gravity's `up` and from 1 to matter."""
    axis, ray, bones = np.zeros(3), np.zeros(3), 0.0
    for j in range(len(joints)):
        weight, parent = (j in _UPPER) / len(_UPPER) - (j in _LOWER) / len(_LOWER), _PARENTS[j]
        square = 0.0
        for k in range(3):
            axis[k], ray[k] = axis[k] + weight * joints[j, k], ray[k] + joints[j, k]
            square += (joints[j, k] - joints[parent if parent >= 0 else j, k]) ** 2
        bones += math.sqrt(square)
    along = up_along = far = agreement = length = 0.0
    for k in range(3):
        along, up_along, far = (
            along + axis[k] * ray[k],
            up_along + up[k] * ray[k],
            far + ray[k] ** 2,
        )
    for k in range(3):
        axis[k] -= along / far * ray[k]
        agreement, length = agreement + axis[k] * up[k], length + axis[k] ** 2
    # Seen from above, gravity has hardly a direction in the view, and the body's own counts.
    length, level = math.sqrt(length), math.sqrt(max(1 - up_along**2 / far, 0.25))
    is_tilted = length > _FORESHORTENED and agreement < _TILTED * length * level
    for k in range(3):
        axis[k] = axis[k] / length if is_tilted else up[k]
    size = min(max(bones / _ADULT, _SMALLEST), 1.0)
    return axis, size, is_tilted or size < _CHILD
