"""Labels between their own stamps, and what every source of labels offers."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.errors import RecordingError
from ...core.skeleton import JOINTS, Skeleton
from ..frames import Frame
from ..recording import Recording
from ..replay import LOOKAHEAD_NS
from .name_map import Key, NameMap, People, bundled_maps, load_map, map_for_names
from .placeholders import placeholders

SAME_TIME_NS = 2_000_000  # a file's stamps may be rounded to milliseconds
MAX_GAP_NS = 250_000_000  # a limb can turn back in a longer gap
_JUMP = 0.3  # of the skeleton's size: between two labels so far apart, the person has changed


class Labels(ABC):
    """One source of labels for a recording. `name` says which, as `--labels` takes it."""

    name_map: NameMap
    is_timed = True  # matched to the images by their stamps, and not by their numbers

    def __init__(self, name: str, recording: Recording, skeleton: Skeleton) -> None:
        self.name, self.recording, self.skeleton = name, recording, skeleton
        self.offset_ns = round(recording.options.label_offset * 1e9)
        self.scale = recording.options.label_scale or 1.0
        self.first_stamp_ns: int | None = None
        self.fault: str | None = None  # why the labels of some image could not be used
        self.placeholders: dict[str, np.ndarray] = {}  # by joint, the first that was dropped

    @abstractmethod
    def frames(self) -> Iterator[tuple[Frame, People]]:
        """Every frame, with the people labelled in it: metres, in the camera's optical frame."""

    def in_metres(self, joints: np.ndarray) -> np.ndarray:
        """A person's joints (J, 3) from the source's unit, with NaN for placeholders."""
        metres = joints * self.scale
        for joint in np.flatnonzero(placeholders(metres, self.skeleton)):
            self.placeholders.setdefault(self.skeleton.names[joint], joints[joint])
            metres[joint] = np.nan
        return metres

    def map_for(self, keys: Sequence[Key], orders: Sequence[Sequence[str]] = ()) -> NameMap:
        """The user's map, else the one that fits these labels. `orders` are tried first."""
        names, given = self.skeleton.names, self.recording.options.label_map
        numbers = [key for key in keys if isinstance(key, int)]
        if given:
            name_map = load_map(given, names)
        elif len(numbers) < len(keys):
            name_map = map_for_names(keys, names)
        else:
            name_map = self._map_for_count(max(numbers, default=0) + 1, [*orders, names])
        if not any(name_map.coverage(keys, names).values()):
            raise RecordingError(
                f"no label in {self.name} matches a joint under {name_map.name}; write a map for "
                f"--label-map. The labels are {', '.join(map(str, keys[:40]))}"
            )
        return name_map

    def _map_for_count(self, count: int, orders: Sequence[Sequence[str]]) -> NameMap:
        for order in orders:
            if len(order) == count:
                return NameMap.identity(order)
        is_body = self.skeleton.names == JOINTS
        fitting = [one for one in bundled_maps().values() if is_body and len(one.order) == count]
        if len(fitting) == 1:
            return fitting[0]
        hint = f", such as {' or '.join(one.name for one in fitting)}" if fitting else ""
        raise RecordingError(
            f"{self.name} has {count} labels for a person, and the skeleton has "
            f"{len(self.skeleton.names)} joints; say which is which with --label-map{hint}"
        )


class Sample(NamedTuple):
    """The labels of one message or one instant of a table."""

    stamp_ns: int
    frame_id: str
    people: People


class Timeline:
    """The recent samples of each person."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._jump = _JUMP * skeleton.size
        self._tracks: dict[tuple[str, str], tuple[list[int], list[np.ndarray]]] = {}

    def add(self, sample: Sample) -> None:
        """Take in a sample, in any order."""
        for person, joints in sample.people.items():
            stamps, poses = self._tracks.setdefault((sample.frame_id, person), ([], []))
            at = bisect_left(stamps, sample.stamp_ns)
            if stamps[at : at + 1] == [sample.stamp_ns]:  # a pose sent in several messages
                poses[at] = np.where(np.isnan(joints), poses[at], joints)
            else:
                stamps.insert(at, sample.stamp_ns)
                poses.insert(at, joints)

    def keep_near(self, stamp_ns: int) -> None:
        """Forget what is too far from this time to be asked for."""
        for key, (stamps, poses) in list(self._tracks.items()):
            first, last = (bisect_left(stamps, stamp_ns + n * LOOKAHEAD_NS) for n in (-1, 5))
            del stamps[last:], poses[last:], stamps[:first], poses[:first]
            if not stamps:
                del self._tracks[key]

    def at(self, stamp_ns: int) -> Iterator[tuple[str, str, np.ndarray]]:
        """(frame, person, joints) of everyone who was seen at this time, or just around it."""
        for (frame_id, person), (stamps, poses) in self._tracks.items():
            after = bisect_left(stamps, stamp_ns)
            around = [at for at in (after - 1, after) if 0 <= at < len(stamps)]
            nearest = min(around, key=lambda at: abs(stamps[at] - stamp_ns))
            if abs(stamps[nearest] - stamp_ns) <= SAME_TIME_NS:
                yield frame_id, person, poses[nearest]
            elif len(around) == 2 and (gap := stamps[after] - stamps[after - 1]) <= MAX_GAP_NS:
                move = poses[after] - poses[after - 1]
                distances = np.linalg.norm(move, axis=1)
                if (distances < self._jump).sum() > (distances >= self._jump).sum():
                    share = (stamp_ns - stamps[after - 1]) / gap
                    yield frame_id, person, poses[after - 1] + share * move
