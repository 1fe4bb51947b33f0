"""Depth frames from a bag: finding the topics, and pairing images with their calibration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.depth import check_depth
from ..core.errors import CameraError, DepthError, ForestwalkError, RecordingError
from ..core.files import PathLike
from ..messages.camera_info import camera_from_info, is_cropped
from ..messages.clouds import CloudDecoder
from ..messages.images import decode_depth
from ..messages.topic_names import base_topic, info_topic, is_rectified
from ..messages.transforms import TransformError, frame_name, stamp_nanoseconds
from .depth_topics import DepthTopic
from .frames import Frame, SourceOptions
from .recording import Recording, warn_once
from .replay import TfReplay
from .salvage import Record
from .storage import Bag, deserialize

_IMAGES = ("Image", "CompressedImage")
_CLOUD = "PointCloud2"
_OUR_OWN = "/mask", "/depth_without_people", "/cropped"  # outputs that would pass for depth
_TRIES = 30  # images of a topic to look at: a driver's first ones may be empty


class BagRecording(Recording):
    """A bag's depth topic. Topics are chosen on first use, so that `info` can report on each."""

    def __init__(self, path: PathLike, options: SourceOptions, bag: Bag | None = None) -> None:
        super().__init__(path, options)
        # Not `self.warn`: in a cycle, the bag's unpacked chunks would outlast the recording.
        self.bag = bag or Bag(self.path, partial(warn_once, self.path, self.warnings))
        self.logged_ns = 0  # when the recorder got the frame that was yielded last
        self._tf_frames = "", ""

    def __len__(self) -> int:
        return self.bag.topics[self.depth_topic].messages

    def place(self, target_frame: str = "", fixed_frame: str = "") -> None:
        """Have each frame `placed` in these TF frames; one without that TF is then unusable."""
        self._tf_frames = target_frame, fixed_frame

    def of_topic(self, topic: str, **options: Any) -> "BagRecording":
        """One camera of the same bag, with some options of its own."""
        other = BagRecording(
            self.path, replace(self.options, depth_topic=topic, **options), self.bag
        )
        other.warnings = self.warnings
        return other

    def depth_topics(self, with_clouds: bool = False) -> list[DepthTopic]:
        """The topics of depth images, else of clouds; or of both. There is at least one."""
        probes: dict[str, DepthTopic | ForestwalkError] = {}
        for types in [(*_IMAGES, _CLOUD)] if with_clouds else [_IMAGES, (_CLOUD,)]:
            names = self.bag.topics_of(*types)
            probes |= {t: self.describe(t) for t in names if not base_topic(t).endswith(_OUR_OWN)}
            if usable := [probe for probe in probes.values() if isinstance(probe, DepthTopic)]:
                return usable
        reasons = "".join(f"; on {topic} {fault}" for topic, fault in probes.items())
        raise self.error(f"has no depth images{reasons}")

    def describe(self, topic: str) -> DepthTopic | ForestwalkError:
        """What tells a topic's camera from others, or why it has no depth."""
        if not isinstance(image := self._first_image(topic), tuple):
            return image
        frame = frame_name(self.options.optical_frame or image[1])
        is_cloud, count = topic in self.bag.topics_of(_CLOUD), self.bag.topics[topic].messages
        has_info = info_topic(topic) in self.bag.topics_of("CameraInfo")
        return DepthTopic(topic, frame, is_cloud, has_info, count)

    def error(self, text: str) -> RecordingError:
        """An error that goes on to list what the bag holds."""
        return RecordingError(f"{self.path} {text}. {self.bag.listing()}")

    def named_topic(self, name: str, what: str, *types: str) -> str:
        """The topic that a user named, with or without its leading slash."""
        for topic in self.bag.topics_of(*types):
            if topic.strip("/") == name.strip("/"):
                return topic
        raise self.error(f"has no {what} on {name}")

    @cached_property
    def depth_topic(self) -> str:
        """The topic that the user named, else the only one of depth images, else of clouds."""
        if name := self.options.depth_topic:
            images = self.bag.topics_of(*_IMAGES)
            transports = [t for t in images if base_topic(t).strip("/") == name.strip("/")]
            return next(iter(transports), "") or self.named_topic(name, "images", *_IMAGES, _CLOUD)
        usable = [topic.name for topic in self.depth_topics()]
        if len(usable) > 1:
            raise RecordingError(
                f"{self.path} has several depth topics; choose one with --depth-topic: "
                + ", ".join(usable)
            )
        return usable[0]

    @cached_property
    def info_topic(self) -> str | None:
        """The CameraInfo topic; None when a calibration file or a cloud takes its place."""
        if self.options.calibration or self.is_cloud:
            return None
        if self.options.info_topic:
            return self.named_topic(self.options.info_topic, "CameraInfo", "CameraInfo")
        topics = self.bag.topics_of("CameraInfo")
        if info_topic(self.depth_topic) in topics:
            return info_topic(self.depth_topic)
        fitting = filter(self._may_describe_depth, topics)
        nearness = {topic: _shared_names(topic, self.depth_topic) for topic in fitting}
        nearest = [topic for topic in nearness if nearness[topic] == max(nearness.values())]
        if len(nearest) > 1:
            raise RecordingError(
                f"{self.path} has several CameraInfo topics that may belong to {self.depth_topic}; "
                f"choose one with --info-topic: {', '.join(nearest)}"
            )
        if not nearest:
            raise self.error(
                f"has no camera info for {self.depth_topic}: pass --calibration with a camera "
                f"calibration file{', or --info-topic' if topics else ''}"
            )
        return nearest[0]

    @cached_property
    def camera(self) -> Camera:
        """The first sound calibration, which also serves the images that came before it."""
        if self.options.calibration:
            return self._calibrate(self.options.calibration, is_rectified(self.depth_topic))
        if self.is_cloud:
            return next(iter(self)).camera
        fault: object = "its messages are damaged"
        for _, info in self.bag.messages(str(self.info_topic)):
            try:
                self.is_cropped = is_cropped(info)
                return self._camera_of(info)
            except CameraError as error:
                fault = error
        raise RecordingError(f"{self.path}: on {self.info_topic} {fault}, or pass --calibration")

    @cached_property
    def clock_lag_ns(self) -> int:
        """How far the recorder's clock is ahead of the images' stamps."""
        if self._is_unstamped:
            return 0
        logged, image = next(self.bag.messages(self.depth_topic))
        return logged - stamp_nanoseconds(image.header.stamp)

    def tf_stamp(self, frame: Frame) -> int:
        """When the last frame was taken: its stamp, unless most stamps repeat the one before."""
        return frame.stamp_ns if self.is_timed else self.logged_ns

    @cached_property
    def is_timed(self) -> bool:
        """False if most stamps repeat the one before."""
        stamps = [stamp for _, stamp in self._first_times]
        return 2 * len(set(stamps)) > len(stamps)

    @property
    def least_lag_ns(self) -> int:
        """As `clock_lag_ns`, for the promptest of the first images."""
        return min((logged - stamp for logged, stamp in self._first_times), key=abs)

    @cached_property
    def _first_times(self) -> list[tuple[int, int]]:
        images = self.bag.messages(self.depth_topic, limit=8)
        return [(logged, stamp_nanoseconds(image.header.stamp)) for logged, image in images]

    @cached_property
    def _is_unstamped(self) -> bool:
        return [stamp for _, stamp in self._first_times[:2]] in ([], [0, 0])

    @cached_property
    def is_cloud(self) -> bool:
        """Whether the depth comes from a PointCloud2."""
        return self.depth_topic in self.bag.topics_of(_CLOUD)

    @cached_property
    def depth_scale(self) -> float | None:
        """Metres per stored unit, if the user or the bag states it."""
        # The RealSense SDK records a sensor's unit beside its images.
        sensor = "/".join(self.depth_topic.split("/")[:3])
        for topic in self.bag.topics_of("Float32"):
            if topic.replace("_U", " U") == f"{sensor}/option/Depth Units/value":
                return self.options.depth_scale or next(self.bag.messages(topic))[1].data
        return self.options.depth_scale

    def _read(self) -> Iterator[Frame | ForestwalkError]:
        tf = TfReplay(self.bag) if any(self._tf_frames) else None
        for item in self._read_clouds() if self.is_cloud else self._read_images():
            if tf and isinstance(item, Frame):
                try:
                    item = item.placed(tf.at(self.logged_ns), self.tf_stamp(item), *self._tf_frames)
                except TransformError as error:
                    item = TransformError(f"there is {error}")
            yield item

    def _read_clouds(self) -> Iterator[Frame | ForestwalkError]:
        if self.is_radial:
            raise self.error("has a cloud for its depth, which is never radial")
        decoder = CloudDecoder(body_axes=bool(self.options.optical_frame))
        for record in self.bag.records({self.depth_topic}):
            try:
                cloud = deserialize(record)
                depth, camera = decoder.decode(cloud, self.depth_scale)
                camera = self.camera if self.options.calibration else camera
                yield self._stamped(record, cloud, depth, replace(camera, roll=self.options.roll))
            except ForestwalkError as error:
                yield error

    def _read_images(self) -> Iterator[Frame | ForestwalkError]:
        camera, last_info = self.camera, b""
        early: Record | None = None  # an image of a new size, whose info may come just after it
        for record in self.bag.records({self.depth_topic, self.info_topic or ""}):
            if record.topic == self.depth_topic:
                if early:
                    yield self._frame(early, camera)
                frame = self._frame(record, camera)
                early = record if isinstance(frame, CameraError) else None
                if not early:
                    yield frame
            elif record.data[12:] != last_info:  # the stamp is in the first 12 bytes
                last_info = record.data[12:]
                try:
                    camera = self._camera_of(deserialize(record))
                except ForestwalkError as error:
                    self.warn(f"{error}; the nearest sound calibration is used")
        if early:
            yield self._frame(early, camera)

    def _frame(self, record: Record, camera: Camera) -> Frame | ForestwalkError:
        try:
            image = deserialize(record)
            return self._stamped(record, image, decode_depth(image, self.depth_scale), camera)
        except ForestwalkError as error:
            return error

    def _stamped(self, record: Record, image: Any, depth: np.ndarray, camera: Camera) -> Frame:
        check_depth(depth, camera)
        self.logged_ns = record.logged_ns
        stamp = self.logged_ns if self._is_unstamped else stamp_nanoseconds(image.header.stamp)
        return Frame(depth, camera, stamp, self.options.optical_frame or image.header.frame_id)

    def _camera_of(self, info: Any) -> Camera:
        rectified = is_rectified(self.depth_topic)
        return camera_from_info(info, roll=self.options.roll, rectified=rectified)

    def _first_image(self, topic: str) -> tuple[tuple[int, ...], str] | ForestwalkError:
        """The shape and frame of the topic's first depth image, or why it has none."""
        fault: ForestwalkError = RecordingError("the messages are damaged")
        for _, image in self.bag.messages(topic, limit=_TRIES):
            try:
                if not hasattr(image, "fields"):
                    return decode_depth(image).shape, image.header.frame_id
                if any(field.name == "id" for field in image.fields):
                    return DepthError("the clouds hold skeletons")
                depth, _ = CloudDecoder(bool(self.options.optical_frame)).decode(image)
                return depth.shape, image.header.frame_id
            except ForestwalkError as error:
                fault = error
        return fault

    def _may_describe_depth(self, topic: str) -> bool:
        # The colour camera's info often has the same size, but names another frame.
        image = self._first_image(self.depth_topic)
        for _, info in self.bag.messages(topic, limit=1):
            try:
                camera = self._camera_of(info)
            except CameraError:
                return True  # so that the fault in it is reported
            if isinstance(image, tuple) and image[0] == (camera.height, camera.width):
                frames = {image[1].lstrip("/"), info.header.frame_id.lstrip("/")}
                return len(frames - {""}) < 2
        return False


def _shared_names(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
