"""The settings of a training run."""

from dataclasses import dataclass, field
from typing import Any

from ..core.errors import SettingError
from ..forest.grow import Limits
from ..forest.tree import LARGEST, MAX_DEPTH
from ..forest.vectors import MAX_VECTOR_LEAVES
from ..forest.walk_forests import MAX_LEAVES, MAX_TREES
from ..pose.settings import number, whole_number
from .forests.vote_trees import OBJECTIVES, VotePlan


def _setting(default: Any, text: str, metavar: str | None, *bounds: float) -> Any:
    return field(default=default, metadata={"help": text, "metavar": metavar, "range": bounds})


@dataclass(frozen=True)
class TrainSettings:
    """Each field's metadata holds its `help`, and a number's its `range`."""

    skeleton: str = _setting("body", "a skeleton's YAML file, or a bundled one's name", "YAML")
    adapt: bool = _setting(
        False, "fit the bundled model to the data instead of starting anew", None
    )
    trees: int = _setting(3, "trees per joint", "N", 1, MAX_TREES)
    leaves: int = _setting(MAX_LEAVES, "the most leaves in a tree", "N", 2, MAX_LEAVES)
    depth: int = _setting(18, "the most splits on the way to a leaf", "N", 1, MAX_DEPTH)
    leaf_size: int = _setting(20, "the fewest points in a leaf", "N", 1, 500)
    features: int = _setting(
        96, "candidate features per node; twice as many for votes", "N", 4, 4096
    )
    points: int = _setting(1_000_000, "the most training points per tree", "N", 100, 20_000_000)
    vote_trees: int = _setting(3, "trees for votes and parts (0: none)", "N", 0, MAX_TREES)
    vote_leaves: int = _setting(65536, "the most leaves in one of those", "N", 2, LARGEST)
    vote_depth: int = _setting(20, "the most splits on the way to one", "N", 1, MAX_DEPTH)
    votes_per_leaf: int = _setting(2, "K, for each joint", "N", 1, 8)
    vote_objective: str = _setting(
        "parts", "what their splits separate: parts (by entropy) or offsets (by variance)", "NAME"
    )
    refine_poses: int = _setting(
        200_000,
        "the most poses, altered copies included, to train refinement on (0: train none)",
        "N",
        0,
        10**7,
    )
    refine_leaves: int = _setting(
        512, "the most leaves in a tree of the refinement", "N", 8, MAX_VECTOR_LEAVES
    )
    augment: int = _setting(
        20_000, "add altered copies of the frames until there are about this many", "N", 0, 10**6
    )
    holdout: float = _setting(
        0.2, "the share of the recordings kept for the report", "SHARE", 0, 0.9
    )
    memory: int = _setting(1024, "for frames; past it a random share is kept", "MB", 1, 2**20)
    seed: int = _setting(0, "the same data and seed give the same model", "N", 0, 2**31 - 1)
    jobs: int = _setting(0, "trees grown at once (0: one per core, at most 8)", "N", 0, 1024)
    scheduler: str = _setting("", "a Dask scheduler whose workers grow the trees", "ADDRESS")

    def __post_init__(self) -> None:
        for name, setting in self.__dataclass_fields__.items():
            if bounds := setting.metadata["range"]:
                check: Any = number if setting.type is float else whole_number
                check(name, getattr(self, name), *bounds)
        if self.vote_objective not in OBJECTIVES:
            raise SettingError(f"vote_objective is parts or offsets, not {self.vote_objective!r}")
        if self.adapt and self.skeleton != "body":
            raise SettingError("adapt starts from the bundled model, whose skeleton is the body")

    @property
    def limits(self) -> Limits:
        return Limits(self.leaves, self.depth, self.leaf_size, self.features)

    @property
    def vote_plan(self) -> VotePlan:
        limits = Limits(self.vote_leaves, self.vote_depth, self.leaf_size, 2 * self.features)
        return VotePlan(limits, self.vote_objective, self.votes_per_leaf)
