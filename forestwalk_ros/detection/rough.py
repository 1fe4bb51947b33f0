"""The body network's own pose: where the walks start."""

import math
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.jit import kernel
from ..core.patch import AHEAD, DISTANCE, MIDDLE, SIDE, picture_of
from ..core.skeleton import BODY
from ..network.runtime import CHANNELS, Network
from . import crop
from .crop import DEPTH_UNIT, HEAT_CELL, PATCH_CORNER, PATCH_METRES, PATCH_VIEW

HEAT, RIVAL_HEAT, SEEN = range(3)
_COLD = 5.0  # a cell whose logit is this far below the peak's holds no heat worth counting
TWINS = np.asarray(BODY.mirrored)
_BOTH_TWINS = np.append(TWINS, TWINS + len(TWINS))
_ALL_IN_VIEW = np.ones((SIDE, SIDE), bool)
_PATCH_CROP = np.vstack([PATCH_VIEW[: AHEAD + 1], (PATCH_VIEW[DISTANCE], crop.PIXEL, 0)])


class Rough(NamedTuple):
    """A guess at each of the body's 15 joints, and a rival guess elsewhere."""

    places: np.ndarray  # (30, 3): the joints, and then their rivals
    beliefs: np.ndarray  # (15, 3) float32: HEAT and RIVAL_HEAT, which are shares of 1, and SEEN

    @property
    def joints(self) -> np.ndarray:
        """(15, 3)."""
        return self.places[: len(self.beliefs)]

    def with_sides_swapped(self) -> "Rough":
        """The same places, with the names of left and right exchanged."""
        return Rough(self.places[_BOTH_TWINS], self.beliefs[TWINS])


def rough_pose(verdict: np.ndarray, heat: np.ndarray, offsets: np.ndarray) -> Rough:
    """From the network's maps of one crop, in the coordinates of a patch with the crop's view."""
    places, beliefs, total = _decode(verdict.ravel(), heat[0], offsets[0])
    if not math.isfinite(total):
        raise ModelError("a network is not one of ours: its joints are not numbers")
    return Rough(places, beliefs)


def look_at(network: Network, pixels: np.ndarray) -> Rough:
    """The rough pose of a patch's body, in its coordinates."""
    image = np.empty((1, crop.SIDE, crop.SIDE, CHANNELS), np.uint8)
    metres = PATCH_METRES.take(picture_of(pixels))
    crop.crop_image(metres, _ALL_IN_VIEW, PATCH_CORNER, PATCH_CORNER, _PATCH_CROP, image[0])
    verdict, _, heat, offsets = network(image)
    places, beliefs = rough_pose(verdict, heat, offsets)
    return Rough((places - MIDDLE) * (SIDE / crop.SIDE) + MIDDLE, beliefs)


@kernel
def _decode(
    verdict: np.ndarray, heat: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """A guess is the mean of what the cells around a peak say, weighed by their heat. The last
    result is finite if all is."""
    side, count = heat.shape[0], heat.shape[2]
    peaks, best, flat = np.zeros(count, np.int32), np.empty(count, np.float32), heat.flat
    for j in range(count):
        best[j] = -np.inf
    for cell in range(side * side):
        for j in range(count):
            logit = flat[cell * count + j]
            peaks[j] = cell if logit > best[j] else peaks[j]
            best[j] = logit if logit > best[j] else best[j]
    places, beliefs, check = np.zeros((2 * count, 3)), np.zeros((count, 3), np.float32), 0.0
    for j in range(count):
        row, column = peaks[j] // side, peaks[j] % side
        total, least, rival, second = 0.0, best[j] - np.float32(_COLD), peaks[j], -np.inf
        for cell in range(side * side):
            logit = flat[cell * count + j]
            if logit > least:
                total += math.exp(logit - best[j])
                is_apart = max(abs(cell // side - row), abs(cell % side - column)) > 1
                if is_apart and logit > second:
                    rival, second = cell, logit
        for k in range(2):
            peak, place, mass = rival if k else peaks[j], places[k * count + j], 0.0
            for y in range(max(peak // side - 1, 0), min(peak // side + 2, side)):
                for x in range(max(peak % side - 1, 0), min(peak % side + 2, side)):
                    if peak == peaks[j] or max(abs(y - row), abs(x - column)) > 1:
                        weight = math.exp(heat[y, x, j] - best[j])
                        place[0] += weight * (x + 0.5 + offsets[y, x, 3 * j] - side / 2)
                        place[1] += weight * (y + 0.5 + offsets[y, x, 3 * j + 1] - side / 2)
                        place[2] += weight * offsets[y, x, 3 * j + 2] * (DEPTH_UNIT / HEAT_CELL)
                        mass += weight
            for axis in range(3):
                place[axis] = MIDDLE + HEAT_CELL * place[axis] / mass
                check += place[axis]
            beliefs[j, k] = min(mass / total, 1.0) if k == 0 or rival != peaks[j] else 0.0
        beliefs[j, SEEN] = 1 / (1 + math.exp(-verdict[1 + j]))
        check += beliefs[j, SEEN]
    return places, beliefs, check
