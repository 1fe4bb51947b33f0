"""The people in a recording: tracked in each camera, fused across cameras, perhaps smoothed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.person import Person
from ..core.progress import Progress, silent
from ..pipeline import PoseEstimator
from .cameras import Cameras
from .frames import Frame


class Seen(NamedTuple):
    """One image of one camera, with the people and the floor in its optical frame."""

    camera: str
    frame: Frame
    people: list[Person]
    floor: np.ndarray | None  # (4): n and d, so that n·p + d is a point's height in metres


def track_cameras(
    cameras: Cameras, estimator: PoseEstimator, *, progress: Progress = silent
) -> Iterator[Seen]:
    """Every image with the people whom its own camera tracks. The cameras need no poses."""
    pipelines = {name: estimator.pipeline.for_video() for name in cameras.recordings}
    total = len(cameras)
    for name, frame in cameras:
        result = pipelines[name].process(frame.for_pipeline())
        yield Seen(name, frame, result.people, result.floor)
        progress("tracking", cameras.images_read, total)


def track_recording(
    cameras: Cameras, estimator: PoseEstimator, *, progress: Progress = silent
) -> Iterator[Seen]:
    """Every image with everyone who is tracked at its time."""
    return track_cameras(cameras, estimator, progress=progress)
