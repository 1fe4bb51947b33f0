"""Where the bundled files are, and how results reach the disk."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import OutputError

PathLike = str | os.PathLike[str]


def bundled(relative: str) -> Path:
    """A path under `models/` or `config/`: inside an installed package, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return (package if (package / "config").is_dir() else package.parent) / relative


def check_output(path: PathLike, overwrite: bool = False) -> None:
    """Refuse a path that is taken. Call it before long work, so that none is wasted."""
    path = Path(path)
    if not os.path.lexists(path):
        return
    if not overwrite:
        raise OutputError(f"{path} exists; choose another name, or pass --overwrite")
    if path.is_dir() and any(path.iterdir()) and not (path / "metadata.yaml").is_file():
        raise OutputError(f"{path} is a folder and not a bag, so it is not replaced")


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
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
