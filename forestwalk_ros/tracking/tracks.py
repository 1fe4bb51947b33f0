"""Everyone who is being followed, and which observation is whose (global nearest neighbour)."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..core.skeleton import Skeleton
from .track import Observation, Track

MEMORY = 1.5  # seconds for which someone unseen keeps their id
_REACH, _DRIFT = 22.0, 35.0  # the gate, in patch pixels: at once, and more per second unseen
_GIRTH = 17.0  # patch pixels around a person, in which nobody else has their centre
_SURE = 0.731  # a score: a logit of 1
_DOUBT_COST, _AGE_COST = 0.25, 0.15  # shares of the gate: sure bodies and fresh tracks come first


class Tracks:
    """Lasting ids for observations from any camera. They count up from 1, and none comes twice."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self._ids = skeleton, itertools.count(1)
        self.alive: list[Track] = []

    def forget_poses(self, skeleton: Skeleton) -> None:
        """Keep everyone's id, and take the next poses as `skeleton`'s."""
        self.skeleton = skeleton
        for track in self.alive:
            track.forget_pose(skeleton)

    def associate(self, observations: Sequence[Observation], time: float) -> list[Track | None]:
        """Each one's track, so that all together stray least from where they are expected."""
        self.alive = [track for track in self.alive if time - track.time <= MEMORY]
        matches: list[Track | None] = [None] * len(observations)
        if not (observations and self.alive):
            return matches
        costs = np.ones((len(observations), len(self.alive)))
        for column, track in enumerate(self.alive):
            unseen = time - track.time
            for row, observation in enumerate(observations):
                handicap = _DOUBT_COST * (observation.score <= _SURE) + _AGE_COST * min(unseen, 1)
                strayed = min(track.strayed(observation, time) / (_REACH + _DRIFT * unseen), 1)
                costs[row, column] = handicap + (1 - handicap) * strayed
        for row, column in zip(*assignment(costs), strict=True):
            if costs[row, column] < 1 - 1e-9:
                matches[row] = self.alive[column]
        return matches

    def begin(self, observation: Observation, time: float) -> Track | None:
        """A track for an observation that has none; None if it is a piece of somebody else.

        Someone who passes behind a thing shows on both sides of it, and is still one person.
        """
        is_crowded = any(track.strayed(observation, time) <= _GIRTH for track in self.alive)
        if is_crowded and not observation.is_distinct:
            return None
        self.alive.append(Track(next(self._ids), self.skeleton, observation.centre, time))
        return self.alive[-1]


def assignment(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the pairs of least total cost."""
    favourites = costs.argmin(axis=1)
    if len(set(favourites.tolist())) == len(favourites):  # as in nearly every frame
        return np.arange(len(costs)), favourites
    # Slow to import, and `detect` needs none. scipy.optimize has the same in twice the memory.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    return min_weight_full_bipartite_matching(csr_matrix(costs + 1))
