"""The messages of an mcap file, from the index that rosbags has read.

rosbags' own loop copies each chunk whole and each message twice more, which takes a third as
long as tracking the image does. This one reads only the wanted messages, once.
"""

import heapq
import io
import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

from .salvage import damage_to, unpack

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, time of recording, time of publishing
_CHECKSUM_AT = _RECORD.size + 24


def chunk_messages(
    path: Path, index: list[Any], channels: Collection[int], on_damage: Callable[[Exception], None]
) -> Iterator[tuple[int, int, bytes]]:
    """(channel, time of recording, data) in order of time. A damaged chunk is passed over."""
    chunks = [chunk for chunk in index if not chunk.channel_count.keys().isdisjoint(channels)]
    chunks.sort(key=lambda chunk: chunk.message_start_time)
    waiting: list[tuple[int, int, int, int, bytes]] = []  # chunks may overlap in time
    with path.open("rb") as file:
        for number, chunk in enumerate(chunks, 1):
            with damage_to(on_damage, path):
                for at, channel, logged, data in _messages(file, chunk, channels):
                    heapq.heappush(waiting, (logged, chunk.chunk_start_offset, at, channel, data))
            due = chunks[number].message_start_time if number < len(chunks) else 1 << 64
            while waiting and waiting[0][0] <= due:
                logged, _, _, channel, data = heapq.heappop(waiting)
                yield channel, logged, data


def _messages(
    stream: IO[bytes], chunk: Any, channels: Collection[int]
) -> Iterator[tuple[int, int, int, bytes]]:
    stream.seek(chunk.chunk_start_offset + _CHECKSUM_AT)
    checksum = int.from_bytes(stream.read(4), "little")
    at = stream.seek(4 + len(chunk.compression) + 8, io.SEEK_CUR)
    if chunk.compression or checksum:
        records = unpack(stream.read(chunk.compressed_size), chunk.compression)
        if checksum and zlib.crc32(records) != checksum:
            raise ValueError("a chunk's checksum is wrong")
        stream, at = io.BytesIO(records), 0
    end = at + chunk.uncompressed_size
    while at < end:
        opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
        at += _RECORD.size + length
        if at > end or not opcode or (opcode == 5 and length < _MESSAGE.size):
            raise ValueError("a record does not fit its chunk")
        if opcode == 5:
            channel, _, logged, _ = _MESSAGE.unpack(stream.read(_MESSAGE.size))
            if channel in channels:
                yield at, channel, logged, stream.read(length - _MESSAGE.size)
        stream.seek(at)
