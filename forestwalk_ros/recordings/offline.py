"""The live node's work on a recording: every frame, as fast as it can be read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import OutputError, SettingError
from ..core.files import PathLike, check_output
from ..core.progress import Progress, silent
from ..messages.outputs import TOPICS, Outputs, Result
from ..pipeline import PoseEstimator
from .bag_writer import classes
from .checkup import Checkup
from .kinds import storage_suffix
from .recording import Recording
from .results import write_results

DEFAULT_TOPICS = ("skeletons", "joints", "markers", "mask")


@dataclass
class Counts:
    """What a run found."""

    frames: int = 0
    with_people: int = 0
    people: int = 0  # as told apart by their ids
    fault: str = ""  # what seems wrong with the camera's set-up, if anything


def process_recording(
    recording: Recording,
    output: PathLike,
    estimator: PoseEstimator,
    *,
    topics: Collection[str] = DEFAULT_TOPICS,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Counts:
    """Track the people in a recording, and write them in the format that `output` names."""
    output = Path(output)
    check_output(output, overwrite, [recording.path, recording.options.calibration])
    if storage_suffix(output) and output.resolve().parent == recording.path.resolve():
        raise OutputError(f"{output} would be read as a part of the input; choose another name")
    if unknown := [name for name in topics if name not in TOPICS]:
        raise SettingError(f"the topics are {', '.join(TOPICS)}, not {unknown[0]!r}")
    pipeline, outputs = estimator.pipeline.for_video(), Outputs(classes(), estimator.skeleton)
    checkup, counts = Checkup(recording, estimator), Counts()

    def results() -> Iterator[Result]:
        for frame in recording:
            _, people, floor = pipeline.process(frame.for_pipeline())
            seen = frame.depth, frame.camera, people
            yield outputs.advance(frame.stamp_ns, frame.frame_id, *seen, frame.target, floor)
            counts.frames += 1
            counts.with_people += bool(people)
            counts.people = max([counts.people, *(person.id for person in people)])
            counts.fault = checkup.see(frame)
            progress("tracking", recording.index + 1, len(recording))

    write_results(output, results(), dict.fromkeys(topics), overwrite)
    return counts
