"""The output topics of `pose_node`. Nothing is built for a topic that nobody subscribes to."""

from dataclasses import replace
from typing import Any

from rclpy.node import Node

from ..core.errors import ForestwalkError
from ..core.person import Person
from ..core.skeleton import Skeleton
from ..messages.body_frames import MAX_NAMES, BodyNames, body_transforms
from ..messages.outputs import OUTPUTS, Outputs, Result, description
from ..recordings import Frame
from .endpoints import advertise, latched
from .health import Health
from .live_classes import CLASSES, message_class, tf_message_class


class Publishers:
    """Publishes each frame's people, in the order of OUTPUTS: the skeletons go out first."""

    def __init__(self, node: Node, health: Health) -> None:
        self.body_ids: dict[int, str] = {}  # by person, as last sent on /tf
        self._node, self._health = node, health
        self._topics = {}
        for name, output in OUTPUTS.items():
            kind = message_class(output.message_type)
            depth = 2 if kind is CLASSES.Image else 10
            self._topics[name] = advertise(node, kind, f"~/{name}", depth)
        self._description = advertise(node, CLASSES.String, "~/skeleton_description", latched())
        self._tf: Any = None
        self._names = BodyNames()
        self._prefix = _body_prefix(node.get_fully_qualified_name())
        self._outputs: Outputs | None = None
        self._last: Result | None = None

    def apply(self, skeleton: Skeleton, publish_tf: bool) -> None:
        """Follow a change of parameters."""
        if self._outputs is None or skeleton != self._outputs.skeleton:
            self.clear_markers()
            self._outputs = Outputs(CLASSES, skeleton)
            self._description.publish(description(CLASSES, skeleton))
        if publish_tf and self._tf is None:
            self._tf = advertise(self._node, tf_message_class(), "/tf", 100)
        elif not publish_tf and self._tf is not None:
            self._node.destroy_publisher(self._tf)
            self._tf, self.body_ids = None, {}

    def publish(self, frame: Frame, people: list[Person]) -> None:
        """Send a frame's outputs."""
        assert self._outputs is not None
        seen = frame.depth, frame.camera, people, frame.target
        self._last = result = self._outputs.advance(frame.stamp_ns, frame.frame_id, *seen)
        for name, publisher in self._topics.items():
            if publisher.get_subscription_count():
                try:
                    publisher.publish(OUTPUTS[name].build(result))
                except ForestwalkError as error:  # this model cannot fill this one topic
                    self._health.fault(f"nothing on {publisher.topic_name}: {error}")
        if self._tf is not None:
            self._send_tf(result)

    def clear_markers(self) -> None:
        """Delete what the viewer still shows."""
        if (last := self._last) is not None:
            gone = [person.id for person in last.people]
            nobody = replace(last, people=[], rows=last.rows[:0], gone=gone)
            for name, publisher in self._topics.items():
                if publisher.msg_type is CLASSES.MarkerArray:
                    publisher.publish(OUTPUTS[name].build(nobody))
        self._last = None

    def close(self) -> None:
        """Withdraw every topic."""
        for publisher in (*self._topics.values(), self._description, self._tf):
            if publisher is not None:
                self._node.destroy_publisher(publisher)

    def _send_tf(self, result: Result) -> None:
        numbers = self._names.assign([person.id for person in result.people], result.stamp_ns)
        self.body_ids = {person: f"{self._prefix}{number}" for person, number in numbers.items()}
        if len(numbers) < len(result.people):
            self._health.fault(f"all {MAX_NAMES} TF names are in use or resting; someone has none")
        if numbers and self._tf.get_subscription_count():
            message = self._tf.msg_type()
            for person, row in zip(result.people, result.rows, strict=True):
                if body_id := self.body_ids.get(person.id):
                    links = body_transforms(CLASSES, result.skeleton, result.header, body_id, row)
                    message.transforms += links
            self._tf.publish(message)


def _body_prefix(node_name: str) -> str:
    """TF has no namespaces: `/forestwalk` gives p, and `/left/forestwalk` gives left_p."""
    return "_".join([*node_name.removesuffix("/forestwalk").split("/")[1:], "p"])
