"""Everyone who is being followed or remembered, and which observation is whose."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from ..core.skeleton import Skeleton
from .anatomy import Anatomy
from .observation import Observation, Pose
from .track import Track

MEMORY = 10.0  # seconds for which someone unseen keeps their id, unless that is set
_PRESENT = 0.3  # seconds for which they are known by their place alone
_SLOWEST = 1.5  # and at most so many, where frames are that far apart
_REACH, _DRIFT = 22.0, 35.0  # the gate, in patch pixels: at once, and more per second unseen
_GIRTH = 17.0  # patch pixels around a person, in which nobody else has their centre
_SURE = 0.731  # a score: a logit of 1
_DOUBT_COST, _AGE_COST = 0.25, 0.15  # shares of the gate: sure bodies and fresh tracks come first

# Log odds that whoever turns up where somebody may be is that somebody: at any time, and more at
# first, which fades in so many seconds.
_RETURNS, _RETURNS_SOON, _SOON = 1.5, 4.0, 0.8
_ASTRAY = 15.0, 7.5, 35.0  # pixels from their line of travel: at once, more per second, at most
_FARTHEST = 75.0  # pixels from that line, beyond which it is somebody else
_COVER = 75.0  # pixels from where someone goes behind a pillar to where they come out
_CLEAR = 2.0  # log odds at which it is clear who somebody is
_PATIENCE = 0.5  # seconds for which that may stay unclear
_LIKELY = 1.0  # log odds that an old id needs after that, since a new one does less harm
_MOST_UNLIKE = -2.5  # per confident pose: the first ones after hiding may be far off


class Tracks:
    """Lasting ids for observations from any camera. They count up from 1, one per person.

    `alive` holds those who are present, and those who were seen in the last `memory` seconds.
    """

    def __init__(self, skeleton: Skeleton, memory: float | None = None) -> None:
        self.alive: list[Track] = []
        self.memory = MEMORY if memory is None else memory
        self._keys = self._ids = 0
        self._time = self._time_before = -math.inf  # of the last two frames
        self.forget_poses(skeleton)

    def forget_poses(self, skeleton: Skeleton) -> None:
        """Keep everyone's id, and take the next poses as `skeleton`'s."""
        self.skeleton, self._anatomy = skeleton, Anatomy.of(skeleton)
        for track in self.alive:
            track.forget_pose(self._anatomy)

    def copy(self) -> "Tracks":
        """With copies of those who may be updated; the others never change."""
        other = copy.copy(self)
        other.alive = [t.copy() if self._is_present(t, self._time) else t for t in self.alive]
        return other

    def present(self, time: float) -> list[Track]:
        """Those who were seen a moment ago, or in the last frame."""
        return [track for track in self.alive if self._is_present(track, time)]

    def associate(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        """Each one's track among the present, so that all together stray least from where they are
        expected (global nearest neighbour)."""
        self._time_before, self._time = self._time, time
        self.alive = [
            track
            for track in self.alive
            if self._is_present(track, time) or (track.id and time - track.time < self.memory)
        ]
        present = self.present(time)
        matches: list[Track | None] = [None] * len(observations)
        if not (observations and present):
            return matches
        costs = [[_cost(seen, track, time) for track in present] for seen in observations]
        for row, column in zip(*assignment(np.array(costs)), strict=True):
            if costs[row][column] < 1 - 1e-9:
                matches[row] = present[column]
        return matches

    def begin(self, seen: Observation, time: float) -> Track | None:
        """A track for an observation that has none; None if it is a piece of somebody else.

        Someone who passes behind a thing shows on both sides of it, and is still one person.
        """
        is_crowded = any(track.strayed(seen, time) <= _GIRTH for track in self.present(time))
        if is_crowded and not seen.is_distinct:
            return None
        self._keys += 1
        self.alive.append(Track(self._keys, self._anatomy, seen, time))
        return self.alive[-1]

    def update(self, track: Track, seen: Observation, pose: Pose, time: float) -> None:
        """Update a track. A new one gets its id as soon as it is clear whether it is a stranger."""
        track.update(seen, pose, time)
        if not track.id:
            self._identify(track, seen, time)

    def _is_present(self, track: Track, time: float) -> bool:
        return time - track.time <= (_SLOWEST if track.time >= self._time_before else _PRESENT)

    def _identify(self, track: Track, seen: Observation, time: float) -> None:
        """A sequential test, among a stranger and everyone who is lost and can be here."""
        lost = [one for one in self.alive if one.id and one.time < track.began]
        places = {one: _whereabouts(one, track, seen.up, self._anatomy.unit) for one in lost}
        choices: list[tuple[float, Track | None]] = [(0.0, None)]
        for one, place in places.items():
            if place > -math.inf:
                likeness = max(track.build.likeness(one.build), _MOST_UNLIKE * track.build.poses)
                choices.append((place + likeness, one))
        (odds, known), *others = sorted(choices, key=lambda choice: -choice[0])
        if others and (lead := odds - others[0][0]) < _CLEAR:
            if time + (time - self._time_before) - track.began <= _PATIENCE:
                return  # the next frame may tell
            if known and (lead < _LIKELY or places[known] < max(places.values())):
                known = None
        if known:
            track.inherit(known, seen)
            self.alive.remove(known)
        else:
            track.id = self._ids = self._ids + 1


def _cost(seen: Observation, track: Track, time: float) -> float:
    unseen = time - track.time
    handicap = _DOUBT_COST * (seen.score <= _SURE) + _AGE_COST * min(unseen, 1)
    strayed = min(track.strayed(seen, time) / (_REACH + _DRIFT * unseen), 1)
    return handicap + (1 - handicap) * strayed


def _whereabouts(lost: Track, found: Track, up: np.ndarray, unit: float) -> float:
    """The log odds, by their places alone, that two tracks are one person: who has stopped out of
    sight, has walked on, or has done some of each."""
    unseen = found.began - lost.time
    way, line = (
        (vector - (vector @ up) * up) / unit
        for vector in (found.entrance - lost.centre, lost.travel * unseen)
    )
    length = math.hypot(*line) + 1e-9
    along = min(max(way @ line / length, 0), length)
    astray = math.hypot(*(way - line * along / length))
    if astray > min(_REACH + _DRIFT * unseen, _FARTHEST):
        return -math.inf
    spread = min(_ASTRAY[0] + _ASTRAY[1] * unseen, _ASTRAY[2])
    midway = max(min(along - _COVER, length - along), 0) / _COVER
    prior = _RETURNS + _RETURNS_SOON * math.exp(-unseen / _SOON)
    return prior - (astray / spread) ** 2 / 2 - midway


def assignment(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the pairs of least total cost."""
    favourites = costs.argmin(axis=1)
    if len(set(favourites.tolist())) == len(favourites):  # as in nearly every frame
        return np.arange(len(costs)), favourites
    # Slow to import, and `detect` needs none. scipy.optimize has the same in twice the memory.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    return min_weight_full_bipartite_matching(csr_matrix(costs + 1))
