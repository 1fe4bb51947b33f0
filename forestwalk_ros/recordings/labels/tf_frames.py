"""Labels as TF frames, one for each joint."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ...core.skeleton import Skeleton
from ...messages.transforms import TransformBuffer, TransformError, frame_name, stamp_nanoseconds
from ..bags import BagRecording
from ..frames import Frame
from ..replay import TfReplay, tf_topics
from .base import Labels
from .name_map import People, Point
from .timeline import MAX_GAP_NS, SAME_TIME_NS


class TfLabels(Labels):
    """A bag's TF frames. `share` is how much of the skeleton the best-labelled person has."""

    recording: BagRecording

    def __init__(self, recording: BagRecording, skeleton: Skeleton) -> None:
        super().__init__("/tf", recording, skeleton)
        first_seen = _first_seen(recording)
        if not first_seen:
            raise recording.error("has no TF frames")
        self.name_map = self.map_for(list(first_seen))
        coverage = self.name_map.coverage(first_seen, skeleton.names)
        self.share = max(coverage.values()) / len(skeleton.names)
        # A robot's head_camera is no person, though its name has a joint in it.
        self._people: dict[str, list[str]] = defaultdict(list)
        for frame in first_seen:
            match = self.name_map.identify(frame)
            if match and 2 * coverage[match[0]] >= max(coverage.values()):
                self._people[match[0]].append(frame)
        firsts = [first_seen[frame] for frames in self._people.values() for frame in frames]
        logged, stamp = min((first for first in firsts if first), default=(0, None))
        self.first_stamp_ns = stamp
        # How much later than its image a label reaches the recorder.
        lag = recording.clock_lag_ns + self.offset_ns
        self._delay = 0 if stamp is None else logged - stamp - lag

    def frames(self) -> Iterator[tuple[Frame, People]]:
        """Every frame, with the joints looked up at its stamp."""
        tf = TfReplay(self.recording.bag)
        for frame in self.recording:
            yield frame, self._people_at(tf.at(self.recording.logged_ns + self._delay), frame)

    def _people_at(self, buffer: TransformBuffer, frame: Frame) -> People:
        """TF would interpolate towards a placeholder too, so the samples around are checked."""
        camera, stamp = frame.frame_id, frame.stamp_ns - self.offset_ns
        points: tuple[list[Point], ...] = [], [], []  # before, at and after the stamp
        for label in chain(*self._people.values()):
            around = buffer.stamps_around(label, stamp)
            same = [sample for sample in around if abs(sample - stamp) <= SAME_TIME_NS]
            if not same and (len(around) < 2 or around[1] - around[0] > MAX_GAP_NS):
                continue  # a frame outlives its person
            times = [same[-1]] * 3 if same else [around[0], stamp, around[1]]
            try:
                poses = {t: buffer.lookup(camera, label, frame.stamp_ns, t) for t in set(times)}
            except TransformError as error:
                self.fault = str(error)
                continue
            for found, time in zip(points, times, strict=True):
                found.append(("", label, poses[time][:3, 3].tolist()))
        before, people, after = (self.name_map.assemble(one, self.skeleton.names) for one in points)
        for person, joints in people.items():
            ends = sum(self.in_metres(one[person]) for one in (before, after))
            people[person] = np.where(np.isnan(ends), np.nan, joints * self.scale)
        return people


def _first_seen(recording: BagRecording) -> dict[str, tuple[int, int] | None]:
    """When each child frame was first recorded, and its stamp then; None for a static one."""
    seen: dict[str, tuple[int, int] | None] = {}
    for static in (False, True):
        for logged, message in recording.bag.messages(*tf_topics(recording.bag, static)):
            for transform in message.transforms:
                if (child := frame_name(transform.child_frame_id)) not in seen:
                    stamp = stamp_nanoseconds(transform.header.stamp)
                    seen[child] = None if static else (logged, stamp)
    return seen
