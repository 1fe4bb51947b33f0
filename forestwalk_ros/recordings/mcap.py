"""The messages of an mcap file (https://mcap.dev/spec), by its index or from front to back.

rosbags reads the index. Its message loop, like the `mcap` library's, stops at the first damaged
chunk, drops a chunk that is cut short, and copies each image several times.
"""

import heapq
import io
import struct
import zlib
from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO, Any

from .salvage import Record, damage_to, ros2_type, take, take_sized, unpack

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, time of recording
_KEPT_CHUNKS, _KEPT_BYTES = 64, 64 << 20  # 3 s of a VGA camera, or 0.4 s of eight


class KeptChunks(dict[tuple[Path, int], bytes]):
    """The chunks that were unpacked last, by their file and their place in it."""

    def add(self, key: tuple[Path, int], records: bytes) -> None:
        """Keep one more, and forget the oldest past the limit."""
        self[key] = records
        while len(self) > 1 and (
            len(self) > _KEPT_CHUNKS or sum(map(len, self.values())) > _KEPT_BYTES
        ):
            del self[next(iter(self))]


@dataclass
class McapReader:
    """Reads `topics`, or all if None. A damaged chunk goes to `on_damage`, and is passed over."""

    path: Path
    topics: Collection[str] | None
    on_damage: Callable[[Exception], None]
    kept: KeptChunks | None = None
    _schemas: dict[int, str] = field(default_factory=dict)
    _channels: dict[int, tuple[str, str, bool]] = field(default_factory=dict)

    def scan(self) -> Iterator[Record]:
        """In the order of writing. Raises where the file ends early."""
        with self.path.open("rb") as file:
            if file.read(8) != b"\x89MCAP0\r\n":
                raise ValueError("it does not start as a .mcap file does")
            if not (yield from self._records(file, self.path.stat().st_size)):
                raise EOFError("the file ends early")

    def by_index(self, chunks: list[Any], connections: list[Any]) -> Iterator[Record]:
        """In the order of recording, given the chunks and the connections that rosbags found."""
        self._channels = {one.id: (one.topic, one.msgtype, False) for one in connections}
        wanted = {one.id for one in connections if one.topic in (self.topics or ())}
        chunks = [chunk for chunk in chunks if not wanted.isdisjoint(chunk.channel_count)]
        chunks.sort(key=attrgetter("message_start_time"))
        waiting: list[tuple[int, int, int, Record]] = []  # chunks may overlap in time
        with self.path.open("rb") as file:
            for number, chunk in enumerate(chunks, 1):
                with damage_to(self.on_damage, self.path):
                    start = file.seek(chunk.chunk_start_offset + _RECORD_HEAD.size)
                    end = chunk.chunk_start_offset + chunk.chunk_length
                    for order, record in enumerate(self._chunk(file, end)):
                        heapq.heappush(waiting, (record.logged_ns, start, order, record))
                due = chunks[number].message_start_time if number < len(chunks) else 1 << 64
                while waiting and waiting[0][0] <= due:
                    yield heapq.heappop(waiting)[-1]

    def _records(self, stream: IO[bytes], end: int) -> Generator[Record, None, bool]:
        """Returns whether it met the record that ends a whole file's data."""
        at = stream.tell()
        while at < end:
            opcode, size = _RECORD_HEAD.unpack(take(stream, _RECORD_HEAD.size))
            at += _RECORD_HEAD.size + size
            if at > end or not opcode:  # a crash cut the file, or left the rest blank
                if opcode == _CHUNK:
                    yield from self._chunk(stream, end, is_whole=False)
                raise EOFError("its records end early")
            if opcode == _MESSAGE:
                channel, logged = _MESSAGE_HEAD.unpack(take(stream, _MESSAGE_HEAD.size))
                topic, kind, is_ros1 = self._channels[channel]
                if self.topics is None or topic in self.topics:
                    data = take(stream, size - _MESSAGE_HEAD.size)
                    yield Record(topic, kind, logged, data, is_ros1)
            elif opcode == _SCHEMA:
                (schema,) = struct.unpack("<H", take(stream, 2))
                self._schemas[schema] = ros2_type(take_sized(stream).decode())
            elif opcode == _CHANNEL:
                channel, schema = struct.unpack("<HH", take(stream, 4))
                topic, is_ros1 = take_sized(stream).decode(), take_sized(stream) == b"ros1"
                self._channels.setdefault(channel, (topic, self._schemas.get(schema, ""), is_ros1))
            elif opcode == _CHUNK:
                with damage_to(self.on_damage, self.path):
                    yield from self._chunk(stream, at)
            elif opcode == _DATA_END:
                return True
            stream.seek(at)
        return False

    def _chunk(self, stream: IO[bytes], end: int, is_whole: bool = True) -> Iterator[Record]:
        size, checksum = struct.unpack("<16xQI", take(stream, 28))
        compression, stored = take_sized(stream).decode(), int.from_bytes(take(stream, 8), "little")
        key = self.path, stream.tell()
        if self.kept and key in self.kept:
            stream, end = io.BytesIO(self.kept[key]), len(self.kept[key])
        elif compression or (checksum and is_whole):  # else the records are read in place
            records = unpack(take(stream, stored, is_whole), compression)
            is_sound = len(records) == size and (not checksum or zlib.crc32(records) == checksum)
            if is_whole and not is_sound:
                raise ValueError("a chunk's size or checksum is wrong")
            stream, end = io.BytesIO(records), len(records)
            if self.kept is not None:
                self.kept.add(key, records)
        yield from self._records(stream, end)
