"""Results as CSV: a row for each joint, which can be read back as labels, or for each person."""

import csv
import io
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from ...messages.outputs import Result
from ...messages.skeleton_cloud import FIELDS, ID
from ...tracking.body_language import GESTURES
from .state import NUMBERS, numbers, pointing_side

RESULT_COLUMNS = ("stamp", "frame_id", "id", "joint", *FIELDS[:ID], *FIELDS[ID + 1 :])
_NUMBERS = [column for _, columns in NUMBERS.values() for column in columns.split()]
PERSON_COLUMNS = ("stamp", "frame_id", "id", "posture", *GESTURES, "pointing", *_NUMBERS)
_OF_A_JOINT = [column for column in range(len(FIELDS)) if column != ID]


def write_joints(path: Path, results: Iterator[Result]) -> None:
    """Seconds and metres, under a header of `RESULT_COLUMNS`."""
    line = "%s,%d,%s" + ",%.6f" * len(_OF_A_JOINT) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(RESULT_COLUMNS) + "\n")
        for result in results:
            start, names = _start(result), list(map(_cell, result.skeleton.names))
            for person, row in zip(
                result.people, result.rows[..., _OF_A_JOINT].tolist(), strict=True
            ):
                joints = zip(names, row, strict=True)
                file.write("".join([line % (start, person.id, name, *at) for name, at in joints]))


def write_people(path: Path, results: Iterator[Result]) -> None:
    """Under a header of `PERSON_COLUMNS`. A gesture is 0 or 1, and what is unknown is empty."""
    line = ",%.6f" * len(_NUMBERS) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(PERSON_COLUMNS) + "\n")
        for result in results:
            for person in result.placed:
                gestures = ",".join(str(int(name in person.gestures)) for name in GESTURES)
                words = f"{person.id},{person.posture},{gestures},{pointing_side(person)}"
                values = (line % tuple(numbers(person).tolist())).replace("nan", "")
                file.write(f"{_start(result)},{words}{values}")


def _start(result: Result) -> str:
    return f"{Decimal(result.stamp_ns).scaleb(-9):f},{_cell(result.header.frame_id)}"


@lru_cache(256)
def _cell(text: str) -> str:
    """Quoted if need be, and guarded so that a spreadsheet does not take it for a formula."""
    row = io.StringIO()
    csv.writer(row).writerow(["", f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text])
    return row.getvalue()[1:-2]
