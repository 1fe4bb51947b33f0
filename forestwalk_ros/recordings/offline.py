"""The live node's work on a recording: every frame, as fast as it can be read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import OutputError, SettingError
from ..core.files import PathLike, atomic_output, check_output
from ..core.progress import Progress, silent
from ..messages.outputs import OUTPUTS, TOPICS, Outputs, Result
from ..pipeline import PoseEstimator
from ..tracking.primary import Primary
from .bag_writer import classes
from .cameras import Cameras
from .checkup import Checkup
from .kinds import storage_suffix
from .results import Format, format_of
from .results.arrays import write_arrays
from .results.bag import write_topics
from .results.motion import NobodyError, write_motion
from .results.scene import SceneCopy
from .results.table import write_joints, write_people
from .results.video import write_video
from .tracked import Seen, track_recording

DEFAULT_TOPICS = ("skeletons", "joints", "markers", "mask")
TABLES = {"joints": write_joints, "people": write_people}


@dataclass
class Counts:
    """What a run found."""

    frames: int = 0
    with_people: int = 0
    ids: set[int] = field(default_factory=set)
    faults: dict[str, str] = field(default_factory=dict)  # of each camera's set-up, or ""
    more_files: list[Path] = field(default_factory=list)  # beside the output, for other people

    @property
    def fault(self) -> str:
        """What seems wrong with the set-up, if anything."""
        return "; ".join(filter(None, self.faults.values()))


def process_recording(
    cameras: Cameras,
    output: PathLike,
    estimator: PoseEstimator,
    *,
    topics: Collection[str] | None = None,
    rows: str = "joints",
    scene: bool = False,
    smooth: bool = False,
    primary: Primary | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Counts:
    """Track the people in a recording, and write them in the format that `output` names.

    A bag gets `topics`, and with `scene` the depth and TF too. A table has `rows` of `TABLES`.
    """
    output, counts, is_fused = Path(output), Counts(), len(cameras.recordings) > 1
    kind = _checked_format(cameras, output, overwrite, topics, rows, scene)
    topics = dict.fromkeys(DEFAULT_TOPICS if topics is None else topics)
    copy = SceneCopy(cameras) if scene else None
    checkups = {name: Checkup(one, estimator) for name, one in cameras.recordings.items()}
    shown = next(iter(cameras.recordings)) if kind is Format.VIDEO else None
    outputs = Outputs(classes(), estimator.skeleton, primary)

    def steps() -> Iterator[Seen]:
        for step in track_recording(
            cameras,
            estimator,
            smooth=smooth,
            each_image=kind is Format.VIDEO,
            with_evidence=kind is Format.BAG and any(map(_needs_evidence, topics)),
            on_fault=lambda text: counts.faults.update({text: text}),
            progress=progress,
        ):
            for name, frame in (*step.others, step[:2]):
                counts.faults[name] = checkups[name].see(frame)
                if copy:
                    copy.add(name, frame)
            if shown in (None, step.camera):
                counts.frames += 1
                counts.with_people += bool(step.people)
                counts.ids.update(person.id for person in step.people)
                yield step

    def results() -> Iterator[Result]:
        for _, frame, people, floor, _ in steps():
            depth, camera = (
                (None, None) if is_fused and shown is None else (frame.depth, frame.camera)
            )
            yield outputs.advance(
                frame.stamp_ns, frame.frame_id, depth, camera, people, frame.target, floor
            )

    if kind is Format.BAG:
        write_topics(output, results(), topics, overwrite, copy)
    elif kind is Format.MOTION:
        try:
            counts.more_files = write_motion(output, steps(), estimator.skeleton, overwrite)
        except NobodyError as error:
            raise OutputError("; ".join(filter(None, [str(error), counts.fault]))) from error
    else:
        write = {Format.ARRAYS: write_arrays, Format.TABLE: TABLES[rows], Format.VIDEO: write_video}
        with atomic_output(output, overwrite) as draft:
            write[kind](draft, results())
    return counts


def _needs_evidence(topic: str) -> bool:
    return topic not in OUTPUTS or OUTPUTS[topic].needs_image  # ROS4HRI's have some that do


def _checked_format(
    cameras: Cameras,
    output: Path,
    overwrite: bool,
    topics: Collection[str] | None,
    rows: str,
    scene: bool,
) -> Format:
    check_output(output, overwrite, [cameras.path, cameras.first.options.calibration])
    if storage_suffix(output) and output.resolve().parent == cameras.path.resolve():
        raise OutputError(f"{output} would be read as a part of the input; choose another name")
    kind = format_of(output)
    for name in topics or ():
        if name not in TOPICS:
            raise SettingError(f"the topics are {', '.join(TOPICS)}, not {name!r}")
        if len(cameras.recordings) > 1 and name in OUTPUTS and OUTPUTS[name].needs_image:
            raise SettingError(f"the topic {name} is of one camera; choose it with --depth-topic")
    if scene and kind is not Format.BAG:
        raise SettingError(f"--scene is for a bag, and {output} is none")
    if rows != "joints" and kind is not Format.TABLE:
        raise SettingError(f"--rows is for a .csv, and {output} is none")
    return kind
