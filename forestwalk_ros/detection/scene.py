"""A depth image on its grid, and the parts that are cut out of it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED, Window, along_axis, frozen
from ..core.frame import Frame
from ..core.jit import kernel
from ..core.patch import DISTANCE, Patch, make_patch
from .floor import closeness, find_floor
from .grid import CELL_AREA, Grid, grid_for
from .pixels import cut_out
from .rough import Rough

# How far the floor's normal may be from `up`: when that is measured, and when it is assumed.
KNOWN_TILT, UNKNOWN_TILT = math.cos(math.radians(15)), math.cos(math.radians(55))
_ASKEW = math.tan(math.radians(15))  # a floor that slopes more across the grid turns the grid
# In a video the floor is kept for this many seconds, while this share of its `closeness` is left:
# a camera that shifts by about a centimetre loses more.
_LASTS, _HOLDS = 0.5, 0.9


class Carry(NamedTuple):
    """How far a body has been carried since the body network saw it."""

    seconds: float = 0.0
    frames: int = 0
    change: float = 0.0  # the share of it that has changed, summed over those frames


class Body(NamedTuple):
    """What a detector finds."""

    cells: np.ndarray  # uint16 millimetres within `window`, 0 off the body
    window: Window  # the region of interest, as an index into the grid
    grid: Grid
    patch: Patch  # whose view is in the optical frame
    score: float = 1.0  # from 0 to 1: that it is somebody
    rough: Rough | None = None  # in the optical frame
    is_distinct: bool = False  # known to be no piece of another body, however close that is
    joints: np.ndarray | None = None  # float32, in the optical frame, once they are known
    carry: Carry | None = None  # if the body network has seen it

    def distance(self) -> float:
        """Metres from the camera to its centre."""
        return self.patch.view[DISTANCE]

    @property
    def cut_out(self) -> Callable[[np.ndarray], np.ndarray]:
        """From the frame's depth to millimetres with all but this body 0. It pickles small."""
        return partial(cut_out, self.cells, self.window, self.grid)


class Scene(NamedTuple):
    """A frame on its grid. Directions are in the grid's frame."""

    grid: Grid
    metres: np.ndarray  # float32; 0 where there is no reading in range
    up: np.ndarray
    floor: np.ndarray = np.zeros(4)  # as `find_floor` gives it
    mask: np.ndarray | None = None  # the frame's, per cell
    time: float | None = None  # in a video: seconds, which always advance
    found: tuple[float, float] = -math.inf, 0.0  # in a video: the floor's time and `closeness`

    @classmethod
    def of(cls, depth: np.ndarray, camera: Camera, up: np.ndarray, near: int, far: int) -> "Scene":
        """`depth` is along the axis, `up` in the optical frame; `near` and `far` millimetres."""
        grid = grid_for(camera, up)
        metres = _metres(grid.sample_depth(depth), grid.in_view, near, far)
        return cls(grid, metres, up.dot(grid.to_source))

    def optical_floor(self) -> np.ndarray | None:
        """The floor (4) in the optical frame, if there is one."""
        if not self.floor[3]:
            return None
        floor = self.floor.copy()
        floor[:3] = self.grid.to_source.dot(self.up)
        return floor

    def with_floor(self, min_cosine: float = UNKNOWN_TILT) -> "Scene":
        """With its floor, if one lies within acos(`min_cosine`) of `up`, and that as its `up`."""
        floor = find_floor(self.metres, *self.grid.rays, self.up, min_cosine, CELL_AREA)
        return self._replace(up=floor[:3], floor=floor) if floor[3] else self

    def body(self, cells: np.ndarray, top: int, left: int, size: float, **more: Any) -> Body | None:
        """Of uint16 millimetres that start at a row and a column of the grid, for a skeleton of
        `size` metres; None if they are too few. `more` are its other fields."""
        window = slice(top, top + len(cells)), slice(left, left + cells.shape[1])
        lens, turn = self.grid.camera.lens, self.grid.to_source
        readings = frozen(cells, np.uint16)
        patch = make_patch(readings, lens, self.up, size, corner=(top, left), turn=turn)
        return patch and Body(cells, window, self.grid, patch, **more)


def survey(
    frame: Frame,
    with_floor: bool,
    limits: tuple[int, int] = (1, SATURATED - 1),
    time: float | None = None,
    before: Scene | None = None,
) -> Scene:
    """The scene of a frame's readings within `limits` millimetres, levelled if `with_floor`.

    `before` is the video's last scene, whose floor may still hold.
    """
    depth, camera = along_axis(frame.depth, frame.camera)[0], frame.camera
    scene = Scene.of(depth, camera, camera.up if frame.up is None else frame.up, *limits)
    up, floor, found = scene.up, scene.floor, scene.found
    if with_floor and before and time is not None and _floor_holds(before, scene, time):
        up, floor, found = before.up, before.floor, before.found
    elif with_floor:
        scene = scene.with_floor(UNKNOWN_TILT if frame.up is None else KNOWN_TILT)
        x, y, _ = scene.up.tolist()
        if abs(x) > _ASKEW * -y and y < -0.5:
            scene = Scene.of(depth, camera, scene.grid.to_source @ scene.up, *limits)
            scene = scene.with_floor(KNOWN_TILT)
        up, floor = scene.up, scene.floor
        if time is not None and floor[3]:
            found = time, closeness(scene.metres, *scene.grid.rays, floor)
    mask = None if frame.mask is None else scene.grid.sample(frame.mask)
    return Scene(scene.grid, scene.metres, up, floor, mask, time, found)


def _floor_holds(before: Scene, scene: Scene, time: float) -> bool:
    since, at_first = before.found
    return (
        before.grid is scene.grid
        and time - since < _LASTS
        and closeness(scene.metres, *scene.grid.rays, before.floor) > _HOLDS * at_first
    )


@kernel
def _metres(cells: np.ndarray, in_view: np.ndarray, near: int, far: int) -> np.ndarray:
    result = np.empty(cells.shape, np.float32)
    source, seen, target = cells.flat, in_view.flat, result.flat
    low, span = np.uint16(near), np.uint16(far - near)
    for i in range(cells.size):
        usable = (np.uint16(source[i] - low) <= span) & seen[i]
        target[i] = np.float32(source[i]) * (np.float32(0.001) if usable else np.float32(0))
    return result
