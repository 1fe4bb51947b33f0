"""The settings of the six methods, their defaults and their ranges."""

from numbers import Integral, Real
from typing import Any, NamedTuple

from ..errors import SettingError
from ..forest.model import Model

MAX_STEPS = 1024
DEFAULT_VOTES, MAX_VOTES = 200, 10_000
# Per method: steps, and the length of a whole walk in skeleton sizes. A walk that goes on after it
# has arrived only drifts along the limb, so more steps are shorter by default.
_DEFAULTS = {"gfw": (24, 0.375), "rfw": (64, 0.75), "gfj": (6, 0.0), "rfj": (12, 0.0)}
_STEP_RANGE = 1 / 128, 1 / 20  # of a default step, in skeleton sizes
VOTING = ("votes", "parts")
WALKS = tuple(_DEFAULTS)
METHODS = WALKS + VOTING
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"method": "gfj"},
    "balanced": {"method": "gfw", "refine": True},
    "accurate": {"method": "gfw", "refine": True, "votes": 600},
}


class Settings(NamedTuple):
    method: str
    trees: int
    steps: int
    step_size: float  # metres
    seed: int
    votes: int  # N: the most per joint that mean shift gathers
    refine: bool

    @property
    def kind(self) -> str:
        """Which of the model's calibrations fits."""
        return "refined" if self.refine else self.method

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
        chosen = chosen | {"method": method} if preset else {"method": method}
    if model.votes is None:
        chosen.pop("refine", None)
    chosen |= {name: value for name, value in given.items() if value is not None}
    steps, way = _DEFAULTS.get(chosen["method"], _DEFAULTS["gfw"])
    trees = model.trees
    if chosen["method"] in VOTING:
        if model.votes is None:
            raise SettingError(f"{chosen['method']} needs a voting forest, and this model has none")
        trees = len(model.votes.trees)
    refine = chosen.get("refine", False)
    if refine not in (True, False) or (refine and model.votes is None):
        raise SettingError(
            f"refine is True, for a model with a voting forest, or False; not {refine!r}"
        )
    size, steps = (
        model.skeleton.size,
        whole_number("steps", chosen.get("steps", steps), 1, MAX_STEPS),
    )
    share = min(max(way / steps, _STEP_RANGE[0]), _STEP_RANGE[1])
    return Settings(
        chosen["method"],
        whole_number("trees", chosen.get("trees", trees), 1, trees),
        steps,
        number("step_size", chosen.get("step_size", share * size), size / 2560, size / 2.56),
        whole_number("seed", chosen.get("seed", 0), 0, 2**63 - 1),
        whole_number("votes", chosen.get("votes", DEFAULT_VOTES), 1, MAX_VOTES),
        bool(refine) and chosen["method"] not in VOTING,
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
