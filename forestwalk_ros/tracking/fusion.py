"""Several cameras, one set of people."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.errors import SettingError
from ..core.frame import checked_pose
from ..core.person import Person
from ..core.rigid import moved_plane
from ..core.settings import number
from ..core.skeleton import BODY, Skeleton
from .agreement import SURVEY_PERIOD, Agreement
from .common_clock import CommonClock
from .merging import Merged, Sightings, merge
from .observation import Observation, Pose
from .tracks import Tracks, assignment
from .views import Source, View

__all__ = ["Fusion", "View"]

MAX_CAMERAS = 64
_ONE_STEP = 0.015  # seconds within which views are of one moment: half a frame at 30 Hz
_HALF_TRUST = 0.06  # seconds of age at which a view has half its weight
_MISPLACED_TRUST = 0.01
_Z = np.array([0.0, 0.0, 1.0])


class Fusion:
    """Everyone whom any camera sees, in one fixed frame. Ids count up from 1.

    `skeleton` is that of the cameras' model. `memory` is the seconds for which someone whom no
    camera sees keeps their id.
    """

    def __init__(self, skeleton: Skeleton = BODY, memory: float | None = None) -> None:
        self.skeleton, self._tracks = skeleton, Tracks(skeleton, memory)
        self.reset()

    def update(
        self, name: str, people: Sequence[Person], camera_pose: np.ndarray, stamp: float
    ) -> list[Person]:
        """Take in one camera's people, and return everyone as of the newest stamp so far.

        `people` are in that camera's optical frame, `camera_pose` is the 4×4 matrix from there to
        the fixed frame, and `stamp` is in seconds. Call it also when the camera sees nobody.
        """
        self.observe(name, View.of(people), camera_pose, stamp)
        return self.people()

    def observe(self, name: str, view: View, camera_pose: np.ndarray, stamp: float) -> None:
        """The cheap half of `update`. A view that is refused changes nothing."""
        view, stamp = view.checked(len(self.skeleton.names)), number("stamp", stamp, -1e12, 1e12)
        source, pose = self._sources.get(name), _pose(camera_pose, self._sources.get(name))
        if source is None and len(self._live(self.now)) >= MAX_CAMERAS:
            raise SettingError(f"{name!r} is one more than the limit of {MAX_CAMERAS} cameras")
        before = self.now
        if not self._clock.admits(name, stamp, lambda: self._live(before)):
            return
        if self.now < before:
            self._forget()
        if name not in self._sources:
            self._sources[name] = Source(len(self.skeleton.names), self.skeleton.size)
        if stamp >= (source := self._sources[name]).stamp:  # else it has been overtaken
            source.take(view, pose, stamp, self.now)

    def people(self, stamp: float | None = None) -> list[Person]:
        """The other half of `update`. With a `stamp` later than `now`, as of that time."""
        later = self.now if stamp is None else number("stamp", stamp, -1e12, 1e12)
        now = max(self.now, self._stepped, later)
        if not (live := self._live(now)):
            return []
        self._begin_step(now)
        seeing = {name: source for name, source in live.items() if len(source.owners)}
        if not seeing:
            self._tracks.associate([], now)
            return []
        sightings = self._sightings(seeing, now)
        merged = merge(sightings, self.skeleton)
        if now - self._surveyed >= SURVEY_PERIOD or self.floor is None:
            self._find_floor()
        if now - self._surveyed >= SURVEY_PERIOD:
            self._agreement.survey(seeing, sightings, merged, now)
            self._surveyed = now
        return self._follow(list(seeing.values()), sightings, merged, now)

    @property
    def now(self) -> float:
        """The newest stamp so far, in seconds; at first minus infinity."""
        return self._clock.now

    def disagreement(self) -> dict[str, float]:
        """For each camera that has shared people with others: by how many metres it has lately
        disagreed with the one that it agrees with best."""
        return dict(self._agreement.metres)

    def misplaced(self) -> list[str]:
        """The cameras that disagree by so much that their poses must be wrong."""
        return list(self._agreement.misplaced)

    def out_of_step(self) -> list[str]:
        """The cameras that are left out, since their stamps are over a second from the others'."""
        return list(self._clock.strays)

    def reset(self) -> None:
        """Forget everyone, the cameras and the time. No id is used again."""
        self._clock = CommonClock()
        self._forget()

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first views do not wait for it."""
        count, rehearsal = len(self.skeleton.names), Fusion(self.skeleton)
        joints = np.random.default_rng(0).random((1, count, 3))
        for stamp in (0.0, 0.03, 0.06):
            rehearsal.observe("", View(joints, np.ones((1, count)), np.ones(1)), np.eye(4), stamp)
            rehearsal.people()
        assignment(np.ones((2, 2)))

    def _forget(self) -> None:
        self.floor: np.ndarray | None = None  # (4), as a person's
        self._sources: dict[str, Source] = {}
        self._agreement, self._up = Agreement(self.skeleton.size / BODY.size), _Z
        self._tracks.alive = []
        self._began = self._stepped = self._surveyed = -math.inf

    def _live(self, now: float) -> dict[str, Source]:
        return {name: source for name, source in self._sources.items() if source.is_live(now)}

    def _begin_step(self, now: float) -> None:
        """The tracks take one step for each moment. It is taken anew as more of its views come."""
        if now - self._began < _ONE_STEP:
            self._tracks = self._before.copy()
        else:
            self._began, self._before = now, self._tracks.copy()
        self._stepped = now

    def _sightings(self, sources: dict[str, Source], now: float) -> Sightings:
        misplaced, trust = self._agreement.misplaced, []
        for name, source in sources.items():
            age = (now - source.stamp) / _HALF_TRUST
            trust.append((_MISPLACED_TRUST if name in misplaced else 1) / (1 + age * age))
        owners = [source.owners for source in sources.values()]
        cameras = np.repeat(np.arange(len(owners)), list(map(len, owners)))
        joints = np.concatenate([source.at(now) for source in sources.values()])
        return Sightings(joints, cameras, np.concatenate(owners), np.array(trust)[cameras])

    def _find_floor(self) -> None:
        """Without one, z is up; unless a camera looks along it, as in its own optical frame."""
        sources = self._sources.values()
        if floors := [moved_plane(s.floor, s.pose) for s in sources if s.floor is not None]:
            floors = np.array(floors)
            eye = np.r_[next(iter(sources)).pose[:3, 3], 1]  # the origin may be far away
            floor = floors[np.argsort(floors @ eye)[len(floors) // 2]]
            self.floor, self._up = floor, floor[:3]
        else:
            self._up = next((-s.pose[:3, 1] for s in sources if s.pose[2, 2] > 0.99), _Z)

    def _follow(
        self, sources: list[Source], sightings: Sightings, merged: Merged, now: float
    ) -> list[Person]:
        tracks, scores = self._tracks, np.concatenate([source.scores for source in sources])
        seen = [
            Observation(joints.mean(axis=0), self._up, scores[members].max(), floor=self.floor)
            for joints, members in zip(merged.joints, merged.members, strict=True)
        ]
        owners, people, matches = np.full(len(seen), -1), [], tracks.associate(seen, now)
        # Those who had a track come first, so that a step taken anew gives out the same ids.
        known = [sightings.owners[members].astype(np.uint64).min() for members in merged.members]
        for i in np.argsort(known, kind="stable"):
            if track := matches[i] or tracks.begin(seen[i], now):
                pose = Pose(merged.joints[i], merged.confidence[i], merged.facing[i])
                tracks.update(track, seen[i], pose, now)
                owners[i] = track.key
                if track.id:
                    people.append(track.person())
        owners, first = owners[merged.groups], 0
        for source in sources:
            source.owners = owners[first : (first := first + len(source.owners))]
        return sorted(people, key=lambda person: person.id)


def _pose(camera_pose: np.ndarray, source: Source | None) -> np.ndarray:
    """Most cameras stand still, and checking a pose takes longer than comparing it."""
    if source and np.array_equal(camera_pose, source.pose):
        return source.pose
    return checked_pose(camera_pose).copy()
