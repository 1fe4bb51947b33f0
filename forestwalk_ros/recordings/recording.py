"""What every kind of recording has in common."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..core.camera import Camera
from ..core.depth import along_axis
from ..core.errors import ForestwalkError, RecordingError
from ..core.files import PathLike
from .calibration import load_calibration
from .frames import Frame, SourceOptions

_LOG = logging.getLogger("forestwalk_ros")
_MAX_WARNINGS = 20


class Recording(ABC):
    """Depth frames that can be iterated any number of times, one in memory at a time.

    Radial depth is converted here, so every frame's depth is along the optical axis.
    """

    def __init__(self, path: PathLike, options: SourceOptions) -> None:
        self.path, self.options = Path(path), options
        self.warnings: list[str] = []
        self.where = ""  # which of several cameras, for messages
        self.index = 0  # of the image that was yielded last, counting unusable ones
        self._refusal: ForestwalkError | None = None
        self.is_radial = options.radial
        self.is_cropped = False  # whether the calibration has a region of interest

    @cached_property
    def depth_scale(self) -> float | None:
        """Metres per stored unit, if the user or the recording states it."""
        return self.options.depth_scale

    def place(self, target_frame: str = "", fixed_frame: str = "") -> None:
        """Have each frame `placed` in these TF frames; one without that TF is then unusable."""
        if target_frame or fixed_frame:
            raise RecordingError(f"{self.path} is no bag: it has no TF for a target or fixed frame")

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
                if self.is_radial:
                    depth, camera = along_axis(item.depth, replace(item.camera, radial=True))
                    item = item._replace(depth=depth, camera=camera)
                self._refusal = None
                yield item
                item = self._refusal or item
            if isinstance(item, Frame):
                good += 1
            else:
                first_fault = first_fault if bad else str(item)
                bad += 1
        if not good:
            raise RecordingError(
                f"{self.path} has no usable depth image{self.where}: {first_fault}"
            )
        if bad:
            self.warn(
                f"{bad} of {good + bad} images{self.where} are left out; "
                f"the first because {first_fault}"
            )

    def leave_out(self, reason: ForestwalkError) -> None:
        """Count the frame that was yielded last among the unusable ones."""
        self._refusal = reason

    def _calibrate(self, path: PathLike, rectified: bool = False) -> Camera:
        camera, self.is_cropped = load_calibration(path, rectified=rectified)
        return replace(camera, roll=self.options.roll)

    def warn(self, text: str) -> None:
        """Log a fault that does not stop the reading, once."""
        warn_once(self.path, self.warnings, text)


def warn_once(path: Path, warnings: list[str], text: str) -> None:
    """Log a fault of a recording, unless it is among its `warnings`, to which it is added."""
    if text not in warnings and len(warnings) < _MAX_WARNINGS:
        warnings.append(text)
        _LOG.warning("%s: %s", path, text)
