"""Asking, on a lattice of the grid's cells: is this a person, and where is their centre?"""

import numpy as np

from ..core.jit import kernel
from ..modelfile.people_forests import CENTRE_UNIT, ODDS_UNIT, Nodes
from .probing import ZOOM, descend_scene

SPACING = 3  # cells between the lattice's points
NEAREST, FARTHEST = 0.3, 12.0  # metres; nobody is looked for beyond these
HOPELESS = -4.0  # log odds at which the remaining trees are not asked
_HALF_FROM, _ALL_FROM = 2.4, 3.8  # metres; nearer, a quarter of the points is asked
_CHANCES = 1 / (1 + np.exp(-ODDS_UNIT * np.arange(-128, 128)))
_WORTH_ASKING = 0.1  # the gate's mean probability around a point


@kernel
def classify(
    picture: np.ndarray,
    depths: np.ndarray,
    top: int,
    left: int,
    gate: Nodes,
    forest: Nodes,
    centres: Nodes,
) -> np.ndarray:
    """(rows, columns, 5): the way in metres to each point's centre, how likely it is a person, and
    1 where that is known. Near points lie so close together that only some are asked.

    The lattice of `depths` starts at the cell `top`, `left`.
    """
    answers = np.zeros((depths.size, 5), np.float32)
    asked, passed = pass_gate(picture, depths, top, left, gate)
    answers[:, 4] = asked.ravel()
    points = np.flatnonzero(passed)
    places, odds = (
        _places(picture, points, depths.shape[1], top, left),
        np.zeros(len(points), np.int32),
    )
    for root in forest.roots:
        at, kept = np.full(len(points), root, np.uint32), np.uint64(0)
        descend_scene(picture, ZOOM, places, forest.nodes, at)
        for i in range(len(points)):
            points[kept], odds[kept] = points[i], odds[i] + forest.values[at[i], 0]
            for k in range(3):
                places[k, kept] = places[k, i]
            kept += np.uint64(odds[kept] > HOPELESS / ODDS_UNIT)
        points = points[: int(kept)]
    for i, point in enumerate(points):
        answers[point, 3] = 1 / (1 + np.exp(-odds[i] * ODDS_UNIT))
    for root in centres.roots:
        at = np.full(len(points), root, np.uint32)
        descend_scene(picture, ZOOM, places, centres.nodes, at)
        for i, point in enumerate(points):
            for axis in range(3):
                answers[point, axis] += (
                    centres.values[at[i], axis] * CENTRE_UNIT / len(centres.roots)
                )
    return answers.reshape((*depths.shape, 5))


@kernel
def pass_gate(
    picture: np.ndarray, depths: np.ndarray, top: int, left: int, gate: Nodes
) -> tuple[np.ndarray, np.ndarray]:
    """The lattice points to ask, and those that one small tree, if any, does not rule out."""
    rows, columns = depths.shape
    asked = np.empty(depths.shape, np.bool_)
    for y in range(rows):
        for x in range(columns):
            z, odd_one, off_the_board = depths[y, x], (x | y) & 1, (x ^ y) & 1
            nearest = _ALL_FROM if off_the_board else _HALF_FROM if odd_one else NEAREST
            asked[y, x] = (z > nearest) & (z < FARTHEST)
    if not len(gate.roots):
        return asked, asked
    points = np.flatnonzero(asked)
    at = np.zeros(len(points), np.uint32)
    descend_scene(picture, ZOOM, _places(picture, points, columns, top, left), gate.nodes, at)
    # A point passes by its neighbours' mean, since one tree is noisy.
    excess = np.zeros((rows + 4, columns + 4), np.float32)
    for i, point in enumerate(points):
        row, column = divmod(np.uint32(point), np.uint32(columns))
        excess[row + 2, column + 2] = _CHANCES[128 + gate.values[at[i], 0]] - _WORTH_ASKING
    passed = np.zeros(depths.shape, np.bool_)
    for point in points:
        row, column = divmod(np.uint32(point), np.uint32(columns))
        total = np.float32(0)
        for y in range(5):
            for x in range(5):
                total += excess[np.uint64(row + y), np.uint64(column + x)]
        passed[row, column] = total > 0
    return asked, passed


@kernel
def _places(
    picture: np.ndarray, points: np.ndarray, columns: int, top: int, left: int
) -> np.ndarray:
    places = np.empty((3, len(points)), np.int32)
    for i, point in enumerate(points):
        row, column = divmod(np.uint32(point), np.uint32(columns))
        x, y = left + column * SPACING + 1, top + row * SPACING + 1
        places[0, i], places[1, i], places[2, i] = x, y, picture[y, x]
    return places
