"""Results as `.npz`. The arrays grow on disk, so memory does not."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ...core.errors import OutputError
from ...core.files import atomic_output
from ...messages.outputs import Result
from ...messages.skeleton_cloud import CONFIDENCE, ID, ORIENTATION, POSITION
from ...messages.transforms import stamp_nanoseconds

_BATCH = 256  # frames


@contextmanager
def array_writer(
    path: Path, names: Sequence[str], overwrite: bool
) -> Iterator[Callable[[Result], None]]:
    """Yield a function that adds a frame's result; `names` are the joints'."""
    with (
        atomic_output(path, overwrite) as draft,
        tempfile.TemporaryDirectory(dir=draft.parent) as folder,
    ):
        spool = _Spool(Path(folder))
        yield spool.add
        spool.save(draft, names)


class _Spool:
    """A file of raw values for each array."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._frames, self._frame_id = folder, 0, ""
        self._stamps: list[int] = []
        self._rows: list[np.ndarray] = []

    def add(self, result: Result) -> None:
        if len(self._rows) == _BATCH:
            self._flush()
        if abs(stamp := stamp_nanoseconds(result.header.stamp)) >= 2**63:
            raise OutputError(
                f"a stamp of {stamp / 1e9:.4g} s is too large; give stamps in seconds"
            )
        self._stamps.append(stamp)
        self._rows.append(result.rows)
        self._frame_id = result.header.frame_id

    def save(self, path: Path, names: Sequence[str]) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for key, text in (("joint_names", names), ("frame_id", self._frame_id)):
                with archive.open(f"{key}.npy", "w") as member:
                    npy.write_array(member, np.array(text))
            for key, last in self._flush().items():
                file, shape = self._folder / key, last.shape[1:]
                count = file.stat().st_size // np.empty(shape, last.dtype).nbytes
                header = {"descr": last.dtype.str, "fortran_order": False, "shape": (count, *shape)}
                with (
                    archive.open(f"{key}.npy", "w", force_zip64=True) as member,
                    file.open("rb") as values,
                ):
                    npy.write_array_header_1_0(member, header)
                    shutil.copyfileobj(values, member)

    def _flush(self) -> dict[str, np.ndarray]:
        rows, stamps = np.concatenate(self._rows), np.array(self._stamps, np.int64)
        arrays = {
            "stamps": stamps / 1e9,
            "stamps_ns": stamps,
            "frame": self._frames + np.repeat(np.arange(len(stamps)), list(map(len, self._rows))),
            "id": rows.view("<u4")[:, 0, ID],
            "joints": rows[..., POSITION],
            "confidence": rows[..., CONFIDENCE],
            "orientations": rows[..., ORIENTATION],
        }
        for key, array in arrays.items():
            with (self._folder / key).open("ab") as values:
                values.write(array.tobytes())
        self._frames += len(stamps)
        self._stamps, self._rows = [], []
        return arrays
