"""Progress on stderr: a bar in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..core.progress import Progress


class _Lines(tqdm):
    """For a log, which cannot go back to the start of a line."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg != "":
            print(self, file=sys.stderr)
        return False


def bar(stage: str, total: int, **options: Any) -> tqdm:
    """A progress bar that suits stderr; `options` are those of tqdm."""
    if sys.stderr.isatty():
        return tqdm(desc=stage, total=total, leave=False, **options)
    return _Lines(desc=stage, total=total, leave=False, ncols=0, mininterval=10, delay=2, **options)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A `progress(stage, done, total)` that shows one bar after another."""
    bars: dict[str, tqdm] = {}

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            close()
            bars[stage] = bar(stage, total)
        bars[stage].update(done - bars[stage].n)

    try:
        with logging_redirect_tqdm():
            yield progress
    finally:
        close()
