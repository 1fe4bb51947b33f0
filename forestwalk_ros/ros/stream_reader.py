"""Reads a topic's images or clouds without making each one's fields and data anew."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from ..messages.cdr import STAMP, STAMP_END, START, Stamped, uint32


class StreamReader:
    """For an Image, a CompressedImage or a PointCloud2, in which `data` is the last long field.

    Most differ from the one before in their stamp and data alone, and rclpy reads only the others.
    """

    def __init__(self, kind: type) -> None:
        self._kind = kind
        self._fields: dict[str, Any] = {}
        self._layout = b""  # the bytes between the stamp and the data
        self._frame_id, self._data = "", slice(0, 0)

    def read_all(self, taken: Iterable[tuple[bytes, Any]], node: Node, topic: str) -> list[Any]:
        """`read` for what `take_all` gives. A damaged message is logged and left out."""
        messages = []
        for raw, _ in taken:
            try:
                messages.append(self.read(raw))
            except RuntimeError:  # rclpy's RMWError
                fault = f"a message on {topic} is cut short or damaged, and is left out"
                node.get_logger().warning(fault, throttle_duration_sec=10)
        return messages

    def read(self, raw: bytes) -> SimpleNamespace:
        """The fields of a serialised message. Its `header` is a `Stamped`."""
        is_alike = self._layout and raw[1] & 1 and raw.startswith(self._layout, STAMP_END)
        if is_alike and len(raw) >= self._data.stop:  # raw[1] says little-endian
            seconds, nanoseconds = STAMP.unpack_from(raw, len(START))
            data = memoryview(raw)[self._data]
        else:
            message = deserialize_message(raw, self._kind)
            self._remember(message, raw)
            seconds, nanoseconds = message.header.stamp.sec, message.header.stamp.nanosec
            data = message.data
        header = Stamped(seconds * 1_000_000_000 + nanoseconds, self._frame_id)
        return SimpleNamespace(header=header, data=data, **self._fields)

    def _remember(self, message: Any, raw: bytes) -> None:
        self._fields = fields = _plain(message)
        self._frame_id, size = fields.pop("header").frame_id, len(fields.pop("data"))
        if is_cloud := "fields" in fields:  # rclpy's attributes are slow to read
            fields["fields"] = [SimpleNamespace(**_plain(one)) for one in message.fields]
        # The data begins at a whole word. After it come a cloud's is_dense, and padding to a word.
        start = (len(raw) - size - is_cloud) // 4 * 4
        self._layout = raw[STAMP_END:start] if raw[start - 4 : start] == uint32(size) else b""
        self._data = slice(start, start + size)


def _plain(message: Any) -> dict[str, Any]:
    return {name: getattr(message, name) for name in message.get_fields_and_field_types()}
