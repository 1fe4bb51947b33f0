"""Depth frames from a bag: finding the topics, and pairing images with their calibration."""

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from ..core.camera import Camera
from ..core.depth import check_depth
from ..core.errors import CameraError, ForestwalkError, RecordingError
from ..core.files import PathLike
from ..messages.camera_info import base_topic, camera_from_info, info_topic, is_rectified
from ..messages.images import decode_depth
from ..messages.transforms import stamp_nanoseconds
from .calibration import load_calibration
from .frames import Frame, SourceOptions
from .recording import Recording
from .salvage import Record
from .storage import Bag, deserialize

_IMAGES = ("Image", "CompressedImage")
_TRIES = 30  # images of a topic to look at: a driver's first ones may be empty


class BagRecording(Recording):
    """A bag's depth topic. Topics are chosen on first use, so that `info` can report on each."""

    def __init__(self, path: PathLike, options: SourceOptions) -> None:
        super().__init__(path, options)
        self.bag = Bag(self.path, self.warn)
        self.logged_ns = 0  # when the recorder got the frame that was yielded last

    def __len__(self) -> int:
        return self.bag.topics[self.depth_topic].messages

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
        if name := self.options.depth_topic:
            images = self.bag.topics_of(*_IMAGES)
            transports = [t for t in images if base_topic(t).strip("/") == name.strip("/")]
            return transports[0] if transports else self.named_topic(name, "images", *_IMAGES)
        # A tracker's mask has 16 bits too.
        topics = [t for t in self.bag.topics_of(*_IMAGES) if not base_topic(t).endswith("/mask")]
        probes = {topic: self._first_image(topic) for topic in topics}
        usable = [topic for topic in topics if not isinstance(probes[topic], ForestwalkError)]
        if len(usable) > 1:
            raise RecordingError(
                f"{self.path} has several depth topics; choose one with --depth-topic: "
                + ", ".join(usable)
            )
        if not usable:
            reasons = "".join(f"; on {topic} {fault}" for topic, fault in probes.items())
            raise self.error(f"has no depth images{reasons}")
        return usable[0]

    @cached_property
    def info_topic(self) -> str | None:
        """The CameraInfo topic; None when a calibration file takes its place."""
        if self.options.calibration:
            return None
        if self.options.info_topic:
            return self.named_topic(self.options.info_topic, "CameraInfo", "CameraInfo")
        topics = self.bag.topics_of("CameraInfo")
        if info_topic(self.depth_topic) in topics:
            return info_topic(self.depth_topic)
        nearness = {
            topic: _shared_names(topic, self.depth_topic)
            for topic in topics
            if self._may_describe_depth(topic)
        }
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
            rectified = is_rectified(self.depth_topic)
            return load_calibration(
                self.options.calibration, roll=self.options.roll, rectified=rectified
            )
        fault: object = "its messages are damaged"
        for _, info in self.bag.messages(str(self.info_topic)):
            try:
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

    @cached_property
    def _is_unstamped(self) -> bool:
        images = [image for _, image in self.bag.messages(self.depth_topic, limit=2)]
        stamps = [stamp_nanoseconds(image.header.stamp) for image in images]
        return stamps in ([], [0, 0])

    @cached_property
    def _scale(self) -> float | None:
        # The RealSense SDK records a sensor's unit beside its images.
        sensor = "/".join(self.depth_topic.split("/")[:3])
        for topic in self.bag.topics_of("Float32"):
            if topic.replace("_U", " U") == f"{sensor}/option/Depth Units/value":
                return self.options.depth_scale or next(self.bag.messages(topic))[1].data
        return self.options.depth_scale

    def _read(self) -> Iterator[Frame | ForestwalkError]:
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
            depth = decode_depth(image, self._scale)
            check_depth(depth, camera)
        except ForestwalkError as error:
            return error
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
                return decode_depth(image).shape, image.header.frame_id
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
