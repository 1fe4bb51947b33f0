"""Labels from a CSV file."""

import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path

from ...core.errors import RecordingError
from ...core.skeleton import Skeleton
from ..frames import Frame
from ..kinds import recording_name
from ..recording import Recording
from .stream import StreamLabels
from .table import Table
from .timeline import Sample

_LOOKED_AT = 20_000  # rows that decide on the map


def label_files(recording: Recording) -> list[Path]:
    """The CSV files that belong to a recording by their names: `NAME.csv`, `NAME/labels.csv`."""
    path = recording.path
    beside = path.resolve().parent / f"{recording_name(path)}.csv"
    return [file for file in (beside, path / "labels.csv") if file.is_file()]


class CsvLabels(StreamLabels):
    def __init__(
        self, path: Path, recording: Recording, skeleton: Skeleton, order: Sequence[str]
    ) -> None:
        super().__init__(str(path), recording, skeleton)
        self._table = Table(path)
        rows = islice(self._table, _LOOKED_AT)
        keys = list(dict.fromkeys(key for row in rows for _, key, _ in row.points))
        if not keys:
            raise RecordingError(f"{path} has a header, but no labels")
        self.name_map = self.map_for(keys, [order])

    def _clock(self, frame: Frame) -> tuple[int, int]:
        time = self.recording.index * 10**9 if self._table.counts_images else frame.stamp_ns
        return time, time

    def _samples(self) -> Iterator[tuple[int, Sample]]:
        # Rows may be in any order. A nameless database sorts them on disk, in bounded memory.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("CREATE TABLE rows (time, frame, points)")
            rows = ((row.time, row.frame_id, marshal.dumps(row.points)) for row in self._table)
            database.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
            ordered = database.execute("SELECT * FROM rows ORDER BY time, frame")
            for (time, frame_id), group in groupby(ordered, lambda row: row[:2]):
                points = [point for row in group for point in marshal.loads(row[2])]
                if len({point[:2] for point in points}) < len(points):
                    raise RecordingError(
                        f"{self.name} has a joint twice at {time / 1e9:.3f}: tell people apart "
                        "with an id column, and keep every digit of the stamps"
                    )
                sample = self._sample(time, frame_id, points)
                yield sample.stamp_ns, sample
