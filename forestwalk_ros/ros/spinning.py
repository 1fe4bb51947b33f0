"""The nodes' main loop. rclpy's executor costs more per image than finding the people in it."""

from contextlib import suppress
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

PASSES_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # not on Humble


class Spinner:
    """Calls a node's subscriptions and timers itself, and leaves its services to an executor.

    Callbacks are plain functions, and QoS events are not delivered.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._counts: tuple[int, ...] = ()
        self._wait_set: Any = None

    def spin_once(self, seconds: float | None = None) -> None:
        """Wait, at most so long, and do all that is ready: subscriptions in the order of making."""
        node = self._node
        subscriptions, timers = list(node.subscriptions), list(node.timers)
        ready = self._wait(subscriptions, timers, list(node.services), seconds)
        messages, due, requests = map(ready, ("subscription", "timer", "service"))
        waiting = [one for one in subscriptions if one.handle.pointer in messages]
        for subscription in waiting:
            _deliver(subscription)
        for timer in timers:
            if timer.handle.pointer in due:
                timer.handle.call_timer()
                timer.callback()
        if requests:
            self._executor.spin_once(0)

    def _wait(
        self, subscriptions: list[Any], timers: list[Any], services: list[Any], seconds: float | None
    ) -> Any:
        counts = len(subscriptions), 0, len(timers), 0, len(services), 0
        if counts != self._counts:
            self._counts = counts
            self._wait_set = rclpy_implementation.WaitSet(*counts, self._node.context.handle)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        for timer in timers:
            wait_set.add_timer(timer.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(-1 if seconds is None else max(round(seconds * 1e9), 0))
        return wait_set.get_ready_entities


def take(subscription: Any) -> tuple[Any, Any] | None:
    """The oldest waiting message and its info, if there is one and the subscription still exists."""
    with suppress(InvalidHandle), subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return None


def _deliver(subscription: Any) -> None:
    if taken := take(subscription):
        wants_info = PASSES_MESSAGE_INFO and subscription._callback_type.name == "WithMessageInfo"
        subscription.callback(*taken[: 1 + wants_info])
