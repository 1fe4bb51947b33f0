"""Showing a method a patch that is turned, scaled or mirrored, above all as an upright adult."""

import math

import numpy as np

from ..core.jit import kernel
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, ORIGIN, PADDED, SIDE, STRIDE
from ..core.skeleton import BODY, JOINTS
from ..detection.rough import Rough
from .estimate import Estimate, Method, Start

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


class Upright:
    """`method` sees an upright adult, whether the person lies, does a handstand or is four."""

    def __init__(self, method: Method) -> None:
        self._method = method

    def __call__(self, pixels: np.ndarray, rough: Rough) -> Estimate:
        """The `rough` pose tells how they stand."""
        change, pixels, rough = stood_up(pixels, rough)
        estimate = self._method(pixels, rough)
        return estimate if change is None else _changed_back(estimate, change)


class Mirrored:
    """A second opinion: `method` on the patch in a mirror. `twins` pairs the joints."""

    def __init__(self, method: Method, twins: np.ndarray) -> None:
        self._method, self._twins = method, twins

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """It takes no `start`, whose mistakes it would share."""
        return _changed_back(self._method(warp(pixels, MIRROR)), MIRROR).reordered(self._twins)


def stood_up(pixels: np.ndarray, rough: Rough) -> tuple[np.ndarray | None, np.ndarray, Rough]:
    """The change (3, 3) that makes an upright adult, or None; and the two after it."""
    cosine, sine, size = _stance(rough.places)
    if cosine == 1 and size >= _CHILD:
        return None, pixels, rough
    change = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]) / size
    return change, warp(pixels, change), Rough(changed(rough.places, change), rough.beliefs)


def changed(places: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Patch coordinates (..., 3), as `warp` moves them."""
    return (places - MIDDLE) @ change.T + MIDDLE


def _changed_back(estimate: Estimate, change: np.ndarray) -> Estimate:
    """From a `change` that keeps angles."""
    back, paths = change.T / change[2, 2] ** 2, estimate.paths
    paths = None if paths is None else changed(paths, back)
    return estimate._replace(joints=changed(estimate.joints, back), paths=paths, hypotheses=None)


@kernel
def _stance(joints: np.ndarray) -> tuple[float, float, float]:
    """The cosine and sine of a tilt that is worth undoing, and the share of an adult's size."""
    x = y = bones = 0.0
    for j in range(len(_PARENTS)):
        x, y = x + _UPWARDS[j] * joints[j, 0], y + _UPWARDS[j] * joints[j, 1]
        square, parent = 0.0, _PARENTS[j] if _PARENTS[j] >= 0 else j
        for axis in range(3):
            square += (joints[j, axis] - joints[parent, axis]) ** 2
        bones += math.sqrt(square)
    length, size = math.sqrt(x * x + y * y), min(max(bones / _ADULT, _SMALLEST), 1.0)
    if length > _FORESHORTENED and -y < _TILTED * length:
        return -y / length, x / length, size
    return 1.0, 0.0, size


@kernel
def warp(pixels: np.ndarray, change: np.ndarray) -> np.ndarray:
    """A patch's pixels after a linear `change` about its middle, in which depth moves no pixel."""
    result, sources = np.full(PADDED, BACKGROUND, np.uint8), np.empty(SIDE, np.uint32)
    for row in range(SIDE):
        for column in range(SIDE):  # which becomes vector code
            x, y = source_of(column, row, change)
            inside = (abs(x) < MIDDLE) & (abs(y) < MIDDLE)
            source = ORIGIN + np.int32(y + MIDDLE) * STRIDE + np.int32(x + MIDDLE)
            sources[column] = source if inside else 0
        for column in range(SIDE):
            level = pixels[sources[column]]
            if level != BACKGROUND:
                x, y = source_of(column, row, change)
                z = (level + 0.5) / LEVELS_PER_PIXEL - MIDDLE
                z = MIDDLE + change[2, 0] * x + change[2, 1] * y + change[2, 2] * z
                moved = int(min(max(z * LEVELS_PER_PIXEL, 0), BACKGROUND))
                result[np.uint64(ORIGIN + row * STRIDE + column)] = moved
    return result


@kernel
def source_of(column: int, row: int, change: np.ndarray) -> tuple[float, float]:
    """Where a pixel was before a `change`, from the patch's middle."""
    x, y = column + 0.5 - MIDDLE, row + 0.5 - MIDDLE
    scale = 1 / (change[0, 0] * change[1, 1] - change[0, 1] * change[1, 0])
    return (change[1, 1] * x - change[0, 1] * y) * scale, (
        change[0, 0] * y - change[1, 0] * x
    ) * scale
