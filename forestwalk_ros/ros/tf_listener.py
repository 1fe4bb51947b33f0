"""Feeds a transform buffer from `/tf` and `/tf_static`."""

import math
from collections.abc import Callable

from rclpy.node import Node

from ..messages.transforms import TransformBuffer, TransformError
from ..recordings import Frame
from ..tracking.clock import Clock
from .endpoints import latched, subscribe
from .live_classes import tf_message_class
from .spinning import take_all

_QUEUE = 1000  # a robot's messages between two calls of `drain`


class TransformListener:
    """Calls `on_update` after new transforms, so that a waiting image can be tried again.

    While `is_awaited` does not hold, `/tf` wakes nobody, and waits for `drain`.
    """

    def __init__(
        self,
        node: Node,
        on_update: Callable[[], None] = lambda: None,
        is_awaited: Callable[[], bool] | None = None,
        reach: float = 0.0,  # an image can wait for the transform that was measured
    ) -> None:
        self.buffer = TransformBuffer(reach=reach)
        self._node, self._on_update, self._clock = node, on_update, Clock()
        self._stamp_ns = 0  # of the last image
        kind = tf_message_class()
        self._moving = subscribe(node, kind, "/tf", self._on_moving, _QUEUE, raw=True)
        self._static = subscribe(node, kind, "/tf_static", self._on_static, latched(100), raw=True)
        self._moving.is_awaited = is_awaited

    def drain(self, until_ns: float = math.inf) -> bool:
        """Take in what has queued up on `/tf`, up to that stamp. Whether there was anything."""
        queued = take_all(self._moving, _QUEUE)
        for raw, _ in queued:
            self.buffer.add_serialised(raw, until_ns=until_ns)
        return bool(queued)

    def follow(self, stamp_ns: int) -> bool:
        """`drain` for an image, and drop the history if a bag looped or a simulation was reset."""
        until_ns = math.inf
        if self._clock.goes_back(stamp_ns / 1e9):
            self.buffer.clear()
            until_ns = (stamp_ns + self._stamp_ns) / 2  # the queue spans the jump
        self._clock.advance(stamp_ns / 1e9)
        self._stamp_ns = stamp_ns
        return self.drain(until_ns)

    def place(self, frame: Frame, target_frame: str, fixed_frame: str) -> Frame:
        """`Frame.placed` at the frame's stamp, or a TransformError with the remedy."""
        try:
            return frame.placed(self.buffer, frame.stamp_ns, target_frame, fixed_frame)
        except TransformError as error:
            remedy = "publish it, or change target_frame or fixed_frame"
            raise TransformError(f"{error}; {remedy}") from error

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in (self._moving, self._static):
            self._node.destroy_subscription(subscription)

    def _on_moving(self, raw: bytes) -> None:
        self.buffer.add_serialised(raw)
        self.drain()
        self._on_update()

    def _on_static(self, raw: bytes) -> None:
        for one, _ in [(raw, None), *take_all(self._static, _QUEUE)]:
            self.buffer.add_serialised(one, static=True)
        self._on_update()
