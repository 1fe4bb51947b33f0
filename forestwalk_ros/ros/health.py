"""What became of each frame, and a log that names every fault without flooding."""

import re
import statistics
import time
from collections import deque
from collections.abc import Callable

from .diagnostics import ERROR, OK, WARN

SILENCE_SECONDS = 2.0  # without an image, or without an answer, before that is an error
_REPEAT_SECONDS = 10.0  # between two log lines about one kind of fault
_MOST_LINES = 20  # in that time, of all kinds together
_STAMPS_KEPT = 6  # stamps stand still if at most half of these differ; one repeat is a hiccup
_STALLED = (
    "the images' stamps do not advance, so people are followed by the count of frames: "
    "have the driver stamp each image with its time of capture"
)


class Health:
    """Counts frames between reports. Its times are `time.monotonic`'s, never simulated."""

    def __init__(self, warn: Callable[[str], object]) -> None:
        self.counts = dict.fromkeys(("received", "answered", "dropped", "skipped", "rejected"), 0)
        self._warn = warn
        self._logged: dict[str, float] = {}
        self.restart()

    def restart(self) -> None:
        """Begin to expect images."""
        self._heard_at = self._reported_at = time.monotonic()
        self._durations: list[float] = []
        self._stamps: deque[int] = deque(maxlen=_STAMPS_KEPT)
        self._people = 0
        self._answering = False  # whether the last frame to be settled was answered
        self._fault = self._suspicion = ""
        self._fault_is_new = False

    def heard(self, received: int, lost: int, now: float) -> None:
        """Images arrived; `lost` others never did, or overflowed the queue."""
        self.counts["received"] += received
        self.counts["dropped"] += lost
        self._heard_at = now

    def stamped(self, stamp_ns: int) -> None:
        """An image with this stamp was taken in."""
        self._stamps.append(stamp_ns)

    def answered(self, seconds: float, people: int) -> None:
        """A frame's outputs were published."""
        self.counts["answered"] += 1
        self._durations.append(seconds)
        self._people, self._answering = people, True

    def reject(self, reason: str) -> None:
        """A frame could not be used."""
        self.counts["rejected"] += 1
        self._answering = False
        self.fault(reason)

    def fault(self, reason: str) -> None:
        """Log a fault, unless one like it was logged lately, and put it in the next report."""
        self._fault, self._fault_is_new = reason, True
        self._log(reason)

    def suspect(self, reason: str) -> None:
        """What seems wrong with the camera's set-up. It stands until the next call; "" ends it."""
        self._suspicion = reason

    def report(self, why_silent: Callable[[], str]) -> tuple[bytes, str, dict[str, object]]:
        """Level, message and values for the time since the last report."""
        now, durations = time.monotonic(), self._durations or [0.0]
        is_stalled = len(self._stamps) - len(set(self._stamps)) >= _STAMPS_KEPT / 2
        suspicions = [*filter(None, (self._suspicion, _STALLED * is_stalled))]
        if now - self._heard_at > SILENCE_SECONDS and not self._fault_is_new:
            level, message, self._people = ERROR, why_silent(), 0
            self._log(message)
        elif self._fault and not (self._durations or self._answering):
            level, message, self._people = ERROR, self._fault, 0
        elif self._fault_is_new or suspicions:
            level, message = WARN, ". ".join([self._fault] * self._fault_is_new + suspicions)
            for suspicion in suspicions:
                self._log(suspicion)
        else:
            level, message = (OK, "tracking") if self._answering else (WARN, "waiting for images")
        values = {
            "rate_hz": f"{len(self._durations) / (now - self._reported_at):.1f}",
            "frame_ms": f"{1000 * statistics.median(durations):.2f}",
            "frame_ms_max": f"{1000 * max(durations):.2f}",
            "people": self._people,
            **self.counts,
        }
        self._reported_at, self._durations, self._fault_is_new = now, [], False
        return level, message, values

    def _log(self, reason: str) -> None:
        now = time.monotonic()
        self._logged = {kind: at for kind, at in self._logged.items() if now - at < _REPEAT_SECONDS}
        kind = re.sub(r"(?<!['\w])[\d.]+(x\d+)?", "", reason)  # sizes and times vary within a kind
        if kind not in self._logged and len(self._logged) < _MOST_LINES:
            self._logged[kind] = now
            self._warn(reason)
