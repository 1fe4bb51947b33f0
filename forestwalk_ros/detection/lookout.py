"""When a video's scene is searched for somebody new, and which proposals then get a look."""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from .grid import FOCAL, Grid
from .scene import Scene
from .segments import gap

# Seconds after which a scene is searched, whatever has changed: while someone is followed; and
# while nobody is, or after a close refusal, since a doubtful person is found in only some frames.
_PERIOD, _RETRY = 1.0, 0.25
_CLOSE = -1.0  # a logit
_PAUSE = 0.09  # seconds after a search in vain, so that a newcomer is still found within 0.1 s
_MISSED = 0.3  # seconds for which someone who has gone missing is searched for
_NEWCOMER = 0.04  # square metres that have changed, from which there may be somebody
_FAR, _FARTHEST = 4.0, 7.0  # metres past which a point counts no more: any, and one well in front
_BEHIND = 0.3  # metres: the least depth behind a thing at which somebody may come into view
_SPACING = 4  # cells between the points that are compared
_AROUND = 2 * _SPACING
# A refused proposal rests for so many seconds per logit by which it failed, and at most a second,
# unless it moves by so many metres or its promise grows by so much.
_REST, _LONGEST_REST, _MOVED, _GROWN = 0.15, 1.0, 0.3, 1.0
_SURE = 2.5  # the promise from which a proposal never waits for its turn
_REMEMBERED = 1.5  # seconds after its rest in which it yields to others: more than a `_PERIOD`


class _Refusal(NamedTuple):
    centre: list[float]
    promise: float
    until: float


class Lookout:
    """What one video's searches remember. A proposal's promise is the logarithm of its odds times
    its square metres."""

    def __init__(self) -> None:
        self._searched = self._due = self._paused = self._missed = -math.inf
        self._grid: Grid | None = None
        self._background = np.zeros((0, 0), np.float32)
        self._refusals: list[_Refusal] = []
        self._has_failed = self._owes_a_look = False

    def miss(self, time: float) -> None:
        """Someone is no longer where they were."""
        self._missed = time

    def is_due(self, scene: Scene, time: float, claimed: np.ndarray) -> bool:
        """Whether to search what is not `claimed` by the people who are known."""
        if time < self._paused and time - self._missed > _PAUSE:  # most are back at once
            return False
        if scene.grid is not self._grid or time - self._missed < _MISSED:
            is_urgent = self._grid is not None
        else:
            area = _changed(scene.metres, self._background, claimed)
            is_urgent = self._owes_a_look or area > _NEWCOMER
        if is_urgent:
            self._paused = time + _PAUSE
        return is_urgent or time >= self._due

    def turn(self, centre: list[float]) -> float:
        """Orders proposals: first those that have not failed lately, then the longest rested."""
        for place, _, until in reversed(self._refusals):
            if math.dist(centre, place) < _MOVED:
                return until
        return -math.inf

    def admits(self, centre: list[float], promise: float) -> bool:
        """Whether to look at a proposal now. A search goes on to doubtful ones until one fails,
        and owes the others their first look."""
        if self._grid is None:  # a video's first search is as thorough as a single frame's
            return True
        for place, before, until in self._refusals:
            is_resting = until > self._searched and promise < before + _GROWN
            if is_resting and math.dist(centre, place) < _MOVED:
                return False
        must_wait = self._has_failed and promise <= _SURE
        self._owes_a_look |= must_wait and self.turn(centre) == -math.inf
        return not must_wait

    def refuse(self, centre: list[float], promise: float, logit: float, time: float) -> None:
        """The body network saw nobody new there, with this `logit`."""
        self._refusals.append(_Refusal(centre, promise, time + min(-logit * _REST, _LONGEST_REST)))
        self._has_failed |= promise <= _SURE
        if logit > _CLOSE:
            self._due = time + _RETRY

    def begin(self, time: float, is_following: bool) -> None:
        """A search."""
        self._refusals = [one for one in self._refusals if one.until + _REMEMBERED > time]
        self._searched, self._has_failed, self._owes_a_look = time, False, False
        self._due = time + (_PERIOD if is_following else _RETRY)

    def end(self, scene: Scene, claimed: np.ndarray, has_found: bool) -> None:
        """Of that search. What is not `claimed` now is the room."""
        if scene.grid is not self._grid:
            shape = [-(-size // _SPACING) for size in scene.metres.shape]
            self._grid, self._background = scene.grid, np.zeros(shape, np.float32)
        _learn(scene.metres, self._background, claimed)
        if has_found:
            self._paused = -math.inf


@kernel
def _learn(metres: np.ndarray, background: np.ndarray, claimed: np.ndarray) -> None:
    """Every few cells' depth. Holes come and go, so each takes the farthest reading around it."""
    height, width = metres.shape
    for y in range(0, height, _SPACING):
        for x in range(0, width, _SPACING):
            z = metres[y, x]
            if not z:
                for v in range(max(y - _AROUND, 0), min(y + _AROUND + 1, height), _SPACING):
                    for u in range(max(x - _AROUND, 0), min(x + _AROUND + 1, width), _SPACING):
                        z = max(z, metres[v, u])
            if not claimed[y, x]:
                background[y // _SPACING, x // _SPACING] = z


@kernel
def _changed(metres: np.ndarray, background: np.ndarray, claimed: np.ndarray) -> float:
    """Square metres that are nobody's, and no longer at the depth of the `background`.

    Edges flicker, so a point counts only amid others, and a far one for less than its size.
    """
    area, above = 0.0, np.zeros(background.shape[1], np.bool_)
    for row in range(background.shape[0]):
        y, beside = row * _SPACING, False
        for column in range(background.shape[1]):
            z, last = metres[y, column * _SPACING], background[row, column]
            is_new = (last - z > gap(z)) | (z - last > gap(z) + _BEHIND)
            is_new &= (z > 0) & ~claimed[y, column * _SPACING]
            side = min(z, _FARTHEST if last - z > 2 * gap(z) else _FAR) * _SPACING / FOCAL
            area += (is_new & beside & above[column]) * side**2
            above[column] = beside = is_new
    return area
