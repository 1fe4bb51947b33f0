"""`forestwalk train`."""

import argparse
from collections.abc import Collection
from dataclasses import fields

from ..training.settings import TrainSettings
from .options import add_source_options, source_options
from .progress import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="labelled recordings, or folders of them")
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write (.npz)")
    add("--overwrite", action="store_true", help="replace the model and its report if they exist")
    add_train_options(parser)
    add_source_options(parser)


def add_train_options(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add an option for each field of `TrainSettings`."""
    group = parser.add_argument_group("training")
    for setting in fields(TrainSettings):
        flag, text = "--" + setting.name.replace("_", "-"), setting.metadata["help"]
        if setting.name in without:
            continue
        if setting.type is bool:
            group.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default: {setting.default})" if setting.default else ""
            metavar = setting.metadata["metavar"]
            group.add_argument(flag, type=type(setting.default), metavar=metavar, help=text)


def train_settings(args: argparse.Namespace) -> TrainSettings:
    given = {setting.name: getattr(args, setting.name, None) for setting in fields(TrainSettings)}
    return TrainSettings(**{name: value for name, value in given.items() if value is not None})


def run(args: argparse.Namespace) -> None:
    """Train, and say how the model compares with the bundled one."""
    from ..training.trainer import train  # matplotlib takes a while to import

    with progress_bars() as progress:
        result = train(
            args.data,
            args.output,
            settings=train_settings(args),
            source=source_options(args),
            overwrite=args.overwrite,
            progress=progress,
        )
    print(f"Wrote {result.output} and {result.report}\n{result.verdict}")
