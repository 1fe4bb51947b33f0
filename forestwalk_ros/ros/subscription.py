"""A subscription that follows its publisher's QoS, and hands over all that has queued up."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from .endpoints import subscribe
from .spinning import PASSES_MESSAGE_INFO, take_all
from .stream_reader import StreamReader

_QUEUE = 5  # DDS keeps the memory of as many images as ever waited, so this stays small


class MatchedSubscription:
    """Reliable unless a publisher is not: best effort loses a whole image with any fragment.

    `callback` gets the waiting messages, oldest first, and how many before them were lost.
    `types` are those that the topic may have, the likeliest first. A `latched` subscription
    exists only beside a latching publisher, as any other would log a QoS mismatch. Messages are
    as a `StreamReader` gives them. With `is_awaited` only the newest is kept, as bytes, and while
    that does not hold it waits for `drain`.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[list[Any], int], None],
        *,
        latched: bool = False,
        is_awaited: Callable[[], bool] | None = None,
    ) -> None:
        self.topic = topic
        self.publishers: list[Any] = []
        self.publisher_ids: set[bytes] = set()  # they change when a driver restarts
        self.reliable = True
        self._node, self._callback, self._latched = node, callback, latched
        self._is_awaited, self._queue = is_awaited, 1 if is_awaited else _QUEUE
        self.types = {f"sensor_msgs/msg/{kind.__name__}": kind for kind in types}
        self.kind = types[0]
        self._subscription: Any = None
        self._sequence_number = 0

    @property
    def foreign_types(self) -> list[str]:
        """What the topic's publishers send that cannot be read here."""
        return sorted({publisher.topic_type for publisher in self.publishers} - set(self.types))

    @property
    def all_reliable(self) -> bool:
        """Whether every publisher is reliable; also true of none."""
        best_effort = ReliabilityPolicy.BEST_EFFORT
        return all(found.qos_profile.reliability != best_effort for found in self.publishers)

    def match(self, reliability: str = "auto") -> None:
        """Look at the publishers, and subscribe anew if they ask for it."""
        self.publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.publisher_ids = {bytes(publisher.endpoint_gid) for publisher in self.publishers}
        durabilities = [publisher.qos_profile.durability for publisher in self.publishers]
        if self._latched and DurabilityPolicy.TRANSIENT_LOCAL not in durabilities:
            self.close()
            return
        reliable = self.all_reliable if reliability == "auto" else reliability == "reliable"
        offered = (self.types.get(publisher.topic_type) for publisher in self.publishers)
        kind = next(filter(None, offered), self.kind)
        if self._subscription is None or (reliable, kind) != (self.reliable, self.kind):
            self.close()
            self.reliable, self.kind = reliable, kind
            self._subscribe()

    def drain(self) -> list[Any]:
        """The queued messages, oldest first, in place of the callback."""
        taken = take_all(self._subscription, self._queue) if self._subscription else []
        return [message for message, _ in taken]

    def close(self) -> None:
        """Stop listening until the next `match`."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._sequence_number = None, 0

    def _subscribe(self) -> None:
        qos = QoSProfile(depth=self._queue)
        if not self.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if self._latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        receive: Any = self._receive if PASSES_MESSAGE_INFO else partial(self._receive, info={})
        self._subscription = subscribe(self._node, self.kind, self.topic, receive, qos, raw=True)
        self._reader = StreamReader(self.kind)
        self._subscription.is_awaited = self._is_awaited

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        # The main loop hands over one message a turn, the oldest, so a slow node would lag.
        taken = [(message, info), *take_all(self._subscription, self._queue)]
        if self._is_awaited:
            messages = [one for one, _ in taken]
        elif not (messages := self._reader.read_all(taken, self._node, self.topic)):
            return
        number = taken[-1][1].get("publication_sequence_number") or 0  # not every DDS gives one
        known = self._sequence_number and len(self.publishers) == 1
        lost = max(number - self._sequence_number - len(messages), 0) if known else 0
        self._sequence_number = number
        self._callback(messages, lost)
