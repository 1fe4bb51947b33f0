"""One `pose_node` as `fusion_node` hears it, and what is wrong with it."""

import json
import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from ..core.errors import ForestwalkError, SettingError
from ..core.skeleton import Skeleton
from .endpoints import latched, subscribe
from .health import SILENCE_SECONDS
from .live_classes import CLASSES
from .spinning import take_all
from .stream_reader import StreamReader

POSE_NODE = "forestwalk"
# `people` adds scores and the floor. A bag, or an older node, may have `skeletons` alone.
TOPICS = "people", "skeletons"
_QOS = qos_profile_sensor_data  # best effort: a lost frame would be stale when it was sent again


class CameraInput:
    """`name` is the namespace of a pose_node, or the full name of one that was renamed.

    `on_cloud` gets each message, and may raise an error that says why it is of no use.
    """

    def __init__(
        self, node: Node, name: str, on_cloud: Callable[["CameraInput", Any], None]
    ) -> None:
        self.name, self.topic = name, ""
        self.skeleton: Skeleton | None = None  # until the node has described it
        self.people = 0  # in its last message
        self.lead = 0.0  # that message's stamp, less the monotonic time of its arrival
        self._node, self._on_cloud = node, on_cloud
        self._subscriptions: list[Any] = []
        self._reader = StreamReader(CLASSES.PointCloud2)
        self._count, self._heard_at, self._fault = 0, -math.inf, ""
        try:
            paths = (f"{name}/{POSE_NODE}".removeprefix("./").replace("//", "/"), name)
            self._topics = [
                node.resolve_topic_name(f"{path}/{topic}")
                for path in paths[: 1 if name in (".", "/") else 2]
                for topic in TOPICS
            ]
        except RuntimeError as error:
            raise SettingError(f"cameras takes ROS names, such as left, not {name!r}") from error
        self._listen(self._topics[0])

    @property
    def is_live(self) -> bool:
        """Whether a message has come lately."""
        return time.monotonic() - self._heard_at < SILENCE_SECONDS

    def match(self) -> None:
        """Listen to the best topic that is published. With none, wait on the last for a restart."""
        if self.is_live and self.topic == self._topics[0]:
            return
        topic = next(filter(self._node.count_publishers, self._topics), self.topic)
        if topic != self.topic:
            self._listen(topic)

    def report(self, seconds: float) -> tuple[float, str]:
        """The rate in the `seconds` since the last call, and what is wrong, if anything."""
        rate, fault, self._count = self._count / seconds, self._fault, 0
        if not self.is_live:
            self.people, fault = 0, f"is silent: nobody publishes {self.topic}; start its pose_node"
            if self._node.count_publishers(self.topic):
                fault = f"is silent: nothing comes on {self.topic}; see its pose_node's diagnostics"
        return rate, fault

    def _listen(self, topic: str) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self.topic, description = topic, f"{topic.rpartition('/')[0]}/skeleton_description"
        self._subscriptions = [
            subscribe(self._node, CLASSES.String, description, self._describe, latched()),
            subscribe(self._node, CLASSES.PointCloud2, topic, self._receive, _QOS, raw=True),
        ]

    def _describe(self, message: Any) -> None:
        try:
            self.skeleton = Skeleton.from_dict(json.loads(message.data))
        except (ForestwalkError, ValueError) as error:
            self._node.get_logger().warning(f"{self.name} describes no skeleton: {error}")

    def _receive(self, message: bytes) -> None:
        taken = [(message, None), *take_all(self._subscriptions[-1], _QOS.depth)]
        for one in self._reader.read_all(taken, self._node, self.topic):
            self._hear(one)

    def _hear(self, message: Any) -> None:
        self._count, self._heard_at = self._count + 1, time.monotonic()
        self.lead = message.header.stamp_ns / 1e9 - self._heard_at
        try:
            self._on_cloud(self, message)
            self._fault = ""
        except ForestwalkError as error:
            self.people, self._fault = 0, f"is left out: {error}"


def found_cameras(node: Node) -> list[str]:
    """The namespaces of the pose_nodes under the node's own, relative to that; "." is its own."""
    own, names = node.get_namespace().rstrip("/"), set()
    for topic, _ in node.get_topic_names_and_types():
        path, _, last = topic.rpartition(f"/{POSE_NODE}/")
        if last in TOPICS and f"{path}/".startswith(f"{own}/") and node.count_publishers(topic):
            names.add(path[len(own) + 1 :] or ".")
    return sorted(names)
