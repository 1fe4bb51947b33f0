"""Labels that come as a stream of samples: from a topic, or from a table."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from ...core.rigid import moved_points
from ...messages.transforms import TransformError, frame_name
from ..bags import BagRecording
from ..frames import Frame
from ..replay import LOOKAHEAD_NS, Replay, TfReplay
from .base import Labels
from .name_map import People, Point
from .timeline import Sample, Timeline


class StreamLabels(Labels):
    """Interpolates samples to each image's stamp, and moves them into its frame."""

    @abstractmethod
    def _samples(self) -> Iterator[tuple[int, Sample]]:
        """Each sample with the time that it is due, on the clock of `_clock`."""

    @abstractmethod
    def _clock(self, frame: Frame) -> tuple[int, int]:
        """A frame's time as samples are due, and as they are stamped."""

    def frames(self) -> Iterator[tuple[Frame, People]]:
        """Every frame, with the samples interpolated to it."""
        replay, timeline = Replay(self._samples()), Timeline(self.skeleton)
        self._tf: TfReplay | None = None
        for frame in self.recording:
            now, stamp = self._clock(frame)
            for count, sample in enumerate(replay.until(now + LOOKAHEAD_NS), 1):
                timeline.add(sample)
                if count % 1000 == 0:  # labels may have run for long before the first image
                    timeline.keep_near(stamp)
            timeline.keep_near(stamp)
            yield frame, self._in_camera(timeline, stamp, frame)

    def _sample(self, stamp_ns: int, frame_id: str, points: Iterable[Point]) -> Sample:
        people = self.name_map.assemble(points, self.skeleton.names)
        if self.first_stamp_ns is None and people:
            self.first_stamp_ns = stamp_ns
        return Sample(
            stamp_ns + self.offset_ns,
            frame_name(self.recording.options.label_frame or frame_id),
            {person: self.in_metres(joints) for person, joints in people.items()},
        )

    def _in_camera(self, timeline: Timeline, stamp_ns: int, frame: Frame) -> People:
        people, recording = {}, self.recording
        for frame_id, person, joints in timeline.at(stamp_ns):
            is_elsewhere = frame_id not in ("", frame_name(frame.frame_id))
            if is_elsewhere and isinstance(recording, BagRecording):
                self._tf = self._tf or TfReplay(recording.bag)
                buffer = self._tf.at(recording.logged_ns)
                try:
                    matrix = buffer.lookup(frame.frame_id, frame_id, recording.tf_stamp(frame))
                except TransformError as error:
                    self.fault = str(error)
                    continue
                joints = moved_points(joints, matrix)
            people[person] = joints
        return people
