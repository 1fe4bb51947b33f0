"""Reading a bag's other topics in step with its images, so that memory stays bounded."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from ..messages.transforms import TransformBuffer
from .storage import Bag

Item = TypeVar("Item")


class Replay(Generic[Item]):
    """Hands out a stream of (time, item) up to a time."""

    def __init__(self, stream: Iterator[tuple[int, Item]]) -> None:
        self._stream = stream
        self._next = next(stream, None)

    def until(self, time_ns: int) -> Iterator[Item]:
        while self._next is not None and self._next[0] <= time_ns:
            yield self._next[1]
            self._next = next(self._stream, None)


def tf_topics(bag: Bag, static: bool) -> list[str]:
    return [topic for topic in bag.topics_of("TFMessage") if topic.endswith("_static") == static]


class TfReplay:
    """A bag's TF as it was known at some time. Static transforms hold from the start."""

    def __init__(self, bag: Bag) -> None:
        self._buffer = TransformBuffer()
        for _, message in bag.messages(*tf_topics(bag, static=True)):
            self._buffer.add(message, static=True)
        self._replay = Replay(bag.messages(*tf_topics(bag, static=False)))

    def at(self, logged_ns: int) -> TransformBuffer:
        for message in self._replay.until(logged_ns):
            self._buffer.add(message)
        return self._buffer
