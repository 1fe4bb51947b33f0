"""Showing a method a patch that is turned, scaled or mirrored, above all as an upright adult."""

import math
from collections.abc import Callable

import numpy as np

from ..core.jit import kernel
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, ORIGIN, PADDED, SIDE, STRIDE
from ..core.skeleton import BODY, JOINTS
from ..detection.rough import Rough
from .estimate import Estimate, Method, Start

Look = Callable[[np.ndarray], Rough]  # from a patch's pixels
MIRROR = np.diag([-1.0, 1, 1])

_PARENTS = np.array(BODY.parents)
_UPPER = np.isin(JOINTS, ("head", "chest", "left_shoulder", "right_shoulder"))
_LOWER = np.array([name.endswith(("hip", "knee", "ankle")) for name in JOINTS])
_UPWARDS = _UPPER / _UPPER.sum() - _LOWER / _LOWER.sum()
_ADULT = 190.0  # patch pixels of bones in a small adult, as the network sees them
_CHILD = 0.88  # a share of that, below which the forests gain by a larger patch
_SMALLEST = 0.5
_TILTED = math.cos(math.radians(30))  # the forests do as well on anyone who leans less
_FORESHORTENED = 7.5  # patch pixels across the view, below which a body has no direction in it


class Upright(Method):
    """`method` sees an upright adult, whether the person lies, does a handstand or is four."""

    def __init__(self, method: Method, look: Look) -> None:
        self._method, self._look = method, look

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """Without a rough pose to start from, it looks for one."""
        rough = start if isinstance(start, Rough) else self._look(pixels)
        change, pixels, rough = stood_up(pixels, rough)
        estimate = self._method(pixels, rough)
        return estimate if change is None else _changed_back(estimate, change)


class Warped(Method):
    """A second opinion: `method` on the patch after a `change` (3, 3), with no start."""

    def __init__(self, method: Method, change: np.ndarray, twins: np.ndarray | None) -> None:
        self._method, self._change = method, change
        self._rows = twins if np.linalg.det(change) < 0 else None

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """See `Method`."""
        estimate = _changed_back(self._method(warp(pixels, self._change)), self._change)
        return estimate if self._rows is None else estimate.reordered(self._rows)


def stood_up(pixels: np.ndarray, rough: Rough) -> tuple[np.ndarray | None, np.ndarray, Rough]:
    """The change (3, 3) that makes an upright adult, or None; and the two after it."""
    change, matters = _stance(rough.places)
    if not matters:
        return None, pixels, rough
    return change, warp(pixels, change), Rough(changed(rough.places, change), rough.beliefs)


def changed(places: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Patch coordinates (..., 3), as `warp` moves them."""
    return (places - MIDDLE) @ change.T + MIDDLE


def _changed_back(estimate: Estimate, change: np.ndarray) -> Estimate:
    back, paths = np.linalg.inv(change), estimate.paths
    paths = None if paths is None else changed(paths, back)
    return estimate._replace(joints=changed(estimate.joints, back), paths=paths, hypotheses=None)


@kernel
def _stance(joints: np.ndarray) -> tuple[np.ndarray, bool]:
    x = y = bones = 0.0
    for j in range(len(_PARENTS)):
        x, y = x + _UPWARDS[j] * joints[j, 0], y + _UPWARDS[j] * joints[j, 1]
        square, parent = 0.0, _PARENTS[j] if _PARENTS[j] >= 0 else j
        for axis in range(3):
            square += (joints[j, axis] - joints[parent, axis]) ** 2
        bones += math.sqrt(square)
    length, size = math.sqrt(x * x + y * y), min(max(bones / _ADULT, _SMALLEST), 1.0)
    is_tilted = length > _FORESHORTENED and -y < _TILTED * length
    cosine, sine = (-y / length, x / length) if is_tilted else (1.0, 0.0)
    change = np.zeros((3, 3))
    change[0, 0] = change[1, 1] = cosine / size
    change[0, 1], change[1, 0], change[2, 2] = sine / size, -sine / size, 1 / size
    return change, is_tilted or size < _CHILD


@kernel
def warp(pixels: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A patch's pixels after a linear `change` about its middle, in which depth moves no pixel."""
    result = np.full(PADDED, BACKGROUND, np.uint8)
    for row in range(SIDE):
        for column in range(SIDE):
            x, y = source_of(column, row, change)
            if max(abs(x), abs(y)) < MIDDLE:
                level = pixels[np.uint64(ORIGIN + int(y + MIDDLE) * STRIDE + int(x + MIDDLE))]
                if level != BACKGROUND:
                    z = (level + 0.5) / LEVELS_PER_PIXEL - MIDDLE
                    z = MIDDLE + change[2, 0] * x + change[2, 1] * y + change[2, 2] * z
                    level = int(min(max(z * LEVELS_PER_PIXEL, 0), BACKGROUND))
                    result[np.uint64(ORIGIN + row * STRIDE + column)] = level
    return result


@kernel
def source_of(column: int, row: int, change: np.ndarray) -> tuple[float, float]:
    """Where a pixel was before a `change`, from the patch's middle."""
    x, y = column + 0.5 - MIDDLE, row + 0.5 - MIDDLE
    scale = 1 / (change[0, 0] * change[1, 1] - change[0, 1] * change[1, 0])
    return (change[1, 1] * x - change[0, 1] * y) * scale, (
        change[0, 0] * y - change[1, 0] * x
    ) * scale
