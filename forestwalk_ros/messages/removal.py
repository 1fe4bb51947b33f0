"""Depth without people, for maps and costmaps.

The people's own pixels are not enough: they stop short of edges, and may lack a hand or a foot.
"""

from collections.abc import Sequence

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED, Window, along_axis, millimetres
from ..core.jit import kernel
from ..core.patch import SIDE
from ..core.person import Person
from ..core.skeleton import Skeleton
from ..detection.segments import connect

# Lengths are in patch pixels, which are 2 cm for a body.
_BESIDE, _ALONG = 5, 7  # how far across the view, and along it, a person's pixels take others too
_REACH, _LIMB = 35, 400  # how far a limb that was overlooked may stick out, and its largest area
_FLYING = 2  # pixels of the image along an outline, which may hang anywhere behind it


def without_people(
    depth: np.ndarray, camera: Camera, people: Sequence[Person], skeleton: Skeleton
) -> np.ndarray:
    """A copy of the image that `people` were found in, along the optical axis, with no reading
    (0, or NaN in floats) on them and close around them."""
    axial = along_axis(depth, camera)[0]
    result, readings, unit = np.array(axial), millimetres(axial), 1000 * skeleton.size / SIDE
    for evidence in (person.evidence for person in people if person.evidence):
        own = evidence.cut_out(depth)
        if (box := own[tight := bounds(own)]).size:
            zoom = unit * camera.fx * np.count_nonzero(box) / box.sum()
            window = _widened(tight, int(_REACH * zoom))
            is_taken = _taken(own[window].copy(), readings[window].copy(), unit, zoom)
            result[window][is_taken] = np.nan if result.dtype.kind == "f" else 0
    return result


def bounds(pixels: np.ndarray) -> Window:
    """The least window around all that is not 0; an empty one for a blank image."""
    if not (rows := np.flatnonzero(pixels.max(axis=1)).tolist()):
        return slice(0, 0), slice(0, 0)
    columns = np.flatnonzero(pixels[rows[0] : rows[-1] + 1].max(axis=0)).tolist()
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _widened(window: Window, margin: int) -> Window:
    rows, columns = (slice(max(one.start - margin, 0), one.stop + margin) for one in window)
    return rows, columns


def _taken(own: np.ndarray, readings: np.ndarray, unit: float, zoom: float) -> np.ndarray:
    """The `readings` that go with a person's `own`. Both are uint16 millimetres, as is `unit`, the
    side of a patch pixel; `zoom` is the same in pixels of the image."""
    stride, along = max(int(zoom), 1), np.float32(_ALONG * unit)
    cells, seeds = readings[::stride, ::stride] % SATURATED, own[::stride, ::stride].copy()

    def slab(seeds: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
        """Per cell, the nearest and the farthest seed around it; or 0 for both."""
        radius = max(round(radius * zoom / stride), 1)
        return -_dilated(-seeds, radius), _dilated(seeds, radius)  # unsigned, so 0 stays the least

    def is_within(near: np.ndarray, far: np.ndarray) -> np.ndarray:
        return (far > 0) & (near < cells + along) & (cells - along < far)

    # A pixel of the background that was taken for the outline must not take its neighbours along.
    seeds = seeds * (seeds < slab(seeds, 2)[0] + 2 * along)
    # What is left of a limb is a small surface that goes on from the person; a wall is a large one.
    rest = (cells * ~is_within(*slab(seeds, _BESIDE))).astype(np.float32) / np.float32(1000)
    labels, count = connect(rest, 1.0)
    is_limb = np.bincount(labels[is_within(*slab(seeds, _BESIDE + 2))], minlength=count) > 0
    is_limb &= np.bincount(labels.ravel(), minlength=count) < _LIMB * (zoom / stride) ** 2
    is_limb[labels[cells > seeds.max() + 2 * along]] = False  # the room between the legs
    is_limb[0] = False

    near, far = slab(np.where(is_limb.take(labels), cells, seeds), _BESIDE)
    outline, around = np.zeros_like(own), _widened(bounds(own), _FLYING)
    outline[around] = _dilated(own[around].copy(), _FLYING)
    return _in_slab(readings, outline, stride, near, far, along) | (own > 0)


@kernel
def _dilated(values: np.ndarray, radius: int) -> np.ndarray:
    """The greatest of the uint16 `values` within a square around each."""
    height, width = values.shape
    result, line = np.zeros((height, width), np.uint16), np.empty(width + 2 * radius, np.uint16)
    for row in range(height):
        for x in range(len(line)):
            line[x] = 0
        middle, target = line[radius:], result[row]
        for y in range(max(row - radius, 0), min(row + radius + 1, height)):
            for x in range(width):
                middle[x] = max(middle[x], values[np.uint64(y), x])
        for shift in range(2 * radius + 1):
            for x in range(width):
                target[x] = max(target[x], line[np.uint64(shift + x)])
    return result


@kernel
def _in_slab(
    readings: np.ndarray,
    outline: np.ndarray,
    stride: int,
    near: np.ndarray,
    far: np.ndarray,
    along: float,
) -> np.ndarray:
    """The `readings` within `along` of their cell's slab; on the `outline`, also any behind it."""
    (height, width), result = readings.shape, np.zeros(readings.shape, np.bool_)
    for row in range(height):
        nearest, farthest = near[row // stride], far[row // stride]
        for cell in range(len(nearest)):
            if farthest[cell]:
                low, high, first = nearest[cell] - along, farthest[cell] + along, cell * stride
                for column in range(np.uint64(first), np.uint64(min(first + stride, width))):
                    z = readings[row, column]
                    result[row, column] = (z > low) & ((z < high) | (outline[row, column] > 0))
    return result
