"""The settings of a training run."""

from dataclasses import dataclass

from ..core.errors import SettingError
from ..core.rig import Rig, load_rig
from ..core.settings import check, setting
from ..forest.grow import Limits
from ..forest.tree import LARGEST, MAX_DEPTH
from ..forest.vectors import MAX_VECTOR_LEAVES
from ..forest.walk_forests import MAX_LEAVES, MAX_TREES

# What only trees that are grown anew take.
TREE_SIZES = (
    *("trees", "leaves", "depth", "leaf_size", "features"),
    *("vote_trees", "vote_leaves", "vote_depth", "votes_per_leaf", "vote_objective"),
)


@dataclass(frozen=True)
class TrainSettings:
    """Each field is also an option of `train` and a parameter of `train_node`."""

    skeleton: str = setting("body", "a skeleton's YAML file, or a bundled one's name", "YAML")
    adapt: bool = setting(False, "fit the bundled model to the data instead of starting anew")
    rehearsal: float = setting(0.5, "in adapting, the share of synthetic frames", "SHARE", 0, 0.9)
    empty: bool = setting(False, "nobody is in the recordings: fit the bundled model to the place")
    network_steps: int = setting(400, "with empty, steps for each network", "N", 1, 100_000)
    height: float = setting(
        0.0, "with empty, the camera's height (0: by the floor)", "METRES", 0, 20
    )
    pitch: float = setting(
        0.0, "with empty, how far down it looks (0: by the floor)", "DEGREES", -90, 90
    )
    fixed_frame: str = setting("", "without labels, a TF frame at rest with z up", "FRAME")
    cameras: str = setting("", "without labels, a file of the cameras' poses", "YAML")
    trees: int = setting(3, "trees per joint", "N", 1, MAX_TREES)
    leaves: int = setting(MAX_LEAVES, "the most leaves in a tree", "N", 2, MAX_LEAVES)
    depth: int = setting(18, "the most splits on the way to a leaf", "N", 1, MAX_DEPTH)
    leaf_size: int = setting(20, "the fewest points in a leaf", "N", 1, 500)
    features: int = setting(
        96, "candidate features per node; twice as many for votes", "N", 4, 4096
    )
    points: int = setting(1_000_000, "the most training points per tree", "N", 100, 20_000_000)
    vote_trees: int = setting(3, "trees for votes and parts (0: none)", "N", 0, MAX_TREES)
    vote_leaves: int = setting(65536, "the most leaves in one of those", "N", 2, LARGEST)
    vote_depth: int = setting(20, "the most splits on the way to one", "N", 1, MAX_DEPTH)
    votes_per_leaf: int = setting(2, "votes that a leaf keeps for each joint", "N", 1, 8)
    vote_objective: str = setting(
        "parts", "what their splits separate, by entropy or variance", choices=("parts", "offsets")
    )
    refine_poses: int = setting(
        200_000, "the most poses and altered copies to train refinement on (0: none)", "N", 0, 10**7
    )
    refine_leaves: int = setting(
        512, "the most leaves in a tree of the refinement", "N", 8, MAX_VECTOR_LEAVES
    )
    augment: int = setting(
        20_000, "add altered copies of the frames until there are about this many", "N", 0, 10**6
    )
    holdout: float = setting(0.2, "the share of the data kept for the report", "SHARE", 0, 0.9)
    memory: int = setting(
        1024, "megabytes for frames; past it a random share is kept", "MB", 1, 2**20
    )
    seed: int = setting(0, "the same data and seed give the same model", "N", 0, 2**31 - 1)
    jobs: int = setting(0, "trees grown at once (0: one per core, at most 8)", "N", 0, 1024)
    scheduler: str = setting("", "a Dask scheduler whose workers grow the trees", "ADDRESS")

    def __post_init__(self) -> None:
        check(self)
        if (self.adapt or self.empty) and self.skeleton != "body":
            name = "empty" if self.empty else "adapt"
            raise SettingError(f"{name} starts from the bundled model, whose skeleton is the body")
        if not self.empty and (idle := self.changed("network_steps", "height", "pitch")):
            raise SettingError(f"{idle[0]} applies only with empty")

    def changed(self, *names: str) -> list[str]:
        """Those of the settings that are not at their defaults."""
        return [name for name in names if getattr(self, name) != getattr(TrainSettings, name)]

    def rig(self) -> Rig | None:
        """What the file `cameras` holds."""
        return load_rig(self.cameras) if self.cameras else None

    @property
    def limits(self) -> Limits:
        """Of a walk tree."""
        return Limits(self.leaves, self.depth, self.leaf_size, self.features)
