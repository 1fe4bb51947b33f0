"""A model: a skeleton with a forest per joint, and its file (docs/model.md)."""

import json
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError
from ..files import PathLike, atomic_output, bundled
from ..people.patch import LEVELS_PER_PIXEL, SIDE
from ..skeleton import Skeleton
from .layout import Layout, lay_out
from .tree import Tree, leaf_means

FORMAT_VERSION = 1
MAX_TREES = 16
MAX_BYTES = 2**30  # unpacked
_PATCH = {"side": SIDE, "levels_per_pixel": LEVELS_PER_PIXEL}


class Model:
    """`forests[joint][tree]`, checked, with the run-time layout derived when first needed."""

    def __init__(
        self,
        skeleton: Skeleton,
        forests: Sequence[Sequence[Tree]],
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.skeleton, self.forests, self.notes = skeleton, forests, dict(notes or {})
        if len(forests) != len(skeleton.joints):
            raise ModelError(f"it has {len(forests)} forests for {len(skeleton.joints)} joints")
        self.trees = len(forests[0])
        if any(len(forest) != self.trees for forest in forests) or not 0 < self.trees <= MAX_TREES:
            raise ModelError(f"every joint needs the same number of trees, 1 to {MAX_TREES}")
        self._all_trees = [tree for forest in forests for tree in forest]
        for tree in self._all_trees:
            tree.check()
        self._moves: dict[tuple[bool, bool], np.ndarray] = {}

    @property
    def leaf_count(self) -> int:
        return sum(len(tree.directions) for tree in self._all_trees)

    @cached_property
    def layout(self) -> Layout:
        """All trees, joint by joint."""
        return lay_out(self._all_trees)

    def moves(self, jumps: bool, greedy: bool) -> np.ndarray:
        """Of every leaf in the layout's order, what one method reads: (leaves, clusters, 4)."""
        if (jumps, greedy) not in self._moves:
            tables = [tree.offsets if jumps else tree.directions for tree in self._all_trees]
            tables = [leaf_means(table) for table in tables] if greedy else tables
            self._moves[jumps, greedy] = np.ascontiguousarray(np.concatenate(tables))
        return self._moves[jumps, greedy]

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        header = {"skeleton": self.skeleton.to_dict(), "patch": _PATCH, "notes": self.notes}
        splits = [[len(tree.thresholds) for tree in forest] for forest in self.forests]
        # Transposed, so that like values lie together and compress better.
        arrays: dict[str, Any] = {
            name: np.ascontiguousarray(np.concatenate(parts).T)
            for name, parts in zip(Tree._fields, zip(*self._all_trees, strict=True), strict=True)
        }
        with atomic_output(path, overwrite) as draft, draft.open("wb") as file:
            np.savez_compressed(
                file,
                format_version=FORMAT_VERSION,
                header=json.dumps(header),
                splits=np.array(splits, np.int32),
                **arrays,
            )


def load_model(path: PathLike | None = None) -> Model:
    """The model in a file, or the bundled one."""
    if path is None:
        return _bundled_model()
    try:
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"PK":
                raise ModelError("it is not an .npz file")
            with np.lib.npyio.NpzFile(stream) as file:
                return _read(file)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from error
    except Exception as error:  # zipfile, zlib, json and numpy each have their own kinds
        raise ModelError(f"{path} is damaged or not a usable model: {error}") from error


@cache
def _bundled_model() -> Model:
    return load_model(bundled("models/body.npz"))


def _read(file: Any) -> Model:
    if "format_version" not in file.files:
        raise ModelError("it has no format version")
    if sum(entry.file_size for entry in file.zip.infolist()) > MAX_BYTES:
        raise ModelError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
    if (version := int(file["format_version"])) != FORMAT_VERSION:
        raise ModelError(f"its format is version {version}; upgrade forestwalk_ros to read it")
    header = json.loads(str(file["header"]))
    if header["patch"] != _PATCH:
        raise ModelError(f"its patch is {header['patch']}, not {_PATCH}")
    splits = file["splits"].astype(np.int64)
    counts = splits.ravel()
    lengths = 2 * counts + 1, counts, counts, counts + 1, counts + 1
    columns = [
        np.split(file[name].T, np.cumsum(length)[:-1])
        for name, length in zip(Tree._fields, lengths, strict=True)
    ]
    trees = [Tree(*arrays) for arrays in zip(*columns, strict=True)]
    forests = [trees[i : i + splits.shape[1]] for i in range(0, len(trees), splits.shape[1])]
    return Model(Skeleton.from_dict(header["skeleton"]), forests, header["notes"])
