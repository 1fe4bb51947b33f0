"""What every kind of recording has in common."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.errors import ForestwalkError, RecordingError
from ..core.files import PathLike
from .frames import Frame, SourceOptions

_LOG = logging.getLogger("forestwalk_ros")
_MAX_WARNINGS = 20


class Recording(ABC):
    """Depth frames that can be iterated any number of times, one in memory at a time."""

    def __init__(self, path: PathLike, options: SourceOptions) -> None:
        self.path, self.options = Path(path), options
        self.warnings: list[str] = []
        self.index = 0  # of the image that was yielded last, counting unusable ones

    @abstractmethod
    def __len__(self) -> int:
        """The number of images, unusable ones included."""

    @abstractmethod
    def _read(self) -> Iterable[Frame | ForestwalkError]:
        """For each image its frame, or why it has none."""

    def __iter__(self) -> Iterator[Frame]:
        good, bad, first_fault = 0, 0, "it holds no images"
        for item in self._read():
            if isinstance(item, Frame):
                self.index = good + bad
                good += 1
                yield item
            else:
                first_fault = first_fault if bad else str(item)
                bad += 1
        if not good:
            raise RecordingError(f"{self.path} has no usable depth image: {first_fault}")
        if bad:
            self.warn(f"{bad} of {good + bad} images are left out; the first because {first_fault}")

    def warn(self, text: str) -> None:
        """Log a fault that does not stop the reading, once."""
        if text not in self.warnings and len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(text)
            _LOG.warning("%s: %s", self.path, text)
