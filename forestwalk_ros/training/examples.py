"""Labelled bodies, one at a time, from any labelled recording."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..depth import millimetres
from ..files import PathLike
from ..recordings.clips import Clip
from ..recordings.frames import SourceOptions
from ..skeleton import JOINTS, Skeleton


class Example(NamedTuple):
    """One body: uint16 millimetres with every other pixel 0, and joints (J, 3), NaN if unknown."""

    depth: np.ndarray
    camera: Camera
    joints: np.ndarray
    subject: str
    recording: str
    stamp: float


def find_recordings(paths: Iterable[PathLike]) -> list[Path]:
    found = [sorted(p.rglob("*.npz")) if p.is_dir() else [p] for p in map(Path, paths)]
    return [path for group in found for path in group]


def read_examples(
    path: PathLike, skeleton: Skeleton, options: SourceOptions = SourceOptions()
) -> Iterator[Example]:
    clip = Clip(path, options)
    assert clip.joints is not None
    names = clip.joint_names or JOINTS
    joints = np.full((len(clip), len(skeleton.names), 3), np.nan, np.float32)
    for j, name in enumerate(skeleton.names):
        if name in names:
            joints[:, j] = clip.joints[:, names.index(name)]
    subject = clip.path.stem.split("_")[0]
    for frame, labels in zip(clip, joints, strict=True):
        yield Example(millimetres(frame.depth), frame.camera, labels, subject, str(path), frame.stamp)
