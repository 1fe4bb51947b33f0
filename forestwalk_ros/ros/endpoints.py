"""Publishers and subscriptions without rclpy's default QoS event handlers.

The executor polls each handler for every message, and all that they do is warn of a mismatch that
the other side reports too, or that `MatchedSubscription` mends.
"""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks


def latched(depth: int = 1) -> QoSProfile:
    """The QoS under which a late subscriber still gets what was sent."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def advertise(node: Node, kind: type, topic: str, qos: QoSProfile | int) -> Any:
    """A publisher without event handlers."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos, event_callbacks=events)


def subscribe(
    node: Node,
    kind: type,
    topic: str,
    callback: Callable[..., None],
    qos: QoSProfile | int,
    raw: bool = False,
) -> Any:
    """A subscription without event handlers."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, topic, callback, qos, event_callbacks=events, raw=raw)
