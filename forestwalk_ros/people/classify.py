"""Asking, on a lattice of the grid's cells: is this a person, and where is their centre?"""

import numpy as np

from ..forest.people_forests import CENTRE_UNIT, ODDS_UNIT, Nodes
from ..jit import kernel
from .probing import ZOOM, descend_scene

SPACING = 3  # cells between the lattice's points
NEAREST, FARTHEST = 0.3, 12.0  # metres; nobody is looked for beyond these
HOPELESS = -4.0  # log odds at which the remaining trees are not asked
_WORTH_ASKING = 0.1  # the gate's mean probability around a point


@kernel
def classify(
    picture: np.ndarray, depths: np.ndarray, gate: Nodes, forest: Nodes, centres: Nodes
) -> np.ndarray:
    """(rows, columns, 4): the way in metres to each point's centre, and how likely it is a person."""
    answers = np.zeros((depths.size, 4), np.float32)
    points = np.flatnonzero(pass_gate(picture, depths, gate))
    places, odds = _places(picture, points, depths.shape[1]), np.zeros(len(points), np.float32)
    for root in forest.roots:
        at, kept = np.full(len(points), root, np.uint32), 0
        descend_scene(picture, ZOOM, places, forest.nodes, at)
        for i in range(len(points)):
            points[kept], odds[kept] = (
                points[i],
                odds[i] + forest.nodes[at[i]].probes[0] * ODDS_UNIT,
            )
            for k in range(3):
                places[kept, k] = places[i, k]
            kept += odds[kept] > HOPELESS
        points = points[:kept]
    for i, point in enumerate(points):
        answers[point, 3] = 1 / (1 + np.exp(-odds[i]))
    for root in centres.roots:
        at = np.full(len(points), root, np.uint32)
        descend_scene(picture, ZOOM, places, centres.nodes, at)
        for i, point in enumerate(points):
            for axis in range(3):
                way = centres.nodes[at[i]].probes[axis] * CENTRE_UNIT
                answers[point, axis] += way / len(centres.roots)
    return answers.reshape((*depths.shape, 4))


@kernel
def pass_gate(picture: np.ndarray, depths: np.ndarray, gate: Nodes) -> np.ndarray:
    """The lattice points in range that one small tree, if there is one, does not rule out."""
    rows, columns = depths.shape
    in_range = (depths > NEAREST) & (depths < FARTHEST)
    if not len(gate.roots):
        return in_range
    points = np.flatnonzero(in_range)
    at = np.zeros(len(points), np.uint32)
    descend_scene(picture, ZOOM, _places(picture, points, columns), gate.nodes, at)
    chances = (1 / (1 + np.exp(-ODDS_UNIT * np.arange(-128, 128)))).astype(np.float32)
    near = np.zeros((rows + 2, columns + 2), np.float32)
    for i, point in enumerate(points):
        row, column = divmod(np.uint32(point), np.uint32(columns))
        near[row + 1, column + 1] = chances[128 + gate.nodes[at[i]].probes[0]]
    near = near[:-2] + near[1:-1] + near[2:]
    return in_range & (near[:, :-2] + near[:, 1:-1] + near[:, 2:] > np.float32(9 * _WORTH_ASKING))


@kernel
def _places(picture: np.ndarray, points: np.ndarray, columns: int) -> np.ndarray:
    places = np.empty((len(points), 3), np.int32)
    for i, point in enumerate(points):
        row, column = divmod(np.uint32(point), np.uint32(columns))
        x, y = column * SPACING + 1, row * SPACING + 1
        places[i, 0], places[i, 1], places[i, 2] = x, y, picture[y, x]
    return places
