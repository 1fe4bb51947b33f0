"""Results as `.npz`. The arrays grow on disk, so memory does not."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ...core.errors import OutputError
from ...messages.outputs import Result
from ...messages.skeleton_cloud import CONFIDENCE, ID, ORIENTATION, POSITION


def write_arrays(path: Path, results: Iterator[Result]) -> None:
    """Each array's values wait in a file beside `path`, until its length is known."""
    with ExitStack() as stack, zipfile.ZipFile(path, "w") as archive:
        spools = {}
        for number, result in enumerate(results):
            arrays = _arrays(number, result)
            for key, array in arrays.items():
                if key not in spools:
                    spools[key] = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                spools[key].write(array.tobytes())
        texts = {"joint_names": result.skeleton.names, "frame_id": result.header.frame_id}
        for key, text in texts.items():
            with archive.open(f"{key}.npy", "w") as member:
                npy.write_array(member, np.array(text))
        for key, last in arrays.items():
            row = np.empty(last.shape[1:], last.dtype)
            shape = spools[key].tell() // row.nbytes, *row.shape
            header = {"descr": row.dtype.str, "fortran_order": False, "shape": shape}
            spools[key].seek(0)
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, header)
                shutil.copyfileobj(spools[key], member)


def _arrays(number: int, result: Result) -> dict[str, np.ndarray]:
    """What the frame with this number adds to each array."""
    rows, stamp = result.rows, result.stamp_ns
    if abs(stamp) >= 2**63:
        raise OutputError(f"a stamp of {stamp / 1e9:.4g} s is too large; give stamps in seconds")
    return {
        "stamps": np.array([stamp / 1e9]),
        "stamps_ns": np.array([stamp], np.int64),
        "frame": np.full(len(rows), number),
        "id": rows.view("<u4")[:, 0, ID],
        "joints": rows[..., POSITION],
        "confidence": rows[..., CONFIDENCE],
        "orientations": rows[..., ORIENTATION],
    }
