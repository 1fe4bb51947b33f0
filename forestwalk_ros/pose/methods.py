"""The pose methods by name, and how they are combined."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.errors import SettingError
from ..core.skeleton import BODY, JOINTS
from ..detection.rough import TWINS, look_at
from ..detection.scene import Carry
from ..modelfile.model import Model
from ..modelfile.networks import bundled_networks
from .confidence import GUESSED
from .consensus import Consensus
from .estimate import Estimate, Method, Start
from .guided import GuidedWalk, Look, Looking, network_joints
from .refine import Refiner
from .upright import Mirrored, Upright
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
    guided: bool = False  # walk from the network's rough pose, with the guided forests
    slack: Carry = Carry()  # how far a video carries a body before the network looks again

    @property
    def takes_rough(self) -> bool:
        """Whether the method starts from a rough pose, and not from the last joints."""
        return self.guided or self.method == "network"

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
    guided_steps: int = 0  # by default from a rough pose; 0 if it cannot start from one


def _walking(steps: int, guided_steps: int, way: float = 0.0, *, greedy: bool) -> Entry:
    """Jumps have no `way`."""

    def build(model: Model, settings: Settings) -> Method:
        forests = model.guided.walks if settings.guided and model.guided else model.walks
        plan = settings.trees, settings.steps, settings.step_size * bool(way), settings.seed
        return Walker(forests, model.skeleton, *plan, greedy=greedy, guided=settings.guided)

    takes = ("steps", "step_size") if way else ("steps",)
    return Entry(build, lambda model: model.trees, takes, steps, way, True, guided_steps)


def _voting(leaves: str) -> Entry:
    def trees(model: Model) -> int:
        if not model.votes:
            raise SettingError(f"{leaves} needs a voting forest, and this model has none")
        return len(model.votes.trees)

    def build(model: Model, settings: Settings) -> Method:
        assert model.votes
        return Voter(model.votes, leaves, settings.trees, settings.votes)

    return Entry(build, trees, ("votes",))


def _network_trees(model: Model) -> int:
    if not (set(model.skeleton.names) <= set(JOINTS) and model.skeleton.size == BODY.size):
        raise SettingError("network gives the body's joints, and this model has others")
    return 1


def _network(model: Model, settings: Settings) -> Method:
    rows = [JOINTS.index(name) for name in model.skeleton.names]
    return Looking(partial(network_joints, rows), look_of(model))


def look_of(model: Model) -> Look:
    """How a model gets a patch's rough pose."""
    return partial(look_at, (model.networks or bundled_networks()).body)


METHODS = {
    "gfw": _walking(24, 8, 0.375, greedy=True),
    "rfw": _walking(64, 24, 0.75, greedy=False),
    "gfj": _walking(6, 1, greedy=True),
    "rfj": _walking(12, 8, greedy=False),
    "votes": _voting("votes"),
    "parts": _voting("parts"),
    "network": Entry(_network, _network_trees, ()),
}


class Refined:
    """Another method's estimates, taken through the cascade."""

    def __init__(self, first: Method, refiner: Refiner) -> None:
        self._first, self._refiner = first, refiner

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """The `start` is that method's."""
        return self._refiner(pixels, self._first(pixels, start))


def build_method(model: Model, settings: Settings) -> Method:
    """The method that `settings` describe, with the weights of `model`."""
    method = METHODS[settings.method].build(model, settings)
    if settings.guided and isinstance(method, Walker):
        return _guided(model, settings, method)
    if not (settings.refine and model.cascade):
        return method
    refiner, twins = Refiner(model.cascade, model.skeleton), model.skeleton.mirrored
    method = Refined(method, refiner)
    if not settings.thorough:
        return method
    mirrored = [] if twins is None else [Mirrored(method, twins)]
    return Consensus([method, Refined(_plain(model, settings, "gfw"), refiner), *mirrored], twins)


def _guided(model: Model, settings: Settings, walker: Walker) -> Method:
    """Thoroughly, it also asks the votes, which err in other ways, and both in a mirror."""
    assert model.guided
    look, walk = look_of(model), GuidedWalk(model.guided, walker)
    if not settings.thorough:
        return Looking(Upright(walk), look)
    methods: list[Method] = [Looking(walk, look)]
    if model.cascade and model.votes:
        refiner = Refiner(model.cascade, model.skeleton)
        methods.append(Refined(_plain(model, settings, "votes"), refiner))
    methods += [Mirrored(one, TWINS) for one in methods]
    return Looking(Upright(Consensus(methods, TWINS, GUESSED)), look)


def _plain(model: Model, settings: Settings, name: str) -> Method:
    """With that method's own defaults."""
    entry = METHODS[name]
    size, trees = entry.way / entry.steps * model.skeleton.size, entry.trees(model)
    own = settings._replace(trees=trees, steps=entry.steps, step_size=size, guided=False)
    return entry.build(model, own)
