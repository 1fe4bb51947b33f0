"""Labelled bodies, one at a time, from any labelled recording."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.depth import millimetres
from ..core.errors import RecordingError
from ..core.files import PathLike
from ..core.progress import Progress, silent
from ..core.skeleton import Skeleton
from ..recordings import Frame, Recording, SourceOptions, open_recording
from ..recordings.clips import Clip
from ..recordings.kinds import recording_name
from ..recordings.labels import LabelledRecording
from .cutout import labelled_bodies


class Example(NamedTuple):
    """One body: uint16 millimetres with every other pixel 0, and joints (J, 3), NaN if unknown."""

    depth: np.ndarray
    camera: Camera
    joints: np.ndarray
    subject: str
    recording: str
    stamp: float
    parts: np.ndarray | None = None  # uint8 per pixel, where a clip of this skeleton has them


LabelledFrame = tuple[Frame, list[Example]]  # a frame, and the labelled bodies that are seen in it


def subject_of(path: PathLike) -> str:
    """Who a recording shows: its name up to the first underscore."""
    path = Path(path)
    return recording_name(path.parent if path.name == "metadata.yaml" else path).partition("_")[0]


def read_examples(
    path: PathLike,
    skeleton: Skeleton,
    options: SourceOptions = SourceOptions(),
    progress: Progress = silent,
) -> Iterator[Example]:
    """Every labelled body of a recording. After the last, labels that miss the depth raise."""
    for _, examples in read_frames(open_recording(path, options), skeleton, progress):
        yield from examples


def read_frames(
    recording: Recording, skeleton: Skeleton, progress: Progress = silent
) -> Iterator[LabelledFrame]:
    """Every frame of a recording, with its labelled bodies."""
    path = recording.path
    labelled, subject = LabelledRecording(recording, skeleton), subject_of(path)
    rows = [labelled.skeleton.names.index(name) for name in skeleton.names]
    seen = unseen = 0
    for (frame, poses), parts in zip(labelled, _parts(recording, skeleton), strict=False):
        progress(recording.path.name, recording.index + 1, len(recording))
        bodies = labelled_bodies(millimetres(frame.depth), frame.camera, poses, labelled.skeleton)
        examples = [
            Example(body, frame.camera, joints, subject, str(path), frame.stamp, parts)
            for body, joints in zip(bodies, poses[:, rows].astype(np.float32), strict=True)
            if body is not None and not np.isnan(joints).all()
        ]
        seen, unseen = seen + len(examples), unseen + len(poses) - len(examples)
        yield frame, examples
    if not seen:
        raise RecordingError(f"{path}: none of its {unseen} labelled poses has a body in the depth")
    if unseen > seen / 20:
        recording.warn(
            f"{unseen} of {seen + unseen} labelled poses have no body in the depth and are left out"
        )


def _parts(source: Recording, skeleton: Skeleton) -> Iterator[np.ndarray | None]:
    if isinstance(source, Clip) and source.has_parts and source.joint_names == skeleton.names:
        return source.images("parts")
    return repeat(None)
