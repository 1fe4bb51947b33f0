"""Groups of options that several commands share."""

import argparse
from collections.abc import Iterable
from typing import Any

from ..core.files import bundled
from ..core.rig import Rig, load_rig
from ..core.settings import Setting, declared
from ..pose.settings import Options
from ..recordings import SourceOptions

_BUNDLED = {"skeleton": "config/skeletons", "label_map": "config/labels"}  # a name, or a file


def add_options(group: Any, settings: Iterable[Setting]) -> None:
    """Add an option for each setting to a parser or an argument group."""
    for one in settings:
        flag, how = "--" + one.name.replace("_", "-"), {"default": one.default, "help": one.help}
        if one.kind is bool:
            how["action"] = argparse.BooleanOptionalAction
        else:
            kind = str.lower if one.choices else one.kind if one.kind in (int, float) else str
            listed = "{" + ",".join(one.choices) + "}" if one.choices else one.metavar
            how |= {"type": kind, "metavar": listed}
            how["help"] += f": {bundled_names(one.name)}" if one.name in _BUNDLED else ""
            how["action"] = _Joined if one.name == "depth_topic" else "store"
            how["help"] += f" (default: {one.default})" if one.default else ""
        group.add_argument(flag, **how)


def bundled_names(setting: str) -> str:
    """The names that a setting takes in place of a file, for its help."""
    return ", ".join(sorted(path.stem for path in bundled(_BUNDLED[setting]).glob("*.yaml")))


class _Joined(argparse.Action):
    """An option that is repeated adds to a list with commas."""

    def __call__(self, _: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        setattr(args, self.dest, ",".join(filter(None, [getattr(args, self.dest), value])))


def given(args: argparse.Namespace, settings: type) -> dict[str, Any]:
    """The values that `args` holds for the fields of a dataclass."""
    values = {one.name: vars(args).get(one.name) for one in declared(settings)}
    return {name: value for name, value in values.items() if value is not None}


def add_source_options(parser: argparse.ArgumentParser, labels: bool = True) -> None:
    """Add an option for each field of `SourceOptions`; without `labels`, only those for depth."""
    for title, is_label in (("reading depth", False), ("reading labels", True))[: 1 + labels]:
        own = (one for one in declared(SourceOptions) if one.name.startswith("label") == is_label)
        add_options(parser.add_argument_group(title), own)


def source_options(args: argparse.Namespace) -> SourceOptions:
    """How the user asked for recordings to be read."""
    return SourceOptions(**given(args, SourceOptions))


def add_estimator_options(parser: argparse.ArgumentParser) -> None:
    """Add the keyword arguments of `PoseEstimator`; the model is each command's own matter."""
    group = parser.add_argument_group("estimator (defaults: those of PoseEstimator)")
    add_options(group, declared(Options))


def estimator_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `PoseEstimator` that the user gave."""
    return given(args, Options)


def add_rig_option(parser: argparse.ArgumentParser) -> None:
    """Add `--cameras`."""
    text = (
        "which cameras to fuse and where they are, as calibrate writes it (default: the bag's TF)"
    )
    parser.add_argument("--cameras", metavar="YAML", help=text)


def rig_of(args: argparse.Namespace) -> Rig | None:
    """The file that `--cameras` names, if it does."""
    return load_rig(args.cameras) if args.cameras else None
