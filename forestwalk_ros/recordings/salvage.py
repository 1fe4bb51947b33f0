"""Telling damage in a storage file, and reading one from front to back when its index is lost.

rosbags needs that index. Each scanner yields records until the damage, and then raises.
"""

import bz2
import errno
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import apsw
import lz4.frame
from rosbags import rosbag1, rosbag2

from ..core.errors import RecordingError
from ..messages.images import zstd_module

MAX_RECORD_BYTES = 1 << 30
# What parsers raise on bytes that are not what they should be. RuntimeError is lz4's.
MALFORMED = (
    *(ValueError, LookupError, TypeError, OverflowError, EOFError),
    *(AssertionError, RuntimeError, struct.error, zstd_module().ZstdError),
)
_READERS = (OSError, rosbag1.ReaderError, rosbag2.ReaderError, sqlite3.DatabaseError, apsw.Error)
# These are the file's own fault: bz2 gives no number, and a wild offset gives EINVAL.
_OF_THE_FILE = (None, errno.EINVAL, errno.EACCES, errno.ENOENT)


class Record(NamedTuple):
    """One serialised message, and when the recorder got it."""

    topic: str
    type: str
    logged_ns: int
    data: bytes
    is_ros1: bool = False


@contextmanager
def damage_to(report: Callable[[Exception], object], path: Path) -> Iterator[None]:
    """End the block at damage in a file, and report it. A fault of the machine is raised."""
    try:
        yield
    except RecordingError:
        raise
    except (*MALFORMED, *_READERS) as error:
        if (
            isinstance(error, apsw.FullError | apsw.IOError | apsw.NoMemError | apsw.CantOpenError)
            or (isinstance(error, sqlite3.OperationalError) and "disk" in str(error))
            or getattr(error.__cause__ or error, "errno", None) not in _OF_THE_FILE
        ):
            raise RecordingError(f"cannot read {path}: {error}") from error
        report(error)


def unpack(data: bytes, compression: str) -> bytes:
    """As much of `data` as can be decompressed, up to the size limit."""
    if compression in ("", "none"):
        return data
    unpackers: dict[str, Any] = {
        "zstd": zstd_module().ZstdDecompressor,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "bz2": bz2.BZ2Decompressor,
    }
    unpacker, pieces, piece_bytes = unpackers[compression](), [], 1 << 22
    for _ in range(MAX_RECORD_BYTES // piece_bytes):
        pieces.append(unpacker.decompress(data, piece_bytes))
        if unpacker.eof or len(pieces[-1]) < piece_bytes:
            return b"".join(pieces)
        data = b""
    raise ValueError("a record is over the size limit of 1 GiB")


def take(stream: IO[bytes], size: int, whole: bool = True) -> bytes:
    """The next `size` bytes; fewer only if they need not be `whole`."""
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise ValueError("a record is too short, or over the size limit of 1 GiB")
    data = stream.read(size)
    if whole and len(data) < size:
        raise EOFError("the file ends early")
    return data


def take_sized(stream: IO[bytes]) -> bytes:
    """The bytes that follow a 32-bit length."""
    return take(stream, int.from_bytes(take(stream, 4), "little"))


def scan_ros1(path: Path) -> Iterator[Record]:
    """The messages of a `.bag` file, in the order of writing."""
    with path.open("rb") as stream:
        if stream.readline(13) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start as a .bag file does")
        yield from _scan_ros1(stream, {})
    raise EOFError("the file ends early")  # or it would have had its index


def _scan_ros1(stream: IO[bytes], connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    while length := stream.read(4):
        header = _fields(take(stream, int.from_bytes(length, "little")))
        if header["op"] == b"\x05":
            # A chunk's length is filled in when it is closed, so the last one says 0.
            size = int.from_bytes(take(stream, 4), "little") or MAX_RECORD_BYTES
            chunk = unpack(take(stream, size, whole=False), header["compression"].decode())
            yield from _scan_ros1(io.BytesIO(chunk), connections)
            continue
        data = take_sized(stream)
        if header["op"] == b"\x07":
            kind = ros2_type(_fields(data)["type"].decode())
            connections[header["conn"]] = header["topic"].decode(), kind
        elif header["op"] == b"\x02":
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield Record(*connections[header["conn"]], seconds * 10**9 + nanoseconds, data, True)


def _fields(header: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = take_sized(stream).partition(b"=")
        fields[name.decode()] = value
    return fields


def ros2_type(name: str) -> str:
    """A message type as `package/msg/Name`."""
    return name if "/msg/" in name else name.replace("/", "/msg/")


def scan_sqlite(path: Path) -> Iterator[Record]:
    """The messages of a `.db3` file and of its write-ahead log, in the order of writing."""
    mode = "mode=ro" if has_journal(path) else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a file cut short is refused whole
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        messages = database.execute("SELECT topic_id, timestamp, data FROM messages")
        for topic, logged, data in messages:
            yield Record(topics[topic][0], topics[topic][1], logged, data)


def has_journal(path: Path) -> bool:
    """Whether a killed recorder left messages in sqlite's write-ahead log beside `path`."""
    journal = path.with_name(f"{path.name}-wal")
    return journal.is_file() and journal.stat().st_size > 0
