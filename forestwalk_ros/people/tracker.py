"""Following people from frame to frame."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..errors import SettingError
from ..estimator import PoseEstimator
from ..methods.settings import number
from ..person import Person

MEMORY = 1.0  # seconds for which someone unseen keeps their id
# How far a body may move and keep its id, in skeleton sizes: at once, and more per second.
_REACH, _SPEED = 0.2, 0.8


class _Track(NamedTuple):
    place: list[float]
    stamp: float


class Tracker:
    """Gives each person an id that lasts while they stay in view. Ids are never used twice."""

    def __init__(self, estimator: PoseEstimator | None = None) -> None:
        self.estimator = estimator or PoseEstimator()
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Forget everyone."""
        self._tracks: dict[int, _Track] = {}
        self._stamp = -math.inf
        self._viewpoint: tuple[Camera, bool] | None = None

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
        """As `PoseEstimator.detect`, with lasting ids. `stamp` is in seconds.

        `camera_pose` is the 4×4 matrix from the optical frame to any fixed one, for a camera that
        moves. Joints stay in the optical frame.
        """
        stamp = number("stamp", stamp, -1e12, 1e12)
        pose = None if camera_pose is None else _checked_pose(camera_pose)
        people = self.estimator.detect(depth, camera, mask=mask, up=up)
        viewpoint = camera, pose is None
        if stamp < self._stamp or viewpoint != self._viewpoint:
            self.reset()
        self._stamp, self._viewpoint = stamp, viewpoint
        self._tracks = {i: t for i, t in self._tracks.items() if stamp - t.stamp <= MEMORY}

        centres = [person.joints.sum(axis=0) / len(person.joints) for person in people]
        places = [(c if pose is None else pose[:3, :3] @ c + pose[:3, 3]).tolist() for c in centres]
        ids = self._match(places, stamp)
        self._tracks.update({i: _Track(place, stamp) for i, place in zip(ids, places, strict=True)})
        return [replace(person, id=i) for person, i in zip(people, ids, strict=True)]

    def _match(self, places: list[list[float]], stamp: float) -> list[int]:
        """The closest pairs of a person and a track go together first; the rest are new."""
        size = self.estimator.skeleton.size
        pairs = sorted(
            (distance, index, track_id)
            for index, place in enumerate(places)
            for track_id, track in self._tracks.items()
            if (distance := math.dist(place, track.place))
            < size * (_REACH + _SPEED * (stamp - track.stamp))
        )
        ids: dict[int, int] = {}
        for _, index, track_id in pairs:
            if index not in ids and track_id not in ids.values():
                ids[index] = track_id
        return [ids.get(index) or next(self._ids) for index in range(len(places))]


def _checked_pose(camera_pose: np.ndarray) -> np.ndarray:
    try:
        pose = np.asarray(camera_pose, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingError("camera_pose must be a 4x4 matrix of numbers") from error
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise SettingError(f"camera_pose must be a finite 4x4 matrix; its shape is {pose.shape}")
    return pose
