"""A depth image on its grid, and the parts that are cut out of it."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.camera import CX, CY, Camera
from ..core.depth import SATURATED, along_axis, millimetres
from ..core.frame import Frame
from ..core.jit import Narrow, kernel
from ..core.patch import DISTANCE, SCALE, Patch, make_patch
from .floor import find_floor
from .grid import CELL_AREA, Grid, grid_for
from .segments import gap

# How far the floor's normal may be from `up`: when that is measured, and when it is assumed.
KNOWN_TILT, UNKNOWN_TILT = math.cos(math.radians(15)), math.cos(math.radians(55))
_ASKEW = math.tan(math.radians(15))  # a floor that slopes more across the grid turns the grid


class Region(NamedTuple):
    """A region of interest: rows and columns of the grid, and metres."""

    top: int = 0
    bottom: int = 2**20
    left: int = 0
    right: int = 2**20
    near: float = 0.0
    far: float = math.inf

    @property
    def window(self) -> tuple[slice, slice]:
        """As an index into the grid."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Body(NamedTuple):
    """What a detector finds."""

    cells: np.ndarray  # uint16 millimetres within `region`, 0 off the body
    region: Region
    grid: Grid
    patch: Patch  # whose view is in the optical frame
    score: float = 1.0  # from 0 to 1: that it is somebody
    pose: np.ndarray | None = None  # (J, 3): rough joints in the optical frame, or NaN
    is_distinct: bool = False  # known to be no piece of another body, however close that is

    @property
    def logit(self) -> float:
        """Of the score."""
        return math.log((self.score + 1e-15) / (1 - self.score + 1e-15))

    def with_logit(self, logit: float) -> "Body":
        """With that score."""
        return self._replace(score=(1 + math.tanh(logit / 2)) / 2)

    def distance(self) -> float:
        """Metres from the camera to its centre."""
        return self.patch.view[DISTANCE]

    @property
    def cut_out(self) -> Callable[[np.ndarray], np.ndarray]:
        """From the frame's depth to millimetres with all but this body 0. It pickles small."""
        return partial(_cut_out, self.cells, self.region, self.grid)


def _cut_out(cells: np.ndarray, region: Region, grid: Grid, depth: np.ndarray) -> np.ndarray:
    whole = np.zeros(grid.in_view.shape, np.uint16)
    whole[region.window] = cells
    return _near_to(millimetres(along_axis(depth, grid.source)[0]), grid.enlarge(whole))


class Scene(NamedTuple):
    """A frame on its grid. Directions are in the grid's frame."""

    grid: Grid
    metres: np.ndarray  # float32; 0 where there is no reading in range
    up: np.ndarray
    floor: np.ndarray = np.zeros(4)  # as `find_floor` gives it
    mask: np.ndarray | None = None  # the frame's, per cell
    time: float | None = None  # in a video: seconds, which always advance

    @classmethod
    def of(cls, depth: np.ndarray, camera: Camera, up: np.ndarray, near: int, far: int) -> "Scene":
        """`depth` is along the axis, `up` in the optical frame; `near` and `far` millimetres."""
        grid = grid_for(camera, up)
        metres = _metres(grid.sample_depth(depth), grid.in_view, near, far)
        return cls(grid, metres, up @ grid.to_source)

    def optical_floor(self) -> np.ndarray | None:
        """The floor (4) in the optical frame, if there is one."""
        if not self.floor[3]:
            return None
        floor = self.floor.copy()
        floor[:3] = self.grid.to_source @ self.up
        return floor

    def with_floor(self, min_cosine: float = UNKNOWN_TILT) -> "Scene":
        """With its floor, if one lies within acos(`min_cosine`) of `up`, and that as its `up`."""
        floor = find_floor(self.metres, *self.grid.rays, self.up, min_cosine, CELL_AREA)
        return (
            Scene(self.grid, self.metres, floor[:3], floor, self.mask, self.time)
            if floor[3]
            else self
        )

    def body(
        self, labels: np.ndarray, label: int, size: float, within: Region = Region()
    ) -> Body | None:
        """The cells that have one of the int32 `labels`, which cover the region `within`."""
        cells, bounds = _cut(self.metres, labels, label, within.top, within.left)
        region = Region(*bounds)
        patch = self.patch(cells, region, size)
        return patch and Body(cells, region, self.grid, patch)

    def patch(self, cells: np.ndarray, region: Region, size: float) -> Patch | None:
        """Of a body's `cells`, for a skeleton of `size` metres; None if they are too few."""
        lens = self.grid.camera.lens.copy()
        lens[CX] -= region.left
        lens[CY] -= region.top
        if patch := make_patch(millimetres(cells), lens, self.up, size):
            patch.view[:SCALE] = patch.view[:SCALE] @ self.grid.to_source.T
        return patch


def survey(
    frame: Frame,
    with_floor: bool,
    limits: tuple[int, int] = (1, SATURATED - 1),
    time: float | None = None,
) -> Scene:
    """The scene of a frame's readings within `limits` millimetres, levelled if `with_floor`."""
    depth, camera = along_axis(frame.depth, frame.camera)[0], frame.camera
    scene = Scene.of(depth, camera, camera.up if frame.up is None else frame.up, *limits)
    if with_floor:
        scene = scene.with_floor(UNKNOWN_TILT if frame.up is None else KNOWN_TILT)
        if abs(scene.up[0]) > _ASKEW * -scene.up[1] and scene.up[1] < -0.5:
            scene = Scene.of(depth, camera, scene.grid.to_source @ scene.up, *limits)
            scene = scene.with_floor(KNOWN_TILT)
    mask = None if frame.mask is None else scene.grid.sample(frame.mask)
    return Scene(scene.grid, scene.metres, scene.up, scene.floor, mask, time)


@kernel
def _metres(cells: np.ndarray, in_view: np.ndarray, near: int, far: int) -> np.ndarray:
    result = np.empty(cells.shape, np.float32)
    source, seen, target = cells.ravel(), in_view.ravel(), result.ravel()
    low, span = np.uint16(near), np.uint16(far - near)
    for i in range(len(source)):
        usable = (np.uint16(source[i] - low) <= span) & seen[i]
        target[i] = np.float32(source[i]) * (np.float32(0.001) if usable else np.float32(0))
    return result


@kernel
def _cut(
    metres: np.ndarray, labels: np.ndarray, label: int, row: int, column: int
) -> tuple[np.ndarray, tuple[Narrow, ...]]:
    """The label's cells in their box, and its region. `labels` starts at `row` and `column`."""
    height, width = labels.shape
    in_column, top, bottom, wanted = np.zeros(width, np.bool_), height, 0, np.int32(label)
    for y in range(height):
        line, in_row = labels[y], False
        for x in range(width):
            in_column[x] |= line[x] == wanted
            in_row |= line[x] == wanted
        if in_row:
            top, bottom = min(top, y), y + 1
    left, right = np.argmax(in_column), width - np.argmax(in_column[::-1])
    cells = np.empty((max(bottom - top, 0), right - left), np.uint16)
    for y in range(top, bottom):
        line, depths, target = labels[y, left:], metres[row + y, column + left :], cells[y - top]
        for x in range(right - left):
            reading = np.int32(depths[x] * np.float32(1000) + np.float32(0.5))
            target[x] = reading if line[x] == wanted else np.int32(0)
    near, far, flat = np.uint16(65535), np.uint16(0), cells.ravel()
    for i in range(len(flat)):
        near, far = min(near, np.uint16(flat[i] - np.uint16(1))), max(far, flat[i])
    return cells, (row + top, row + bottom, column + left, column + right, near / 1000, far / 1000)


@kernel
def _near_to(depth: np.ndarray, expected: np.ndarray) -> np.ndarray:
    result = np.empty(depth.shape, np.uint16)
    source, guide, target = depth.ravel(), expected.ravel(), result.ravel()
    for i in range(len(source)):
        z = np.float32(guide[i]) * np.float32(0.001)
        is_near = abs(np.float32(source[i]) * np.float32(0.001) - z) < gap(z)
        target[i] = source[i] if is_near & (guide[i] != 0) else np.uint16(0)
    return result
