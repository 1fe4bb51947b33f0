"""Writing ROS 2 bags."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import starmap
from typing import Any, Final

from rosbags import interfaces
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ..core.depth import along_axis, check_depth
from ..core.errors import OutputError
from ..core.files import PathLike, atomic_output
from ..messages.classes import Classes, bag_classes, depth_image, header, info_message
from ..messages.images import zstd_module
from ..messages.topic_names import info_topic
from .frames import Frame
from .storage import typestore

DEPTH_TOPIC = "/camera/depth/image_raw"
_VERSION: Final = 8  # Humble cannot parse the QoS of version 9
_FOREVER = interfaces.QosTime(9223372036, 854775807)
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_FOREVER,
    lifespan=_FOREVER,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOREVER,
    avoid_ros_namespace_conventions=False,
)


@cache
def classes() -> Classes:
    """The message classes that a `BagWriter` takes."""
    return bag_classes(typestore())


class BagWriter:
    """Adds topics as their first message comes. See `new_bag`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, topic: str, logged_ns: int, message: Any, latched: bool = False) -> None:
        """Add a message at a time of recording: one of `classes()`, or its type and CDR bytes.

        `latched` is transient-local QoS.
        """
        if isinstance(message, tuple):
            kind, data = message
        else:
            kind = message.__msgtype__
            data = typestore().serialize_cdr(message, kind)
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_LATCHED] * latched
            )
        self._writer.write(self._connections[topic], max(logged_ns, 0), data)

    def write_frame(self, topic: str, logged_ns: int, frame: Frame) -> None:
        """Add an Image, and a CameraInfo beside it, as a driver would."""
        check_depth(frame.depth, frame.camera)
        check_stamp(frame.stamp_ns)
        depth, camera = along_axis(frame.depth, frame.camera)  # a CameraInfo cannot say "radial"
        stamped = header(classes(), frame.stamp_ns, frame.frame_id)
        self.write(info_topic(topic), logged_ns, info_message(classes(), stamped, camera))
        self.write(topic, logged_ns, depth_image(classes(), stamped, depth))


@contextmanager
def new_bag(
    path: PathLike, overwrite: bool = False, compress: bool = False, level: int = 3
) -> Iterator[BagWriter]:
    """A bag that appears when the block ends: a folder, or one file if named `.mcap` or `.db3`.

    An mcap may be compressed, at this `level` of zstd.
    """
    with atomic_output(path, overwrite) as draft:
        suffix = draft.suffix.lower()
        folder = draft.with_name("bag") if suffix in (".mcap", ".db3") else draft
        plugin = StoragePlugin.SQLITE3 if suffix == ".db3" else StoragePlugin.MCAP
        if suffix == ".db3" and re.search(r"[#?]|%[0-9a-fA-F]{2}", str(folder)):
            raise OutputError(f"{path}: sqlite misreads #, ? and % in a path; choose another name")
        writer = Writer(folder, version=_VERSION, storage_plugin=plugin)
        if compress := compress and plugin == StoragePlugin.MCAP:
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        try:
            with writer:
                if compress:  # the Writer takes no level
                    vars(writer.storage)["compressor"] = partial(
                        zstd_module().compress, level=level
                    )
                yield BagWriter(writer)
        except sqlite3.OperationalError as error:
            raise OutputError(f"cannot write {path}: {error}") from error
        if folder != draft:
            next(folder.glob(f"*{suffix}")).rename(draft)


def check_stamp(stamp_ns: int) -> None:
    """Refuse a stamp that the 32-bit seconds of a message's header cannot hold."""
    if not -(2**31) <= stamp_ns // 10**9 < 2**31:
        raise OutputError(
            f"a stamp of {stamp_ns / 1e9:.4g} s does not fit a ROS 2 bag, whose time ends at "
            "2.147e+09 (the year 2038); give the stamps in seconds, or write a .csv"
        )


def write_depth_bag(
    path: PathLike,
    frames: Iterable[Frame | tuple],
    *,
    topic: str = DEPTH_TOPIC,
    overwrite: bool = False,
    compress: bool = True,
) -> None:
    """Write (depth, camera, stamp_ns[, frame_id]) as Image and CameraInfo, as a driver would."""
    with new_bag(path, overwrite, compress) as bag:
        for frame in starmap(Frame, frames):
            bag.write_frame(topic, frame.stamp_ns, frame)
