"""The settings of the six methods, their defaults and their ranges."""

from numbers import Integral, Real
from typing import Any, NamedTuple

from ..core.errors import SettingError
from ..modelfile.model import Model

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
    "fast": {"method": "gfj", "refine": True},
    "balanced": {"method": "votes", "refine": True},
    "accurate": {"method": "votes", "refine": True, "thorough": True},
}


class Settings(NamedTuple):
    method: str
    trees: int
    steps: int
    step_size: float  # metres
    seed: int
    votes: int  # N: the most per joint that mean shift gathers
    refine: bool
    thorough: bool = False  # refine from several starts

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
    given = {name: value for name, value in given.items() if value is not None}
    chosen = dict(PRESETS[_one_of("preset", preset or "balanced", PRESETS)])
    if "method" in given:
        given["method"] = _one_of("method", given["method"], METHODS)
        chosen = chosen if preset else {}
    elif chosen["method"] in VOTING and (not model.votes or {"steps", "step_size"} & set(given)):
        chosen["method"] = "gfw"
    if not model.cascade:
        chosen.pop("refine", None)
    chosen |= given
    steps, way = _DEFAULTS.get(chosen["method"], _DEFAULTS["gfw"])
    if chosen["method"] not in VOTING:
        trees = model.trees
    elif model.votes:
        trees = len(model.votes.trees)
    else:
        raise SettingError(f"{chosen['method']} needs a voting forest, and this model has none")
    refine = chosen.get("refine", False)
    if refine not in (True, False) or (refine and not model.cascade):
        raise SettingError(f"refine is True, for a model with a cascade, or False; not {refine!r}")
    size = model.skeleton.size
    steps = whole_number("steps", chosen.get("steps", steps), 1, MAX_STEPS)
    share = min(max(way / steps, _STEP_RANGE[0]), _STEP_RANGE[1])
    return Settings(
        chosen["method"],
        whole_number("trees", chosen.get("trees", trees), 1, trees),
        steps,
        number("step_size", chosen.get("step_size", share * size), size / 2560, size / 2.56),
        whole_number("seed", chosen.get("seed", 0), 0, 2**63 - 1),
        whole_number("votes", chosen.get("votes", DEFAULT_VOTES), 1, MAX_VOTES),
        bool(refine),
        bool(refine and chosen.get("thorough")),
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
