"""A real camera's noise, read off the flat parts of its own frames."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from .sensor import Sensor

_LAG = 6  # pixels; nearer ones share their error
_FACING = 0.4  # the share of the pixels that count; on a slope, a sideways error adds to the noise
_EDGE = 3.0  # standard deviations from which a bend is taken for an edge or a corner
_STEP_RANGE = 2000, 6000  # millimetres; nearer, whole millimetres are coarser than a sensor's steps
_LEAST = 1e-4  # per metre: the noise and the step of a perfect camera
_SMALL_HOLE = 7  # pixels


def measured_sensor(depths: Sequence[np.ndarray]) -> Sensor:
    """The `noise`, `quantum` and `holes` of the camera that took these uint16 millimetres."""
    quantum = float(np.median([_quantum(depth) for depth in depths]))
    bends = np.concatenate([[0], *map(_bends, depths)])
    spread = max(1.5 * np.median(bends), quantum)
    for _ in range(3):
        spread = np.sqrt(np.mean(bends[bends <= _EDGE * spread] ** 2))
    variance = spread**2 / 6  # of one reading, of which a bend has 1, 2 and 1
    noise = np.sqrt(max(variance - quantum**2 / 12, _LEAST**2))
    lost = np.mean([_small_holes(depth) for depth in depths])
    return Sensor(float(noise), quantum, holes=float(-special.ndtri(np.clip(lost, 1e-5, 0.3))))


def _bends(depth: np.ndarray) -> np.ndarray:
    """Second differences of inverse depth, which are 0 on any plane, where it faces the camera."""
    disparity = 1000 / np.where(depth > 0, depth, np.nan)
    before, middle, after = np.s_[: -2 * _LAG], np.s_[_LAG:-_LAG], np.s_[2 * _LAG :]
    starts = np.array([disparity[middle, before], disparity[before, middle]])
    ends = np.array([disparity[middle, after], disparity[after, middle]])
    bends = np.abs(starts + ends - 2 * disparity[middle, middle])
    is_read = np.isfinite(bends).all(axis=0)
    order = np.argsort(np.hypot(*(ends - starts))[is_read])
    return bends[:, is_read][:, order[: int(_FACING * len(order))]].ravel()


def _quantum(depth: np.ndarray) -> float:
    """The usual step in inverse depth between one reading and the next that occurs."""
    levels = np.unique(depth[depth > 0])
    usual = levels[(levels > _STEP_RANGE[0]) & (levels < _STEP_RANGE[1])]
    steps = -np.diff(1000 / (usual if len(usual) > 8 else levels))
    return max(float(np.median(steps)), _LEAST) if len(steps) > 8 else _LEAST


def _small_holes(depth: np.ndarray) -> float:
    """Their share of the surfaces."""
    covered = ndimage.minimum_filter(ndimage.maximum_filter(depth > 0, _SMALL_HOLE), _SMALL_HOLE)
    return int(np.count_nonzero(covered & (depth == 0))) / max(int(np.count_nonzero(covered)), 1)
