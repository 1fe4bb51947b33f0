"""Declares ROS parameters with their descriptions and ranges, and checks what users give."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from ..core.errors import SettingError
from ..core.settings import Setting

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list of texts",
}
_UNITS = {"METRES": ", in metres", "DEGREES": ", in degrees"}  # by a setting's metavar
_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Spec:
    """One parameter. Its type is its default's."""

    name: str
    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: Sequence[str] = ()
    read_only: bool = False

    @classmethod
    def of(cls, setting: Setting, read_only: bool = False) -> "Spec":
        """The parameter for a setting. None is no ROS value, so 0, "" or `auto` stands for it."""
        name, kind, default, text, metavar, limits, choices = setting
        text = f"{text[0].upper()}{text[1:]}{_UNITS.get(metavar or '', '')}."
        if kind is float:
            low, high = limits or (-_LARGEST, _LARGEST)
            limits = low, min(high, _LARGEST)
        if default is None and (choices or kind is bool):
            default, choices = "auto", ("auto", *(choices or ("true", "false")))
        elif default is None and limits:
            default, limits, text = kind(), (0, limits[1]), f"{text} 0: the default."
        default = "" if default is None else default
        return cls(name, default, text, limits or None, tuple(choices), read_only)

    def checked(self, value: Any) -> Any:
        """The value in this parameter's type: `roll:=90` is 90.0, and `method:=GFW` is gfw."""
        kind = type(self.default)
        if kind in (int, float) and type(value) in (int, float) and value % 1 == 0:
            value = kind(value)
        elif "true" in self.choices and isinstance(value, bool):
            value = str(value)
        elif kind is list and isinstance(value, str):
            value = [value]
        if type(value) is not kind or (kind is list and not all(isinstance(v, str) for v in value)):
            raise SettingError(f"{self.name} takes {_KINDS[kind]}, not {value!r:.60}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise SettingError(f"{self.name} is from {low} to {high}, not {value}")
        if self.choices:
            matches = [choice for choice in self.choices if choice.lower() == value.strip().lower()]
            if not matches:
                raise SettingError(f"{self.name} is {self._choice_text}, not {value!r:.60}")
            return matches[0]
        return value

    def descriptor(self) -> ParameterDescriptor:
        """What `ros2 param describe` shows."""
        kind = type(self.default)
        descriptor = ParameterDescriptor(
            description=self.description,
            additional_constraints=self._choice_text,
            read_only=self.read_only,
            # Or rclpy would refuse what `checked` converts.
            dynamic_typing=kind in (float, list) or "true" in self.choices,
        )
        if self.limits:
            low, high = map(kind, self.limits)
            if kind is int:
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
            else:
                allowed = FloatingPointRange(from_value=low, to_value=high)
                descriptor.floating_point_range = [allowed]
        return descriptor

    @property
    def _choice_text(self) -> str:
        return f"one of {', '.join(self.choices)}" if self.choices else ""


def changes_to(specs: Sequence[Spec], parameters: Sequence[Any]) -> dict[str, Any]:
    """The checked values by name, of those parameters that have a spec."""
    named = {spec.name: spec for spec in specs}
    return {one.name: named[one.name].checked(one.value) for one in parameters if one.name in named}


def declare(node: Node, specs: Sequence[Spec]) -> dict[str, Any]:
    """Declare the parameters, and return their checked values by name."""
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    values = {}
    for spec in specs:
        value = given.pop(spec.name, None)
        values[spec.name] = spec.default if value is None else spec.checked(value)
        # rclpy cannot tell the type of an empty list.
        declared = [""] if values[spec.name] == [] else values[spec.name]
        node.declare_parameter(spec.name, declared, spec.descriptor(), ignore_override=True)
    for name in given:  # a file for `/**` also holds other nodes' parameters, so only near misses
        for meant in get_close_matches(name.lower(), values, n=1, cutoff=0.8):
            node.get_logger().warning(f"there is no parameter {name}; did you mean {meant}?")
    return values
