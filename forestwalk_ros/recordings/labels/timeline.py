"""Labels between their own stamps."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.skeleton import Skeleton
from ..replay import LOOKAHEAD_NS
from .name_map import People

SAME_TIME_NS = 2_000_000  # a file's stamps may be rounded to milliseconds
MAX_GAP_NS = 250_000_000  # a limb can turn back in a longer gap
_JUMP = 0.3  # of the skeleton's size: between two labels so far apart, the person has changed


class Sample(NamedTuple):
    """The labels of one message or one instant of a table."""

    stamp_ns: int
    frame_id: str
    people: People


class Timeline:
    """The recent samples of each person."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._jump = _JUMP * skeleton.size
        self._tracks: dict[tuple[str, str], tuple[list[int], list[np.ndarray]]] = {}

    def add(self, sample: Sample) -> None:
        """Take in a sample, in any order."""
        for person, joints in sample.people.items():
            stamps, poses = self._tracks.setdefault((sample.frame_id, person), ([], []))
            at = bisect_left(stamps, sample.stamp_ns)
            if stamps[at : at + 1] == [sample.stamp_ns]:  # a pose sent in several messages
                poses[at] = np.where(np.isnan(joints), poses[at], joints)
            else:
                stamps.insert(at, sample.stamp_ns)
                poses.insert(at, joints)

    def keep_near(self, stamp_ns: int) -> None:
        """Forget what is too far from this time to be asked for."""
        for key, (stamps, poses) in list(self._tracks.items()):
            first, last = (bisect_left(stamps, stamp_ns + n * LOOKAHEAD_NS) for n in (-1, 5))
            del stamps[last:], poses[last:], stamps[:first], poses[:first]
            if not stamps:
                del self._tracks[key]

    def at(self, stamp_ns: int) -> Iterator[tuple[str, str, np.ndarray]]:
        """(frame, person, joints) of everyone who was seen at this time, or just around it."""
        for (frame_id, person), (stamps, poses) in self._tracks.items():
            after = bisect_left(stamps, stamp_ns)
            around = [at for at in (after - 1, after) if 0 <= at < len(stamps)]
            nearest = min(around, key=lambda at: abs(stamps[at] - stamp_ns))
            if abs(stamps[nearest] - stamp_ns) <= SAME_TIME_NS:
                yield frame_id, person, poses[nearest]
            elif len(around) == 2 and (gap := stamps[after] - stamps[after - 1]) <= MAX_GAP_NS:
                move = poses[after] - poses[after - 1]
                distances = np.linalg.norm(move, axis=1)
                if (distances < self._jump).sum() > (distances >= self._jump).sum():
                    share = (stamp_ns - stamps[after - 1]) / gap
                    yield frame_id, person, poses[after - 1] + share * move
