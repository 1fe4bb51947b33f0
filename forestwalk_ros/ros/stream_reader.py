"""Reads a topic's images or clouds without making each one's fields and data anew."""

from types import SimpleNamespace
from typing import Any

from rclpy.serialization import deserialize_message

from ..messages.cdr import STAMP, STAMP_END, START, Stamped, uint32


class StreamReader:
    """For an Image, a CompressedImage or a PointCloud2, in which `data` is the last long field.

    Most differ from the one before in their stamp and data alone, and rclpy reads only the others.
    """

    def __init__(self, kind: Any) -> None:
        self._kind = kind
        self._names = list(kind.get_fields_and_field_types())
        self._fields: dict[str, Any] = {}
        self._layout: bytes | None = None  # the bytes between the stamp and the data
        self._frame_id, self._data = "", slice(0, 0)

    def read(self, raw: bytes) -> SimpleNamespace:
        """The fields of a serialised message. Its `header` is a `Stamped`."""
        layout, place = self._layout, self._data
        if layout and raw.startswith(layout, STAMP_END) and raw[1] and len(raw) >= place.stop:
            (seconds, nanoseconds), data = (
                STAMP.unpack_from(raw, len(START)),
                memoryview(raw)[place],
            )
        else:
            message = deserialize_message(raw, self._kind)
            self._remember(message, raw)
            stamp, data = message.header.stamp, message.data
            seconds, nanoseconds = stamp.sec, stamp.nanosec
        header = Stamped(seconds * 1_000_000_000 + nanoseconds, self._frame_id)
        return SimpleNamespace(header=header, data=data, **self._fields)

    def _remember(self, message: Any, raw: bytes) -> None:
        self._frame_id, size = message.header.frame_id, len(message.data)
        self._fields = {n: getattr(message, n) for n in self._names if n not in ("header", "data")}
        # The data begins at a whole word. After it come a cloud's is_dense, and padding to a word.
        start = (len(raw) - size - ("is_dense" in self._names)) // 4 * 4
        is_found = raw[1] and raw[start - 4 : start] == uint32(size)  # raw[1]: little-endian
        self._layout = raw[STAMP_END:start] if is_found else None
        self._data = slice(start, start + size)
