"""`forestwalk train`."""

import argparse

from ..core.settings import declared
from ..training.settings import TrainSettings
from .options import add_options, add_source_options, given, source_options
from .progress import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="recordings, or folders of them")
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write (.npz)")
    add("--overwrite", action="store_true", help="replace the model and its report if they exist")
    add_options(parser.add_argument_group("training"), declared(TrainSettings))
    add_source_options(parser)


def run(args: argparse.Namespace) -> None:
    """Train, and say how the model compares with the bundled one."""
    from ..training.trainer import train  # matplotlib takes a while to import

    settings, source = TrainSettings(**given(args, TrainSettings)), source_options(args)
    options = {"settings": settings, "source": source, "overwrite": args.overwrite}
    with progress_bars() as progress:
        result = train(args.data, args.output, progress=progress, **options)
    print(f"Wrote {result.output} and {result.report}\n{result.verdict}")
