"""The file that models are kept in: an `.npz` of flat arrays, with a version and no pickle."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from ..core.errors import ModelError
from ..core.files import PathLike, atomic_output

FORMAT_VERSION = 2  # 1 is the same without the section of networks
MAX_BYTES = 2**31  # unpacked


def write_archive(
    path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, Any], overwrite: bool
) -> None:
    """Write a JSON header and flat arrays, atomically."""
    with atomic_output(path, overwrite) as draft, draft.open("wb") as file:
        np.savez_compressed(
            file, format_version=FORMAT_VERSION, header=json.dumps(header), **arrays
        )


@contextmanager
def read_archive(
    path: PathLike, wanted: Callable[[str], bool] = bool
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """The header and the `wanted` arrays. Any error in the block is blamed on the file."""
    try:
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise ModelError("it is not an .npz file")
            with np.lib.npyio.NpzFile(stream) as file:
                if "format_version" not in file.files:
                    raise ModelError("it has no format version")
                if sum(entry.file_size for entry in ZipFile(stream).infolist()) > MAX_BYTES:
                    raise ModelError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
                if not 1 <= (version := int(file["format_version"])) <= FORMAT_VERSION:
                    raise ModelError(f"its format is version {version}; upgrade forestwalk_ros")
                arrays = {name: file[name] for name in file.files if wanted(name)}
                header = json.loads(str(file["header"]))
        yield header, arrays
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from error
    except Exception as error:  # zipfile, zlib, json and numpy each have their own kinds
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{path} is damaged or not a usable model: {cause}") from error
