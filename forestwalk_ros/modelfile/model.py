"""A model: a skeleton, a walk forest per joint, and optional sections (docs/model.md)."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..core.errors import ModelError
from ..core.files import PathLike, bundled
from ..core.patch import LEVELS_PER_PIXEL, SIDE
from ..core.skeleton import BODY, JOINTS, Skeleton
from ..forest.cascade import Cascade
from ..forest.tree import check_array, pack_trees, unpack_trees
from ..forest.vote_forest import Tuning, VoteForest
from ..forest.walk_forests import WalkForests
from .archive import read_archive, write_archive
from .calibration import CUES, Calibration
from .guided import GuidedForests
from .networks import GRAPH, Networks

_CONFIDENCE = "confidence."
_PATCH = {"side": SIDE, "levels_per_pixel": LEVELS_PER_PIXEL}

Arrays = Mapping[str, np.ndarray]


class Model:
    """`votes`, `cascade` and `guided` are None in a model that was trained without them, and
    `networks` in one that finds people with the bundled ones."""

    def __init__(
        self,
        skeleton: Skeleton,
        walks: WalkForests,
        votes: VoteForest | None = None,
        cascade: Cascade | None = None,
        notes: Mapping[str, Any] | None = None,
        calibration: Calibration | None = None,
        networks: Networks | None = None,
        guided: GuidedForests | None = None,
    ) -> None:
        self.skeleton, self.walks, self.votes, self.cascade = skeleton, walks, votes, cascade
        self.notes, self.networks, self.guided = dict(notes or {}), networks, guided
        joints = len(skeleton.joints)
        if cascade and cascade.joints != joints:
            raise ModelError(f"it refines {cascade.joints} joints, but has {joints}")
        if guided and (skeleton.names, skeleton.size) != (JOINTS, BODY.size):
            raise ModelError("it has guided forests, but not the body's skeleton")
        self.calibration = calibration or Calibration(np.ones(joints), {})
        check_array("bone lengths", self.calibration.lengths, (joints,), np.float64, 0.1, SIDE)
        for weights in self.calibration.weights.values():
            check_array("confidence weights", weights, (joints, CUES), np.float64, -1e6, 1e6)

    @property
    def has_votes(self) -> bool:
        """Known without reading them."""
        return self.votes is not None

    @property
    def trees(self) -> int:
        """Per joint, for walks and jumps."""
        return self.walks.per_joint

    @property
    def leaf_count(self) -> int:
        """Of all its trees."""
        forests = self.walks, self.votes, self.cascade, *(self.guided or ())[:2]
        return sum(tree.leaf_count for forest in forests if forest for tree in forest.trees)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model file."""
        header = {"skeleton": self.skeleton.to_dict(), "patch": _PATCH, "notes": self.notes}
        arrays = pack_trees("walks", self.walks.trees) | {"walks.origins": self.walks.origins}
        arrays["bone_lengths"] = self.calibration.lengths
        arrays |= {_CONFIDENCE + name: rows for name, rows in self.calibration.weights.items()}
        arrays |= self.cascade.arrays() if self.cascade else {}
        arrays |= self.networks.arrays if self.networks else {}
        arrays |= self.guided.arrays() if self.guided else {}
        if self.votes:
            arrays |= pack_trees("votes", self.votes.trees)
            for method, tuning in self.votes.tunings.items():
                arrays |= {f"tuning.{method}.{name}": v for name, v in tuning._asdict().items()}
        write_archive(path, header, arrays, overwrite)


def load_model(path: PathLike | None = None) -> Model:
    """The model in a file, checked so that no kernel can go out of bounds; or the bundled one."""
    if path is None:
        return _bundled_model()
    with read_archive(path) as (header, arrays):
        if "skeleton" not in header:
            raise ModelError("it holds no forests")
        if header["patch"] != _PATCH:
            raise ModelError(f"its patch is {header['patch']}, not {_PATCH}")
        skeleton = Skeleton.from_dict(header["skeleton"])
        joints, has_networks = len(skeleton.joints), any(k.startswith(GRAPH) for k in arrays)
        return Model(
            skeleton,
            _walks(arrays, joints),
            _votes(arrays, joints),
            _cascade(arrays, joints),
            header["notes"],
            _calibration(arrays),
            Networks.from_arrays(arrays) if has_networks else None,
            GuidedForests.from_arrays(arrays),
        )


def _walks(arrays: Arrays, joints: int) -> WalkForests:
    return WalkForests(unpack_trees("walks", arrays), joints, arrays.get("walks.origins"))


def _votes(arrays: Arrays, joints: int) -> VoteForest | None:
    if not (trees := unpack_trees("votes", arrays)):
        return None
    tunings = {
        method: Tuning(*(arrays[f"tuning.{method}.{name}"] for name in Tuning._fields))
        for method in ("votes", "parts")
    }
    return VoteForest(trees, joints, tunings)


def _cascade(arrays: Arrays, joints: int) -> Cascade | None:
    return Cascade.from_arrays(arrays) if "stages" in arrays else None


def _calibration(arrays: Arrays) -> Calibration:
    own = {k.removeprefix(_CONFIDENCE): v for k, v in arrays.items() if k.startswith(_CONFIDENCE)}
    return Calibration(arrays["bone_lengths"], own)


def _on_demand(file: str, read: Callable[[Arrays, int], Any], *prefixes: str) -> Any:
    def section(model: Model) -> Any:
        with read_archive(bundled(file), lambda name: name.startswith(prefixes)) as (_, arrays):
            return read(arrays, len(model.skeleton.joints))

    return cached_property(section)


class _Bundled(Model):
    """Each section is read when first needed. The default method needs a tenth of the whole."""

    has_votes = True
    walks = _on_demand("models/body.npz", _walks, "walks.")
    votes = _on_demand("models/body.npz", _votes, "votes.", "tuning.")
    cascade = _on_demand("models/body.npz", _cascade, "cascade.", "stages", "sights", "entry")
    guided = _on_demand("models/guided.npz", lambda own, _: GuidedForests.from_arrays(own), "")

    def __init__(self) -> None:
        with read_archive(
            bundled("models/body.npz"), lambda name: name.startswith(("bone", _CONFIDENCE))
        ) as (header, arrays):
            self.skeleton, self.notes = Skeleton.from_dict(header["skeleton"]), header["notes"]
            self.calibration, self.networks = _calibration(arrays), None


_bundled_model = cache(_Bundled)
