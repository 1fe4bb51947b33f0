"""Everyone who is being followed or remembered, and which observation is whose."""

import math
from collections.abc import Sequence
from operator import sub

import numpy as np

from ..core.skeleton import Skeleton
from ..core.vectors import Vector
from .anatomy import Anatomy
from .copying import copied
from .observation import Observation, Pose
from .track import Track

MEMORY = 10.0  # seconds for which someone unseen keeps their id, unless that is set
_PRESENT = 0.3  # seconds for which they are known by their place alone
_SLOWEST = 1.5  # and at most so many, where frames are that far apart
_REACH, _DRIFT = 22.0, 35.0  # the gate, in patch pixels: at once, and more per second unseen
# The share of a step up or down that does not count: the centre leaps so when a part is hidden.
_LESS_HEIGHT = 0.684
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
_CONTESTED = 2.0  # times more that a rival's better place counts: a body at an edge has odd bones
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
        other, present = copied(self), set(self.present(self._time))
        other.alive = [track.copy() if track in present else track for track in self.alive]
        return other

    def present(self, time: float) -> list[Track]:
        """Those who were seen a moment ago, or in the last frame."""
        moment = self._moment(time)
        return [track for track in self.alive if time - track.time <= moment]

    def associate(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        """Each one's track among the present, so that all together stray least from where they are
        expected (global nearest neighbour). All have the same way up."""
        self._time_before, self._time = self._time, time
        moment, memory = self._moment(time), self.memory
        self.alive = [
            track
            for track in self.alive
            if time - track.time <= moment or (track.id and time - track.time < memory)
        ]
        if not observations:
            return []
        up, unit = observations[0].up.tolist(), self._anatomy.unit
        gates = [
            (track, _expected(track, up, time), (_REACH + _DRIFT * (time - track.time)) * unit)
            for track in self.present(time)
        ]
        return _matched([_gains(seen, gates, up, time) for seen in observations])

    def strayed(self, seen: Observation, track: Track, time: float) -> float:
        """Pixels from where a constant velocity would have led."""
        up = seen.up.tolist()
        place = _flattened(seen.centre.tolist(), up, _LESS_HEIGHT)
        return math.dist(place, _expected(track, up, time)) / self._anatomy.unit

    def begin(self, seen: Observation, time: float) -> Track | None:
        """A track for an observation that has none; None if it is a piece of somebody else.

        Someone who passes behind a thing shows on both sides of it, and is still one person.
        """
        distances = (self.strayed(seen, track, time) for track in self.present(time))
        if not seen.is_distinct and min(distances, default=math.inf) <= _GIRTH:
            return None
        self._keys += 1
        self.alive.append(Track(self._keys, self._anatomy, seen, time))
        return self.alive[-1]

    def update(self, track: Track, seen: Observation, pose: Pose, time: float) -> None:
        """Update a track. A new one gets its id as soon as it is clear whether it is a stranger."""
        track.update(seen, pose, time)
        if not track.id:
            self._identify(track, seen, time)

    def _moment(self, time: float) -> float:
        """The seconds for which somebody unseen is present."""
        return max(_PRESENT, min(time - self._time_before, _SLOWEST))

    def _identify(self, track: Track, seen: Observation, time: float) -> None:
        """A sequential test, among a stranger and everyone who is lost and can be here."""
        up, unit, least = seen.up.tolist(), self._anatomy.unit, _MOST_UNLIKE * track.build.poses
        lost = [one for one in self.alive if one.id and one.time < track.began]
        places = {one: _whereabouts(one, track, up, unit) for one in lost}
        choices: list[tuple[float, Track | None]] = [(0.0, None)]
        for one, place in places.items():
            if place > -math.inf:
                choices.append((place + max(track.build.likeness(one.build), least), one))
        (odds, known), *others = sorted(choices, key=lambda choice: -choice[0])
        rivals = (
            theirs + (_CONTESTED * max(places[one] - places[known], 0) if one and known else 0)
            for theirs, one in others
        )
        if (lead := odds - max(rivals, default=-math.inf)) < _CLEAR:
            if time + (time - self._time_before) - track.began <= _PATIENCE:
                return  # the next frame may tell
            if known and (lead < _LIKELY or places[known] < max(places.values())):
                known = None
        if known:
            track.inherit(known, seen)
            self.alive.remove(known)
        else:
            track.id = self._ids = self._ids + 1


def _flattened(point: Sequence[float], up: Sequence[float], share: float = 1.0) -> Vector:
    """Without that share of its height."""
    (x, y, z), (a, b, c) = point, up
    height = share * (x * a + y * b + z * c)
    return x - height * a, y - height * b, z - height * c


def _expected(track: Track, up: Sequence[float], time: float) -> Vector:
    """Where a constant velocity would have led, with less height."""
    (x, y, z), (a, b, c), unseen = track.centre, track.velocity.tolist(), time - track.time
    return _flattened((x + unseen * a, y + unseen * b, z + unseen * c), up, _LESS_HEIGHT)


def _gains(
    seen: Observation, gates: list[tuple[Track, Vector, float]], up: Sequence[float], time: float
) -> dict[Track, float]:
    """From 0 to 1: how well it fits each track in whose gate, a centre and metres, it lies."""
    place, gains = _flattened(seen.centre.tolist(), up, _LESS_HEIGHT), {}
    for track, centre, reach in gates:
        if (strayed := math.dist(place, centre)) < reach:
            handicap = _DOUBT_COST * (seen.score <= _SURE) + _AGE_COST * min(time - track.time, 1)
            gains[track] = (1 - handicap) * (1 - strayed / reach)
    return gains


def _whereabouts(lost: Track, found: Track, up: Sequence[float], unit: float) -> float:
    """The log odds, by their places alone, that two tracks are one person: who has stopped out of
    sight, has walked on, or has done some of each."""
    unseen = found.began - lost.time
    start, end = _flattened(lost.centre, up), _flattened(found.entrance, up)
    (x, y, z), (a, b, c) = map(sub, end, start), _flattened(lost.travel.tolist(), up)
    speed = math.hypot(a, b, c) + 1e-12
    seconds = min(max((x * a + y * b + z * c) / speed / speed, 0), unseen)
    along, length = seconds * speed / unit, unseen * speed / unit
    astray = math.hypot(x - seconds * a, y - seconds * b, z - seconds * c) / unit
    if astray > min(_REACH + _DRIFT * unseen, _FARTHEST):
        return -math.inf
    spread = min(_ASTRAY[0] + _ASTRAY[1] * unseen, _ASTRAY[2])
    midway = max(min(along - _COVER, length - along), 0) / _COVER
    prior = _RETURNS + _RETURNS_SOON * math.exp(-unseen / _SOON)
    return prior - (astray / spread) ** 2 / 2 - midway


def _matched(gains: list[dict[Track, float]]) -> list[Track | None]:
    """For each observation a track or none, with the most gain in all."""
    matches = [max(own, key=own.__getitem__) if own else None for own in gains]
    if len(set(wanted := list(filter(None, matches)))) == len(wanted):  # as in nearly every frame
        return matches
    tracks = list(dict.fromkeys(track for own in gains for track in own))
    table = np.array([[own.get(track, 0.0) for track in tracks] for own in gains])
    chosen = {row: tracks[column] for row, column in zip(*assignment(1 - table), strict=True)}
    return [track if (track := chosen.get(row)) in own else None for row, own in enumerate(gains)]


def assignment(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the pairs of least total cost."""
    favourites = costs.argmin(axis=0)
    if len(set(favourites.tolist())) == len(favourites):  # as where somebody shows in two pieces
        return favourites, np.arange(len(favourites))
    # Slow to import, and `detect` needs none. scipy.optimize has the same in twice the memory.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    return min_weight_full_bipartite_matching(csr_matrix(costs + 1))
