"""Labels from a clip's own `joints`."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.skeleton import Skeleton
from ..clips import Clip
from ..frames import Frame
from .base import Labels
from .name_map import Key, People


class ClipLabels(Labels):
    """The `joints` of a clip, which already belong to its frames."""

    is_timed = False

    recording: Clip

    def __init__(
        self, clip: Clip, joints: np.ndarray, skeleton: Skeleton, order: Sequence[str]
    ) -> None:
        super().__init__("the clip's joints", clip, skeleton)
        keys: Sequence[Key] = clip.joint_names or range(joints.shape[1])
        self.name_map = self.map_for(keys, [order])
        matches = [(self.name_map.identify(key), column) for column, key in enumerate(keys)]
        # A label's first column counts, but one with more words, as head_top has, comes last.
        ranked = sorted((bool(match[0]), column, match[1]) for match, column in matches if match)
        self._joints, self._columns = joints, {label: column for _, column, label in ranked[::-1]}

    def frames(self) -> Iterator[tuple[Frame, People]]:
        """Every frame, with its own joints or, given an offset, the nearest in time."""
        names, rows = self.skeleton.names, self._rows()
        for frame in self.recording:
            if (index := rows[self.recording.index]) < 0:
                yield frame, {}
                continue
            row = self._joints[index].tolist()
            points = (("", label, row[column]) for label, column in self._columns.items())
            yield frame, {"": self.in_metres(self.name_map.assemble(points, names)[""])}

    def _rows(self) -> np.ndarray:
        """For each frame, the row of its joints; -1 if none lies within half a period."""
        stamps = self.recording.stamps
        if not self.offset_ns:
            return np.arange(len(stamps))
        order = np.argsort(stamps, kind="stable")
        moved = stamps[order] + self.offset_ns / 1e9
        nearest = np.searchsorted((moved[:-1] + moved[1:]) / 2, stamps)
        period = np.median(np.diff(moved, append=np.inf))
        return np.where(np.abs(moved[nearest] - stamps) <= period / 2, order[nearest], -1)
