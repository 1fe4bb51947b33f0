"""Feeds a transform buffer from `/tf` and `/tf_static`."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from ..messages.transforms import TransformBuffer, TransformError
from ..recordings import Frame
from ..tracking.clock import Clock
from .endpoints import latched, subscribe
from .live_classes import tf_message_class
from .spinning import take_all

_QUEUE = 100


class TransformListener:
    """Calls `on_update` after new transforms, so that a waiting image can be tried again."""

    def __init__(self, node: Node, on_update: Callable[[], None], reach: float = 0.0) -> None:
        # By default no extrapolation: an image can wait for the transform that was measured.
        self.buffer = TransformBuffer(reach=reach)
        self._node, self._on_update, self._clock = node, on_update, Clock()
        kind = tf_message_class()
        self._subscriptions = [
            subscribe(node, kind, "/tf", lambda tf: self._add(tf, False), _QUEUE),
            subscribe(node, kind, "/tf_static", lambda tf: self._add(tf, True), latched(_QUEUE)),
        ]

    def follow(self, stamp_ns: int) -> None:
        """Take an image's stamp, and drop the history if a bag looped or a simulation was reset."""
        if self._clock.goes_back(stamp_ns / 1e9):
            self._clock = Clock()
            self.buffer.clear()
        self._clock.advance(stamp_ns / 1e9)

    def place(self, frame: Frame, target_frame: str, fixed_frame: str) -> Frame:
        """`Frame.placed` at the frame's stamp, or a TransformError with the remedy."""
        try:
            return frame.placed(self.buffer, frame.stamp_ns, target_frame, fixed_frame)
        except TransformError as error:
            remedy = "publish it, or change target_frame or fixed_frame"
            raise TransformError(f"{error}; {remedy}") from error

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _add(self, message: Any, static: bool) -> None:
        for one, _ in [(message, None), *take_all(self._subscriptions[static], _QUEUE)]:
            self.buffer.add(one, static)
        self._on_update()
