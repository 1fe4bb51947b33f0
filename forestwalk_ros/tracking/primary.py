"""The one person whom a robot attends to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.person import Person
from ..core.settings import check, number, setting
from .clock import Clock
from .tracks import MEMORY

RULES = ("nearest", "raised_hand")
_RAISED = frozenset(["left_hand_raised", "right_hand_raised", "waving"])


@dataclass(frozen=True)
class PrimaryOptions:
    """Who the primary person is."""

    primary: str = setting("nearest", "who becomes the primary person", choices=RULES)
    primary_id: int | None = setting(
        None, "the primary person's id, in place of that rule", "ID", 1, 2**31 - 1
    )

    def __post_init__(self) -> None:
        check(self)


class Primary:
    """Chooses someone by one of `RULES` or by their id, and stays with them until they are lost.

    `memory` is the tracker's `id_memory`, in seconds. After each `update`, `id` is theirs or None,
    and `status` is one of:

    - `waiting`: nobody has been chosen yet, or that id has not been seen;
    - `tracked`: they are in view;
    - `hidden`: they are not, but may still come back under their id;
    - `lost`: they cannot. A rule chooses anew from the next frame on.
    """

    def __init__(
        self, primary: str = "nearest", primary_id: int | None = None, memory: float | None = None
    ) -> None:
        self.options = PrimaryOptions(primary, primary_id)
        self.memory = MEMORY if memory is None else number("memory", memory, 0, math.inf)
        self.id, self.status = self.options.primary_id, "waiting"
        self._clock, self._last_seen = Clock(), -math.inf

    def update(self, people: Sequence[Person], stamp: float) -> Person | None:
        """The primary person among a frame's people, who come nearest first; None if unseen."""
        if self._clock.goes_back(stamp):  # another video, in which everyone has a new id
            self._last_seen = -math.inf
        now = self._clock.advance(stamp)
        person = next((one for one in people if one.id == self.id), None)
        if person is None and self.status in ("tracked", "hidden"):
            self.status = "hidden" if now - self._last_seen <= self.memory else "lost"
        elif person is None and self.options.primary_id is None:
            is_open = self.options.primary == "nearest"
            person = next((p for p in people if is_open or _RAISED & set(p.gestures)), None)
        if person is not None:
            self.id, self.status, self._last_seen = person.id, "tracked", now
        return person
