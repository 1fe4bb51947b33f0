"""The output topics of a node. Nothing is built for a topic that nobody subscribes to."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node

from ..core.errors import ForestwalkError, SettingError
from ..core.person import Person
from ..core.skeleton import Skeleton
from ..messages.body_frames import MAX_NAMES
from ..messages.outputs import (
    BODY_OUTPUTS,
    OUTPUTS,
    TF,
    TRACKED,
    TRACKED_TOPIC,
    Output,
    Outputs,
    Result,
    description,
    human_outputs,
)
from ..recordings import Frame
from ..tracking.primary import Primary
from .endpoints import advertise, latched
from .health import Health
from .live_classes import CLASSES, message_class
from .pose_parameters import Settings


def check_outputs(settings: Settings) -> None:
    """Fail now if what the `OutputOptions` ask for cannot work."""
    if settings.publish_hri:
        for output in (TRACKED, *BODY_OUTPUTS.values()):
            message_class(output.message_type)
    if settings.publish_tf or settings.publish_hri:
        message_class(TF.message_type)


class Publishers:
    """Publishes each frame's people, in the order of OUTPUTS: the skeletons go out first."""

    def __init__(self, node: Node, health: Health, with_images: bool = True) -> None:
        self._node, self._health, self._with_images = node, health, with_images
        self._topics = {}
        for name, output in OUTPUTS.items():
            try:
                if publisher := self._advertise(f"~/{name}", output):
                    self._topics[name] = publisher
            except SettingError as error:
                node.get_logger().info(f"there is no topic ~/{name}, since {error}")
        # Most topics have none, and asking rclpy's wrapper takes several times as long.
        self._subscribers = [(n, p.handle.get_subscription_count) for n, p in self._topics.items()]
        self._description = advertise(node, CLASSES.String, "~/skeleton_description", latched())
        self._tf: Any = None
        self._humans: dict[str, Any] = {}  # kept, since the names of bodies are few and come again
        self._with_humans = False
        self._outputs: Any = None
        self._last: Result | None = None

    @property
    def report(self) -> dict[str, str]:
        """For the diagnostics: the primary person, and each person's name on /tf."""
        primary = self._outputs.primary
        values = {"primary": primary.status + f": {primary.id}" * (primary.id is not None)}
        if self._tf is not None:
            names = self._last.body_ids if self._last else {}
            values["body_ids"] = ", ".join(f"{who}: {name}" for who, name in names.items())
        return values

    def apply(self, skeleton: Skeleton, settings: Settings, changed: Collection[str] = ()) -> None:
        """Follow the `OutputOptions`. Naming the primary's among `changed` has it chosen anew."""
        primary = Primary(settings.primary, settings.primary_id or None)
        primary.memory = getattr(settings, "id_memory", 0) or primary.memory
        if self._outputs is None or skeleton != self._outputs.skeleton:
            self.clear_markers()
            self._description.publish(description(CLASSES, skeleton))
        prefix = _body_prefix(self._node.get_fully_qualified_name())
        self._outputs = outputs = self._outputs or Outputs(CLASSES, skeleton, primary, prefix)
        outputs.skeleton, outputs.primary.memory = skeleton, primary.memory
        if primary.options != outputs.primary.options or {"primary", "primary_id"} & set(changed):
            outputs.primary = primary

        if self._with_humans and not settings.publish_hri and self._last:
            self._send_humans(_nobody(self._last))
        self._with_humans = settings.publish_hri
        with_tf = settings.publish_tf or settings.publish_hri  # libhri looks bodies up there
        if with_tf and self._tf is None:
            self._tf = advertise(self._node, message_class(TF.message_type), "/tf", 100)
        elif not with_tf and self._tf is not None:
            self._node.destroy_publisher(self._tf)
            self._tf = None
        if self._with_humans:
            self._human_publisher(TRACKED_TOPIC, TRACKED)

    def publish(self, frame: Frame, people: list[Person], floor: np.ndarray | None = None) -> None:
        """Send the outputs of a camera's frame."""
        seen = frame.depth, frame.camera, people, frame.target, floor
        self._publish(self._outputs.advance(frame.stamp_ns, frame.frame_id, *seen))

    def publish_people(
        self,
        stamp_ns: int,
        frame_id: str,
        people: Sequence[Person],
        floor: np.ndarray | None = None,
    ) -> None:
        """Send the outputs that need no image. `people` and `floor` are in the frame named."""
        self._publish(self._outputs.advance(stamp_ns, frame_id, None, None, people, floor=floor))

    def clear_markers(self) -> None:
        """Delete what the viewer still shows, and tell ROS4HRI that nobody is tracked."""
        if self._last is not None:
            nobody = _nobody(self._last)
            for name, publisher in self._topics.items():
                if publisher.msg_type is CLASSES.MarkerArray and publisher.get_subscription_count():
                    self._send(publisher, OUTPUTS[name], nobody)
            if self._with_humans:
                self._send_humans(nobody)
        self._last = None

    def close(self) -> None:
        """Withdraw every topic."""
        topics = *self._topics.values(), *self._humans.values(), self._description, self._tf
        for publisher in filter(None, topics):
            self._node.destroy_publisher(publisher)

    def _advertise(self, topic: str, output: Output) -> Any:
        if output.needs_image and not self._with_images:
            return None
        kind = message_class(output.message_type)
        return advertise(self._node, kind, topic, 2 if kind is CLASSES.Image else 10)

    def _publish(self, result: Result) -> None:
        self._last = result
        for name, subscribers in self._subscribers:
            if subscribers():
                self._send(self._topics[name], OUTPUTS[name], result)
        if self._tf is not None:
            if len(result.body_ids) < len(result.people):
                fault = f"all {MAX_NAMES} TF names are in use or resting; someone has none"
                self._health.fault(fault)
            if self._tf.get_subscription_count():
                self._send(self._tf, TF, result)
        if self._with_humans:
            self._send_humans(result)

    def _send_humans(self, result: Result) -> None:
        for topic, output in human_outputs(result).items():
            publisher = self._human_publisher(topic, output)
            if publisher and publisher.get_subscription_count():
                self._send(publisher, output, result)

    def _human_publisher(self, topic: str, output: Output) -> Any:
        if topic not in self._humans:
            self._humans[topic] = self._advertise(topic, output)
        return self._humans[topic]

    def _send(self, publisher: Any, output: Output, result: Result) -> None:
        try:
            if (message := output.build(result)) is not None:
                publisher.publish(message)
        except ForestwalkError as error:  # this model cannot fill this one topic
            self._health.fault(f"nothing on {publisher.topic_name}: {error}")


def _nobody(last: Result) -> Result:
    return replace(last, people=[], before=last.people)


def _body_prefix(node_name: str) -> str:
    """TF has no namespaces: `/forestwalk` gives p, and `/left/forestwalk` gives left_p."""
    return "_".join([*node_name.removesuffix("/forestwalk").split("/")[1:], "p"])
