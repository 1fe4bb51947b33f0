"""Reading a bag's other topics in step with its images, so that memory stays bounded."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from ..messages.transforms import TransformBuffer, stamp_nanoseconds
from .storage import Bag

Item = TypeVar("Item")
LOOKAHEAD_NS = 2_000_000_000  # how much the delay of a label or a transform may vary
# TF is read up to 2 s ahead of the images, and the buffer keeps 4,096 samples of a frame. With one
# sample a millisecond it still reaches 2 s back, whatever the rate.
_TF_PERIOD_NS = 1_000_000


class Replay(Generic[Item]):
    """Hands out a stream of (time, item) up to a time."""

    def __init__(self, stream: Iterator[tuple[int, Item]]) -> None:
        self._stream = stream
        self._next = next(stream, None)

    def until(self, time_ns: int) -> Iterator[Item]:
        """The items not yet handed out whose time is at most `time_ns`."""
        while self._next is not None and self._next[0] <= time_ns:
            yield self._next[1]
            self._next = next(self._stream, None)


def tf_topics(bag: Bag, static: bool) -> list[str]:
    """The bag's static TF topics, or its others."""
    return [topic for topic in bag.topics_of("TFMessage") if topic.endswith("_static") == static]


class TfReplay:
    """A bag's TF as it was known at some time. Static transforms hold from the start."""

    def __init__(self, bag: Bag) -> None:
        self._buffer = TransformBuffer()
        for _, message in bag.messages(*tf_topics(bag, static=True)):
            self._buffer.add(message, static=True)
        if moving := tf_topics(bag, static=False):
            bag.keep_chunks()
        self._replay = Replay(bag.messages(*moving))
        self._newest: dict[str, int] = {}

    def at(self, logged_ns: int) -> TransformBuffer:
        """The buffer, with all that was recorded until soon after. Times must not decrease."""
        for message in self._replay.until(logged_ns + LOOKAHEAD_NS):
            message.transforms = list(filter(self._is_due, message.transforms))
            self._buffer.add(message)
        return self._buffer

    def _is_due(self, transform: Any) -> bool:
        stamp = stamp_nanoseconds(transform.header.stamp)
        last = self._newest.get(transform.child_frame_id, stamp)
        self._newest[transform.child_frame_id] = stamp
        return stamp == last or stamp // _TF_PERIOD_NS != last // _TF_PERIOD_NS
