"""One camera's frames as a video: the link between its bodies and the tracks."""

import math
from collections.abc import Sequence

import numpy as np

from .core.camera import K1, Camera
from .core.frame import Frame
from .core.rigid import inverse, moved_plane, moved_points
from .detection.scene import Body, Scene
from .tracking.clock import Clock
from .tracking.observation import Observation
from .tracking.tracks import Tracks

# As shares of the focal length: a change of calibration that is not worth new grids, since it moves
# a joint by a millimetre, and one from which it is another camera.
_JITTER, _ANOTHER_CAMERA = 0.0005, 0.005


class Video:
    """What lasts between one camera's frames, and the way from its optical frame to the tracks'."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks = tracks
        self.reset()

    def reset(self) -> None:
        """Forget everyone, the camera and the time."""
        self.clock, self.tracks.alive = Clock(), []
        self.last: Sequence[Body] | None = None  # everyone in the frame before
        self.scene: Scene | None = None  # of the frame before
        self.placement: np.ndarray | None = (
            None  # (4, 4) to the optical frame, unless that is fixed
        )
        self._camera: Camera | None = None
        self._pose: np.ndarray | None = None  # and back

    def continues_with(self, frame: Frame) -> bool:
        """False after a jump back in time, and for another camera or fixed frame."""
        return self._camera is None or (
            not self.clock.goes_back(frame.stamp)
            and (self._pose is None) == (frame.camera_pose is None)
            and _difference(self._camera, frame.camera) < _ANOTHER_CAMERA
        )

    def advance(self, frame: Frame) -> tuple[Frame, float, Sequence[Body] | None]:
        """The frame with a steady calibration, its time on the clock, and where people were."""
        if self._camera is None or _difference(self._camera, frame.camera) > _JITTER:
            self._camera = frame.camera
        elif self._camera is not frame.camera:
            frame = frame._replace(camera=self._camera)
        self._pose, last, self.last = frame.camera_pose, self.last, None
        self.placement = None if self._pose is None else inverse(self._pose)
        return frame, self.clock.advance(frame.stamp), last

    def observe(self, observations: list[Observation]) -> list[Observation]:
        """Those of one frame in the fixed frame, from the optical one."""
        if (pose := self._pose) is None or not observations:
            return observations
        up, floor, eye = (
            pose[:3, :3] @ observations[0].up,
            observations[0].floor,
            pose[:3, 3].copy(),
        )
        floor = None if floor is None else moved_plane(floor, pose)
        centres = moved_points(np.array([seen.centre for seen in observations]), pose)
        return [
            Observation(centres[k], up, seen.score, seen.is_distinct, floor, eye)
            for k, seen in enumerate(observations)
        ]

    def to_fixed(self, points: np.ndarray) -> np.ndarray:
        """float64 points (..., 3), from the optical frame."""
        return points.astype(np.float64) if self._pose is None else moved_points(points, self._pose)

    def to_optical(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3), from the fixed frame."""
        return points if self.placement is None else moved_points(points, self.placement)


def _difference(one: Camera, other: Camera) -> float:
    """About how far, at a depth of 1, a ray differs between two calibrations."""
    if one is other or one == other:
        return 0.0
    if (
        len({(camera.width, camera.height, camera.roll, camera.radial) for camera in (one, other)})
        > 1
    ):
        return math.inf
    gaps = np.abs(one.lens - other.lens)
    return max(gaps[:K1].max() / one.fx, gaps[K1:].max())
