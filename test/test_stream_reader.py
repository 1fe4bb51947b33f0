"""The short cut past rclpy's deserialising gives what rclpy gives."""

from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("rclpy", reason="rclpy is not installed")

from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField

from forestwalk_ros.messages.classes import header
from forestwalk_ros.recordings.storage import typestore
from forestwalk_ros.ros.live_classes import CLASSES
from forestwalk_ros.ros.stream_reader import StreamReader

FIELDS = {
    Image: lambda word: {"encoding": word, "step": len(word)},
    CompressedImage: lambda word: {"format": word},
    PointCloud2: lambda word: {"fields": [PointField(name=word)], "is_dense": True},
}
WORDS = st.sampled_from(["", "a", "b", "four"])


@pytest.mark.parametrize("kind", FIELDS)
@pytest.mark.parametrize("is_padded", [False, True])
@settings(max_examples=30)
@given(st.lists(st.tuples(WORDS, WORDS, st.binary(max_size=5)), max_size=6))
def test_every_message_of_a_changing_stream_is_read_whole(kind, is_padded, stream):
    reader, stamp = StreamReader(kind), -1_500_000_000
    for frame_id, word, data in stream:
        for pixels in (data, data[::-1]):
            stamp, fields = stamp + 700_000_001, FIELDS[kind](word)
            sent = kind(header=header(CLASSES, stamp, frame_id), data=array("B", pixels), **fields)
            # Through rosbags, since rclpy leaves whatever was in memory between the fields.
            store, name = typestore(), f"sensor_msgs/msg/{kind.__name__}"
            same = store.deserialize_cdr(serialize_message(sent), name)
            raw = bytes(store.serialize_cdr(same, name))
            read = reader.read(raw + bytes(-len(raw) % 4 * is_padded))
            assert (read.header, bytes(read.data)) == ((stamp, frame_id), pixels)
            if kind is PointCloud2:
                read.fields = [PointField(**vars(one)) for one in read.fields]
            assert {name: getattr(read, name) for name in fields} == fields
        assert isinstance(read.data, memoryview)  # the second took the short cut
