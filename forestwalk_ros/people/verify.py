"""Judging a candidate as a whole: by its own outline, and by what surrounds it.

Judge k looks from anchor k mod 4: the middle and the top of the candidate's patch, then the middle
and the top of the candidate in the scene.
"""

import numpy as np

from ..forest.people_forests import ODDS_UNIT, Nodes
from ..jit import kernel
from .patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, ORIGIN, SIDE, STRIDE
from .probing import ZOOM, descend_scene

ANCHORS = 4
_CROWN = 40  # the topmost pixels of a patch, about a head's, whose mean is its top
_CROWN_AREA = _CROWN * 0.02**2


@kernel
def anchors(pixels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """int32 (ANCHORS, 3) of column, row and level; the scene's count its picture's border."""
    result = np.empty((ANCHORS, 3), np.int32)
    result[0] = MIDDLE, MIDDLE, MIDDLE * LEVELS_PER_PIXEL
    x_sum = y_sum = z_sum = count = 0
    for y in range(SIDE):
        line = pixels[ORIGIN + y * STRIDE :]
        for x in range(SIDE):
            on = line[x] != BACKGROUND
            x_sum, y_sum, z_sum, count = (
                x_sum + on * x,
                y_sum + on * y,
                z_sum + on * line[x],
                count + on,
            )
        if count >= _CROWN:
            break
    result[1] = x_sum // max(count, 1), y_sum // max(count, 1), z_sum // max(count, 1)
    x_sum = y_sum = z_sum = count = 0
    has_top = False
    for y in range(cells.shape[0]):
        line = cells[y]
        for x in range(cells.shape[1]):
            on = line[x] != 0
            x_sum, y_sum, z_sum, count = x_sum + on * x, y_sum + on * y, z_sum + line[x], count + on
        if count:
            result[2] = 1 + x_sum // count, 1 + y_sum // count, max(z_sum // (10 * count), 1)
            if not has_top:
                result[3] = result[2]
                has_top = count * (result[2, 2] * 256 * 0.02 / ZOOM) ** 2 >= _CROWN_AREA
    return result


@kernel
def opinion(pixels: np.ndarray, picture: np.ndarray, places: np.ndarray, judges: Nodes) -> float:
    """The judges' log odds. `picture` is the scene's, and `places` are from `anchors`."""
    bordered = np.full((SIDE + 2, SIDE + 2), BACKGROUND, np.uint16)
    for y in range(SIDE):
        line, source = bordered[y + 1, 1:], pixels[ORIGIN + y * STRIDE :]
        for x in range(SIDE):
            line[x] = source[x]
    total = 0
    for anchor in range(ANCHORS):
        at = judges.roots[anchor::ANCHORS].astype(np.uint32)
        in_patch = anchor < 2
        starts = np.empty((3, len(at)), np.int32)
        starts[0], starts[1] = places[anchor, 0] + in_patch, places[anchor, 1] + in_patch
        starts[2] = places[anchor, 2]
        descend_scene(
            bordered if in_patch else picture, 0 if in_patch else ZOOM, starts, judges.nodes, at
        )
        for leaf in at:
            total += judges.values[leaf, 0]
    return total * ODDS_UNIT


def cues(judged: float, area: float, chance: float) -> np.ndarray:
    """What the verdict weighs, with the candidate's area and the mean chance of its points."""
    return np.array([1.0, judged, np.log(area), np.log((chance + 0.01) / (1.01 - chance))])
