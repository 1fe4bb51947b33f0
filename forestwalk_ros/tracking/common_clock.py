"""One time for several cameras, whose stamps may lag, jump back, or be on another clock."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

_IN_STEP = 1.0  # seconds that a camera's stamp may be from the newest
_ALONE = 0.5  # seconds for which a camera must be the only one heard, to be believed on its own


class _Stray(NamedTuple):
    stamp: float  # its latest
    since: float  # its first stamp after the others were last heard
    now: float  # the common time then


class CommonClock:
    """`now` is the newest stamp of the cameras that are in step, in seconds."""

    def __init__(self) -> None:
        self.now = -math.inf
        self.strays: dict[str, _Stray] = {}  # the cameras whose last stamp was out of step

    def admits(self, name: str, stamp: float, live: Callable[[], Collection[str]]) -> bool:
        """Whether a camera's view is of the present, which may then have moved, even back.

        A jump ahead is a pause, until the cameras that stay behind outvote it. A jump back takes
        most of the `live` cameras, as when a bag starts again.
        """
        if abs(stamp - self.now) <= _IN_STEP or (stamp > self.now and name not in self.strays):
            self.strays.pop(name, None)
            self.now = max(self.now, stamp)
            return True
        last = self.strays.get(name)
        since = last.since if last and last.now == self.now else stamp
        self.strays[name] = _Stray(stamp, since, self.now)
        allies = [n for n, other in self.strays.items() if abs(other.stamp - stamp) <= _IN_STEP]
        others = [other for other in live() if other not in self.strays]
        if len(allies) <= len(others) and abs(stamp - since) <= _ALONE:
            return False
        for ally in allies:
            del self.strays[ally]
        self.strays |= dict.fromkeys(others, _Stray(self.now, self.now, math.nan))
        self.now = stamp
        return True
