"""Finding the labels of a recording."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.errors import RecordingError, SettingError
from ...core.files import PathLike
from ...core.skeleton import Skeleton
from ..bags import BagRecording
from ..clips import Clip
from ..frames import SourceOptions
from ..recording import Recording
from ..results.table import RESULT_COLUMNS
from .base import Labels
from .clip_joints import ClipLabels
from .csv_file import CsvLabels, label_files
from .tf_frames import TfLabels
from .topics import LABEL_TYPES, TopicLabels, label_topics

SELF = "self"  # in place of a source: the bundled model labels the recording, for training alone
_WITHOUT = (
    "To train without labels, pass --empty if nobody is in it, "
    "or --adapt --labels self if people are"
)
_TF_SHARE = 0.6  # of the joints, for TF to count as labels unasked


def input_files(recordings: Iterable[Path], options: SourceOptions) -> list[PathLike | None]:
    """All that reading these recordings and their labels may open, for `check_output`."""
    files: list[PathLike | None] = [options.calibration, options.labels, options.label_map]
    for path in recordings:
        path = path.parent if path.name == "metadata.yaml" else path
        files += [path, *label_files(path)]
    return files


def find_labels(recording: Recording, skeleton: Skeleton, order: Sequence[str]) -> Labels:
    """The source that the options name, else the only one. `order` names unnamed labels."""
    name = str(recording.options.labels or "")
    if not name:
        return _only_source(recording, skeleton, order)
    if name.lower() == SELF:
        raise SettingError(
            "--labels self is for training: a score against a model's own labels is no accuracy"
        )
    if name.lower() == "csv":
        if not (files := label_files(recording.path)):
            raise RecordingError(f"{recording.path} has no CSV file of its own name beside it")
        name = str(files[0])
    if Path(name).suffix.lower() in (".csv", ".tsv", ".txt") or Path(name).is_file():
        return CsvLabels(Path(name), recording, skeleton, order)
    if not isinstance(recording, BagRecording):
        raise RecordingError(f"{recording.path} is no bag, so it has no topic {name}")
    if name.strip("/").lower() == "tf" or name in recording.bag.topics_of("TFMessage"):
        return TfLabels(recording, skeleton)
    topic = recording.named_topic(name, "skeleton cloud, PoseArray or MarkerArray", *LABEL_TYPES)
    return TopicLabels(topic, recording, skeleton, order)


def _only_source(recording: Recording, skeleton: Skeleton, order: Sequence[str]) -> Labels:
    if isinstance(recording, Clip) and recording.joints is not None:
        return ClipLabels(recording, recording.joints, skeleton, order)
    files = label_files(recording.path)
    topics, tf = [], None
    if isinstance(recording, BagRecording):
        topics = label_topics(recording.bag)
        with suppress(RecordingError):
            tf = TfLabels(recording, skeleton)
        is_our_own = any(topic.endswith("/skeletons") for topic in topics)
        if tf and tf.share < _TF_SHARE and not recording.options.label_map:
            tf = None
        if tf and is_our_own and tf.name_map.name == "rep155":
            tf = None
    names = [*topics, *([tf.name] if tf else []), *map(str, files)]
    if len(names) > 1:
        raise RecordingError(
            f"{recording.path} has several sources of labels; choose one with --labels: "
            + ", ".join(names)
        )
    if files:
        labels = CsvLabels(files[0], recording, skeleton, order)
        if labels.table.header == list(RESULT_COLUMNS):
            recording.warn(f"its labels, {files[0].name}, look like the output of forestwalk run")
        return labels
    if not isinstance(recording, BagRecording):
        raise RecordingError(
            f"{recording.path} has no labels; name a CSV file with --labels. {_WITHOUT}"
        )
    if topics:
        return TopicLabels(topics[0], recording, skeleton, order)
    if tf:
        return tf
    raise recording.error(
        "has no labels: no skeleton cloud, PoseArray or MarkerArray, no TF frames with known "
        f"joint names (see --label-map) and no CSV file (see --labels). {_WITHOUT}"
    )
