"""How far the cameras disagree about where people are, which tells one that has been moved."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import median

import numpy as np

from .merging import Merged, Sightings
from .views import Source

SURVEY_PERIOD = 0.2  # seconds between two looks
MISPLACED = 0.15  # metres; clocks that are 50 ms apart and the joints' own errors stay under it
_ENOUGH, _KEPT = 5, 15  # looks, of which the median counts
_SURE = 0.4  # the mean confidence of a sighting that counts
# Where any depth camera would see someone: this near its axis, and within so many metres.
_CONE, _RANGE = math.cos(math.radians(35)), 6.0
# Two skeletons that differ by less than this in shape and in velocity may be one person who
# is seen in two places, up to so many metres apart.
_SHAPE, _VELOCITY, _FARTHEST = 0.2, 0.5, 3.0


class Agreement:
    """`metres` has, for each camera that has shared people, its distance from the camera that it
    agrees with best. So of three the one that was moved stands out, and of two both do."""

    def __init__(self, scale: float) -> None:
        self.metres: dict[str, float] = {}
        self.misplaced: list[str] = []
        self._scale = scale  # of the skeleton, against a body
        self._looks: dict[tuple[str, str], deque[float]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._last: dict[str, dict[str, float]] = defaultdict(dict)  # when, by camera and partner

    def survey(
        self, sources: dict[str, Source], sightings: Sightings, merged: Merged, now: float
    ) -> None:
        """Take one more look, at the sightings of these sources."""
        names, cameras, groups = list(sources), sightings.cameras, merged.groups
        is_sure = sightings.joints[..., 3].mean(axis=1) > _SURE
        a, b = merged.pairs.T
        is_shared = is_sure[a] & is_sure[b] & (groups[a] == groups[b])
        shared = _by_cameras(cameras[a[is_shared]], cameras[b[is_shared]], merged.gaps[is_shared])
        doubled = self._doubles(list(sources.values()), sightings, groups, is_sure)
        for (one, other), gaps in (doubled | shared).items():
            first, second = sorted((names[one], names[other]))
            self._looks[first, second].append(median(gaps))
            if len(self._looks[first, second]) >= _ENOUGH:
                self._last[first][second] = self._last[second][first] = now
        medians = {pair: median(looks) for pair, looks in self._looks.items()}
        for name, last in self._last.items():
            recent = max(last.values()) - _KEPT * SURVEY_PERIOD  # it may have lost a partner
            partners = (other for other in last if last[other] >= recent)
            self.metres[name] = min(medians[min(name, p), max(name, p)] for p in partners)
        self.misplaced = [
            n for n, metres in self.metres.items() if metres > MISPLACED * self._scale
        ]

    def _doubles(
        self,
        sources: Sequence[Source],
        sightings: Sightings,
        groups: np.ndarray,
        is_sure: np.ndarray,
    ) -> dict[tuple[int, int], list[float]]:
        """A camera that is far off shares nobody. Then it misses someone whom another sees right
        before it, and sees their double where the other sees nobody."""
        cameras, places = sightings.cameras, sightings.joints[..., :3]
        centres, poses = places.mean(axis=1), np.array([source.pose for source in sources])
        ways = centres[:, None] - poses[:, :3, 3]
        distances = np.linalg.norm(ways, axis=2)
        is_before = ((ways * poses[:, :3, 2]).sum(axis=2) > _CONE * distances) & (
            distances < _RANGE
        )
        is_seen = np.zeros((groups.max() + 1, len(sources)), bool)
        is_seen[groups, cameras] = True
        is_missed = is_before & ~is_seen[groups]
        (odd,) = np.nonzero(is_sure & is_missed.any(axis=1))
        misses = is_missed[odd][:, cameras[odd]]
        a, b = (odd[rows] for rows in np.nonzero(np.triu(misses & misses.T)))
        shapes = places - centres[:, None]
        velocities = np.concatenate([source.velocities for source in sources])
        gaps = np.linalg.norm(centres[a] - centres[b], axis=1)
        alike = np.linalg.norm(velocities[a] - velocities[b], axis=1) < _VELOCITY * self._scale
        alike &= gaps < _FARTHEST * self._scale
        a, b, gaps = a[alike], b[alike], gaps[alike]
        alike = np.linalg.norm(shapes[a] - shapes[b], axis=2).mean(axis=1) < _SHAPE * self._scale
        return _by_cameras(cameras[a[alike]], cameras[b[alike]], gaps[alike])


def _by_cameras(
    ones: np.ndarray, others: np.ndarray, gaps: np.ndarray
) -> dict[tuple[int, int], list[float]]:
    found = defaultdict(list)
    for one, other, gap in zip(ones.tolist(), others.tolist(), gaps.tolist(), strict=True):
        found[one, other].append(gap)
    return found
