"""Labels that come as a stream of sightings: from a topic, or from a table."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from ...messages.transforms import TransformError, frame_name, transform_points
from ..bags import BagRecording
from ..frames import Frame
from ..replay import Replay, TfReplay
from .name_map import People, Point
from .timeline import LOOKAHEAD_NS, Labels, Sighting, Timeline


class SightedLabels(Labels):
    """Interpolates sightings to each image's stamp, and moves them into its frame."""

    @abstractmethod
    def _sightings(self) -> Iterator[tuple[int, Sighting]]:
        """Each sighting with the time that it is due, on the clock of `_clock`."""

    def _clock(self, frame: Frame) -> tuple[int, int]:
        """A frame's time as sightings are due, and as they are stamped."""
        return frame.stamp_ns, frame.stamp_ns

    def frames(self) -> Iterator[tuple[Frame, People]]:
        replay, timeline = Replay(self._sightings()), Timeline(self.skeleton)
        self._tf: TfReplay | None = None
        for frame in self.recording:
            now, stamp = self._clock(frame)
            for count, sighting in enumerate(replay.until(now + LOOKAHEAD_NS), 1):
                timeline.add(sighting)
                if count % 1000 == 0:  # labels may have run for long before the first image
                    timeline.keep_near(stamp)
            timeline.keep_near(stamp)
            yield frame, self._in_camera(timeline, stamp, frame)

    def _sighting(self, stamp_ns: int, frame_id: str, points: Iterable[Point]) -> Sighting:
        # Trackers put a joint that they have lost at the origin.
        people = self.name_map.assemble((p for p in points if any(p[2])), self.skeleton.names)
        if self.first_stamp_ns is None and people:
            self.first_stamp_ns = stamp_ns
        return Sighting(
            stamp_ns + self.offset_ns,
            frame_name(self.recording.options.label_frame or frame_id),
            {person: joints * self.scale for person, joints in people.items()},
        )

    def _in_camera(self, timeline: Timeline, stamp_ns: int, frame: Frame) -> People:
        people, recording = {}, self.recording
        for frame_id, person, joints in timeline.at(stamp_ns):
            is_elsewhere = frame_id not in ("", frame_name(frame.frame_id))
            if is_elsewhere and isinstance(recording, BagRecording):
                self._tf = self._tf or TfReplay(recording.bag)
                buffer = self._tf.at(recording.logged_ns + LOOKAHEAD_NS)
                try:
                    matrix = buffer.lookup(frame.frame_id, frame_id, frame.stamp_ns)
                except TransformError as error:
                    self.fault = str(error)
                    continue
                joints = transform_points(matrix, joints)
            people[person] = joints
        return people
