"""A folder of 16-bit PNG depth images, with a camera calibration file."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from ..core.depth import check_depth
from ..core.errors import ForestwalkError, RecordingError
from ..core.files import PathLike
from ..messages.images import decode_picture, scaled
from .calibration import load_calibration
from .frames import DEFAULT_FRAME, Frame, SourceOptions
from .kinds import png_files
from .recording import Recording


class ImageFolder(Recording):
    """The PNGs of a folder in the order of their numbers, or a single PNG."""

    def __init__(self, path: PathLike, options: SourceOptions) -> None:
        super().__init__(path, options)
        files = png_files(self.path) if self.path.is_dir() else [self.path]
        stamps = [_stamp_in(file.stem) for file in files]
        if None in stamps:
            stamps = [round(index * 1e9 / options.fps) for index in range(len(files))]
        self._images = sorted(zip((stamp or 0 for stamp in stamps), files, strict=True))
        calibration = options.calibration or self._calibration_in(files[0].parent)
        self.camera = load_calibration(calibration, roll=options.roll)

    def __len__(self) -> int:
        return len(self._images)

    def _read(self) -> Iterator[Frame | ForestwalkError]:
        frame_id = self.options.optical_frame or DEFAULT_FRAME
        for stamp, file in self._images:
            try:
                depth = scaled(decode_picture(file.read_bytes()), self.options.depth_scale)
                check_depth(depth, self.camera)
            except (ForestwalkError, OSError) as error:
                yield RecordingError(f"in {file.name} {error}")
            else:
                yield Frame(depth, self.camera, stamp, frame_id)

    def _calibration_in(self, folder: Path) -> Path:
        files = sorted(
            file for file in folder.iterdir() if file.suffix.lower() in (".yaml", ".yml")
        )
        calibrations = [file for file in files if re.search(rb"(?i)height\W*:", file.read_bytes())]
        if len(calibrations) != 1:
            found = ", ".join(file.name for file in calibrations) or "none"
            raise RecordingError(
                f"{self.path} needs one camera calibration YAML beside the images, and has "
                f"{found}; name it with --calibration"
            )
        return calibrations[0]


def _stamp_in(name: str) -> int | None:
    """The time in a name such as `1305031102.160407` or `depth_1403636579763555584`."""
    if seconds := re.fullmatch(r"\D*([0-9]{1,10}\.[0-9]+)\D*", name):
        return int(Decimal(seconds[1]) * 10**9)
    if since_1970 := re.fullmatch(r"\D*([12][0-9]{9}(?:[0-9]{3}){1,3})\D*", name):
        return int(since_1970[1].ljust(19, "0"))  # milli-, micro- or nanoseconds
    return None
