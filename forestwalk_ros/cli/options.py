"""Groups of options that several commands share."""

import argparse
from dataclasses import fields
from typing import Any

from ..recordings import SourceOptions

_ESTIMATOR = (
    ("preset", str, "NAME", "a named trade of speed against accuracy"),
    (
        "method",
        str.lower,
        "NAME",
        "gfw, rfw, gfj, rfj (greedy or random, walks or jumps), votes or parts",
    ),
    ("trees", int, "N", "trees per joint"),
    ("steps", int, "N", "steps per joint"),
    ("step_size", float, "METRES", "the length of a step"),
    ("votes", int, "N", "the most votes gathered per joint"),
    ("refine", bool, None, "refine the whole pose (default: yes, unless a method is named)"),
    ("seed", int, "N", "the seed of the random methods (default: 0)"),
    ("min_depth", float, "METRES", "ignore what is nearer"),
    ("max_depth", float, "METRES", "ignore what is farther"),
    ("max_people", int, "N", "the most people in a frame, nearest first"),
)


def add_source_options(parser: argparse.ArgumentParser, labels: bool = True) -> None:
    """Add an option for each field of `SourceOptions`; without `labels`, only those for depth."""
    depth_group = parser.add_argument_group("reading depth")
    label_group = parser.add_argument_group("reading labels")
    for option in fields(SourceOptions):
        is_label = option.name.startswith("label")
        if is_label and not labels:
            continue
        group = label_group if is_label else depth_group
        flag, text, metavar = _flag(option.name), *option.metadata.values()
        if isinstance(option.default, bool):
            action = argparse.BooleanOptionalAction
            group.add_argument(flag, action=action, default=option.default, help=text)
        else:
            kind = float if option.type in (float, float | None) else str
            text += f" (default: {option.default:g})" if option.default else ""
            group.add_argument(flag, type=kind, default=option.default, metavar=metavar, help=text)


def source_options(args: argparse.Namespace) -> SourceOptions:
    names = [option.name for option in fields(SourceOptions) if hasattr(args, option.name)]
    return SourceOptions(**{name: getattr(args, name) for name in names})


def add_estimator_options(parser: argparse.ArgumentParser) -> None:
    """Add the keyword arguments of `PoseEstimator`; the model is each command's own matter."""
    group = parser.add_argument_group("estimator (defaults: those of PoseEstimator)")
    for name, kind, metavar, text in _ESTIMATOR:
        if kind is bool:
            group.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(_flag(name), type=kind, metavar=metavar, help=text)


def estimator_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `PoseEstimator` that the user gave."""
    given = {name: getattr(args, name) for name, *_ in _ESTIMATOR}
    return {name: value for name, value in given.items() if value is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
