"""Time that always advances, from stamps that need not."""

import numpy as np

_USUAL_PERIOD = 1 / 30  # seconds between frames, until the stamps tell
_LONGEST_PERIOD = 0.2  # a stamp that moves on by more for each frame that it stood still is a gap
_OUT_OF_ORDER = 0.101  # seconds that a stamp may go back: a few frames that overtook each other


class Clock:
    """Follows sound stamps exactly, and counts frames where they stand still or are coarse."""

    def __init__(self) -> None:
        self.now = 0.0
        self._latest: float | None = None
        self._offset, self._period = 0.0, _USUAL_PERIOD
        self._frames = 1  # since the stamp last moved on
        self._has_ticked = False  # if not, those may be only the last frames of that stamp

    def goes_back(self, stamp: float) -> bool:
        """Whether `stamp` starts another video."""
        return self._latest is not None and stamp < self._latest - _OUT_OF_ORDER

    def advance(self, stamp: float) -> float:
        """The time of the next frame, in seconds. It goes on also after a jump back."""
        if self.goes_back(stamp):
            self._latest, self._offset, self._has_ticked = (
                None,
                self.now + self._period - stamp,
                False,
            )
        latest = self._latest
        if latest is not None and stamp <= latest:
            self._frames += 1
            self.now += self._period
            return self.now
        if latest is not None:
            period = (step := stamp - latest) / self._frames
            is_tick = self._frames > 1 and period <= _LONGEST_PERIOD
            if is_tick and self._has_ticked:
                self._period = period
            # Seconds since 1970 in a float32 move on by 128 at a time.
            is_tick = is_tick or (step > 1 and step == np.spacing(np.float32(latest)))
            if is_tick or stamp + self._offset <= self.now:
                self._offset = self.now + self._period - stamp
            self._has_ticked = is_tick
        self._latest, self._frames, self.now = stamp, 1, stamp + self._offset
        return self.now
