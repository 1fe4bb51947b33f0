"""Depth without people, for maps and costmaps.

The people's own pixels are not enough: they stop short of edges, and may lack a hand or a foot.
"""

from collections.abc import Sequence

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED, along_axis, millimetres
from ..core.patch import SIDE
from ..core.person import Person
from ..core.skeleton import Skeleton
from ..detection.segments import connect

Window = tuple[slice, slice]  # rows and columns of an image

# Lengths are in patch pixels, which are 2 cm for a body.
_BESIDE, _ALONG = 5, 7  # how far across the view, and along it, a person's pixels take others too
_REACH, _LIMB = 35, 400  # how far a limb that was overlooked may stick out, and its largest area
_FLYING = 2  # pixels of the image along an outline, which may hang anywhere behind it


def without_people(
    depth: np.ndarray, camera: Camera, people: Sequence[Person], skeleton: Skeleton
) -> np.ndarray:
    """A copy of the image that `people` were found in, along the optical axis, with no reading
    (0, or NaN in floats) on them and close around them."""
    result = np.array(along_axis(depth, camera)[0])
    readings, unit = np.array(millimetres(result)), 1000 * skeleton.size / SIDE
    for evidence in (person.evidence for person in people if person.evidence):
        own = evidence.cut_out(depth)
        if (box := own[bounds(own)]).size:
            zoom = unit * camera.fx / box[box > 0].mean()
            window = bounds(own, int(_REACH * zoom))
            is_taken = _taken(own[window], readings[window], unit, zoom)
            result[window][is_taken] = np.nan if result.dtype.kind == "f" else 0
    return result


def bounds(pixels: np.ndarray, margin: int = 0) -> Window:
    """The least window around all that is not 0, and a margin; an empty one for a blank image."""
    rows, columns = (np.flatnonzero(pixels.max(axis)).tolist() for axis in (1, 0))
    if not rows:
        return slice(0, 0), slice(0, 0)
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + margin + 1),
        slice(max(columns[0] - margin, 0), columns[-1] + margin + 1),
    )


def _taken(own: np.ndarray, readings: np.ndarray, unit: float, zoom: float) -> np.ndarray:
    """The `readings` that go with a person's `own`. Both are millimetres, as is `unit`, the side
    of a patch pixel; `zoom` is the same in pixels of the image."""
    from scipy.ndimage import maximum_filter, minimum_filter  # slow to import, and few need it

    stride = max(int(zoom), 1)
    cells, seeds = readings[::stride, ::stride] % SATURATED, own[::stride, ::stride]

    def slab(seeds: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
        """Per cell, the depths between which it is close to one of the seeds."""
        side, along = 2 * max(round(radius * zoom / stride), 1) + 1, np.float32(_ALONG * unit)
        near = minimum_filter(np.where(seeds, seeds, np.float32(np.inf)), side)
        return near - along, maximum_filter(seeds, side) + along

    def is_within(near: np.ndarray, far: np.ndarray) -> np.ndarray:
        return (near < cells) & (cells < far)

    # A pixel of the background that was taken for the outline must not take its neighbours along.
    seeds = seeds * (seeds < slab(seeds, 2)[0] + 3 * _ALONG * unit)
    # What is left of a limb is a small surface that goes on from the person; a wall is a large one.
    rest = (cells * ~is_within(*slab(seeds, _BESIDE))).astype(np.float32) / np.float32(1000)
    labels, count = connect(rest, 1.0)
    is_limb = np.bincount(labels[is_within(*slab(seeds, _BESIDE + 2))], minlength=count) > 0
    is_limb &= np.bincount(labels.ravel(), minlength=count) < _LIMB * (zoom / stride) ** 2
    is_limb[labels[cells > seeds.max() + 2 * _ALONG * unit]] = False  # the room between the legs
    is_limb[0] = False

    height, width = readings.shape
    near, far = (
        limit.repeat(stride, axis=1)[:, :width].repeat(stride, axis=0)[:height]
        for limit in slab(np.where(is_limb[labels], cells, seeds), _BESIDE)
    )
    is_own, outline = own > 0, bounds(own, _FLYING)
    far[outline][maximum_filter(is_own[outline], 2 * _FLYING + 1)] = np.inf
    return (near < readings) & (readings < far) | is_own
