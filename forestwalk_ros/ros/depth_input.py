"""Joins depth images with their calibration, transform and mask, and says why when it cannot."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from ..core.camera import Camera
from ..core.depth import check_depth
from ..core.errors import CameraError, ForestwalkError
from ..messages.camera_info import camera_from_info, is_cropped
from ..messages.cdr import STAMP_END, Stamped
from ..messages.clouds import CloudDecoder
from ..messages.images import decode_depth
from ..messages.topic_names import base_topic, info_topic, is_rectified
from ..messages.transforms import frame_name
from ..recordings import Frame
from .health import Health
from .launch_plan import IN_FRAME
from .mask_input import MaskInput, NoMaskError
from .pose_parameters import Settings
from .subscription import MatchedSubscription
from .tf_listener import TransformListener

IMAGE_TOPIC = "depth/image"
# How long an image waits for its CameraInfo or transform, and for a slower node's mask.
_PATIENCE_SECONDS, _MASK_PATIENCE_SECONDS = 0.5, 1.5
_MOST_WAITING, _MOST_WAITING_BYTES = 48, 64 * 2**20
_JITTER_SECONDS = 0.015  # a frame this early still counts as due under `max_rate`


@dataclass
class _Waiting:
    depth: np.ndarray
    header: Stamped
    since: float
    camera: Camera | None  # a cloud brings its own


class DepthInput:
    """Calls `on_frame` with the newest usable image, and the time at which work on it began."""

    def __init__(
        self,
        node: Node,
        settings: Settings,
        health: Health,
        on_frame: Callable[[Frame, float], None],
    ) -> None:
        self._node, self._health, self._on_frame = node, health, on_frame
        self._waiting: deque[_Waiting] = deque()
        self._info: Any = None
        self._info_content = b""
        self._listener: TransformListener | None = None
        self._masks: MaskInput | None = None
        self._frame_id: str | None = None
        self._is_flowing = False  # whether an image was answered since the last tick
        self.is_cropped = False  # whether the last frame's camera may have its centre anywhere

        topic = image_topic(node, settings)
        self._rectified = is_rectified(topic)
        self._info_topic = _info_topic(node, topic)
        # Most drivers send the same info with each image: it is read only when one needs it.
        info = node, self._info_topic, [CameraInfo], self._on_info
        self._infos = [
            MatchedSubscription(*info, latched=kind, is_awaited=self._is_waiting)
            for kind in (False, True)
        ]
        types = [Image, CompressedImage] if base_topic(topic) == topic else [CompressedImage, Image]
        self.images = MatchedSubscription(node, topic, [*types, PointCloud2], self._on_images)
        self.apply(settings)

    def apply(self, settings: Settings) -> None:
        """Follow a change of parameters."""
        self._settings, self._due = settings, -math.inf
        self._camera: Camera | None = None  # of the info and the settings, once it is worked out
        self._clouds = CloudDecoder(body_axes=bool(settings.optical_frame))
        needs_tf = settings.target_frame or settings.fixed_frame
        if needs_tf and self._listener is None:
            self._listener = TransformListener(self._node, self._deliver, self._is_waiting)
        elif not needs_tf and self._listener is not None:
            self._listener.close()
            self._listener = None
        if settings.use_mask and self._masks is None:
            self._masks = MaskInput(self._node, self._health, self._deliver)
        elif not settings.use_mask and self._masks is not None:
            self._masks.close()
            self._masks = None
        self.tick(is_thorough=True)

    def tick(self, is_thorough: bool) -> None:
        """Follow publishers that came or went, and give up on images that waited too long.

        A look at the publishers costs as much as a frame, so only a thorough tick takes one while
        images are answered.
        """
        if is_thorough or self._waiting or not self._is_flowing:
            self._match_infos()
            self.images.match(self._settings.reliability)
            if self._masks is not None:
                self._masks.subscription.match()
        self._is_flowing = False
        if self._listener is not None and not self._waiting:
            self._listener.drain()
        patience = _PATIENCE_SECONDS if self._masks is None else _MASK_PATIENCE_SECONDS
        while self._waiting and time.monotonic() - self._waiting[0].since > patience:
            self._give_up(self._waiting.popleft())

    def close(self) -> None:
        """Unsubscribe from everything."""
        for subscription in (*self._infos, self.images, self._listener, self._masks):
            if subscription is not None:
                subscription.close()

    def why_silent(self) -> str:
        """Why no images arrive, with the remedy."""
        images = self.images
        if images.foreign_types:
            cause = f"it carries {images.foreign_types[0]}; remap {IMAGE_TOPIC} to a depth image"
        elif not images.publishers:
            cause = f"nobody publishes it; start the camera, or remap {IMAGE_TOPIC}"
            if candidates := _depth_topics(self._node, images):
                cause += f" to one of {', '.join(candidates)}"
        elif images.all_reliable and images.reliable:
            cause = "its publisher sends nothing; check the camera's driver, or unpause the bag"
        elif images.reliable:
            cause = "its publisher is best effort; set reliability to auto or best_effort"
        else:
            cause = (
                "its publisher sends nothing, or best effort loses every large image; "
                "see 'Large images' in docs/node.md"
            )
        return f"no images on {images.topic}: {cause}"

    def _is_waiting(self) -> bool:
        return bool(self._waiting)

    def _match_infos(self) -> None:
        for subscription in self._infos:
            self._keep_info(subscription.drain())  # subscribing anew would lose it
            subscription.match()

    def _on_info(self, messages: list[Any], _lost: int) -> None:
        self._keep_info(messages)
        self._deliver()

    def _keep_info(self, messages: list[bytes]) -> None:
        if messages and (content := messages[-1][STAMP_END:]) != self._info_content:
            self._info = deserialize_message(messages[-1], CameraInfo)
            self._info_content, self._camera = content, None

    def _on_images(self, messages: list[Any], lost: int) -> None:
        now, counts = time.monotonic(), self._health.counts
        self._health.heard(len(messages), lost, now)
        if now < self._due:
            counts["skipped"] += len(messages)
            return
        newest = None
        for message in reversed(messages):
            try:
                if newest is None:
                    newest = self._decoded(message, now)
                    continue
                if self.images.kind is Image:  # costs nothing, and names a fault in a burst too
                    decode_depth(message)
                counts["dropped"] += 1
            except ForestwalkError as error:
                self._health.reject(str(error))
        if newest is not None:
            for subscription in self._infos:
                self._keep_info(subscription.drain())
            # Transforms that are taken here wake nobody, and an older image may wait for them.
            has_new_tf = self._listener and self._listener.follow(newest.header.stamp_ns)
            self._enqueue(newest)
            self._deliver(now, newest_only=not has_new_tf)

    def _decoded(self, message: Any, now: float) -> _Waiting:
        scale = self._settings.depth_scale or None
        if self.images.kind is not PointCloud2:
            return _Waiting(decode_depth(message, scale), message.header, now, None)
        depth, camera = self._clouds.decode(message, scale)
        roll = self._settings.roll
        return _Waiting(depth, message.header, now, replace(camera, roll=roll) if roll else camera)

    def _enqueue(self, image: _Waiting) -> None:
        if self._settings.max_rate:
            period = 1 / self._settings.max_rate
            early = min(period / 2, _JITTER_SECONDS)
            self._due = max(self._due, image.since - early) + period
        self._health.stamped(image.header.stamp_ns)
        if self._frame_id is None:  # the launch files open RViz in it
            self._frame_id = self._settings.optical_frame or image.header.frame_id
            self._node.get_logger().info(f'{IN_FRAME}"{frame_name(self._frame_id)}"')
        if self._info is None and image.camera is None:
            self._match_infos()  # a latched one may be there already
        most = min(_MOST_WAITING, max(_MOST_WAITING_BYTES // image.depth.nbytes, 1))
        while len(self._waiting) >= most:
            self._give_up(self._waiting.popleft())
        self._waiting.append(image)

    def _deliver(self, began: float | None = None, newest_only: bool = False) -> None:
        """Hand over the newest image that has all it needs, and give up on those before it."""
        for index in range(len(self._waiting))[::-1][: 1 if newest_only else None]:
            image = self._waiting[index]
            try:
                frame = self._complete(image)
            except ForestwalkError:
                continue
            overtaken = [self._waiting.popleft() for _ in range(index + 1)][:-1]
            self._is_flowing = True
            self._on_frame(frame, began or time.monotonic())
            for image in overtaken:
                self._give_up(image, overtaken=True)
            return

    def _give_up(self, image: _Waiting, overtaken: bool = False) -> None:
        try:
            self._complete(image)
        except ForestwalkError as error:
            if overtaken and isinstance(error, NoMaskError):  # masks may come at a lower rate
                self._health.counts["skipped"] += 1
            else:
                self._health.reject(str(error))
        else:  # what it waited for came together with a newer image
            self._health.counts["dropped"] += 1

    def _complete(self, image: _Waiting) -> Frame:
        settings, camera = self._settings, image.camera or self._read_info()
        try:
            check_depth(image.depth, camera)
        except CameraError as error:
            raise CameraError(f"{error}; is {self._info_topic} this image's own?") from error
        stamp = image.header.stamp_ns
        frame_id = settings.optical_frame or image.header.frame_id
        mask = None if self._masks is None else self._masks.at(stamp)
        frame = Frame(image.depth, camera, stamp, frame_id, mask)
        if self._listener is not None:
            frame = self._listener.place(frame, settings.target_frame, settings.fixed_frame)
        self.is_cropped = bool(image.camera) or is_cropped(self._info)  # a cloud's is measured
        return frame

    def _read_info(self) -> Camera:
        if self._info is None:
            cause = "none has come yet" if self._infos[0].publishers else "nobody publishes it"
            raise CameraError(
                f"no camera info on {self._info_topic}: {cause}; "
                "remap camera_info to the depth's own CameraInfo"
            )
        if self._camera is None:
            known = {"roll": self._settings.roll, "radial": self._settings.radial}
            self._camera = camera_from_info(self._info, rectified=self._rectified, **known)
        return self._camera


def image_topic(node: Node, settings: Settings) -> str:
    """The depth topic after remapping, with its transport's suffix."""
    topic, transport = node.resolve_topic_name(IMAGE_TOPIC), settings.image_transport
    return topic if transport == "raw" else f"{base_topic(topic)}/{transport}"


def _info_topic(node: Node, images: str) -> str:
    """The image's sibling, unless the user remapped one of the names that it goes by."""
    for name in (info_topic(IMAGE_TOPIC), "camera_info"):
        remapped = node.resolve_topic_name(name)
        if remapped != node.resolve_topic_name(name, only_expand=True):
            return remapped
    return node.resolve_topic_name(info_topic(images))


def _depth_topics(node: Node, images: MatchedSubscription) -> list[str]:
    """A few published topics of the same types, those that sound like depth first."""
    topics = [
        topic
        for topic, types in node.get_topic_names_and_types()
        if images.types.keys() & types
        and topic != images.topic
        and not topic.endswith(("/mask", "/parts", "/debug_image", "/skeletons"))
        and node.count_publishers(topic)
    ]
    return sorted(topics, key=lambda topic: ("depth" not in topic.lower(), topic))[:4]
