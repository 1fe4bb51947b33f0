"""The settings of the six methods, their defaults and their ranges."""

from numbers import Integral, Real
from typing import Any, NamedTuple

from ..errors import SettingError
from ..forest.model import Model

MAX_STEPS = 1024
DEFAULT_VOTES, MAX_VOTES = 200, 10_000
# Per method: steps, and step size as a share of the skeleton's size (jumps have none).
_DEFAULTS = {"gfw": (32, 1 / 51.2), "rfw": (64, 1 / 51.2), "gfj": (8, 1 / 64), "rfj": (16, 1 / 64)}
VOTING = ("votes", "parts")
METHODS = (*_DEFAULTS, *VOTING)
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"method": "gfj", "steps": 4},
    "balanced": {"method": "gfw"},
    "accurate": {"method": "gfw", "steps": 64},
}


class Settings(NamedTuple):
    method: str
    trees: int
    steps: int
    step_size: float  # metres
    seed: int
    votes: int  # N: the most per joint that mean shift gathers

    @property
    def greedy(self) -> bool:
        return self.method[0] == "g"

    @property
    def jumps(self) -> bool:
        return self.method[2] == "j"


def resolve_settings(model: Model, preset: str | None, **given: Any) -> Settings:
    """What is given, else what the preset says, else the method's default; all checked."""
    chosen = dict(PRESETS[_one_of("preset", preset or "balanced", PRESETS)])
    if given.get("method") is not None:
        method = _one_of("method", given.pop("method"), METHODS)
        chosen = chosen if chosen["method"] == method else {"method": method}
    chosen |= {name: value for name, value in given.items() if value is not None}
    steps, share = _DEFAULTS.get(chosen["method"], _DEFAULTS["gfw"])
    trees = model.trees
    if chosen["method"] in VOTING:
        if model.votes is None:
            raise SettingError(f"{chosen['method']} needs a voting forest, and this model has none")
        trees = len(model.votes.trees)
    size = model.skeleton.size
    return Settings(
        chosen["method"],
        whole_number("trees", chosen.get("trees", trees), 1, trees),
        whole_number("steps", chosen.get("steps", steps), 1, MAX_STEPS),
        number("step_size", chosen.get("step_size", share * size), size / 2560, size / 2.56),
        whole_number("seed", chosen.get("seed", 0), 0, 2**63 - 1),
        whole_number("votes", chosen.get("votes", DEFAULT_VOTES), 1, MAX_VOTES),
    )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise SettingError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def _one_of(name: str, value: Any, choices: Any) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise SettingError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value.lower()
