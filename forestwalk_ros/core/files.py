"""Where the bundled files are, and how results reach the disk."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import OutputError

PathLike = str | os.PathLike[str]
_BAG_PART = re.compile(r"(.*?)[0-9]*\.(mcap|db3)(\.zstd|-wal|-shm|-journal)?")  # rosbags adds no _0


def bundled(relative: str) -> Path:
    """A path under `models/` or `config/`: inside an installed package, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return (package if (package / "config").is_dir() else package.parent) / relative


def check_output(
    path: PathLike, overwrite: bool = False, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse a path that is taken. Call it before long work, so that none is wasted.

    Even with `overwrite`, it must not be one of `inputs`, lie in one or hold one, and a folder
    must be empty or a bag and nothing else. Inputs that are None or do not exist are passed over.
    """
    path = Path(path)
    if not os.path.lexists(path):
        return
    for source in filter(None, inputs):
        if path.exists() and os.path.exists(source) and _overlap(path, Path(source)):
            raise OutputError(f"{path} would replace the input {source}; choose another name")
    if not overwrite:
        raise OutputError(f"{path} exists; choose another name, or pass --overwrite")
    if path.is_dir() and any(path.iterdir()) and not _is_only_a_bag(path):
        raise OutputError(f"{path} is a folder and not a bag alone, so it is not replaced")


def _overlap(first: Path, second: Path) -> bool:
    """Whether one lies in the other, or links give them a file in common."""
    first, second = first.resolve(), second.resolve()
    if first.is_relative_to(second) or second.is_relative_to(first):
        return True
    return not _inodes(first).isdisjoint(_inodes(second))


def _inodes(path: Path) -> set[tuple[int, int]]:
    paths = [path, *path.glob("*"), *path.glob("*/*")]  # as deep as a recording goes
    return {(s.st_dev, s.st_ino) for s in map(os.stat, filter(os.path.exists, paths))}


def _is_only_a_bag(folder: Path) -> bool:
    metadata = folder / "metadata.yaml"
    if not metadata.is_file() or b"rosbag2_bagfile_information" not in metadata.read_bytes():
        return False
    others = [path for path in folder.iterdir() if path != metadata]
    parts = [path.is_file() and _BAG_PART.fullmatch(path.name) for path in others]
    return all(parts) and len({part[1] for part in parts if part}) <= 1


@contextmanager
def atomic_output(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name; the file or bag made there becomes `path` at once."""
    path = Path(path)
    check_output(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    try:
        draft = scratch / path.name
        yield draft
        check_output(path, overwrite)
        if path.exists() and (path.is_dir() or draft.is_dir()):
            path.rename(scratch / f"{path.name}.replaced")  # a rename cannot replace a folder
        os.replace(draft, path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OutputError(f"cannot write {path}: {os.strerror(error.errno)}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
