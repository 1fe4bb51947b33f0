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

MAX_CAMERAS = 64  # each is a bit of one number, when they are merged
_ONE_STEP = 0.015  # seconds within which views are of one moment: half a frame at 30 Hz
_HALF_TRUST = 0.06  # seconds of age at which a view has half its weight
_MISPLACED_TRUST = 0.01
_DOUBLE = 17.0  # patch pixels from a person, within which a second track is theirs too
_Z = np.array([0.0, 0.0, 1.0])


class Fusion:
    """Everyone whom any camera sees, in one fixed frame. Ids count up from 1.

    `skeleton` is that of the cameras' model. `memory` is the seconds for which someone whom no
    camera sees keeps their id.
    """

    def __init__(self, skeleton: Skeleton = BODY, memory: float | None = None) -> None:
        memory = None if memory is None else number("memory", memory, 0, math.inf)
        self.skeleton, self._tracks = skeleton, Tracks(skeleton, memory)
        self.reset()

    def _forget(self) -> None:
        self.floor: np.ndarray | None = None  # (4), as a person's
        self._sources: dict[str, Source] = {}
        self._agreement, self._up = Agreement(self.skeleton.size / BODY.size), _Z
        self._tracks.alive = []
        self._before = self._tracks  # as they were before this moment's step
        self._began = self._stepped = self._surveyed = -math.inf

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
        pose, before = _pose(camera_pose, self._sources.get(name)), self.now
        if name not in self._sources and len(self._sources) == MAX_CAMERAS:
            self._sources = self._live(before)
            if len(self._sources) == MAX_CAMERAS:
                raise SettingError(f"{name!r} is one more than the limit of {MAX_CAMERAS} cameras")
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
        cameras = np.arange(len(owners)).repeat(list(map(len, owners)))
        joints = np.concatenate([source.at(now) for source in sources.values()])
        return Sightings(joints, cameras, np.concatenate(owners), np.array(trust)[cameras])

    def _find_floor(self) -> None:
        """Without one, z is up; unless a camera looks along it, as in its own optical frame."""
        sources, misplaced = self._sources, self._agreement.misplaced
        sound = [one for name, one in sources.items() if name not in misplaced]
        if floors := [moved_plane(one.floor, one.pose) for one in sound if one.floor is not None]:
            floors.sort(key=lambda floor: floor @ sound[0].pose[:, 3])  # the origin may be far away
            self.floor = floors[len(floors) // 2]
            self._up = self.floor[:3].copy()
        elif self.floor is None:
            self._up = next((-s.pose[:3, 1] for s in sources.values() if s.pose[2, 2] > 0.99), _Z)

    def _observations(
        self, sources: list[Source], sightings: Sightings, merged: Merged
    ) -> list[Observation]:
        """Each from the nearest camera that saw them. Whom two saw is no piece of somebody else."""
        centres = np.add.reduce(merged.joints, axis=1) / merged.joints.shape[1]
        scores = np.concatenate([one.scores for one in sources]).tolist()
        cameras, eyes = sightings.cameras.tolist(), [one.eye.tolist() for one in sources]
        observations = []
        for k, (centre, members) in enumerate(zip(centres.tolist(), merged.members, strict=True)):
            _, nearest = min([(math.dist(centre, eyes[cameras[i]]), cameras[i]) for i in members])
            score, eye = max([0.0] + [scores[i] for i in members]), sources[nearest].eye
            observations.append(
                Observation(centres[k], self._up, score, len(members) > 1, self.floor, eye)
            )
        return observations

    def _follow(
        self, sources: list[Source], sightings: Sightings, merged: Merged, now: float
    ) -> list[Person]:
        tracks, seen = self._tracks, self._observations(sources, sightings, merged)
        before = sightings.owners.tolist()
        keys = [{before[i] for i in members} - {-1} for members in merged.members]
        self._drop_doubles(keys, seen, now)
        owners, people, matches = np.full(len(seen), -1), [], tracks.associate(seen, now)
        # Those who had a track come first, so that a step taken anew gives out the same ids.
        for i in sorted(range(len(seen)), key=lambda i: min(keys[i], default=math.inf)):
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

    def _drop_doubles(self, keys: list[set[int]], seen: list[Observation], now: float) -> None:
        """Where the sightings of two tracks have become one person, the older track goes on."""
        for own, one in zip(keys, seen, strict=True):
            if len(own) > 1:
                own = own.difference(*(others for others in keys if others is not own))
                doubles = [t for t in self._tracks.present(now) if t.key in own]
                for track in [t for t in doubles if self._tracks.strayed(one, t, now) < _DOUBLE][
                    1:
                ]:
                    self._tracks.alive.remove(track)


def _pose(camera_pose: np.ndarray, source: Source | None) -> np.ndarray:
    """Most cameras stand still, and checking a pose takes longer than comparing it."""
    if source and np.array_equal(camera_pose, source.pose):
        return source.pose
    return checked_pose(camera_pose).copy()
