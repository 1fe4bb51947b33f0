"""The messages in a ROS 1 or ROS 2 bag, whatever state its files are in."""

import logging
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ..core.errors import RecordingError
from ..core.yaml_text import parse_yaml
from ..messages.images import zstd_module
from . import salvage
from .kinds import storage_files, storage_suffix
from .mcap import KeptChunks, McapReader
from .salvage import MALFORMED, Record, damage_to

_LOG = logging.getLogger("forestwalk_ros")
_TF = "tf2_msgs/msg/TFMessage"
_ALIASES = {"tf/msg/tfMessage": _TF}
_LISTED_TOPICS = 40


class Topic(NamedTuple):
    """A topic's message type, and how many messages the bag holds of it."""

    type: str
    messages: int


@cache
def typestore(store: Stores = Stores.ROS2_JAZZY) -> Typestore:
    """Standard definitions. Only standard messages are read, so a bag need not bring its own."""
    types = get_typestore(store)
    if _TF not in types.types:  # ROS 1's has none
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF))
    return types


def deserialize(record: Record) -> Any:
    """The message in a record."""
    kind = _ALIASES.get(record.type, record.type)
    try:
        if record.is_ros1:
            return typestore(Stores.ROS1_NOETIC).deserialize_ros1(record.data, kind)
        if kind == "visualization_msgs/msg/MarkerArray":
            with suppress(SerdeError, *MALFORMED):
                return typestore().deserialize_cdr(record.data, kind)
            return typestore(Stores.ROS2_FOXY).deserialize_cdr(record.data, kind)  # no textures
        return typestore().deserialize_cdr(record.data, kind)
    except (SerdeError, *MALFORMED) as error:
        raise RecordingError(f"a message on {record.topic} is damaged") from error


class Bag:
    """A bag folder or one storage file. Damage is passed to `warn`, and the rest is read."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self._warn = path, warn
        self.topics: dict[str, Topic] = {}
        self._files: list[_File] = []
        self._scratch: Path | None = None
        self._kept = KeptChunks()
        paths = storage_files(path) if path.is_dir() else [path]
        errors: dict[str, Exception] = {}
        for file in paths:
            with damage_to(partial(errors.__setitem__, file.name), file):
                self._files.append(_File(self._unpacked(file), file.name, warn))
        faults = [f"{name} cannot be read: {_reason(error)}" for name, error in errors.items()]
        if not self._files:
            raise RecordingError(f"{path}: {'; '.join(faults) or 'it holds no storage file'}")
        for fault in faults:
            warn(f"{fault}; it is left out")
        if path.is_dir() and storage_suffix(paths[0]) != ".bag":
            self._check_metadata(paths)
        for opened in self._files:
            for name, (kind, count) in opened.topics.items():
                earlier = self.topics[name].messages if name in self.topics else 0
                self.topics[name] = Topic(_ALIASES.get(kind, kind), earlier + count)

    def keep_chunks(self) -> None:
        """For several readers that go through the bag side by side: unpack each chunk once."""
        for file in self._files:
            file.kept = self._kept

    def topics_of(self, *types: str) -> list[str]:
        """The topics that hold messages of these types, each named like `Image`."""
        kinds = {name: kind for name, (kind, count) in self.topics.items() if count}
        return sorted(name for name in kinds if kinds[name].rpartition("/")[2] in types)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The serialised messages of these topics, in the order of recording."""
        for file in self._files:
            for record in file.records(topics):
                # No message starts like this, so the bag is compressed message by message.
                if record.data[:4] == b"\x28\xb5\x2f\xfd" and not record.is_ros1:
                    with suppress(zstd_module().ZstdError, ValueError):
                        record = record._replace(data=salvage.unpack(record.data, "zstd"))
                yield record

    def messages(self, *topics: str, limit: int | None = None) -> Iterator[tuple[int, Any]]:
        """(time of recording, message), without those that are damaged."""
        for record in islice(self.records(topics), limit):
            try:
                yield record.logged_ns, deserialize(record)
            except RecordingError as error:
                self._warn(str(error))

    def listing(self) -> str:
        """What the bag holds, to end an error message with."""
        ordered = sorted(self.topics.items(), key=lambda item: (-item[1].messages, item[0]))
        lines = [
            f"\n  {name} ({kind}, {count} message{'s' * (count != 1)})"
            for name, (kind, count) in sorted(ordered[:_LISTED_TOPICS])
        ]
        if len(ordered) > _LISTED_TOPICS:
            lines.append(f"\n  and {len(ordered) - _LISTED_TOPICS} more topics")
        return f"The bag holds:{''.join(lines)}" if lines else "The bag is empty."

    def _unpacked(self, file: Path) -> Path:
        if file.suffix != ".zstd":
            return file
        with zstd_module().open(file) as source:
            try:
                if self._scratch is None:
                    self._scratch = Path(tempfile.mkdtemp(prefix="forestwalk-"))
                    weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
                plain = self._scratch / file.stem
                # The readers notice by themselves that a file is cut short.
                with plain.open("wb") as target, suppress(EOFError):
                    while piece := source.read1(1 << 20):
                        target.write(piece)
            except OSError as error:
                raise RecordingError(
                    f"cannot unpack {file} in {self._scratch or 'the temporary folder'}: "
                    f"{_reason(error)}; set TMPDIR to a folder with room for the whole bag"
                ) from error
        return plain

    def _check_metadata(self, paths: list[Path]) -> None:
        try:
            metadata = parse_yaml((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            names = {Path(name).name.removesuffix(".zstd") for name in listed}
        except (OSError, ValueError, KeyError, TypeError):
            self._warn("metadata.yaml is missing or damaged, as after a crash; the end may be lost")
            return
        for name in sorted(names - {path.name.removesuffix(".zstd") for path in paths}):
            self._warn(f"{name} is listed in metadata.yaml, but is missing")


class _File:
    """One storage file: read by rosbags if its index is sound, else scanned."""

    def __init__(self, path: Path, name: str, warn: Callable[[str], None]) -> None:
        self._path, self._name, self._warn = path, name, warn
        self._suffix = storage_suffix(path)
        self._is_indexed = False
        self.kept: KeptChunks | None = None
        self.topics: dict[str, Topic] = {}
        if not salvage.has_journal(path):
            try:
                with self._reader() as reader:
                    self._read_index(reader)
            except Exception as error:  # nothing is lost: the scan reads all, or says why not
                _LOG.debug("%s has no usable index: %r", name, error)
        if not self._is_indexed:
            self._count_by_scanning()

    def _reader(self) -> Any:
        return (rosbag1 if self._suffix == ".bag" else rosbag2).Reader(self._path)

    def _read_index(self, reader: Any) -> None:
        for name, topic in reader.topics.items():
            self.topics[name] = Topic(topic.msgtype or "", topic.msgcount)
        if self._suffix == ".mcap":
            self._chunks = list(reader.storage.chunks)
            self._connections = list(reader.connections)
        self._is_indexed = self._suffix != ".mcap" or (
            any(chunk.channel_count for chunk in self._chunks)
            and max(chunk.uncompressed_size for chunk in self._chunks) <= salvage.MAX_RECORD_BYTES
            and sum(topic.messages for topic in self.topics.values()) < self._path.stat().st_size
        )

    def _count_by_scanning(self) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        errors: list[Exception] = []
        with damage_to(errors.append, self._path):
            for record in self._scan(None):
                counts[record.topic, record.type] += 1
        for error in errors:
            if not counts:
                raise error
            self._warn(
                f"{self._name} is cut off or damaged ({_reason(error)}); "
                f"its first {counts.total()} messages are readable"
            )
        self.topics = {name: Topic(kind, count) for (name, kind), count in counts.items()}

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if not (count := sum(self.topics[name].messages for name in {*topics} & {*self.topics})):
            return
        with damage_to(self._damaged, self._path):
            if not self._is_indexed:  # and no further than the damage that counting reported
                yield from islice((r for r in self._scan(topics) if r.topic in topics), count)
            elif self._suffix == ".mcap":
                reader = McapReader(self._path, topics, self._damaged, self.kept)
                yield from reader.by_index(self._chunks, self._connections)
            else:
                yield from self._from_rosbags(topics)

    def _scan(self, topics: Collection[str] | None) -> Iterator[Record]:
        if self._suffix == ".mcap":
            return McapReader(self._path, topics, self._damaged).scan()
        return (salvage.scan_sqlite if self._suffix == ".db3" else salvage.scan_ros1)(self._path)

    def _from_rosbags(self, topics: Collection[str]) -> Iterator[Record]:
        with self._reader() as reader:
            wanted = [one for one in reader.connections if one.topic in topics]
            for one, logged, data in reader.messages(wanted):
                yield Record(one.topic, one.msgtype, logged, data, self._suffix == ".bag")

    def _damaged(self, error: Exception) -> None:
        self._warn(f"{self._name} is damaged ({_reason(error)}), so some of it is left out")


def _reason(error: Exception) -> str:
    text = error.strerror if isinstance(error, OSError) else None
    return re.sub(r"\s+", " ", text or str(error)).rstrip(".") or type(error).__name__
