"""Writing the people of a recording: to a bag, a table, arrays, motion capture or a video."""

from enum import Enum
from pathlib import Path

from ...core.errors import OutputError
from .video import CODECS


class Format(Enum):
    """Each kind of output, and the suffixes that name it."""

    BAG = (".mcap", ".db3")
    TABLE = (".csv",)
    ARRAYS = (".npz",)
    MOTION = (".bvh", ".trc")
    VIDEO = tuple(CODECS)


FORMATS = (
    "a ROS 2 bag (no suffix, .mcap or .db3), .csv, .npz, .bvh, .trc "
    f"or a video ({', '.join(CODECS)})"
)


def format_of(path: Path) -> Format:
    """The format that a path names."""
    suffix = path.suffix.lower()
    for kind in Format:
        if suffix in kind.value:
            return kind
    if suffix[1:2].isalpha():
        raise OutputError(f"{path}: cannot write {suffix}. Name {FORMATS}")
    return Format.BAG
