"""Writing the skeletons of a recording: to a bag, a table, arrays or a video."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path

from ...core.errors import OutputError
from ...messages.outputs import Outputs, Result
from .arrays import array_writer
from .bag import topic_writer
from .table import table_writer
from .video import CODECS, video_writer


def result_writer(
    path: Path, outputs: Outputs, topics: Collection[str], overwrite: bool
) -> AbstractContextManager[Callable[[Result], None]]:
    """A function that takes each frame's result, for the format that `path` names."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return array_writer(path, outputs.skeleton.names, overwrite)
    if suffix == ".csv":
        return table_writer(path, outputs.skeleton.names, overwrite)
    if suffix in CODECS:
        return video_writer(path, outputs.skeleton, overwrite)
    if suffix in (".mcap", ".db3") or not suffix[1:2].isalpha():
        return topic_writer(path, outputs, topics, overwrite)
    raise OutputError(
        f"{path}: cannot write {suffix}. Name a ROS 2 bag (no suffix, .mcap or .db3), "
        f".csv, .npz or a video ({', '.join(CODECS)})"
    )
