"""A folder of depth images (PNG, TIFF or `.npy`) with a calibration file, or a TUM sequence."""

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ..core.camera import Camera
from ..core.depth import check_depth
from ..core.errors import DepthError, ForestwalkError, RecordingError
from ..core.files import PathLike
from ..messages.images import decode_picture, scaled
from .frames import OPTICAL_FRAME, Frame, SourceOptions
from .kinds import IMAGE_SUFFIXES, UNREADABLE, files_of, tum_listing
from .recording import Recording

_TUM_SCALE = 1 / 5000  # metres, in the integer images of the TUM RGB-D data set
_TUM_LENS = (640, 480, 525.0, 525.0, 319.5, 239.5)  # the Kinect's default, which it was made with
_SHORTEST_PERIOD_NS = 4_000_000  # no depth camera is faster, so closer "stamps" count frames


class ImageFolder(Recording):
    """The images that a folder's `depth.txt` lists, else all in order; or a single image."""

    def __init__(self, path: PathLike, options: SourceOptions) -> None:
        super().__init__(path, options)
        folder = self.path if self.path.is_dir() else self.path.parent
        self._listing = listing = tum_listing(folder) if self.path.is_dir() else None
        folders = {folder.resolve(), listing.parent.resolve()} if listing else {folder}
        found = [file for one in folders for file in _calibrations_in(one)]
        if options.calibration or len(found) == 1:
            self.camera = self._calibrate(options.calibration or found[0])
        elif listing and not found:
            self.camera = Camera(*_TUM_LENS, roll=options.roll)
            self.warn("it has no calibration, so TUM's default is used: 640x480, f = 525")
        else:
            raise RecordingError(
                f"{self.path} needs one camera calibration YAML beside the images, and has "
                f"{', '.join(file.name for file in found) or 'none'}; name it with --calibration"
            )
        self._images = _listed(listing) if listing else self._named()
        self._images.sort(key=lambda image: image[0])

    def __len__(self) -> int:
        return len(self._images)

    def _named(self) -> list[tuple[int, Path]]:
        files = [self.path]
        if self.path.is_dir():  # one kind is the depth; others are previews, poses or the like
            kinds = filter(None, (files_of(self.path, suffix) for suffix in IMAGE_SUFFIXES))
            files = max(kinds, key=lambda k: (any(map(self._is_depth, k[:3])), len(k)))
        stamps = _stamps_in([file.stem for file in files])
        stamps = stamps or [round(index * 1e9 / self.options.fps) for index in range(len(files))]
        return list(zip(stamps, files, strict=True))

    def _is_depth(self, file: Path) -> bool:
        return isinstance(self._load(file), np.ndarray)

    def _load(self, file: Path) -> np.ndarray | ForestwalkError:
        try:
            depth = _pixels(file)
            check_depth(depth, self.camera)
            return np.array(depth)  # out of the mapped file, now that its size is known to fit
        except UNREADABLE as error:
            return RecordingError(f"in {file.name} {error}")

    def _read(self) -> Iterator[Frame | ForestwalkError]:
        frame_id = self.options.optical_frame or OPTICAL_FRAME
        for stamp, file in self._images:
            if isinstance(depth := self._load(file), ForestwalkError):
                yield depth
                continue
            is_tum = self._listing and depth.dtype.kind == "u"
            self.depth_scale = self.options.depth_scale or (_TUM_SCALE if is_tum else None)
            yield Frame(scaled(depth, self.depth_scale), self.camera, stamp, frame_id)


def _calibrations_in(folder: Path) -> list[Path]:
    files = files_of(folder, ".yaml", ".yml")
    return [file for file in files if re.search(rb"(?i)height\W*:", file.read_bytes())]


def _pixels(file: Path) -> np.ndarray:
    if file.suffix.lower() == ".npy":
        array: np.ndarray = npy.open_memmap(file, "r")
        if array.ndim == 3 and 1 not in array.shape[::2]:
            raise DepthError(f"the array {array.shape} is not one image; save a stack as a clip")
        return array.squeeze() if array.ndim == 3 else array
    depth = decode_picture(file.read_bytes())
    if file.suffix.lower() != ".png":
        from PIL import Image

        with Image.open(file) as picture:
            if getattr(picture, "is_animated", False):
                raise DepthError("there are several pages; save each frame as a file of its own")
    return depth


def _listed(listing: Path) -> list[tuple[int, Path]]:
    """The lines of a `depth.txt`, each with a time in seconds and an image's path."""
    images = []
    for number, line in enumerate(listing.read_text("utf-8-sig", "replace").splitlines(), 1):
        if row := re.fullmatch(r"\s*([0-9]{1,10}(?:\.[0-9]*)?(?:e[-+]0?[0-9])?)\s+(.*\S)\s*", line):
            images.append((int(Decimal(row[1]) * 10**9), listing.parent / row[2]))
        elif line.partition("#")[0].strip():
            raise RecordingError(
                f"{listing}, line {number}: {line[:60]!r} is not a time in seconds and a file name"
            )
    return images


def _stamps_in(names: list[str]) -> list[int] | None:
    """The times in names such as `1305031102.160407` or `depth_1403636579763555584`.

    None unless all are times: `take1.7` and `take1.0001` are a take's number and a frame's.
    """
    stamps = []
    for name in names:
        if since_1970 := re.fullmatch(r"\D*([12][0-9]{9}(?:[0-9]{3}){1,3})\D*", name):
            stamps.append(int(since_1970[1].ljust(19, "0")))  # milli-, micro- or nanoseconds
        elif seconds := re.fullmatch(r"\D*([0-9]{1,10}\.[0-9]+)\D*", name):
            stamps.append(int(Decimal(seconds[1]) * 10**9))
        else:
            return None
    is_like_time = any(re.search(r"[0-9]{9}|\.[0-9]{6}|^[0-9.]+$", name) for name in names)
    gaps = np.diff(sorted(stamps))
    advances = not len(gaps) or (gaps.all() and np.median(gaps) >= _SHORTEST_PERIOD_NS)
    return stamps if is_like_time and advances else None
