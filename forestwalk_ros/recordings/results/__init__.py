"""Writing the skeletons of a recording: to a bag, a table, arrays or a video."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ...core.errors import OutputError
from ...core.files import atomic_output
from ...messages.outputs import Result
from .arrays import write_arrays
from .bag import write_topics
from .table import write_table
from .video import CODECS, write_video

_WRITERS = {".npz": write_arrays, ".csv": write_table, **dict.fromkeys(CODECS, write_video)}


def write_results(
    path: Path, results: Iterator[Result], topics: Collection[str], overwrite: bool
) -> None:
    """Write one or more results as they come, in the format that `path` names."""
    suffix = path.suffix.lower()
    if suffix in _WRITERS:
        with atomic_output(path, overwrite) as draft:
            _WRITERS[suffix](draft, results)
    elif suffix in (".mcap", ".db3") or not suffix[1:2].isalpha():
        write_topics(path, results, topics, overwrite)
    else:
        raise OutputError(
            f"{path}: cannot write {suffix}. Name a ROS 2 bag (no suffix, .mcap or .db3), "
            f".csv, .npz or a video ({', '.join(CODECS)})"
        )
