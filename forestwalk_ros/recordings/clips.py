"""Clips: a recording in one `.npz`, with the keys that docs/recordings.md lists."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ..core.camera import Camera
from ..core.depth import check_depth
from ..core.errors import ForestwalkError, RecordingError
from ..core.files import PathLike, atomic_output
from ..messages.images import scaled
from .frames import OPTICAL_FRAME, Frame, SourceOptions
from .kinds import UNREADABLE
from .recording import Recording

_MAX_SMALL_BYTES = 1 << 30  # for all but the depth, which is streamed
MAX_FRAMES = 1_000_000  # nine hours at 30 Hz
_SMALL = ("K", "distortion", "lens_model", "roll", "radial", "stamps", "joints", "joint_names")


def write_clip(
    path: PathLike,
    depth: np.ndarray | Sequence[np.ndarray],
    camera: Camera,
    stamps: np.ndarray | Sequence[float],
    joints: np.ndarray | None = None,
    joint_names: Sequence[str] | None = None,
    overwrite: bool = False,
    parts: np.ndarray | Sequence[np.ndarray] | None = None,
) -> None:
    """Write frames (N, height, width), their stamps in seconds, and labels (N, joints, 3).

    `parts` gives each pixel's body part, with 0 for unknown.
    """
    arrays = {"depth": np.asarray(depth), "K": camera.matrix, "stamps": np.asarray(stamps, float)}
    if joints is not None:
        arrays["joints"] = np.asarray(joints, np.float32)
    if parts is not None:
        arrays["parts"] = np.asarray(parts, np.uint8)
    if len({len(arrays[key]) for key in arrays if key != "K"}) > 1 or not len(depth):
        raise RecordingError("a clip needs frames, and a stamp and any labels for each of them")
    check_depth(arrays["depth"][0], camera)
    if joint_names is not None:
        arrays["joint_names"] = np.array(joint_names, str)
    if camera.distortion:
        arrays["distortion"] = np.array(camera.distortion)
    for name, default in (("roll", 0), ("radial", False), ("lens_model", "rational")):
        if getattr(camera, name) != default:
            arrays[name] = np.array(getattr(camera, name))
    with (
        atomic_output(path, overwrite) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


class Clip(Recording):
    """A clip's frames, read one at a time. `joints` is None if it has no labels."""

    def __init__(self, path: PathLike, options: SourceOptions = SourceOptions()) -> None:
        super().__init__(path, options)
        with self._archive() as archive:
            keys = [name.removesuffix(".npy") for name in archive.namelist()]
            needed = ("depth",) if options.calibration else ("depth", "K")
            if missing := [key for key in needed if key not in keys]:
                raise RecordingError(f"it has no {missing[0]!r}; it holds {', '.join(keys)}")
            with archive.open("depth.npy") as member:
                shape, self._dtype, _ = _header(member)
                stored = archive.getinfo("depth.npy").file_size - member.tell()
            if math.prod(shape) * self._dtype.itemsize > stored:
                raise RecordingError(f"depth claims the shape {shape}, but has {stored} bytes")
            self.has_parts = "parts" in keys
            if self.has_parts:
                with archive.open("parts.npy") as member:
                    if _header(member)[:2] != (shape, np.uint8):
                        raise RecordingError(f"parts must be uint8, in the depth's shape {shape}")
            self._describe(shape, {key: _read_small(archive, key) for key in _SMALL if key in keys})

    def _describe(self, shape: tuple[int, ...], small: dict[str, np.ndarray]) -> None:
        if len(shape) != 3:
            raise RecordingError(f"depth has the shape {shape}, not (frames, height, width)")
        count, height, width = shape
        if self.options.calibration:
            camera = self._calibrate(self.options.calibration)
        else:
            distortion = np.ravel(small.get("distortion", ())).tolist()
            model = str(small.get("lens_model", "rational"))
            camera = Camera.from_matrix(small["K"], width, height, distortion, lens_model=model)
        self.is_radial |= bool(small.get("radial", False))
        self.camera = replace(camera, roll=self.options.roll or float(small.get("roll", 0)))
        check_depth(np.broadcast_to(np.zeros((), self._dtype), (height, width)), self.camera)
        if count > MAX_FRAMES:
            raise RecordingError(f"{count:,} frames are over the limit of {MAX_FRAMES:,}")
        self.stamps = small.get("stamps", np.arange(count) / self.options.fps).astype(float)
        if self.stamps.shape != (count,) or not (np.abs(self.stamps) < 1e20).all():
            raise RecordingError(f"stamps must be {count} numbers, one for each frame")
        self.joints = joints = small.get("joints")
        if joints is not None and (joints.ndim != 3 or joints.shape[::2] != (count, 3)):
            raise RecordingError(f"joints has the shape {joints.shape}, not ({count}, joints, 3)")
        if joints is not None and joints.dtype.kind not in "fiu":
            raise RecordingError(f"joints must be numbers, not {joints.dtype.name}")
        names = small.get("joint_names")
        self.joint_names = None if names is None else tuple(names.astype(str).ravel().tolist())
        if joints is not None and names is not None and names.size != joints.shape[1]:
            raise RecordingError(f"it has {names.size} joint_names for {joints.shape[1]} joints")

    def __len__(self) -> int:
        return len(self.stamps)

    def _read(self) -> Iterator[Frame]:
        frame_id = self.options.optical_frame or OPTICAL_FRAME
        for depth, stamp in zip(self.images("depth"), self.stamps.tolist(), strict=True):
            depth = scaled(depth, self.depth_scale)
            yield Frame(depth, self.camera, round(stamp * 1e9), frame_id)

    def images(self, key: str) -> Iterator[np.ndarray]:
        """Each frame of `depth` or `parts`, as it is stored."""
        with self._archive() as archive, archive.open(f"{key}.npy") as member:
            (count, height, width), dtype, by_column = _header(member)
            if by_column:  # as MATLAB's arrays are: no frame lies in one piece
                yield from _read_small(archive, key)
                return
            for _ in range(count):
                data = member.read(height * width * dtype.itemsize)
                yield np.frombuffer(data, dtype).reshape(height, width)

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except ForestwalkError as error:
            raise RecordingError(f"the clip {self.path} cannot be used: {error}") from error
        except UNREADABLE as error:
            raise RecordingError(f"the clip {self.path} cannot be read: {error}") from error


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype, bool]:
    is_first_version = npy.read_magic(member) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, by_column, dtype = read(member)
    return shape, dtype, by_column


def _read_small(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as member:
        shape, dtype, _ = _header(member)
        if np.prod(shape, dtype=float) * dtype.itemsize > _MAX_SMALL_BYTES:
            raise RecordingError(f"{key} has the shape {shape}, over the size limit of 1 GiB")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
