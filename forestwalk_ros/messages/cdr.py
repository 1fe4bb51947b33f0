"""Pieces of ROS 2's wire format, little-endian CDR, for the messages that have many parts.

rclpy and `rosbags` make and then read an object for each point, colour or transform, which takes
longer than finding the person. These messages have the same fields from Humble to Kilted.

Each piece here fills whole words of four bytes, so only float64 needs `align`.
"""

import struct
from functools import lru_cache
from typing import NamedTuple

START = b"\0\1\0\0"  # says little-endian; alignment counts from after it
STAMP, STAMP_END = struct.Struct("<iI"), 12  # in a message with a header, it follows START
POSE = struct.Struct("<7d")  # a position, and a quaternion xyzw
uint32 = struct.Struct("<I").pack  # also the length before a sequence


class Stamped(NamedTuple):
    """What a std_msgs/Header says."""

    stamp_ns: int
    frame_id: str

    def serialised(self) -> bytes:
        """As a field of a message."""
        return STAMP.pack(*divmod(self.stamp_ns, 1_000_000_000)) + string(self.frame_id)


@lru_cache(maxsize=2048)  # the TF frames of 64 bodies
def string(text: str) -> bytes:
    """A string that is followed by a field of four bytes or more."""
    data = text.encode() + b"\0"
    return uint32(len(data)) + data + bytes(-len(data) % 4)


def align(message: bytearray) -> None:
    """Pad a message that began with START, so that a float64 may follow."""
    message += bytes((len(START) - len(message)) % 8)
