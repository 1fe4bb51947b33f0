"""The live node's work on a recording: every frame, as fast as it can be read."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ..core.errors import OutputError, RecordingError, SettingError
from ..core.files import PathLike, check_output
from ..core.frame import Frame as Input
from ..messages.outputs import OUTPUTS, Outputs
from ..messages.placement import Placement, place
from ..messages.transforms import TransformError
from ..pipeline import PoseEstimator
from .bag_writer import classes
from .bags import BagRecording
from .checkup import Checkup
from .frames import Frame
from .kinds import storage_suffix
from .labels.timeline import LOOKAHEAD_NS
from .recording import Recording
from .replay import TfReplay
from .results import result_writer

DEFAULT_TOPICS = ("skeletons", "joints", "markers", "mask")


class Counts(NamedTuple):
    """What a run found."""

    frames: int
    with_people: int
    people: int  # as told apart by their ids
    fault: str  # what seems wrong with the camera's set-up, if anything


def process_recording(
    recording: Recording,
    output: PathLike,
    estimator: PoseEstimator,
    *,
    topics: Collection[str] = DEFAULT_TOPICS,
    target_frame: str | None = None,
    fixed_frame: str | None = None,
    overwrite: bool = False,
    on_frame: Callable[[], object] = lambda: None,
) -> Counts:
    """Track the people in a recording, and write them in the format that `output` names."""
    output = Path(output)
    check_output(output, overwrite, [recording.path, recording.options.calibration])
    if storage_suffix(output) and output.resolve().parent == recording.path.resolve():
        raise OutputError(f"{output} would be read as a part of the input; choose another name")
    if unknown := [name for name in topics if name not in OUTPUTS]:
        raise SettingError(f"the topics are {', '.join(OUTPUTS)}, not {unknown[0]!r}")
    pipeline, outputs = estimator.pipeline.for_video(), Outputs(classes(), estimator.skeleton)
    checkup = Checkup(recording, estimator)
    frames = with_people = last_id = 0
    with result_writer(output, outputs, dict.fromkeys(topics), overwrite) as write:
        for frame, (target, pose, up) in _placed(recording, target_frame or "", fixed_frame or ""):
            depth, camera, stamp_ns, frame_id = frame
            people = pipeline.process(Input(depth, camera, frame.stamp, None, up, pose)).people
            write(outputs.advance(stamp_ns, frame_id, depth, camera, people, target))
            frames, with_people = frames + 1, with_people + bool(people)
            last_id = max([last_id, *(person.id for person in people)])
            checkup.see(frame, up)
            on_frame()
    return Counts(frames, with_people, last_id, checkup.fault)


def _placed(
    recording: Recording, target_frame: str, fixed_frame: str
) -> Iterator[tuple[Frame, Placement]]:
    if not (target_frame or fixed_frame):
        yield from ((frame, Placement()) for frame in recording)
        return
    if not isinstance(recording, BagRecording):
        raise RecordingError(
            f"{recording.path} is no bag, so it has no TF for a target or fixed frame"
        )
    tf = TfReplay(recording.bag)
    placed, missing, fault = 0, 0, None
    for frame in recording:
        try:
            buffer = tf.at(recording.logged_ns + LOOKAHEAD_NS)
            stamp = recording.tf_stamp(frame)
            placement = place(buffer, frame.frame_id, stamp, target_frame, fixed_frame)
        except TransformError as error:
            missing, fault = missing + 1, fault or error
        else:
            placed += 1
            yield frame, placement
    if not placed:
        raise recording.error(f"has {fault}")
    if missing:
        recording.warn(f"{missing} images are left out; the first because there is {fault}")
