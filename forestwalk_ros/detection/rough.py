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
    places, beliefs, total = _decode(verdict.ravel(), heat, offsets)
    if not math.isfinite(total):
        raise ModelError("a network is not one of ours: its joints are not numbers")
    return Rough(places, beliefs)


def look_at(network: Network, pixels: np.ndarray) -> Rough:
    """The rough pose of a patch's body, in its coordinates."""
    image = np.empty((1, crop.SIDE, crop.SIDE, CHANNELS), np.uint8)
    metres = PATCH_METRES.take(picture_of(pixels))
    crop.crop_image(metres, _ALL_IN_VIEW, PATCH_CORNER, PATCH_CORNER, _PATCH_CROP, image[0])
    verdict, _, heat, offsets = network(image)
    places, beliefs = rough_pose(verdict[0], heat[0], offsets[0])
    return Rough((places - MIDDLE) * (SIDE / crop.SIDE) + MIDDLE, beliefs)


@kernel
def _decode(
    verdict: np.ndarray, heat: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """A guess is the mean of what the cells around a peak say, weighed by their heat. The last
    result is finite if all is."""
    side, count, flat = heat.shape[0], heat.shape[2], heat.flat
    # Few columns are warm, and the highest logit of each is quickly found.
    highest = np.full(side * count, -np.inf, np.float32)
    for y in range(side):
        for i in range(side * count):
            highest[i] = max(highest[i], flat[np.uint64(y * side * count + i)])
    places, beliefs, check = np.zeros((2 * count, 3)), np.zeros((count, 3), np.float32), 0.0
    for j in range(count):
        best, top = highest[j], side * side - 1
        for x in range(side):
            best = max(best, highest[x * count + j])
        for x in range(side):
            for y in range(side if highest[x * count + j] == best else 0):
                if heat[y, x, j] == best:
                    top = min(top, y * side + x)
        row, column = top // side, top % side
        total, least, rival, second = 0.0, best - np.float32(_COLD), top, -np.inf
        for x in range(side):
            for y in range(side if highest[x * count + j] > least else 0):
                logit = heat[y, x, j]
                if logit > least:
                    total += math.exp(logit - best)
                    is_higher = (logit > second) | (logit == second) & (y * side + x < rival)
                    if is_higher and max(abs(y - row), abs(x - column)) > 1:
                        rival, second = y * side + x, logit
        for k in range(2):
            peak, place, mass = rival if k else top, places[k * count + j], 0.0
            for y in range(max(peak // side - 1, 0), min(peak // side + 2, side)):
                for x in range(max(peak % side - 1, 0), min(peak % side + 2, side)):
                    if peak == top or max(abs(y - row), abs(x - column)) > 1:
                        weight = math.exp(heat[y, x, j] - best)
                        place[0] += weight * (x + 0.5 + offsets[y, x, 3 * j] - side / 2)
                        place[1] += weight * (y + 0.5 + offsets[y, x, 3 * j + 1] - side / 2)
                        place[2] += weight * offsets[y, x, 3 * j + 2] * (DEPTH_UNIT / HEAT_CELL)
                        mass += weight
            for axis in range(3):
                place[axis] = MIDDLE + HEAT_CELL * place[axis] / mass
                check += place[axis]
            beliefs[j, k] = min(mass / total, 1.0) if k == 0 or rival != top else 0.0
        beliefs[j, SEEN] = 1 / (1 + math.exp(-verdict[1 + j]))
        check += beliefs[j, SEEN]
    return places, beliefs, check
