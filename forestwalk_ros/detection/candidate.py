"""What the judges are told of a candidate: where to look, and a sheet of its curves and outline."""

from typing import NamedTuple

import numpy as np

from ..core.jit import Narrow, kernel
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, MIDDLE, ORIGIN, SIDE, STRIDE
from ..modelfile.people_forests import SHEET
from .grid import FOCAL
from .probing import HOLE, UNSEEN
from .scene import Body, Scene

# The middle and the top of the candidate's patch, then its middle and top in the scene.
IN_PATCH, ANCHORS = 2, 4
_CROWN = 40  # the topmost pixels of a patch, about a head's, whose mean is its top
_CROWN_AREA = _CROWN * 0.02**2
# Curvature is measured along each of these steps and across it, and sorted into _KINDS: eight by
# the second difference of depth, then an edge on one side, and on both.
_STEPS = np.array([(1, 0), (2, 0), (4, 0), (7, 0), (12, 0), (2, 2), (5, 5)])
_KINDS = 10
_KIND_OF = np.searchsorted([-9, -3.5, -1.5, 1.5, 3.5, 7.5, 15], np.arange(-512, 512)).astype(
    np.uint8
)
_CURVES = len(_STEPS) * _KINDS * (_KINDS + 2)  # the sheet's first entries


class Candidate(NamedTuple):
    pixels: np.ndarray  # of its patch
    anchors: np.ndarray  # int32 (ANCHORS, 3): column, row and level
    sheet: np.ndarray  # uint8 (SHEET,)


def describe(
    body: Body, scene: Scene, picture: np.ndarray, area: float, chance: float
) -> Candidate:
    """`chance` is the mean of its points', and `picture` the scene's."""
    pixels, (top, _, left, *_) = body.patch.pixels, body.region
    where = body.cells, top, left, picture, *scene.grid.rays, scene.floor
    return Candidate(pixels, *_describe(pixels, *where, area, chance))


@kernel
def _describe(
    pixels: np.ndarray,
    cells: np.ndarray,
    top: int,
    left: int,
    picture: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    floor: np.ndarray,
    area: float,
    chance: float,
) -> tuple[np.ndarray, np.ndarray]:
    anchors, shares = np.empty((ANCHORS, 3), np.int32), np.zeros(SHEET, np.float32)
    anchors[0] = MIDDLE, MIDDLE, MIDDLE * LEVELS_PER_PIXEL
    _survey_patch(pixels, anchors[1], shares[:_CURVES].reshape(len(_STEPS), _KINDS + 2, _KINDS))
    rims = np.zeros((3, 5), np.float32)
    lowest, highest = _survey_cells(cells, top, left, picture, xs, ys, floor, anchors[2:], rims)
    rest = shares[_CURVES:]
    for side in range(3):
        for kind in range(5):
            rest[side * 5 + kind] = rims[side, kind] / max(rims[side].sum(), 1e-6)
            rest[15 + side * 5 + kind] = rims[side, kind] / 8
    rest[30:35] = (
        lowest / 2,
        highest / 3,
        (highest - lowest) / 3,
        floor[3] / 3,
        1.0 * (floor[3] > 0),
    )
    rest[35:39] = area / 2, chance, 1 - chance, anchors[2, 2] / 1000
    sheet = np.empty(SHEET, np.uint8)
    for i in range(SHEET):  # as square roots, in which rare and common things vary alike
        sheet[i] = np.int32(
            np.sqrt(min(max(shares[i], np.float32(0)), np.float32(1))) * np.float32(255)
        )
    return anchors, sheet


@kernel
def _survey_patch(pixels: np.ndarray, crown: np.ndarray, curves: np.ndarray) -> None:
    """Fill `crown`, and per step the pixels' shares by kind: along and across, then each alone."""
    body, count = np.empty(SIDE * SIDE, np.uint32), 0
    for y in range(SIDE):
        line, lowest = pixels[ORIGIN + y * STRIDE :], np.uint8(BACKGROUND)
        for x in range(SIDE):
            lowest = min(lowest, line[x])
        for x in range(SIDE if lowest != BACKGROUND else 0):
            body[np.uint64(count)] = ORIGIN + y * STRIDE + x
            count += line[x] != BACKGROUND
    x_sum = y_sum = z_sum = 0
    for at in body[: min(count, _CROWN)]:
        x_sum, y_sum, z_sum = (
            x_sum + at % STRIDE,
            y_sum + (at - ORIGIN) // STRIDE,
            z_sum + pixels[at],
        )
    crowned = max(min(count, _CROWN), 1)
    crown[0], crown[1], crown[2] = x_sum // crowned, y_sum // crowned, z_sum // crowned

    def kind(at: Narrow, reach: int) -> Narrow:
        a, b = np.int64(pixels[np.uint64(at + reach)]), np.int64(pixels[np.uint64(at - reach)])
        bend = _KIND_OF[np.uint64(512 + a + b - 2 * np.int64(pixels[np.uint64(at)]))]
        edges = (a + 1 >> 8) + (b + 1 >> 8)  # BACKGROUND is the one level that overflows a byte
        return np.uint64(max(np.int64(bend), (_KINDS - 3 + edges) * (edges > 0)))

    counts, stride = np.zeros((len(_STEPS), _KINDS, _KINDS), np.int32), 1 + count // 700
    for i in range(0, count, stride):
        for step in range(len(_STEPS)):
            dx, dy, at = _STEPS[step, 0], _STEPS[step, 1], np.int64(body[i])
            counts[step, kind(at, dy * STRIDE + dx), kind(at, dx * STRIDE - dy)] += 1
    for step, along, across in np.ndindex(counts.shape):
        share = counts[step, along, across] * stride / max(count, 1)
        curves[step, along, across] = share
        curves[step, _KINDS, along] += share
        curves[step, _KINDS + 1, across] += share


@kernel
def _survey_cells(
    cells: np.ndarray,
    top: int,
    left: int,
    picture: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    floor: np.ndarray,
    anchors: np.ndarray,
    rims: np.ndarray,
) -> tuple[float, float]:
    """Fill the scene's `anchors`, and return the lowest and the highest point over the floor.

    `rims` gets the metres of outline above, beside and below, by what lies past it: the image's
    edge, a hole, something farther, something nearer, or the same surface going on.
    """
    height, width = cells.shape
    x_sum = y_sum = z_sum = count = 0
    lowest, highest, has_top = 9.0, 0.0, False
    for y in range(height):
        for x in range(width):
            if not cells[y, x]:
                continue
            x_sum, y_sum, z_sum, count = x_sum + x, y_sum + y, z_sum + cells[y, x], count + 1
            for side, dy, dx in ((0, -1, 0), (1, 0, -1), (1, 0, 1), (2, 1, 0)):
                if 0 <= y + dy < height and 0 <= x + dx < width and cells[y + dy, x + dx]:
                    continue
                z, row, column = cells[y, x] / 1000, top + y, left + x
                over = (floor[0] * xs[column] + floor[1] * ys[row] + floor[2]) * z + floor[3]
                lowest, highest = min(lowest, over), max(highest, over)
                past = picture[
                    min(max(row + 1 + 2 * dy, 0), picture.shape[0] - 1),
                    min(max(column + 1 + 2 * dx, 0), picture.shape[1] - 1),
                ]
                step = past / 100 - z
                kind = 2 if step > 0.1 else 3 if step < -0.1 else 4
                rims[side, 0 if past == UNSEEN else 1 if past == HOLE else kind] += z / FOCAL
        if count:  # the picture has a border of one cell
            anchors[0, 0], anchors[0, 1] = 1 + left + x_sum // count, 1 + top + y_sum // count
            anchors[0, 2] = max(z_sum // (10 * count), 1)
            if not has_top:
                anchors[1] = anchors[0]
                has_top = count * (anchors[0, 2] / 100 / FOCAL) ** 2 >= _CROWN_AREA
    return lowest, highest
