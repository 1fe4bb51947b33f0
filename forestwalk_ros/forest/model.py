"""A model: a skeleton, a walk forest per joint, and a forest that votes (docs/model.md)."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from ..errors import ModelError
from ..files import PathLike, bundled
from ..people.patch import LEVELS_PER_PIXEL, SIDE
from ..skeleton import Skeleton
from .archive import read_archive, write_archive
from .tree import pack_trees, unpack_trees
from .vote_forest import Tuning, VoteForest
from .walk_forests import WalkForests

_PATCH = {"side": SIDE, "levels_per_pixel": LEVELS_PER_PIXEL}


class Model:
    """`votes` is None for a model that was trained for walks and jumps alone."""

    def __init__(
        self,
        skeleton: Skeleton,
        walks: WalkForests,
        votes: VoteForest | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.skeleton, self.walks, self.votes, self.notes = (
            skeleton,
            walks,
            votes,
            dict(notes or {}),
        )

    @property
    def trees(self) -> int:
        """Per joint, for walks and jumps."""
        return self.walks.per_joint

    @property
    def leaf_count(self) -> int:
        trees = [*self.walks.trees, *(self.votes.trees if self.votes else ())]
        return sum(tree.leaf_count for tree in trees)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        header = {"skeleton": self.skeleton.to_dict(), "patch": _PATCH, "notes": self.notes}
        arrays = pack_trees("walks", self.walks.trees)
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
        walks = WalkForests(unpack_trees("walks", arrays), joints)
        return Model(skeleton, walks, votes, header["notes"])


@cache
def _bundled_model() -> Model:
    return load_model(bundled("models/body.npz"))
