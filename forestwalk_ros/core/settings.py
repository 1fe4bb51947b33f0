"""Settings, declared once as the fields of a dataclass.

Keyword checks, command options and node parameters all derive from `declared`.
"""

from collections.abc import Collection
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

from .errors import SettingError


class Setting(NamedTuple):
    """One field. A default of None leaves the value to whoever reads it."""

    name: str
    kind: type
    default: Any
    help: str
    metavar: str | None = None
    range: tuple[Any, ...] = ()  # of a number: the least and the most
    choices: Collection[str] = ()  # of a text, in lower case

    def checked(self, value: Any) -> Any:
        """`value` in this setting's type, or a SettingError that says what it may be."""
        if value is None and self.default is None:
            return None
        if self.choices:
            if not isinstance(value, str) or value.lower() not in self.choices:
                names = ", ".join(self.choices)
                raise SettingError(f"{self.name} must be one of {names}, not {value!r}")
            return value.lower()
        if self.kind is bool:
            if value not in (True, False):
                raise SettingError(f"{self.name} must be True or False, not {value!r}")
            return bool(value)
        if self.range:
            return (whole_number if self.kind is int else number)(self.name, value, *self.range)
        return value


def setting(
    default: Any, text: str, metavar: str | None = None, *limits: float, choices: Collection = ()
) -> Any:
    """A dataclass field with its help, its placeholder in `--help`, and its range or choices."""
    metadata = {"help": text, "metavar": metavar, "range": limits, "choices": choices}
    return field(default=default, metadata=metadata)


def declared(group: Any) -> list[Setting]:
    """The settings of a dataclass. Each one's type is its annotation, less `| None`."""
    own: Any = fields(group)
    return [Setting(f.name, (*get_args(f.type), f.type)[0], f.default, **f.metadata) for f in own]


def check(values: Any) -> None:
    """For `__post_init__`: check each field, and store it in its declared type."""
    for one in declared(values):
        object.__setattr__(values, one.name, one.checked(getattr(values, one.name)))


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int, or a SettingError that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise SettingError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a float, or a SettingError that names it."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)
