"""The settings of the pipeline: their types, ranges, help and defaults."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..core.depth import SATURATED
from ..core.errors import SettingError
from ..core.settings import check, number, setting, whole_number
from ..detection.detector import MAX_BODIES
from ..detection.scene import Carry
from ..forest.walk_forests import MAX_TREES
from ..modelfile.model import Model
from .methods import METHODS, Settings

DEFAULT_VOTES = 200
FARTHEST = (SATURATED - 1) / 1000  # metres
# Of a default step, in skeleton sizes. A walk that goes on after it has arrived only drifts along
# the limb, so within this range more steps are shorter.
_STEP_RANGE = 1 / 128, 1 / 20
VOTING = tuple(name for name, entry in METHODS.items() if "votes" in entry.takes)
GUIDED_STEP = 1 / 100  # the longest, in skeleton sizes


class Preset(NamedTuple):
    """Each refines, if the model can."""

    guided: str  # the method that starts from the rough pose
    plain: str  # the method in a model without guided forests
    slack: Carry  # as in `Settings`
    thorough: bool = False


PRESETS = {
    "fast": Preset("gfj", "gfj", Carry(0.32, 4, 0.22)),
    "balanced": Preset("gfw", "votes", Carry(0.17, 3, 0.12)),
    "accurate": Preset("gfw", "votes", Carry(), thorough=True),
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
        preset = None if self.method and not self.preset else PRESETS[self.preset or "balanced"]
        method, guided = self._method(preset, model)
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
        if guided and model.guided:
            refine, share = True, GUIDED_STEP
            trees, steps = model.guided.walks.per_joint, self.steps or entry.guided_steps
        else:
            refine = bool(preset and model.cascade) if self.refine is None else self.refine
            if refine and not model.cascade:
                raise SettingError("refine needs a cascade, and this model has none")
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
            refine and bool(preset and preset.thorough),
            guided,
            preset.slack if preset and guided else Carry(),
        )

    def _method(self, preset: Preset | None, model: Model) -> tuple[str, bool]:
        """Its name, and whether it is guided. A preset's gives way to the other settings."""
        if preset is None:
            return str(self.method), False
        method = self.method or preset.guided
        asks_for_votes = self.votes and preset.plain in VOTING
        is_refined_walk = METHODS[method].guided_steps and self.refine is not False
        if is_refined_walk and not asks_for_votes and model.guided:
            return method, True
        cannot_vote = preset.plain in VOTING and (self.steps or self.step_size or not model.votes)
        return self.method or ("gfw" if cannot_vote else preset.plain), False
