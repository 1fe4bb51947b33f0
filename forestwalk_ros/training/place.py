"""What recordings of an empty place tell: its frames, its floor and its camera's noise."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.depth import SATURATED, millimetres
from ..core.errors import RecordingError
from ..core.progress import Progress, each_with_progress
from ..detection.grid import FOCAL
from ..detection.scene import survey
from ..pipeline import PoseEstimator
from ..recordings import Frame, Recording, SourceOptions
from ..recordings.cameras import open_cameras
from ..recordings.checkup import Checkup
from ..synthetic.places.backdrops import Backdrop
from ..synthetic.raster import optical_axes
from ..synthetic.sensors.measured import measured_sensor
from .floors import floors_of
from .settings import TrainSettings

FRAMES, _FEWEST = 300, 5  # that are kept of all recordings together, and of each camera in one
_BORDER = 0.08  # of an image's side: the widest empty edge that registration leaves
_STILL, _NEARER = 0.7, 0.06  # shares: of readings that stay, and of a depth by which one has not
_CLEAR = 0.97  # the score of somebody who passes through


class Place(NamedTuple):
    """The frames to learn from, the later ones to judge by, and what was found out, in words."""

    training: list[Backdrop]
    held_out: list[Backdrop]
    facts: dict[str, str]


def read_place(
    paths: Sequence[Path], settings: TrainSettings, source: SourceOptions, progress: Progress
) -> Place:
    """The end of each recording is held out."""
    place, estimator = Place([], [], {}), PoseEstimator()
    for path, within in each_with_progress("reading", paths, progress):
        cameras = open_cameras(path, source, settings.rig())
        if settings.fixed_frame or settings.cameras:
            cameras.place(fixed_frame=settings.fixed_frame)
        most = max(FRAMES // len(paths) // len(cameras.recordings), _FEWEST)
        samples = {
            name: _Sample(recording, most, estimator, settings)
            for name, recording in cameras.recordings.items()
        }
        for name, frame in cameras:
            samples[name].see(frame)
            within("", cameras.images_read, len(cameras))
        for name, sample in samples.items():
            backdrops, facts = _backdrops(sample, estimator, settings)
            learned = max(round(len(backdrops) * (1 - settings.holdout)), 1)
            place.training.extend(backdrops[:learned])
            place.held_out.extend(backdrops[learned:])
            place.facts[f"{name or 'the camera'} of {path.name}"] = facts
    return place


class _Sample:
    """At most so many frames of one camera, evenly spread, and where it is blind in each."""

    def __init__(
        self, recording: Recording, most: int, estimator: PoseEstimator, settings: TrainSettings
    ) -> None:
        self.recording, self.fault = recording, ""
        self.frames: list[Frame] = []
        self.blinds: list[np.ndarray] = []
        self._checkup, self._pitch = Checkup(recording, estimator), settings.pitch
        self._stride, self._due = -(-len(recording) // most), 0

    def see(self, frame: Frame) -> None:
        self.fault = self._checkup.see(frame)
        if self.recording.index >= self._due:
            small, is_blind = _as_seen(frame, self._pitch)
            if small.depth.any():
                self._due = self.recording.index + self._stride
                self.frames.append(small)
                self.blinds.append(is_blind)


def _backdrops(
    sample: _Sample, estimator: PoseEstimator, settings: TrainSettings
) -> tuple[list[Backdrop], str]:
    recording, frames, blinds, fault = sample.recording, sample.frames, sample.blinds, sample.fault
    if not frames:
        raise RecordingError(f"{recording.path}: {fault or 'its images have no depth'}")
    if fault:
        recording.warn(fault)
    floors, is_seen = floors_of(frames)
    how = "as given" if settings.height else "from the floor in view" if is_seen else "a guess"
    if settings.height:
        floors[:, 3] = settings.height
    elif not is_seen:
        recording.warn("no floor is in view, so it is guessed; --height and --pitch place it")
    sensor = measured_sensor([frame.depth for frame in frames[:: -(-len(frames) // 12)]])
    backdrops = [
        Backdrop(frame.depth, frame.camera, is_blind, _axes(floor[:3]), floor[3], sensor, things)
        for frame, is_blind, floor, things in zip(
            frames, blinds, floors, _suspects(frames, estimator), strict=True
        )
        if things is not None
    ]
    if 2 * len(backdrops) < len(frames):
        raise RecordingError(
            f"{recording.path} is not empty: people move through most of its frames. "
            "To learn from them, pass --adapt --labels self in place of --empty"
        )
    if left_out := len(frames) - len(backdrops):
        recording.warn(
            f"somebody passes through {left_out / len(frames):.0%} of it; that is left out"
        )
    *up, height = np.median(floors, axis=0)
    pitch = round(np.degrees(np.arcsin(-up[2])))
    return backdrops, (
        f"{height:.2f} m high and pitched down by {pitch}° ({how}); at 3 m, noise of "
        f"{9e3 * sensor.noise:.0f} mm and steps of {9e3 * sensor.quantum:.0f} mm"
    )


def _axes(up: np.ndarray) -> np.ndarray:
    pitch, roll = np.degrees([np.arcsin(-up[2]), np.arctan2(-up[0], -up[1])])
    return optical_axes(pitch, roll)


def _as_seen(frame: Frame, pitch: float) -> tuple[Frame, np.ndarray]:
    """On the networks' grid, unless the camera's own pixels are coarser; and where it is blind."""
    if frame.up is None and pitch:
        frame = frame._replace(up=optical_axes(pitch, frame.camera.roll)[:, 1])
    if frame.camera.fx < FOCAL:
        depth = millimetres(frame.depth) % SATURATED
        return frame._replace(depth=depth), _border(depth)
    scene = survey(frame.for_pipeline(), with_floor=True)
    grid, depth = scene.grid, millimetres(scene.metres)
    up = None if frame.up is None else frame.up @ grid.to_source
    return Frame(depth, grid.camera, frame.stamp_ns, up=up), _border(depth) | ~grid.in_view


def _border(depth: np.ndarray) -> np.ndarray:
    def empty_ends(axis: int) -> np.ndarray:
        has_readings = np.asarray(depth.any(axis))
        shares = np.linspace(-0.5, 0.5, len(has_readings))
        return ~has_readings & (np.abs(shares) > 0.5 - _BORDER)

    return empty_ends(1)[:, None] | empty_ends(0)


def _suspects(frames: Sequence[Frame], estimator: PoseEstimator) -> list[np.ndarray | None]:
    """Per frame, the places (N, 3) of what passes for somebody; None if somebody really is there.

    That is told only of a still camera: they are clear, and stand before what is usually seen.
    """
    usual = _usual_depth(frames)
    suspects: list[np.ndarray | None] = []
    for frame in frames:
        people = estimator.detect(frame.depth, frame.camera, up=frame.up)
        clear = (p.evidence.cut_out(frame.depth) for p in people if p.evidence and p.score > _CLEAR)
        is_visited = usual is not None and any(
            np.mean(_is_nearer(body, usual)[body > 0]) > _STILL for body in clear
        )
        places = np.reshape([person.position for person in people], (-1, 3))
        suspects.append(None if is_visited else places)
    return suspects


def _usual_depth(frames: Sequence[Frame]) -> np.ndarray | None:
    """Each pixel's median, if the camera stands still."""
    if len({frame.camera for frame in frames}) > 1:
        return None
    some = np.array([frame.depth for frame in frames[:: -(-len(frames) // 40)]])
    usual = np.median(some, axis=0)
    stays = np.abs(some - usual) < _NEARER * usual
    return usual if stays.sum() > _STILL * np.count_nonzero(some) else None


def _is_nearer(depth: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return (depth < (1 - _NEARER) * usual) | (usual == 0)
