"""One person's motion, as the motion-capture formats need it."""

import re
from typing import NamedTuple

import numpy as np

from ...core.rigid import moved_points, turned_quaternions


class Take(NamedTuple):
    """Samples at uneven times, and the even frames to write. z is up, and lengths are metres."""

    id: int
    period: float  # seconds between frames
    frames: range  # counted from the recording's start
    times: np.ndarray  # (N,) seconds from there, rising
    joints: np.ndarray  # (N, J, 3)
    orientations: np.ndarray  # (N, J, 4), xyzw

    @classmethod
    def of(cls, who: int, period: float, times: np.ndarray, *pose: np.ndarray) -> "Take":
        """With the frames from the first sample to the last."""
        frames = range(round(times[0] / period), round(times[-1] / period) + 1)
        return cls(who, period, frames, times, *pose)

    @property
    def frame_times(self) -> np.ndarray:
        """Seconds from the recording's start."""
        return np.array(self.frames) * self.period

    def moved(self, matrix: np.ndarray) -> "Take":
        """In another frame, to which the rigid 4×4 leads."""
        turns = turned_quaternions(self.orientations.reshape(-1, 4), matrix[:3, :3])
        joints, turns = moved_points(self.joints, matrix), turns.reshape(self.orientations.shape)
        return self._replace(joints=joints, orientations=turns)

    def at_frames(self, values: np.ndarray) -> np.ndarray:
        """Values (N, K) of the samples, interpolated at the frames, and held beyond the ends."""
        wanted = self.frame_times
        return np.column_stack([np.interp(wanted, self.times, column) for column in values.T])


def as_word(name: str) -> str:
    """A name that readers do not split."""
    return re.sub(r"[\s{}]", "_", name)
