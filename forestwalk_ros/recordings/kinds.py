"""Telling the kinds of recording apart by their files, and finding them in folders."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.errors import RecordingError
from ..core.files import PathLike

_STORAGE = (".mcap", ".db3", ".bag")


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
    return in_natural_order(
        f for f in files if f.suffix != ".zstd" or not f.with_suffix("").exists()
    )


def png_files(folder: Path) -> list[Path]:
    return in_natural_order(path for path in folder.iterdir() if path.suffix.lower() == ".png")


def is_bag_folder(folder: Path) -> bool:
    """Whether the folder is one bag, as opposed to a collection of them."""
    files = storage_files(folder)
    if not files or (folder / "metadata.yaml").exists():
        return bool(files) or (folder / "metadata.yaml").exists()
    if storage_suffix(files[0]) == ".bag" or any(path.is_dir() for path in folder.iterdir()):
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
        if not recordings:
            raise RecordingError(f"{path} holds no bag, no .npz clip and no PNG images")
        for recording in recordings:
            found.setdefault(recording.resolve(), recording)
    return list(found.values())


def _search(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back to a parent
        return
    seen.add(folder.resolve())
    if is_bag_folder(folder):
        yield folder
        return
    inside: list[Path] = []
    for path in in_natural_order(folder.iterdir()):
        if path.is_dir():
            inside += _search(path, seen)
        elif path.suffix.lower() == ".npz" or storage_suffix(path):
            inside.append(path)
    # Beside other recordings, PNGs are plots or previews.
    yield from inside or ([folder] if png_files(folder) else [])
