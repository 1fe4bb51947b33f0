"""Results as CSV: a row for each joint, which can be read back as labels."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from ...core.files import atomic_output
from ...messages.outputs import Result
from ...messages.skeleton_cloud import ID
from ...messages.transforms import stamp_nanoseconds

RESULT_COLUMNS = (
    *("stamp", "frame_id", "id", "joint"),
    *("x", "y", "z", "confidence", "qx", "qy", "qz", "qw"),
)


@contextmanager
def table_writer(
    path: Path, names: Sequence[str], overwrite: bool
) -> Iterator[Callable[[Result], None]]:
    """Yield a function that adds a frame's rows, in metres; `names` are the joints'."""
    with (
        atomic_output(path, overwrite) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        table, joints = csv.writer(file, lineterminator="\n"), list(map(_as_text, names))
        table.writerow(RESULT_COLUMNS)

        def write(result: Result) -> None:
            seconds = Decimal(stamp_nanoseconds(result.header.stamp)).scaleb(-9)
            start = f"{seconds:f}", _as_text(result.header.frame_id)
            for person, row in zip(result.people, result.rows.tolist(), strict=True):
                for joint, values in zip(joints, row, strict=True):
                    del values[ID]
                    table.writerow([*start, person.id, joint, *[f"{v:.6f}" for v in values]])

        yield write


def _as_text(text: str) -> str:
    """Guarded so that a spreadsheet does not take it for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
