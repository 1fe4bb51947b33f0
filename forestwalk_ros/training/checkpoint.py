"""Finished trees on disk, so that a run that is killed goes on where it was."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..core.files import atomic_output
from ..forest.tree import Tree, pack_trees, unpack_trees


class Checkpoint:
    """Trees in `folder`, named for the data and settings that made them; None keeps nothing."""

    def __init__(self, folder: Path | None, settings: object, data: list[np.ndarray]) -> None:
        self._folder = folder
        self._run = _digest(settings, data if folder else [])

    def load(self, job: tuple) -> list[Tree]:
        """A job's trees; none if they are missing or a power cut left them unreadable."""
        with suppress(OSError, KeyError, ValueError, EOFError, BadZipFile):
            if self._folder:
                with np.load(self._folder / self._name(job)) as file:
                    return unpack_trees("trees", file)
        return []

    def save(self, job: tuple, trees: Sequence[Tree]) -> None:
        """Keep a finished job's trees."""
        if self._folder:
            path = self._folder / self._name(job)
            with atomic_output(path, overwrite=True) as draft, draft.open("wb") as file:
                np.savez(file, **pack_trees("trees", trees))  # type: ignore[arg-type]

    def _name(self, job: tuple) -> str:
        return f"tree-{self._run}-{'-'.join(map(str, job))}.trees"  # an .npz would pass for a clip


def networks_folder(folder: Path, settings: object, data: list[np.ndarray]) -> Path:
    """For rendered rooms and half-trained networks. It is hidden, or they would pass for clips."""
    return folder / f".networks-{_digest(settings, data)}"


def _digest(settings: object, data: list[np.ndarray]) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for array in data:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def discard_checkpoint(folder: Path) -> None:
    """Delete the trees and networks in a folder, and the folder if that empties it."""
    for path in folder.glob("tree-*.trees"):
        path.unlink()
    for path in folder.glob(".networks-*"):
        shutil.rmtree(path)
    with suppress(OSError):  # absent, or it holds something that is not ours
        folder.rmdir()
