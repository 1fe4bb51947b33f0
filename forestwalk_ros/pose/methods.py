"""The pose methods by name, and how they are combined."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import SettingError
from ..modelfile.model import Model
from .consensus import Consensus
from .estimate import Estimate, Method, Start
from .refine import Refiner
from .votes import Voter
from .walks import Walker


class Settings(NamedTuple):
    """What a method is built with, once the preset and the defaults have filled every gap."""

    method: str
    trees: int
    steps: int
    step_size: float  # metres
    seed: int
    votes: int  # N: the most per joint that mean shift gathers
    refine: bool
    thorough: bool = False  # refine from several starts
    guided: bool = False  # use a detector's rough pose

    @property
    def kind(self) -> str:
        """Which of the model's calibrations fits."""
        return "refined" if self.refine else self.method


class Entry(NamedTuple):
    """A method in the registry."""

    build: Callable[[Model, Settings], Method]
    trees: Callable[[Model], int]  # how many a model has for it; raises if that is none
    takes: tuple[str, ...]  # which of steps, step_size and votes it reads
    steps: int = 24  # by default
    way: float = 0.375  # the length of a whole walk, in skeleton sizes
    keeps_mistakes: bool = False  # whether a wrong start leads to the same wrong pose


def _walking(steps: int, way: float = 0.0, *, greedy: bool, jumps: bool) -> Entry:
    def build(model: Model, settings: Settings) -> Method:
        size = 0.0 if jumps else settings.step_size
        plan = settings.trees, settings.steps, size, settings.seed
        return Walker(model.walks, model.skeleton, *plan, greedy=greedy)

    takes = ("steps",) if jumps else ("steps", "step_size")
    return Entry(build, lambda model: model.trees, takes, steps, way, keeps_mistakes=True)


def _voting(leaves: str) -> Entry:
    def trees(model: Model) -> int:
        if not model.votes:
            raise SettingError(f"{leaves} needs a voting forest, and this model has none")
        return len(model.votes.trees)

    def build(model: Model, settings: Settings) -> Method:
        assert model.votes
        return Voter(model.votes, leaves, settings.trees, settings.votes)

    return Entry(build, trees, ("votes",))


METHODS = {
    "gfw": _walking(24, 0.375, greedy=True, jumps=False),
    "rfw": _walking(64, 0.75, greedy=False, jumps=False),
    "gfj": _walking(6, greedy=True, jumps=True),
    "rfj": _walking(12, greedy=False, jumps=True),
    "votes": _voting("votes"),
    "parts": _voting("parts"),
}


class Refined(Method):
    """Another method's estimates, taken through the cascade."""

    def __init__(self, first: Method, refiner: Refiner) -> None:
        self._first, self._refiner = first, refiner

    def estimate(self, patches: Sequence[np.ndarray], starts: Sequence[Start]) -> list[Estimate]:
        """See `Method.estimate`."""
        return list(map(self._refiner, patches, self._first.estimate(patches, starts)))


def build_method(model: Model, settings: Settings) -> Method:
    """The method that `settings` describe, with the weights of `model`."""
    method = METHODS[settings.method].build(model, settings)
    if not (settings.refine and model.cascade):
        return method
    refiner = Refiner(model.cascade, model.skeleton)
    if not settings.thorough:
        return Refined(method, refiner)
    walk = METHODS["gfw"]
    step_size = walk.way / walk.steps * model.skeleton.size
    plain = settings._replace(trees=walk.trees(model), steps=walk.steps, step_size=step_size)
    methods = [Refined(one, refiner) for one in (method, walk.build(model, plain))]
    return Consensus(methods, model.skeleton.mirrored)
