"""Progress on stderr: a bar in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from numba.core import event
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..core.progress import Progress


class _Lines(tqdm):
    """For a log, which cannot go back to the start of a line."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg != "":
            print(self, file=sys.stderr)
        return False


@contextmanager
def progress_bars(unit: str = "it") -> Iterator[Progress]:
    """A `progress(stage, done, total)` that shows one bar after another."""
    bar = tqdm if sys.stderr.isatty() else partial(_Lines, ncols=0, mininterval=10, delay=2)
    bars: dict[str, tqdm] = {}
    compiling, compiled = event.TimingListener(), 0.0

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal compiled
        if compiling.done and (pause := compiling.duration - compiled):
            compiled += pause
            for one in bars.values():  # or the time left would be wildly too long
                one.start_t += pause
                one.last_print_t += pause
        if stage not in bars:
            close()
            bars[stage] = bar(desc=stage, total=total, unit=unit, leave=False)
        bars[stage].update(done - bars[stage].n)

    try:
        with logging_redirect_tqdm(), event.install_listener("numba:compile", compiling):
            yield progress
    finally:
        close()
