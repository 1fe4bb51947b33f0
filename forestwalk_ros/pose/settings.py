"""The settings of the pipeline: their types, ranges, help and defaults."""

import math
from dataclasses import dataclass
from typing import Any

from ..core.depth import SATURATED
from ..core.errors import SettingError
from ..core.settings import check, number, setting, whole_number
from ..detection.detector import MAX_BODIES
from ..forest.walk_forests import MAX_TREES
from ..modelfile.model import Model
from .methods import METHODS, Settings

DEFAULT_VOTES = 200
FARTHEST = (SATURATED - 1) / 1000  # metres
# Of a default step, in skeleton sizes. A walk that goes on after it has arrived only drifts along
# the limb, so within this range more steps are shorter.
_STEP_RANGE = 1 / 128, 1 / 20
VOTING = tuple(name for name, entry in METHODS.items() if "votes" in entry.takes)
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"method": "gfj", "refine": True},
    "balanced": {"method": "votes", "refine": True},
    "accurate": {"method": "votes", "refine": True, "thorough": True},
}


class IgnoredSettingError(SettingError):
    """The chosen method has no use for the setting that is called `name`."""

    name = ""


@dataclass(frozen=True)
class Options:
    """The keywords of `PoseEstimator`, which are also command options and node parameters."""

    preset: str | None = setting(None, "a trade of speed against accuracy", choices=PRESETS)
    method: str | None = setting(None, "how joints are found", choices=METHODS)
    trees: int | None = setting(None, "trees per joint, up to the model's", "N", 1, MAX_TREES)
    steps: int | None = setting(None, "steps or jumps per joint", "N", 1, 1024)
    step_size: float | None = setting(None, "the length of a walk's step", "METRES", 1e-5, 4)
    votes: int | None = setting(None, "the most votes gathered per joint", "N", 1, 10_000)
    refine: bool | None = setting(None, "refine the whole pose after the method")
    seed: int | None = setting(None, "the seed of the random methods", "N", 0, 2**63 - 1)
    min_depth: float | None = setting(None, "ignore what is nearer", "METRES", 0, FARTHEST)
    max_depth: float | None = setting(None, "ignore what is farther", "METRES", 0, math.inf)
    max_people: int | None = setting(None, "the most people, nearest first", "N", 1, MAX_BODIES)
    id_memory: float | None = setting(None, "how long an unseen id is kept", "SECONDS", 0, 600)

    def __post_init__(self) -> None:
        check(self)
        if self.max_depth is not None:
            number("max_depth", self.max_depth, self.min_depth or 0, math.inf)

    @property
    def limits(self) -> tuple[int, int]:
        """The nearest and the farthest reading that counts, in millimetres."""
        near = max(round((self.min_depth or 0) * 1000), 1)
        far = FARTHEST if self.max_depth is None else min(self.max_depth, FARTHEST)
        return near, max(round(far * 1000), near)

    def resolve(self, model: Model) -> Settings:
        """What is given, else what the preset says, else the method's default; fit for `model`."""
        preset = {} if self.method and not self.preset else PRESETS[self.preset or "balanced"]
        method = self.method or preset["method"]
        if (
            not self.method
            and method in VOTING
            and (self.steps or self.step_size or not model.votes)
        ):
            method = "gfw"
        entry, size = METHODS[method], model.skeleton.size
        for name, value in vars(self).items():
            users = [other for other in METHODS if name in METHODS[other].takes]
            if value is not None and users and method not in users:
                error = IgnoredSettingError(
                    f"{name} is for {', '.join(users)}, and would be ignored by the method "
                    f"{method}: leave it at its default, or choose one of those"
                )
                error.name = name
                raise error
        if self.refine and not model.cascade:
            raise SettingError("refine needs a cascade, and this model has none")
        refine = (
            bool(model.cascade and preset.get("refine")) if self.refine is None else self.refine
        )
        trees, steps = entry.trees(model), self.steps or entry.steps
        share = min(max(entry.way / steps, _STEP_RANGE[0]), _STEP_RANGE[1])
        return Settings(
            method,
            whole_number("trees", self.trees or trees, 1, trees),
            steps,
            number("step_size", self.step_size or share * size, size / 2560, size / 2.56),
            self.seed or 0,
            self.votes or DEFAULT_VOTES,
            refine,
            refine and "thorough" in preset,
            refine and bool(preset),
        )
