"""A model: a skeleton, a walk forest per joint, a voting forest and a cascade (docs/model.md)."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..core.errors import ModelError
from ..core.files import PathLike, bundled
from ..core.patch import LEVELS_PER_PIXEL, SIDE
from ..core.skeleton import Skeleton
from ..forest.cascade import Cascade
from ..forest.tree import check_array, pack_trees, unpack_trees
from ..forest.vote_forest import Tuning, VoteForest
from ..forest.walk_forests import WalkForests
from .archive import read_archive, write_archive
from .calibration import CUES, Calibration
from .networks import GRAPH, Networks

_CONFIDENCE = "confidence."
_PATCH = {"side": SIDE, "levels_per_pixel": LEVELS_PER_PIXEL}


class Model:
    """`votes` and `cascade` are None in a model that was trained without them, and
    `networks` in one that finds people with the bundled ones."""

    def __init__(
        self,
        skeleton: Skeleton,
        walks: WalkForests | Callable[[], WalkForests],
        votes: VoteForest | None = None,
        cascade: Cascade | None = None,
        notes: Mapping[str, Any] | None = None,
        calibration: Calibration | None = None,
        networks: Networks | None = None,
    ) -> None:
        self.skeleton, self._walks, self.votes, self.cascade = skeleton, walks, votes, cascade
        self.notes, self.networks = dict(notes or {}), networks
        joints = len(skeleton.joints)
        if cascade and cascade.joints != joints:
            raise ModelError(f"it refines {cascade.joints} joints, but has {joints}")
        self.calibration = calibration or Calibration(np.ones(joints), {})
        check_array("bone lengths", self.calibration.lengths, (joints,), np.float64, 0.1, SIDE)
        for weights in self.calibration.weights.values():
            check_array("confidence weights", weights, (joints, CUES), np.float64, -1e6, 1e6)

    @cached_property
    def walks(self) -> WalkForests:
        """The forests of walks and jumps, read now if they were left for later."""
        return self._walks() if callable(self._walks) else self._walks

    @property
    def trees(self) -> int:
        """Per joint, for walks and jumps."""
        return self.walks.per_joint

    @property
    def leaf_count(self) -> int:
        """Of all its trees."""
        forests = self.walks, self.votes, self.cascade
        return sum(tree.leaf_count for forest in forests if forest for tree in forest.trees)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model file."""
        header = {"skeleton": self.skeleton.to_dict(), "patch": _PATCH, "notes": self.notes}
        arrays = pack_trees("walks", self.walks.trees)
        arrays["bone_lengths"] = self.calibration.lengths
        arrays |= {_CONFIDENCE + name: rows for name, rows in self.calibration.weights.items()}
        arrays |= self.cascade.arrays() if self.cascade else {}
        arrays |= self.networks.arrays if self.networks else {}
        if self.votes:
            arrays |= pack_trees("votes", self.votes.trees)
            for method, tuning in self.votes.tunings.items():
                arrays |= {f"tuning.{method}.{name}": v for name, v in tuning._asdict().items()}
        write_archive(path, header, arrays, overwrite)


def load_model(path: PathLike | None = None) -> Model:
    """The model in a file, checked so that no kernel can go out of bounds; or the bundled one."""
    return _bundled_model() if path is None else _read_model(path)


@cache
def _bundled_model() -> Model:
    """Its walk forests, which are half of it, are read when a method first needs them."""

    def walks() -> WalkForests:
        """The forests of walks and jumps, read now if they were left for later."""
        with read_archive(path, lambda name: name.startswith("walks.")) as (_, arrays):
            return WalkForests(unpack_trees("walks", arrays), len(model.skeleton.joints))

    path = bundled("models/body.npz")
    model = _read_model(path, walks)
    return model


def _read_model(path: PathLike, later: Callable[[], WalkForests] | None = None) -> Model:
    with read_archive(path, lambda name: not (later and name.startswith("walks."))) as (
        header,
        arrays,
    ):
        if "skeleton" not in header:
            raise ModelError("it holds no forests")
        if header["patch"] != _PATCH:
            raise ModelError(f"its patch is {header['patch']}, not {_PATCH}")
        skeleton = Skeleton.from_dict(header["skeleton"])
        joints, votes = len(skeleton.joints), None
        if trees := unpack_trees("votes", arrays):
            tunings = {
                method: Tuning(*(arrays[f"tuning.{method}.{name}"] for name in Tuning._fields))
                for method in ("votes", "parts")
            }
            votes = VoteForest(trees, joints, tunings)
        walks = later or WalkForests(unpack_trees("walks", arrays), joints)
        cascade = Cascade.from_arrays(arrays) if "stages" in arrays else None
        weights = {
            k.removeprefix(_CONFIDENCE): v for k, v in arrays.items() if k.startswith(_CONFIDENCE)
        }
        calibration = Calibration(arrays["bone_lengths"], weights)
        networks = (
            Networks.from_arrays(arrays) if any(k.startswith(GRAPH) for k in arrays) else None
        )
        return Model(skeleton, walks, votes, cascade, header["notes"], calibration, networks)
