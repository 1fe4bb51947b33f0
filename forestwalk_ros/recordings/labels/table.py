"""Reading a CSV file of labels: a row for each joint, or three columns for each."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal, DecimalException
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RecordingError
from .name_map import Key, Point, words

_ROLES = {
    "time": ("stamp", "timestamp", "time", "t", "seconds", "sec", "secs", "stampsec"),
    "nanoseconds": ("nanosec", "nsec", "nsecs", "stampnanosec"),
    "image": ("frame", "image", "index", "frameindex", "framenumber"),
    "person": ("id", "person", "personid", "body", "bodyid", "user", "userid"),
    "joint": ("joint", "jointname", "jointid", "name", "label", "marker", "keypoint"),
    "frame_id": ("frameid",),
}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #REF!
_TITLE_LINES = 50


class Row(NamedTuple):
    """`time` is nanoseconds; in a table of image numbers, each image counts as a second."""

    time: int
    frame_id: str
    points: list[Point]


class Table:
    """A label file, whose header is the first line that names a time and coordinates."""

    def __init__(self, path: Path) -> None:
        self.path = path
        for number, line in enumerate(islice(self._lines(), _TITLE_LINES)):
            for delimiter in ",;\t| ":
                cells = next(self._cells(iter([line]), delimiter), [])
                if self._read_header(cells):
                    self._header_line, self._delimiter, self.header = number, delimiter, cells
                    if self._flat and "joint" not in self._columns:
                        raise RecordingError(f"{path} has x and y for {self._flat[0]}, but no z")
                    return
        raise RecordingError(
            f"{path} has no header with a time and coordinates. Write the columns "
            "stamp, joint, x, y, z, or stamp, head_x, head_y, head_z and so on"
        )

    @property
    def counts_images(self) -> bool:
        return "time" not in self._columns

    def __iter__(self) -> Iterator[Row]:
        lines = islice(self._lines(), self._header_line + 1, None)
        for number, cells in enumerate(self._cells(lines, self._delimiter), self._header_line + 2):
            if not any(cells) or _COMMENT.match(cells[0]) or cells == self.header:
                continue
            try:
                if any(cells[len(self.header) :]):
                    raise ValueError(f"it has {len(cells)} cells, the header {len(self.header)}")
                yield self._row(cells + [""] * (len(self.header) - len(cells)))
            except ValueError as error:
                raise RecordingError(f"{self.path}, line {number}: {error}") from error

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as lines:
                yield from lines
        except OSError as error:
            raise RecordingError(f"cannot read the labels {self.path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise RecordingError(f"{self.path} is not UTF-8 text; save it as CSV UTF-8") from error

    def _cells(self, lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
        try:
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                yield [cell.strip() for cell in cells]
        except csv.Error as error:
            raise RecordingError(f"{self.path} is not CSV: {error}") from error

    def _read_header(self, cells: list[str]) -> bool:
        self._columns: dict[str, int] = {}
        self._time_unit: int | None = None
        axes: dict[str, dict[str, tuple[int, float]]] = defaultdict(dict)
        for column, cell in enumerate(cells):
            parts = words(cell)
            unit = parts.pop() if parts[1:] and parts[-1] in _METRES | _NANOSECONDS else ""
            if parts and parts[-1] in ("x", "y", "z"):
                axes[" ".join(parts[:-1])].setdefault(parts[-1], (column, _METRES.get(unit, 1.0)))
            for role, names in _ROLES.items():
                if "".join(parts) in names and role not in self._columns:
                    self._columns[role] = column
                    self._time_unit = _NANOSECONDS.get(unit) if role == "time" else self._time_unit
        self._axes = {name: [at[a] for a in "xyz"] for name, at in axes.items() if len(at) == 3}
        self._flat = [name for name, at in axes.items() if set(at) == {"x", "y"}]
        has_time = "time" in self._columns or "image" in self._columns
        return has_time and any(name or "joint" in self._columns for name in self._axes)

    def _row(self, cells: list[str]) -> Row:
        def cell(role: str) -> str:
            return cells[self._columns[role]] if role in self._columns else ""

        positions = {
            name: [_coordinate(cells[column]) * unit for column, unit in columns]
            for name, columns in self._axes.items()
        }
        if "joint" in self._columns and len(positions) < 4:  # a row a joint, perhaps with rotation
            if not cell("joint"):
                raise ValueError("it names no joint")
            positions = {cell("joint"): positions.get("", next(iter(positions.values())))}
        points: list[Point] = [
            (str(_key(cell("person"))), _key(name), at) for name, at in positions.items()
        ]
        if self.counts_images:
            return Row(_time(cell("image"), 10**9), cell("frame_id"), points)
        time = _time(cell("time"), self._time_unit) + _time(cell("nanoseconds") or "0", 1)
        return Row(time, cell("frame_id"), points)


def _key(name: str) -> Key:
    whole = re.fullmatch(r"([0-9]{1,18})([.,]0*)?", name)
    return int(whole[1]) if whole else name


def _plain_number(text: str) -> str:
    return text.replace(",", ".").replace("−", "-")


def _coordinate(text: str) -> float:
    try:
        return math.nan if text.lower() in _MISSING else float(_plain_number(text))
    except ValueError as error:
        raise ValueError(f"{text!r:.40} is not a coordinate") from error


def _time(text: str, unit: int | None) -> int:
    try:
        value = Decimal(_plain_number(text))  # a float would lose the nanoseconds
        # No clock reads 9e9 seconds, so such a stamp counts smaller units since 1970.
        unit = unit or next(one for one in _NANOSECONDS.values() if abs(value) * one < 9 * 10**18)
        if abs(value) * unit < 9 * 10**18:
            return round(value * unit)
    except (DecimalException, StopIteration):
        pass
    raise ValueError(f"{text!r:.40} is not a time in seconds")
