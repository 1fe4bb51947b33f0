"""Following people from frame to frame."""

import itertools
import math

import numpy as np

from ..core.camera import Camera
from ..core.errors import SettingError
from ..core.patch import SIDE, to_camera, to_patch
from ..core.person import Person
from ..detection.lookout import Lookout
from ..detection.scene import Body
from ..detection.search import SURE
from ..pipeline import PoseEstimator, sample_frame
from ..pose.settings import WALKS, number
from .tracks import Track

MEMORY = 1.5  # seconds for which someone unseen keeps their id
_REACH, _DRIFT = 22.0, 35.0  # patch pixels from the expected place: at once, and more per second
_GIRTH = 17.0  # patch pixels around a person, in which nobody else has their centre
_STALE = 0.25  # seconds after which the last joints say nothing about the next
_TRUSTED = 0.5  # the confidence from which a joint's last place is a guide to its next
_AT_REST = np.eye(3), np.zeros(3)
_FRESH_EVERY = 3  # frames; then a plain walk starts from its parent, which undoes a wrong pose


class Tracker:
    """Lasting ids and steady joints. Ids count up from 1, and are never used twice."""

    def __init__(self, estimator: PoseEstimator | None = None) -> None:
        self._ids = itertools.count(1)
        self._tracks: list[Track] = []
        self.estimator = estimator or PoseEstimator()
        self.reset()

    @property
    def estimator(self) -> PoseEstimator:
        """Another may be set at any time; people keep their ids."""
        return self._estimator

    @estimator.setter
    def estimator(self, estimator: PoseEstimator) -> None:
        self._estimator, self._unit = estimator, estimator.skeleton.size / SIDE
        self._across, self._lookout = np.array(estimator.skeleton.across), Lookout()
        for track in self._tracks:
            track.joints, track.turned = None, False

    def reset(self) -> None:
        """Forget everyone."""
        self._tracks, self._stamp, self._lookout = [], -math.inf, Lookout()
        self._viewpoint: tuple[Camera, bool] | None = None

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frames do not wait for it."""
        self._estimator.warm_up()
        _assignment(np.ones((2, 2)))
        camera, depth = sample_frame(self._estimator.skeleton.size)
        rehearsal = Tracker(self._estimator.without_limits())
        for stamp, mask in ((0.0, None), (0.01, None), (0.02, depth > 0), (0.03, depth > 0)):
            rehearsal.update(depth, camera, stamp, mask=mask)

    def update(
        self,
        depth: np.ndarray,
        camera: Camera,
        stamp: float,
        *,
        mask: np.ndarray | None = None,
        up: np.ndarray | None = None,
        camera_pose: np.ndarray | None = None,
    ) -> list[Person]:
        """As `PoseEstimator.detect`, for the next frame of a video. `stamp` is in seconds.

        `camera_pose` is the 4×4 matrix from the optical frame to any fixed one, for a camera that
        moves. Joints stay in the optical frame.
        """
        stamp = number("stamp", stamp, -1e12, 1e12)
        rotation, shift = _AT_REST if camera_pose is None else _checked_pose(camera_pose)
        viewpoint = camera, camera_pose is None
        goes_on = stamp >= self._stamp and viewpoint == self._viewpoint
        lookout = self._lookout if goes_on else Lookout()
        lookout.stamp = stamp
        bodies = self._estimator.bodies(depth, camera, mask, up, lookout)
        self._stamp, self._viewpoint, self._lookout = stamp, viewpoint, lookout
        self._tracks = [t for t in self._tracks if goes_on and stamp - t.stamp <= MEMORY]

        places = [rotation @ body.patch.centre + shift for body in bodies]
        people: list[Person] = []
        # Straight down in each body's patch.
        downs = [rotation @ body.patch.view[1] for body in bodies]
        for body, place, down, known in zip(
            bodies, places, downs, self._match(bodies, places, downs), strict=True
        ):
            if len(people) < self._estimator.max_people and (known or self._is_free(place, down)):
                track = known or Track(place, stamp, self._unit)
                people += self._advance(track, body, place, rotation, shift)
        if len(people) == len(self._tracks):  # else someone who is unseen may come back anywhere
            lookout.expect([p.evidence.body for p in people if p.evidence and p.evidence.body])
        return people

    def _is_free(self, place: np.ndarray, down: np.ndarray) -> bool:
        """Someone who passes behind a thing shows on both sides of it, and is still one person."""
        return all(track.strayed(place, down, self._stamp) > _GIRTH for track in self._tracks)

    def _match(
        self, bodies: list[Body], places: list[np.ndarray], downs: list[np.ndarray]
    ) -> list[Track | None]:
        """Each body's track, so that all together stray least from where they are expected."""
        if not (bodies and self._tracks):
            return [None] * len(bodies)
        costs = np.ones((len(places), len(self._tracks)))
        for column, track in enumerate(self._tracks):
            unseen = self._stamp - track.stamp
            for row, (place, down) in enumerate(zip(places, downs, strict=True)):
                # Sure bodies come before doubtful ones, and fresh tracks before old ones.
                handicap = 0.25 * (bodies[row].belief <= SURE) + 0.15 * min(unseen, 1)
                strayed = min(
                    track.strayed(place, down, self._stamp) / (_REACH + _DRIFT * unseen), 1
                )
                costs[row, column] = handicap + (1 - handicap) * strayed
        matches: list[Track | None] = [None] * len(places)
        for row, column in zip(*_assignment(costs), strict=True):
            if costs[row, column] < 1 - 1e-9:
                matches[row] = self._tracks[column]
        return matches

    def _advance(
        self, track: Track, body: Body, place: np.ndarray, rotation: np.ndarray, shift: np.ndarray
    ) -> list[Person]:
        """The person that a body is, unless it turns out to be none."""
        estimator, view, elapsed = self._estimator, body.patch.view, self._stamp - track.stamp
        skeleton, last = estimator.skeleton, None
        if elapsed > _STALE:
            track.joints = None
        if track.joints is not None:
            last = to_patch((track.joints - shift) @ rotation, view)
            last[track.confidence < _TRUSTED] = np.nan
            if estimator.settings.method in WALKS:
                last[track.sightings % _FRESH_EVERY :: _FRESH_EVERY] = np.nan
            last = last[skeleton.mirrored] if track.turned else last
        if (evidence := estimator.examine(body, last, bool(track.id))) is None:
            return []
        if not track.id:
            track.id = next(self._ids)
            self._tracks.append(track)
        track.move_to(place, self._stamp)
        joints = to_camera(evidence.estimate.joints, view) @ rotation.T + shift
        if skeleton.across:
            up = -(rotation @ view[1])
            track.face(joints, self._across, evidence.estimate.facing, up, elapsed)
        if track.turned and (twins := skeleton.mirrored) is not None:
            joints, evidence = joints[twins], evidence.reordered(twins)
        joints = (track.smooth(joints, evidence.confidence, elapsed) - shift) @ rotation
        return [estimator.person(evidence, track.id, joints.astype(np.float32))]


def _assignment(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    favourites = costs.argmin(axis=1)
    if len(set(favourites.tolist())) == len(favourites):  # as in nearly every frame
        return np.arange(len(costs)), favourites
    # Slow to import, and `detect` needs none. scipy.optimize has the same in twice the memory.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    return min_weight_full_bipartite_matching(csr_matrix(costs + 1))


def _checked_pose(camera_pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        pose = np.asarray(camera_pose, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingError("camera_pose must be a 4x4 matrix of numbers") from error
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise SettingError(f"camera_pose must be a finite 4x4 matrix; its shape is {pose.shape}")
    if np.abs(pose[:3, :3].T @ pose[:3, :3] - np.eye(3)).max() > 1e-3:
        raise SettingError("camera_pose must be a rotation and a translation, with no scale")
    return pose[:3, :3], pose[:3, 3]
