"""Writing ROS 2 bags."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ..camera import Camera
from ..depth import check_depth
from ..files import PathLike, atomic_output
from ..messages.camera_info import info_topic
from .frames import Frame
from .storage import typestore

DEPTH_TOPIC = "/camera/depth/image_raw"
_VERSION = 8  # Humble cannot parse the QoS of version 9
_FOREVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_FOREVER,
    lifespan=_FOREVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOREVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """Takes messages made from the classes of `storage.typestore()`. See `new_bag`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, logged_ns: int, message: Any, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_LATCHED] * latched
            )
        data = typestore().serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], max(logged_ns, 0), data)


@contextmanager
def new_bag(path: PathLike, overwrite: bool = False, compress: bool = False) -> Iterator[BagWriter]:
    """A bag that appears when the block ends: a folder, or one file if named `.mcap` or `.db3`."""
    with atomic_output(path, overwrite) as draft:
        suffix = draft.suffix.lower()
        folder = draft.with_name("bag") if suffix in (".mcap", ".db3") else draft
        plugin = StoragePlugin.SQLITE3 if suffix == ".db3" else StoragePlugin.MCAP
        writer = Writer(folder, version=_VERSION, storage_plugin=plugin)
        if compress and plugin == StoragePlugin.MCAP:
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            yield BagWriter(writer)
        if folder != draft:
            next(folder.glob(f"*{suffix}")).rename(draft)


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
        for frame in frames:
            write_frame(bag, Frame(*frame), topic)


def write_frame(bag: BagWriter, frame: Frame, topic: str = DEPTH_TOPIC) -> None:
    """Add one image and its CameraInfo."""
    check_depth(frame.depth, frame.camera)
    header = header_message(frame.stamp_ns, frame.frame_id)
    bag.write(info_topic(topic), frame.stamp_ns, _info_message(header, frame.camera))
    bag.write(topic, frame.stamp_ns, _image_message(header, frame.depth))


def header_message(stamp_ns: int, frame_id: str) -> Any:
    types: Any = typestore().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(int(stamp_ns), 10**9))
    return types["std_msgs/msg/Header"](stamp, frame_id)


def _image_message(header: Any, depth: np.ndarray) -> Any:
    encoding, dtype = ("32FC1", "<f4") if depth.dtype.kind == "f" else ("16UC1", "<u2")
    pixels = np.ascontiguousarray(depth, dtype).view(np.uint8)
    types: Any = typestore().types
    return types["sensor_msgs/msg/Image"](
        header, *depth.shape, encoding, 0, pixels.shape[1], pixels.ravel()
    )


def _info_message(header: Any, camera: Camera) -> Any:
    is_rational = len(camera.distortion) > 5
    types: Any = typestore().types
    return types["sensor_msgs/msg/CameraInfo"](
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model="rational_polynomial" if is_rational else "plumb_bob",
        d=camera.lens[4 : 12 if is_rational else 9],
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.c_[camera.matrix, np.zeros(3)].ravel(),
        binning_x=0,
        binning_y=0,
        roi=types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
    )
