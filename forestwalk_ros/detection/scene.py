"""A depth image on its grid, and the parts that are cut out of it."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED, along_axis, frozen, millimetres
from ..core.frame import Frame
from ..core.jit import kernel
from ..core.patch import DISTANCE, Patch, make_patch
from .floor import find_floor
from .grid import CELL_AREA, Grid, grid_for
from .rough import Rough
from .segments import gap

# How far the floor's normal may be from `up`: when that is measured, and when it is assumed.
KNOWN_TILT, UNKNOWN_TILT = math.cos(math.radians(15)), math.cos(math.radians(55))
_ASKEW = math.tan(math.radians(15))  # a floor that slopes more across the grid turns the grid


class Body(NamedTuple):
    """What a detector finds."""

    cells: np.ndarray  # uint16 millimetres within `window`, 0 off the body
    window: tuple[slice, slice]  # the region of interest, as an index into the grid
    grid: Grid
    patch: Patch  # whose view is in the optical frame
    score: float = 1.0  # from 0 to 1: that it is somebody
    rough: Rough | None = None  # in the optical frame
    is_distinct: bool = False  # known to be no piece of another body, however close that is
    origin: "tuple[Body, Scene] | None" = None  # in an earlier frame, if it was carried over

    def distance(self) -> float:
        """Metres from the camera to its centre."""
        return self.patch.view[DISTANCE]

    @property
    def cut_out(self) -> Callable[[np.ndarray], np.ndarray]:
        """From the frame's depth to millimetres with all but this body 0. It pickles small."""
        return partial(_cut_out, self.cells, self.window, self.grid)


def _cut_out(
    cells: np.ndarray, window: tuple[slice, slice], grid: Grid, depth: np.ndarray
) -> np.ndarray:
    depth = millimetres(along_axis(depth, grid.source)[0])
    own = np.zeros(grid.in_view.shape, np.uint16)
    own[window] = cells
    rows, columns = (slice(max(part.start - 1, 0), part.stop + 1) for part in window)
    is_near = np.zeros(own.shape, bool)
    is_near[rows, columns] = True
    return _own_pixels(depth, grid.nearest_cells, is_near, own, grid.sample_depth(depth))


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
        return self._replace(up=floor[:3], floor=floor) if floor[3] else self

    def body(self, cells: np.ndarray, top: int, left: int, size: float) -> Body | None:
        """Of uint16 millimetres that start at a row and a column of the grid, for a skeleton of
        `size` metres; None if they are too few."""
        window = np.s_[top : top + cells.shape[0], left : left + cells.shape[1]]
        patch = self.patch(cells, top, left, size, self.up)
        return patch and Body(cells, window, self.grid, patch)

    def patch(
        self, cells: np.ndarray, top: int, left: int, size: float, up: np.ndarray
    ) -> Patch | None:
        """As for `body`, turned so that `up` is at the top."""
        lens, turn = self.grid.camera.lens, self.grid.to_source
        return make_patch(frozen(cells, np.uint16), lens, up, size, corner=(top, left), turn=turn)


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
    return scene._replace(mask=mask, time=time)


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
def _own_pixels(
    depth: np.ndarray,
    cell_of: np.ndarray,
    is_near: np.ndarray,
    own: np.ndarray,
    sampled: np.ndarray,
) -> np.ndarray:
    """A pixel goes with its cell; or, across an edge from that, with a cell around it."""
    result, (height, width) = np.zeros(depth.shape, np.uint16), own.shape
    source, cells, target, nearby = depth.ravel(), cell_of.ravel(), result.ravel(), is_near.ravel()
    for i in range(len(source)):
        if cells[i] < len(nearby) and nearby[cells[i]] and 0 < source[i] < SATURATED:
            row, column = divmod(np.int64(cells[i]), width)
            z, reach = np.float32(source[i]), 1000 * gap(np.float32(source[i] / 1000))
            if abs(z - sampled[row, column]) < reach:
                target[i] = source[i] * (own[row, column] > 0)
                continue
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(column - 1, 0), min(column + 2, width)):
                    if own[y, x] and abs(z - own[y, x]) < reach:
                        target[i] = source[i]
    return result
