"""Labels from a CSV file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import RecordingError
from ...core.skeleton import Skeleton
from ..frames import Frame
from ..kinds import recording_name
from ..recording import Recording
from .stream import StreamLabels
from .table import Table
from .timeline import Sample


def label_files(path: Path) -> list[Path]:
    """The CSV files that belong to a recording by their names: `NAME.csv`, `NAME/labels.csv`."""
    beside = path.resolve().parent / f"{recording_name(path)}.csv"
    return [file for file in (beside, path / "labels.csv") if file.is_file()]


class CsvLabels(StreamLabels):
    """The labels in a table. `order` names those that are only numbered."""

    def __init__(
        self, path: Path, recording: Recording, skeleton: Skeleton, order: Sequence[str]
    ) -> None:
        super().__init__(str(path), recording, skeleton)
        self.table = Table(path)
        self.is_timed = not self.table.counts_images
        if not self.table.keys:
            raise RecordingError(f"{path} has a header, but no labels")
        self.name_map = self.map_for(self.table.keys, [order])

    def _clock(self, frame: Frame) -> tuple[int, int]:
        time = frame.stamp_ns if self.is_timed else self.recording.index * 10**9
        return time, time

    def _samples(self) -> Iterator[tuple[int, Sample]]:
        for time, frame_id, points in self.table:
            yield time + self.offset_ns, self._sample(time, frame_id, points)
