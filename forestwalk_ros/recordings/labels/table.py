"""Reading a CSV file of labels: a row for each joint, or three columns for each."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal, DecimalException
from itertools import chain, islice
from pathlib import Path
from typing import Any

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
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,033: about one, or a thousand?
_LEAST_DELIMITERS = 3  # in a row of a time and a point
MAX_BYTES = 2**30


class Table:
    """A label file, read whole. Its header is the first line that names a time and coordinates.

    It yields (nanoseconds, TF frame, points) in order of time. In a table of image numbers, each
    image counts as a second. `keys` are the labels' names or numbers.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # At each instant: its first line, whose labels it has and which, and their coordinates.
        self._instants: dict[tuple[int, str], tuple[int, list[tuple[str, Key]], array]] = {}
        self._labels: dict[tuple[str, Key], tuple[str, Key]] = {}  # so that each is stored once
        self._marks: set[tuple[str, str]] = set()  # what is known to be a decimal mark, and where
        self._doubts: dict[tuple[str, str], tuple[int, str]] = {}  # the first line and cell
        try:
            if path.stat().st_size > MAX_BYTES:
                raise RecordingError(f"{path} is over the limit of 1 GiB for a file of labels")
            with path.open(encoding="utf-8-sig", newline="") as lines:
                self._find_header(lines)
                self._read_rows(lines)
        except OSError as error:
            raise RecordingError(f"cannot read the labels {path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise RecordingError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
        self._check_marks()
        for line, labels, _ in self._instants.values():
            if len(set(labels)) < len(labels):
                raise self._fault(
                    "a joint is there twice at this row's time: tell people apart with an id "
                    "column, and keep every digit of the stamps",
                    line,
                )
        self.keys = list(dict.fromkeys(key for _, key in self._labels))

    @property
    def counts_images(self) -> bool:
        """Whether rows give an image's number, and no time."""
        return "time" not in self._columns

    def __iter__(self) -> Iterator[tuple[int, str, list[Point]]]:
        for instant, (_, labels, values) in sorted(self._instants.items()):
            yield *instant, [(*label, values[3 * n : 3 * n + 3]) for n, label in enumerate(labels)]

    def _fault(self, cause: str, line: int = 0) -> RecordingError:
        return RecordingError(f"{self.path}, line {line or self._line}: {cause}")

    def _find_header(self, lines: Iterator[str]) -> None:
        for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
            for delimiter in ",;\t| ":
                self._line, self._delimiter = number, delimiter
                with suppress(csv.Error):
                    self.header = [cell.strip() for cell in next(self._reader([line]))]
                    if self._read_header(self.header):
                        if self._flat and "joint" not in self._columns:
                            raise self._fault(f"it has x and y for {self._flat[0]}, but no z")
                        return
        raise RecordingError(
            f"{self.path} has no header with a time and coordinates. Write the columns "
            "stamp, joint, x, y, z, or stamp, head_x, head_y, head_z and so on"
        )

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)

    def _rows(self, lines: Iterator[str]) -> Iterator[list[str]]:
        """A note may span lines, but not lines that look like rows."""
        unclosed = 'a quote (") opens a cell, and is not closed in its row'
        empty_row = self._delimiter * _LEAST_DELIMITERS  # for a quote in the last row to swallow
        reader, first = self._reader(chain(lines, [empty_row])), self._line + 1
        self._line = first
        try:
            for cells in reader:
                spans_lines = first + reader.line_num > self._line + 1
                looks_like_row = (c.count(self._delimiter) >= _LEAST_DELIMITERS for c in cells)
                if spans_lines and any(looks_like_row):
                    raise self._fault(unclosed)
                yield [cell.strip() for cell in cells]
                self._line = first + reader.line_num
        except csv.Error as error:
            raise self._fault(f"{error}; likely {unclosed}") from error

    def _read_rows(self, lines: Iterator[str]) -> None:
        columns, width = len(self.header), 0
        for cells in self._rows(lines):
            if not any(cells) or _COMMENT.match(cells[0]) or cells == self.header:
                continue
            width = width or max(columns, len(cells))  # some programs end each row with a delimiter
            if len(cells) > width or any(cells[columns:]):
                raise self._fault(
                    f"it has {len(cells)} cells, the header {columns}. Write numbers without "
                    f"thousands separators, and put a cell that holds {self._delimiter!r} in quotes"
                )
            self._add(cells + [""] * (columns - len(cells)))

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

    def _add(self, cells: list[str]) -> None:
        cell = defaultdict(str, {role: cells[column] for role, column in self._columns.items()})
        positions = {
            name: [self._coordinate(cells[column]) * unit for column, unit in columns]
            for name, columns in self._axes.items()
        }
        if "joint" in self._columns and len(positions) < 4:  # a row a joint, perhaps with rotation
            if not cell["joint"]:
                raise self._fault("it names no joint")
            positions = {cell["joint"]: positions.get("", next(iter(positions.values())))}
        if self.counts_images:
            time = self._time(cell["image"], 10**9)
        else:
            time = self._time(cell["time"], self._time_unit)
            time += self._time(cell["nanoseconds"] or "0", 1)
        blank: Any = self._line, [], array("d")
        _, labels, values = self._instants.setdefault((time, cell["frame_id"]), blank)
        person = str(_key(cell["person"]))
        for name, position in positions.items():
            label = person, _key(name)
            labels.append(self._labels.setdefault(label, label))
            values.extend(position)

    def _coordinate(self, text: str) -> float:
        try:
            return math.nan if text.lower() in _MISSING else float(self._number(text, "place"))
        except ValueError as error:
            raise self._fault(f"{text!r:.40} is not a coordinate such as -1200.5") from error

    def _time(self, text: str, unit: int | None) -> int:
        with suppress(DecimalException, StopIteration):
            value = Decimal(self._number(text, "time"))  # a float would lose the nanoseconds
            # No clock reads 9e9 seconds, so such a stamp counts smaller units since 1970.
            unit = unit or next(one for one in _NANOSECONDS.values() if abs(value) * one < 9e18)
            if abs(value) * unit < 9e18:
                return round(value * unit)
        raise self._fault(f"{text!r:.40} is not a time in seconds")

    def _number(self, text: str, kind: str) -> str:
        """A number as Python spells it. What its mark may mean is noted for `_check_marks`."""
        mark = "," if "," in text else "."
        if _GROUPED.fullmatch(text):
            self._doubts.setdefault((kind, mark), (self._line, text))
        elif mark in text:
            self._marks.add((kind, mark))
        return text.replace(",", ".").replace("−", "-")

    def _check_marks(self) -> None:
        """1,033 is a decimal only where numbers of its kind, such as 0,25, show that it is."""
        # Counts of images and of milliseconds are often whole, whatever the coordinates are.
        in_seconds = not self.counts_images and self._time_unit in (None, 10**9)
        for (kind, mark), (line, text) in self._doubts.items():
            is_shown = (kind, mark) in self._marks
            is_shown |= in_seconds and ("place", mark) in self._marks
            if not is_shown and (mark, self._delimiter) != (".", ","):
                raise self._fault(
                    f"in {text!r}, {mark!r} may mark decimals or thousands. Write "
                    f"{text.replace(mark, '')} without the separator, or {text}0 for decimals",
                    line,
                )


def _key(name: str) -> Key:
    whole = re.fullmatch(r"([0-9]{1,18})([.,]0*)?", name)
    return int(whole[1]) if whole else name
