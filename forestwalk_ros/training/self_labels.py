"""Labels for a recording that has none, from the bundled model at its slowest and best."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core.depth import millimetres
from ..core.progress import Progress
from ..evaluation.cutout import labelled_bodies
from ..evaluation.examples import Example, LabelledFrame, subject_of
from ..pipeline import PoseEstimator
from ..recordings import SourceOptions
from ..recordings.cameras import open_cameras
from ..recordings.tracked import Seen, track_recording
from .settings import TrainSettings

_PERIOD = 0.09  # seconds; frames that are closer show the same
_CONFIDENT = 0.5
_STEADY = 0.08  # metres between a smoothed joint and what its own frame says of it
_ENOUGH = 0.5  # of a body's joints; where fewer are kept, those are in doubt too


def self_labelled(
    path: Path, source: SourceOptions, settings: TrainSettings, progress: Progress
) -> Iterator[LabelledFrame]:
    """About ten frames a second of each camera, with the joints that are confident and steady."""
    cameras, teacher = open_cameras(path, source, settings.rig()), PoseEstimator(preset="accurate")
    cameras.place(fixed_frame=settings.fixed_frame)
    last: dict[str, float] = {}

    def in_two_passes(stage: str, done: int, total: int) -> None:
        progress(stage, done + total * (stage != "tracking"), 2 * total)

    for seen in track_recording(cameras, teacher, smooth=True, progress=in_two_passes):
        if seen.people and abs(seen.frame.stamp - last.get(seen.camera, np.inf)) > _PERIOD:
            last[seen.camera] = seen.frame.stamp
            yield seen.frame, list(_examples(seen, teacher, path))


def _examples(seen: Seen, teacher: PoseEstimator, path: Path) -> Iterator[Example]:
    frame = seen.frame
    poses = np.array([person.joints for person in seen.people], np.float32)
    bodies = labelled_bodies(millimetres(frame.depth), frame.camera, poses, teacher.skeleton)
    for person, joints, body in zip(seen.people, poses, bodies, strict=True):
        if body is None or (alone := teacher.locate(body, frame.camera)) is None:
            continue
        is_steady = np.linalg.norm(joints - alone.joints, axis=1) < _STEADY
        is_kept = is_steady & (person.confidence > _CONFIDENT)
        if is_kept.mean() > _ENOUGH:
            labels = np.where(is_kept[:, None], joints, np.float32(np.nan))
            yield Example(body, frame.camera, labels, subject_of(path), str(path), frame.stamp)
