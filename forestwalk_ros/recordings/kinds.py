"""Telling the kinds of recording apart by their files, and finding them in folders."""

import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tokenize import TokenError

from ..core.errors import RecordingError
from ..core.files import PathLike

_STORAGE = (".mcap", ".db3", ".bag")
IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
# What zipfile and numpy raise on damaged headers and data. RuntimeError: "encrypted", or a version.
UNREADABLE = (
    *(OSError, EOFError, ValueError, TypeError, OverflowError, RuntimeError, SyntaxError, KeyError),
    *(TokenError, struct.error, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


def storage_suffix(path: Path) -> str:
    """`.mcap`, `.db3` or `.bag` for a bag's file, also if compressed or unfinished; else empty."""
    suffix = Path(re.sub(r"\.(zstd|active)$", "", path.name)).suffix.lower()
    return suffix if suffix in _STORAGE else ""


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that `bag_2` comes before `bag_10`, and without hidden files."""

    def key(path: Path) -> list[int | str]:
        parts = re.split(r"([0-9]+)", path.name)
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted((path for path in paths if not path.name.startswith(".")), key=key)


def storage_files(folder: Path) -> list[Path]:
    """A bag folder's files in order. Of a file and its half-made `.zstd`, the first counts."""
    files = [path for path in folder.iterdir() if storage_suffix(path) and path.is_file()]
    whole = (f for f in files if f.suffix != ".zstd" or not f.with_suffix("").exists())
    return in_natural_order(whole)


def files_of(folder: Path, *suffixes: str) -> list[Path]:
    """The folder's files with one of these suffixes, in any letter case, in natural order."""
    return in_natural_order(path for path in folder.iterdir() if path.suffix.lower() in suffixes)


def tum_listing(folder: Path) -> Path | None:
    """The `depth.txt` of a TUM RGB-D sequence, given its folder or the `depth` in that."""
    folders = [folder, folder.resolve().parent] if folder.resolve().name == "depth" else [folder]
    return next(filter(Path.is_file, (one / "depth.txt" for one in folders)), None)


def archive_kind(path: Path) -> str:
    """Whether a file is a `model` or a `result` of `run`. Any other is left to fail as a `clip`."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except UNREADABLE:
        return "clip"
    if "depth.npy" in names:
        return "clip"
    return "model" if "format_version.npy" in names else "result" if "id.npy" in names else "clip"


def is_bag_folder(folder: Path) -> bool:
    """Whether the folder is one bag, as opposed to a collection of them."""
    files = storage_files(folder)
    if (folder / "metadata.yaml").exists():
        return True
    if not files or storage_suffix(files[0]) == ".bag" or any(map(Path.is_dir, folder.iterdir())):
        return False
    # The recorder numbers the parts of a split bag from 0.
    parts = [re.fullmatch(r"(.*)_([0-9]+)\.\w+(\.zstd)?", file.name) for file in files]
    prefixes = {part[1] if part else None for part in parts}
    first = parts[0]
    return len(prefixes) == 1 and first is not None and (first[2] == "0" or first[1] == folder.name)


def recording_name(path: Path) -> str:
    """The name without the suffixes of a clip or a storage file."""
    return re.sub(r"\.(npz|mcap|db3|bag)(\.zstd|\.active)?$", "", path.resolve().name, flags=re.I)


def find_recordings(paths: Iterable[PathLike]) -> list[Path]:
    """The recordings at `paths`, each once. A folder that is no recording is searched."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise RecordingError(f"{path} does not exist")
        recordings = list(_search(path, set())) if path.is_dir() else [path]
        if not recordings and files_of(path, *IMAGE_SUFFIXES):
            recordings = [path]
        if not recordings:
            raise RecordingError(f"{path} holds no bag, no .npz clip and no depth images")
        for recording in recordings:
            found.setdefault(recording.resolve(), recording)
    return list(found.values())


def _search(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back to a parent
        return
    seen.add(folder.resolve())
    if is_bag_folder(folder) or (folder / "depth.txt").is_file():
        yield folder
        return
    inside: list[Path] = []
    for path in in_natural_order(folder.iterdir()):
        is_archive = path.suffix.lower() == ".npz"
        if path.is_dir():
            inside += _search(path, seen)
        elif storage_suffix(path) or (is_archive and archive_kind(path) == "clip"):
            inside.append(path)
    # Beside other recordings, PNGs are plots or previews. Arrays can be anything, so unless the
    # user names their folder it takes a calibration to make them frames.
    suffixes = IMAGE_SUFFIXES if files_of(folder, ".yaml", ".yml") else (".png",)
    yield from inside or ([folder] if files_of(folder, *suffixes) else [])
