"""The nodes' main loop. rclpy's executor costs more per image than finding the people in it."""

import gc
import threading
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

PASSES_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # not on Humble


def spin(
    node: Node,
    stop: threading.Event,
    on_error: Callable[[str], object],
    between: Callable[[], float | None] = lambda: None,
) -> None:
    """Until `stop` is set. `between` runs before each wait, and may say how long that is to be."""
    gc.freeze()  # a full collection of numba's objects would take longer than a frame
    spinner = Spinner(node)
    while rclpy.ok() and not stop.is_set():
        try:
            spinner.spin_once(between())
        except Exception:  # a robot is better served by the next frame than by a dead node
            on_error(f"internal error:\n{traceback.format_exc(limit=-3)}")


class Spinner:
    """Calls a node's subscriptions and timers itself, and leaves its services to an executor.

    Callbacks are plain functions, and QoS events are not delivered. A subscription with an
    `is_awaited` function wakes the node only while that holds.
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
        subscriptions = [s for s in node.subscriptions if _is_awaited(s)]
        timers = list(node.timers)
        ready = self._wait(subscriptions, timers, list(node.services), seconds)
        messages, due, requests = map(ready, ("subscription", "timer", "service"))
        for subscription in [one for one in subscriptions if one.handle.pointer in messages]:
            _deliver(subscription)
        for timer in timers:
            if timer.handle.pointer in due:
                timer.handle.call_timer()
                timer.callback()
        if requests:
            self._executor.spin_once(0)

    def _wait(
        self,
        subscriptions: list[Any],
        timers: list[Any],
        services: list[Any],
        seconds: float | None,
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


def take_all(subscription: Any, most: int) -> list[tuple[Any, Any]]:
    """Up to so many waiting messages with their infos, the oldest first."""
    handle, taken = subscription.handle, []
    try:
        with handle:
            for _ in range(most):
                if (one := handle.take_message(subscription.msg_type, subscription.raw)) is None:
                    break
                taken.append(one)
    except InvalidHandle:  # an earlier callback has destroyed it
        pass
    return taken


def _is_awaited(subscription: Any) -> bool:
    is_awaited = getattr(subscription, "is_awaited", None)
    return is_awaited is None or is_awaited()


def _deliver(subscription: Any) -> None:
    wants_info = PASSES_MESSAGE_INFO and subscription._callback_type.name == "WithMessageInfo"
    for taken in take_all(subscription, 1):
        subscription.callback(*taken[: 1 + wants_info])
