"""The image on which people are found: upright, undistorted, and of one focal length.

One network thus serves every camera, and the work does not grow with the resolution.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED, Window, along_axis, frozen, millimetres
from ..core.jit import kernel, prefetch

FOCAL = 192.0  # cells; at 3.8 m a cell is as wide as a patch's pixel
CELL_AREA = 1 / FOCAL**2  # at a depth of 1
Cells = tuple[np.ndarray, int, int]  # uint16 millimetres in a box, and its first row and column
_WIDEST = math.tan(math.radians(60))
_ROLL_STEP = 10  # degrees; the networks have seen what remains
_BORDER = 5  # points along each edge of the image that bound the grid
_AHEAD, _PER_LINE = 2, 8  # rows of cells that are fetched ahead, and cells to a cache line or so


class Grid:
    """A camera at the place of `source`, turned back by `roll` degrees about the same axis."""

    def __init__(self, source: Camera, roll: int) -> None:
        cosine, sine = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        self.source, self._roll = source, roll
        self.to_source = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
        ends = (np.linspace(0, size - 1, _BORDER) for size in (source.width, source.height))
        seen = (source.rays(np.dstack(np.meshgrid(*ends))) @ self.to_source).reshape(-1, 3)
        seen = FOCAL * np.nan_to_num(seen[:, :2]).clip(-_WIDEST, _WIDEST)
        low, size = seen.min(axis=0), (np.ptp(seen, axis=0) + 1.001).astype(int)
        self.camera = Camera(size[0], size[1], FOCAL, FOCAL, -low[0], -low[1])
        # x by column and y by row, at a depth of 1
        self.rays = tuple(
            ((np.arange(size[k]) + low[k]) / FOCAL).astype(np.float32) for k in (0, 1)
        )
        self.corner = float(self.rays[0][0]), float(self.rays[1][0])  # the first cell's ray
        rays = self.camera.pixel_rays() @ self.to_source.T
        self._pixels, self.in_view = _nearest(source, source.project(rays))
        if source.distortion:  # far outside the image, a lens model folds back into it
            self.in_view &= np.abs(source.rays(source.project(rays)) - rays).max(axis=-1) < 0.01

    def __reduce__(self) -> tuple:
        return _grid, (self.source, self._roll)

    def sample(self, image: np.ndarray) -> np.ndarray:
        """The grid's cells from an image of `source`; any value where they are not `in_view`."""
        return image.ravel().take(self._pixels)

    def sample_depth(self, depth: np.ndarray) -> np.ndarray:
        """The same for depth, as `millimetres`, without the gaps of registration."""
        # The usual kinds are not converted as a whole.
        is_usual = type(depth) is np.ndarray and depth.dtype == np.float32
        source = frozen(depth, np.float32) if is_usual else millimetres(depth)
        return millimetres(_gather_across_gaps(source, self._pixels))

    def part(self, depth: np.ndarray, window: Window) -> tuple[Window, np.ndarray, np.ndarray]:
        """The box of the image that holds the pixels of some cells; its `millimetres` along the
        axis; and those cells' `sample_depth`."""
        source, pixels = self.source, self._pixels[window]
        rows = pixels // np.uint32(source.width)
        columns = pixels - rows * np.uint32(source.width)
        margin = 2 + int(max(source.fx, source.fy) / FOCAL)  # a cell, and a gap's neighbours
        top, left = (max(int(places.min()) - margin, 0) for places in (rows, columns))
        box = np.s_[top : int(rows.max()) + margin + 1, left : int(columns.max()) + margin + 1]
        part = millimetres(along_axis(depth[box], source, box)[0])
        places = (rows - np.uint32(top)) * np.uint32(part.shape[1]) + (columns - np.uint32(left))
        return box, part, _gather_across_gaps(part, places)

    @cached_property
    def nearest_cells(self) -> np.ndarray:
        """Per pixel of `source`, the flat index of its cell; past the last if it has none."""
        places = self.camera.project(self.source.pixel_rays() @ self.to_source)
        indices, is_covered = _nearest(self.camera, places)
        return np.where(is_covered, indices, self.in_view.size).astype(np.uint32)


def grid_for(camera: Camera, up: np.ndarray) -> Grid:
    """The cached grid in which `up`, in the camera's optical frame, points about upwards."""
    x, y, _ = up.tolist()
    looks_along_gravity = math.hypot(x, y) < 0.2
    roll = camera.roll if looks_along_gravity else math.degrees(math.atan2(-x, -y))
    return _grid(camera, round(roll / _ROLL_STEP) * _ROLL_STEP % 360)


@lru_cache(maxsize=16)
def _grid(camera: Camera, roll: int) -> Grid:
    return Grid(camera, roll)


def _nearest(camera: Camera, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices into a camera's image, and where `pixels` really lie inside it."""
    rounded = np.rint(np.nan_to_num(pixels, nan=-1.0))
    inside = rounded.clip(0, (camera.width - 1, camera.height - 1))
    return (inside @ (1, camera.width)).astype(np.uint32), (inside == rounded).all(axis=-1)


@kernel
def _gather_across_gaps(depth: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`depth.flat[indices]`, where a hole between two readings takes the first of them.

    Depth that is registered to a finer image has empty rows and columns, one pixel wide.
    A pixel beside an outline has a reading on one side alone, so nothing grows.
    """
    result = np.empty(indices.shape, depth.dtype)
    source, (rows, columns), width = depth.flat, indices.shape, depth.shape[1]
    holes, count = np.empty(indices.size + 1, np.uint32), np.uint64(0)
    # A new image is in no cache, and waiting for it would take five times as long as the rest.
    for row in range(rows):
        for column in range(0, columns if row + _AHEAD < rows else 0, _PER_LINE):
            prefetch(depth, indices[row + _AHEAD, column])
        first = count
        for column in range(columns):
            result[row, column] = value = source[indices[row, column]]
            holes[count] = row * columns + column
            count += np.uint64(not _is_reading(value))
        for k in range(first, count, np.uint64(2)):
            prefetch(depth, indices.flat[holes[k]] - width)
            prefetch(depth, indices.flat[holes[k]] + width)
    places, target = indices.flat, result.flat
    for k in range(count):
        at = np.int64(places[holes[k]])
        if width < at < depth.size - width - 1:
            for step in (width + 1, width, 1):
                if _is_reading(source[at - step]) & _is_reading(source[at + step]):
                    target[holes[k]] = source[at - step]
    return result


@kernel
def _is_reading(value: float) -> bool:
    return (value > 0) & (value < SATURATED)
