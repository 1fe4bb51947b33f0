"""Labels on a topic: our own skeleton cloud, a PoseArray or a MarkerArray."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from ...core.errors import RecordingError
from ...core.skeleton import BODY, Skeleton
from ...messages.skeleton_cloud import read_cloud
from ...messages.transforms import stamp_nanoseconds
from ..bags import BagRecording
from ..frames import Frame
from ..storage import Bag
from .name_map import Key, NameMap, Point, bundled_maps, load_map
from .stream import StreamLabels
from .timeline import Sample

LABEL_TYPES = ("PointCloud2", "PoseArray", "MarkerArray")
_ADD = 0
_SHAPES, _LISTS = (0, 1, 2, 3), (6, 7, 8)  # arrow to cylinder; cube list, sphere list, points
_AZURE_HEAD = 26
_LOOKED_AT = 100  # messages with labels that decide on the map


def label_topics(bag: Bag) -> list[str]:
    """The topics that may hold labels."""
    clouds = [
        topic
        for topic in bag.topics_of("PointCloud2")
        for _, cloud in bag.messages(topic, limit=1)
        if {"x", "y", "z", "id"} <= {field.name for field in cloud.fields}
    ]
    # Our node's other topics only repeat its cloud.
    ours = "joints", "markers", "people", "walks"
    repeats = {f"{_namespace(cloud)}/{name}" for cloud in clouds for name in ours}
    return sorted({*clouds, *bag.topics_of("PoseArray", "MarkerArray")} - repeats)


class TopicLabels(StreamLabels):
    """The labels on one topic of a bag. `order` names those that are only numbered."""

    recording: BagRecording

    def __init__(
        self, topic: str, recording: BagRecording, skeleton: Skeleton, order: Sequence[str]
    ) -> None:
        super().__init__(topic, recording, skeleton)
        recording.bag.keep_chunks()
        given = recording.options.label_map
        self._given = load_map(given, skeleton.names) if given else None
        self._order = self._described_order() or order
        messages = (list(self._points(message)) for _, message in recording.bag.messages(topic))
        first = list(islice(filter(None, messages), _LOOKED_AT))
        keys: list[Key] = list(dict.fromkeys(key for points in first for _, key, _ in points))
        if not keys:
            raise recording.error(f"has nobody in the messages on {topic}")
        # A missing joint may have no marker, so their number does not tell the order.
        is_open = not given and recording.bag.topics[topic].type.endswith("MarkerArray")
        if is_open and set(keys) <= set(range(len(self._order))):
            self.name_map = NameMap.identity(self._order)
        elif is_open and skeleton == BODY and _AZURE_HEAD in keys and set(keys) <= set(range(32)):
            self.name_map = bundled_maps()["azure_kinect"]
        else:
            self.name_map = self.map_for(keys, [self._order])

    def _clock(self, frame: Frame) -> tuple[int, int]:
        return self.recording.logged_ns, frame.stamp_ns

    def _samples(self) -> Iterator[tuple[int, Sample]]:
        clock_lag, delay = self.recording.clock_lag_ns, None
        for logged, message in self.recording.bag.messages(self.name):
            if points := list(self._points(message)):
                header = (_shown(message)[0] if hasattr(message, "markers") else message).header
                stamp = stamp_nanoseconds(header.stamp) or logged - clock_lag
                sample = self._sample(stamp, header.frame_id, points)
                if delay is None:  # how much later than its image a label reaches the recorder
                    delay = logged - clock_lag - sample.stamp_ns
                yield logged - delay, sample

    def _points(self, message: Any) -> Iterator[Point]:
        if hasattr(message, "markers"):
            for marker in _shown(message):
                yield from self._marker_points(marker)
        elif hasattr(message, "poses"):
            count = len(message.poses)
            each = len(self._given.order if self._given else self._order)
            each = each if each and count % each == 0 else count  # several people, end to end
            for index, pose in enumerate(message.poses):
                yield str(index // each), index % each, _xyz(pose.position)
        else:
            yield from self._cloud_points(message)

    def _marker_points(self, marker: Any) -> Iterator[Point]:
        if marker.type in _LISTS:
            for index, point in enumerate(marker.points):
                yield f"{marker.ns} {marker.id}", index, _xyz(point)
        elif (self._given and self._given.identify(marker.ns)) or marker.ns in self._order:
            yield "", marker.ns, _xyz(marker.pose.position)
        else:
            person, index = divmod(marker.id, self._given.ids_per_person if self._given else 100)
            yield f"{marker.ns} {person}", index, _xyz(marker.pose.position)

    def _cloud_points(self, message: Any) -> Iterator[Point]:
        try:
            rows = read_cloud(message)[["id", "x", "y", "z"]].tolist()
        except (KeyError, RecordingError) as error:
            raise RecordingError(f"{self.name} does not hold skeleton clouds: {error}") from error
        ids = [row[0][0] for row in rows if row]
        for number, row in enumerate(rows):
            for index, (_, *position) in enumerate(row):
                yield str(ids[number] if len(set(ids)) == len(ids) else number), index, position

    def _described_order(self) -> list[str] | None:
        topic = f"{_namespace(self.name)}/skeleton_description"
        for _, description in self.recording.bag.messages(topic, limit=1):
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                return [str(joint["name"]) for joint in json.loads(description.data)["joints"]]
        return None


def _shown(message: Any) -> list[Any]:
    return [m for m in message.markers if m.action == _ADD and m.type in _SHAPES + _LISTS]


def _xyz(point: Any) -> tuple[float, float, float]:
    return point.x, point.y, point.z


def _namespace(topic: str) -> str:
    return topic.rpartition("/")[0]
