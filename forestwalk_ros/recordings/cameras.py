"""A recording as its cameras: their frames in the order of time, each with its camera's pose."""

import heapq
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from ..core.errors import RecordingError, SettingError
from ..core.files import PathLike
from ..core.rig import Rig, RigCamera
from ..core.settings import declared
from ..messages.topic_names import base_topic
from ..messages.transforms import TransformBuffer, TransformError, frame_name
from .bags import BagRecording
from .depth_topics import DepthTopic, in_one_place, one_per_camera
from .frames import Frame, Mount, SourceOptions
from .opening import open_recording
from .recording import Recording
from .replay import TfReplay

MAX_CAMERAS = 32
_ANOTHER_CLOCK_NS = 1_000_000_000  # more than any delay on the way to the recorder
_OWN_OPTIONS = "info_topic", "depth_scale", "roll", "radial"  # that a rig may give each camera
_OWN_LINK_METRES = 0.2  # a TF frame this near to a lens is the camera's, and tilts with it
_END_OF_TIME_NS = 2**64


class Cameras:
    """Yields (name, frame) for every image of every camera, with one of each in memory.

    `recordings` has each camera by its name, which in a bag is its depth topic.
    """

    def __init__(self, recording: Recording) -> None:
        self.path, self.first = recording.path, recording
        self.recordings = {"": recording}
        self.images_read = 0  # so far, unusable ones included

    def __len__(self) -> int:
        return sum(map(len, self.recordings.values()))

    def __iter__(self) -> Iterator[tuple[str, Frame]]:
        for frame in self.first:
            self.images_read = self.first.index + 1
            yield "", frame

    def place(self, target_frame: str = "", fixed_frame: str = "") -> None:
        """Have each frame `placed` in these TF frames. Several cameras find their own fixed one."""
        self.first.place(target_frame, fixed_frame)

    def tf(self) -> TransformBuffer:
        """TF as it is at the start."""
        return TransformBuffer()


class BagCameras(Cameras):
    """The cameras of a bag: those that the options or the rig name, else all."""

    def __init__(self, source: BagRecording, rig: Rig | None = None) -> None:
        self.path, self.bag, self.images_read = source.path, source.bag, 0
        self.mounts: dict[str, Mount] = {}  # of the cameras that the rig places
        self.logged_ns = 0  # when the recorder got the frame that was yielded last
        self._source, self._frames = source, ("", "")
        self.bags: dict[str, BagRecording] = {}
        for topic, entry in self._chosen(rig).items():
            self.bags[topic] = source.of_topic(topic, **_own_options(entry))
            if rig and entry and entry.pose is not None:
                self.mounts[topic] = Mount(rig.frame, entry.pose)
        if len(self.bags) > MAX_CAMERAS:
            raise RecordingError(f"{self.path} has more than {MAX_CAMERAS} cameras: name some")
        if len(self.bags) > 1:
            for name in ("info_topic", "optical_frame"):
                if getattr(source.options, name):
                    raise SettingError(
                        f"--{name.replace('_', '-')} is for one camera: choose it with "
                        f"--depth-topic, or give each its {name} in a file for --cameras"
                    )
            self.bag.keep_chunks()
            for topic, recording in self.bags.items():
                recording.where = f" on {topic}"
        self.recordings = dict(self.bags)
        self.first = next(iter(self.bags.values()))

    def __iter__(self) -> Iterator[tuple[str, Frame]]:
        tf = TfReplay(self.bag) if any(self._frames) else None
        streams = [self._timed(name, *shift) for name, shift in self._clocks().items()]
        counts = dict.fromkeys(self.bags, 0)
        for _, name, frame, time_ns in heapq.merge(*streams, key=itemgetter(0)):
            recording = self.bags[name]
            counts[name], self.logged_ns = recording.index + 1, recording.logged_ns
            self.images_read = sum(counts.values())
            try:
                if tf:
                    buffer = tf.at(recording.logged_ns)
                    frame = frame.placed(buffer, time_ns, *self._frames, self.mounts.get(name))
            except TransformError as error:
                recording.leave_out(TransformError(f"there is {error}"))
            else:
                yield name, frame

    def place(self, target_frame: str = "", fixed_frame: str = "") -> None:
        """Have each frame `placed` in these TF frames. Several cameras find their own fixed one."""
        if len(self.bags) > 1 or self.mounts:
            tf, shared = self._shared_frames()
            rest = next((name for name in ("odom", "map") if name in shared), shared[-1])
            if not fixed_frame and (self.mounts or not self._is_own_link(rest, tf)):
                fixed_frame = rest
            target_frame = target_frame or fixed_frame or rest
        self._frames = target_frame, fixed_frame

    def tf(self) -> TransformBuffer:
        """TF as it is at the start."""
        first = next(
            self.bag.records(self.bag.topics_of("Image", "CompressedImage", "PointCloud2"))
        )
        return TfReplay(self.bag).at(first.logged_ns)

    def _chosen(self, rig: Rig | None) -> dict[str, RigCamera | None]:
        """Each camera's topic, and its entry in the rig."""
        source = self._source
        names = (source.options.depth_topic or "").replace(",", " ").split()
        topics = [source.of_topic(name).depth_topic for name in names]
        if not topics:
            found = source.depth_topics(with_clouds=True)
            if len(found) > 1:
                found = one_per_camera(found, self.tf())
            topics = [topic.name for topic in found]
        if rig is None:
            return dict.fromkeys(topics)
        listed = {self._topic_of(entry, topics): entry for entry in rig.cameras}
        if names:
            return {topic: listed.get(topic) for topic in topics}
        if not any(listed):
            raise source.error("has none of the cameras in the file; give each its depth_topic")
        for entry in rig.cameras:
            if not self._topic_of(entry, topics):
                source.warn(f"it has no depth of the camera {entry.name!r}, which is left out")
        if len(used := {topic: listed[topic] for topic in listed if topic}) < len(topics):
            source.warn(f"of its cameras, only those in the file are read: {', '.join(used)}")
        return dict(used)

    def _topic_of(self, entry: RigCamera, topics: list[str]) -> str:
        """Empty if the bag does not have that camera."""
        if entry.depth_topic:
            try:
                return self._source.of_topic(entry.depth_topic).depth_topic
            except RecordingError:
                return ""
        by_frame = [t for t in topics if self.describe(t).frame_id == entry.optical_frame != ""]
        matches = by_frame or [t for t in topics if entry.name in base_topic(t).split("/")]
        return matches[0] if len(matches) == 1 else ""

    def describe(self, topic: str) -> DepthTopic:
        """What tells a depth topic's camera from others."""
        described = self.bags.get(topic, self._source).describe(topic)
        if isinstance(described, DepthTopic):
            return described
        raise RecordingError(f"{self.path} has no usable depth image on {topic}: {described}")

    def _shared_frames(self) -> tuple[TransformBuffer, list[str]]:
        """The TF frames that all cameras hang under, from the nearest to the root."""
        loose = [self.describe(topic) for topic in self.bags if topic not in self.mounts]
        frames = [*(topic.frame_id for topic in loose), *(m.frame for m in self.mounts.values())]

        def shared(tf: TransformBuffer) -> list[str]:
            first, *others = (tf.ancestry(frame_name(frame)) for frame in frames)
            return [frame for frame in first if all(frame in chain for chain in others)]

        tf = self.tf()
        if not shared(tf):
            tf = TfReplay(self.bag).at(_END_OF_TIME_NS)
        if twins := in_one_place(loose, tf):
            raise RecordingError(
                f"{self.path} has {' and '.join(twins)} in one place, by their frames. If they are "
                "one camera, choose with --depth-topic; if two, give their poses with --cameras"
            )
        if not shared(tf):
            listed = ", ".join(f"{topic.name} (in {topic.frame_id!r})" for topic in loose)
            raise RecordingError(
                f"{self.path} has several cameras, and its TF does not connect them: {listed}. "
                "Give their poses with --cameras, from forestwalk calibrate, or choose one with "
                "--depth-topic"
            )
        return tf, shared(tf)

    def _is_own_link(self, frame: str, tf: TransformBuffer) -> bool:
        poses = (tf.lookup(frame, self.describe(topic).frame_id, 0) for topic in self.bags)
        is_near = any(np.linalg.norm(pose[:3, 3]) < _OWN_LINK_METRES for pose in poses)
        return is_near and frame not in ("odom", "map")

    def _clocks(self) -> dict[str, tuple[int, int | None]]:
        """For each camera: the recorder's lead, and what to add to its stamps (None: no use)."""
        lags = {name: one.least_lag_ns for name, one in self.bags.items() if one.is_timed}
        common = min(lags.values(), key=abs, default=0)
        clocks: dict[str, tuple[int, int | None]] = dict.fromkeys(self.bags, (common, None))
        for name, lag in lags.items():
            is_off = abs(lag - common) > _ANOTHER_CLOCK_NS
            clocks[name] = common, (lag - common) * is_off
            if is_off:
                self._source.warn(
                    f"the clock of {name} is {abs(lag - common) / 1e9:.1f} s from the others', "
                    "so its stamps are moved by that"
                )
        return clocks

    def _timed(
        self, name: str, lag: int, shift: int | None
    ) -> Iterator[tuple[int, str, Frame, int]]:
        """A camera's frames on the common clock: (place in the order, name, frame, time for TF)."""
        recording = self.bags[name]
        for frame in recording:
            if len(self.bags) == 1:
                yield 0, name, frame, recording.tf_stamp(frame)
                continue
            arrival = recording.logged_ns - lag
            stamp = arrival if shift is None else frame.stamp_ns + shift
            # A wild stamp, or a clock that starts again, must not hold back a camera's frames.
            order = min(max(stamp, arrival - _ANOTHER_CLOCK_NS), arrival + _ANOTHER_CLOCK_NS)
            yield order, name, frame._replace(stamp_ns=stamp), stamp


def open_cameras(
    path: PathLike, options: SourceOptions = SourceOptions(), rig: Rig | None = None
) -> Cameras:
    """Any recording. `options.depth_topic` may name several cameras, with commas between them.

    `rig` says which cameras to read, and its poses take the place of TF's.
    """
    return cameras_of(open_recording(path, options), rig)


def cameras_of(recording: Recording, rig: Rig | None = None) -> Cameras:
    """As `open_cameras`, for a recording that is open."""
    if isinstance(recording, BagRecording):
        return BagCameras(recording, rig)
    if rig:
        raise RecordingError(f"{recording.path} is no bag, so it has no cameras to place")
    return Cameras(recording)


def _own_options(entry: RigCamera | None) -> dict[str, Any]:
    if entry is None:
        return {}
    options: dict[str, Any] = {"optical_frame": entry.optical_frame} if entry.optical_frame else {}
    for one in declared(SourceOptions):
        if one.name in _OWN_OPTIONS and (value := entry.more.get(one.name)):
            if not isinstance(value, (int, float) if one.kind is float else one.kind):
                raise SettingError(
                    f"the camera {entry.name!r} cannot have the {one.name} {value!r}"
                )
            options[one.name] = value
    return options
