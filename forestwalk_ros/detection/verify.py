"""Judging a candidate as a whole: is it a person, or furniture?"""

import numpy as np

from ..core.jit import kernel, summing_kernel
from ..core.patch import BACKGROUND, ORIGIN, SIDE, STRIDE
from ..forest.vectors import WIDTH
from ..modelfile.people_forests import ODDS_UNIT, SHEET, Nodes, PeopleForests
from .candidate import ANCHORS, IN_PATCH, Candidate
from .probing import ZOOM, descend_scene

VIEWS = 6  # judge k has view k mod VIEWS: one from each anchor, and the rest on the sheet


def belief(candidate: Candidate, picture: np.ndarray, forests: PeopleForests) -> float:
    """The log odds that it is a person."""
    return _weigh(candidate.sheet, opinion(*candidate, picture, forests.judges), forests.verdict)


@summing_kernel
def _weigh(sheet: np.ndarray, judged: float, verdict: np.ndarray) -> float:
    total = verdict[SHEET] * judged + verdict[SHEET + 1]
    for i in range(SHEET):
        total += verdict[i] * sheet[i]
    return total


@kernel
def opinion(
    pixels: np.ndarray, anchors: np.ndarray, sheet: np.ndarray, picture: np.ndarray, judges: Nodes
) -> float:
    """The sum of the judges' log odds."""
    bordered = np.full((SIDE + 2, SIDE + 2), BACKGROUND, np.uint16)
    for y in range(SIDE):
        line, source = bordered[y + 1, 1:], pixels[ORIGIN + y * STRIDE :]
        for x in range(SIDE):
            line[x] = source[x]
    total, page = 0, sheet.astype(np.uint16).reshape(-1, WIDTH)
    for view in range(VIEWS):
        at = judges.roots[view::VIEWS].astype(np.uint32)
        starts = np.zeros((3, len(at)), np.int32)
        for axis in range(3 if view < ANCHORS else 0):
            starts[axis] = anchors[view, axis] + (view < IN_PATCH and axis < 2)
        image = bordered if view < IN_PATCH else picture if view < ANCHORS else page
        descend_scene(image, ZOOM * (IN_PATCH <= view < ANCHORS), starts, judges.nodes, at)
        for leaf in at:
            total += judges.values[leaf, 0]
    return total * ODDS_UNIT
