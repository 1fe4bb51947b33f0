"""Results as CSV: a row for each joint, which can be read back as labels."""

import csv
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from ...messages.outputs import Result
from ...messages.skeleton_cloud import FIELDS, ID

RESULT_COLUMNS = ("stamp", "frame_id", "id", "joint", *FIELDS[:ID], *FIELDS[ID + 1 :])


def write_table(path: Path, results: Iterator[Result]) -> None:
    """Seconds and metres, under a header of `RESULT_COLUMNS`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(RESULT_COLUMNS)
        for result in results:
            start = f"{Decimal(result.stamp_ns).scaleb(-9):f}", _as_text(result.header.frame_id)
            for person, row in zip(result.people, result.rows.tolist(), strict=True):
                for joint, values in zip(map(_as_text, result.skeleton.names), row, strict=True):
                    del values[ID]
                    table.writerow([*start, person.id, joint, *[f"{v:.6f}" for v in values]])


def _as_text(text: str) -> str:
    """Guarded so that a spreadsheet does not take it for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
