"""How long jobs tell how far they are."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

Progress = Callable[[str, int, int], None]  # stage, done, total


def silent(stage: str, done: int, total: int) -> None:
    """For callers who do not want to know."""


def each_with_progress(
    stage: str, paths: Sequence[Path], progress: Progress
) -> Iterator[tuple[Path, Progress]]:
    """Each path, with a `Progress` for its own frames. Together they report `stage` in percent."""
    reported = None

    def within(index: int, _: str, done: int, total: int) -> None:
        nonlocal reported
        if (percent := int(100 * (index + done / total) / len(paths))) != reported:
            progress(stage, reported := percent, 100)

    for index, path in enumerate(paths):
        yield path, partial(within, index)
