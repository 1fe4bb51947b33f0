"""From recordings of someone who walks about to the rig of their cameras."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import RecordingError
from ..core.files import PathLike
from ..core.progress import Progress, silent
from ..core.rig import Rig, RigCamera
from ..messages.transforms import frame_name
from ..pipeline import PoseEstimator
from ..tracking.extrinsics.calibration import Placement, calibrate
from ..tracking.views import View
from .cameras import Cameras, open_cameras
from .frames import SourceOptions
from .tracked import track_cameras

_KEPT_OPTIONS = "depth_scale", "roll", "radial"  # which the live cameras will need as well


class _Input(NamedTuple):
    """One camera of a recording."""

    cameras: Cameras
    topic: str


def calibrate_rig(
    paths: Sequence[PathLike],
    options: SourceOptions,
    estimator: PoseEstimator,
    frame: str,
    progress: Progress = silent,
) -> tuple[Rig, list[Placement]]:
    """All cameras of all recordings, whose stamps are on one clock, in the TF frame `frame`."""
    opened = [open_cameras(path, options) for path in paths]
    inputs = [_Input(cameras, topic) for cameras in opened for topic in cameras.recordings]
    if len(inputs) < 2:
        raise RecordingError(f"{paths[0]} has one camera; name a recording of each of the others")
    tracked: dict[_Input, list[tuple[float, View]]] = defaultdict(list)

    def film(number: int, up: np.ndarray | None) -> Iterable[tuple[float, View]]:
        cameras = inputs[number].cameras
        if up is not None:
            return _tracked_again(inputs[number], up, estimator, progress)
        if inputs[number] not in tracked:  # a bag is read once for all its cameras
            for seen in track_cameras(cameras, estimator, progress=progress):
                view = View.of(seen.people)._replace(floor=seen.floor)
                tracked[_Input(cameras, seen.camera)].append((seen.frame.stamp, view))
        return tracked.pop(inputs[number], [])

    names = _names(inputs)
    placements = calibrate(names, film)
    more = {key: value for key in _KEPT_OPTIONS if (value := getattr(options, key))}
    chains, cameras = _own_frames(inputs, frame), []
    for name, one, chain, placement in zip(names, inputs, chains, placements, strict=True):
        optical, mount = chain[0] if chain else f"{name}_optical_frame", None
        if len(chain) > 1:
            mount = chain[-1], placement.pose @ one.cameras.tf().lookup(optical, chain[-1], 0)
        cameras.append(RigCamera(name, one.topic, optical, placement.pose, mount, more))
    return Rig(frame, cameras), placements


def _tracked_again(
    one: _Input, up: np.ndarray, estimator: PoseEstimator, progress: Progress
) -> Iterator[tuple[float, View]]:
    pipeline, total = estimator.pipeline.for_video(), len(one.cameras)
    for topic, frame in one.cameras:
        if topic == one.topic:
            result = pipeline.process(frame._replace(up=up).for_pipeline())
            yield frame.stamp, View.of(result.people)._replace(floor=result.floor)
        progress("tracking, levelled", one.cameras.images_read, total)


def _names(inputs: Sequence[_Input]) -> list[str]:
    """The first part of the topics that tells all apart; else the recordings' names, or both."""
    topics = [one.topic.strip("/").split("/") for one in inputs]
    stems = [one.cameras.path.resolve().stem for one in inputs]
    whole = [f"{stem}{one.topic}" for stem, one in zip(stems, inputs, strict=True)]
    for words in (*zip(*topics, strict=False), stems, whole):
        names = [re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_") for word in words]
        if all(names) and len(set(names)) == len(names):
            return [f"camera_{name}" if name[0].isdigit() else name for name in names]
    return [f"camera_{number}" for number in range(1, len(inputs) + 1)]


def _own_frames(inputs: Sequence[_Input], room: str) -> list[list[str]]:
    """From each optical frame upwards, the TF frames that belong to that camera alone."""
    chains = [
        cameras.tf().ancestry(frame_name(next(iter(cameras.recordings[topic])).frame_id))
        for cameras, topic in inputs
    ]
    taken = ["", room, *(frame for chain in chains for frame in chain)]
    return [[frame for frame in chain if taken.count(frame) == 1] for chain in chains]
