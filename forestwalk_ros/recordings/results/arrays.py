"""Results as `.npz`. The arrays grow on disk, so memory does not."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from ...core.errors import OutputError
from ...core.person import Person
from ...messages.outputs import Result
from ...messages.skeleton_cloud import CONFIDENCE, ID, ORIENTATION, POSITION, cloud_rows
from ...tracking.body_language import GESTURES
from ...tracking.posture import POSTURES
from .state import NUMBERS, numbers, pointing_side

_BATCH = 16  # frames that are converted at once; their people hold on to their scenes


class _Frame(NamedTuple):
    number: int
    stamp_ns: int
    people: Sequence[Person]


def write_arrays(path: Path, results: Iterator[Result]) -> None:
    """Each array's values wait in a file beside `path`, until its length is known."""
    first = next(results)
    frames = (_Frame(n, one.stamp_ns, one.placed) for n, one in enumerate(chain([first], results)))
    texts = {
        "joint_names": first.skeleton.names,
        "gesture_names": GESTURES,
        "frame_id": first.header.frame_id,
    }
    with ExitStack() as stack, zipfile.ZipFile(path, "w") as archive:
        spools = {}
        while batch := list(islice(frames, _BATCH)):
            arrays = _arrays(batch, len(first.skeleton.joints))
            for key, array in arrays.items():
                if key not in spools:
                    spools[key] = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                spools[key].write(array.tobytes())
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


def _arrays(frames: list[_Frame], joint_count: int) -> dict[str, np.ndarray]:
    """What these frames add to each array."""
    stamps = [frame.stamp_ns for frame in frames]
    if abs(stamp := max(stamps, key=abs)) >= 2**63:
        raise OutputError(f"a stamp of {stamp / 1e9:.4g} s is too large; give stamps in seconds")
    people = [person for frame in frames for person in frame.people]
    rows, gestures = cloud_rows(people, joint_count), [one.gestures for one in people]
    arrays = {
        "stamps": np.array([stamp / 1e9 for stamp in stamps]),
        "stamps_ns": np.array(stamps, np.int64),
        "frame": np.array([frame.number for frame in frames for _ in frame.people], np.int64),
        "id": rows.view("<u4")[:, 0, ID],
        "joints": rows[..., POSITION],
        "confidence": rows[..., CONFIDENCE],
        "orientations": rows[..., ORIENTATION],
        "posture": np.array([one.posture for one in people], np.array(POSTURES).dtype),
        "gestures": np.array(
            [[name in own for name in GESTURES] for own in gestures], bool
        ).reshape(-1, len(GESTURES)),
        "pointing": np.array(list(map(pointing_side, people)), "U5"),
    }
    sizes = [math.prod(shape) for shape, _ in NUMBERS.values()]
    table = np.array(list(map(numbers, people)), np.float32).reshape(-1, sum(sizes))
    for (key, (shape, _)), part in zip(
        NUMBERS.items(), np.hsplit(table, np.cumsum(sizes)[:-1]), strict=True
    ):
        arrays[key] = part.reshape(-1, *shape)
    return arrays
