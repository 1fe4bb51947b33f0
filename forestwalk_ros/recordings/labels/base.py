"""What every source of labels offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.errors import RecordingError
from ...core.skeleton import JOINTS, Skeleton
from ..frames import Frame
from ..recording import Recording
from .name_map import Key, NameMap, People, bundled_maps, load_map, map_for_names
from .placeholders import placeholders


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
