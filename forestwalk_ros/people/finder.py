"""Cutting the bodies out of a scene."""

import math
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..depth import SATURATED, millimetres
from ..errors import SettingError
from ..jit import kernel
from ..skeleton import Skeleton
from .floor import find_floor
from .geometry import label_people
from .grid import Grid, grid_for
from .segments import connect, gap, measure

MAX_BODIES = 64
# How far the floor's normal may be from `up`: when that is measured, and when it is assumed.
_KNOWN_TILT, _UNKNOWN_TILT = math.cos(math.radians(15)), math.cos(math.radians(55))


class Body(NamedTuple):
    """One body, on a coarse grid."""

    depth: np.ndarray  # uint16 millimetres, 0 off the body
    grid: Grid
    up: np.ndarray
    guessed: bool  # found by its size alone, and so perhaps furniture

    def cut_out(self, depth: np.ndarray) -> np.ndarray:
        """The full image in millimetres, with all but this body 0."""
        return _near_to(millimetres(depth), self.grid.enlarge(self.depth, depth.shape))


def find_bodies(
    depth: np.ndarray,
    camera: Camera,
    skeleton: Skeleton,
    *,
    mask: np.ndarray | None = None,
    up: np.ndarray | None = None,
    near: int = 1,
    far: int = SATURATED - 1,
) -> list[Body]:
    """Nearest first, among the pixels from `near` to `far` millimetres."""
    grid = grid_for(camera)
    cells = millimetres(grid.sample(depth))
    metres = _metres(cells, near, far)
    tilt = _UNKNOWN_TILT if up is None else _KNOWN_TILT
    up = camera.up if up is None else _direction(up)
    cell_area = 1 / (grid.camera.fx * grid.camera.fy)
    guessed = mask is None and skeleton.finder == "people"
    if guessed:
        floor = find_floor(metres, grid.rays, up, tilt, cell_area)
        up = floor[:3] if floor[3] else up
        labels, segments = label_people(metres, grid, up, floor)
    else:
        if mask is None:
            labels, count = _label_nearest(metres, grid, skeleton.size, cell_area)
        else:
            labels, count = _label_mask(metres, grid.sample(_checked(mask, depth.shape)))
        segments = measure(metres, grid.rays, labels, count, np.eye(3), cell_area)
        segments["cells"][segments["area"] < (skeleton.size / 25) ** 2] = 0
    found = np.flatnonzero(segments["cells"])
    found = found[np.argsort(segments["depth"][found])][:MAX_BODIES]
    return [Body(_only(cells, labels, label), grid, up, guessed) for label in found]


def _label_mask(metres: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, int]:
    """A mask with one value besides 0 does not tell people apart, so large steps in depth do."""
    values, labels = np.unique(np.append(0, mask * (metres > 0)), return_inverse=True)
    if len(values) <= 2:
        return connect(metres * (mask != 0), 5.0)
    return labels[1:].reshape(mask.shape).astype(np.int32), len(values)


def _label_nearest(
    metres: np.ndarray, grid: Grid, size: float, cell_area: float
) -> tuple[np.ndarray, int]:
    """The nearest piece that is no speck, as far as the skeleton can reach from its nearest point."""
    labels, count = connect(metres, 1.0)
    areas = np.bincount(labels.ravel(), metres.ravel() ** 2 * cell_area, count)
    depths = np.where((areas > (size / 12) ** 2)[labels], metres, np.inf)
    tip = np.unravel_index(depths.argmin(), depths.shape)
    points = np.dstack([*(grid.rays * metres), metres])
    in_reach = np.linalg.norm(points - points[tip], axis=-1) < 0.55 * size
    return (in_reach & (labels == labels[tip]) & np.isfinite(depths)).astype(np.int32), 2


def _checked(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape != shape:
        raise SettingError(f"the mask has the shape {mask.shape}, but the depth {shape}")
    if mask.dtype.kind not in "biu" or (mask.dtype.kind == "i" and mask.min() < 0):
        raise SettingError("the mask must hold booleans, or 0 for nobody and a number per person")
    return mask


def _direction(up: np.ndarray) -> np.ndarray:
    try:
        vector = np.array(up, np.float64).reshape(3)
    except (TypeError, ValueError) as error:
        raise SettingError(f"up must be three numbers, not {up!r}") from error
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise SettingError(f"up must be a direction, not {up!r}")
    return vector / length


@kernel
def _metres(cells: np.ndarray, near: int, far: int) -> np.ndarray:
    result = np.empty(cells.shape, np.float32)
    source, target = cells.ravel(), result.ravel()
    for i in range(len(source)):
        target[i] = np.float32(source[i] if near <= source[i] <= far else 0) * np.float32(0.001)
    return result


@kernel
def _only(cells: np.ndarray, labels: np.ndarray, label: int) -> np.ndarray:
    result = np.empty(cells.shape, np.uint16)
    source, numbers, target = cells.ravel(), labels.ravel(), result.ravel()
    for i in range(len(source)):
        target[i] = source[i] * (numbers[i] == label)
    return result


@kernel
def _near_to(depth: np.ndarray, expected: np.ndarray) -> np.ndarray:
    result = np.zeros(depth.shape, np.uint16)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            z = expected[y, x] / 1000
            if z and abs(depth[y, x] / 1000 - z) < gap(z):
                result[y, x] = depth[y, x]
    return result
