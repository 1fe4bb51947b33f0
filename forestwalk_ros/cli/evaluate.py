"""`forestwalk evaluate`."""

import argparse
import json
import sys
from pathlib import Path

from ..estimator import PoseEstimator
from ..files import check_output
from ..training.evaluation import CENTRE_GUESS, THROUGH, evaluate
from ..training.summary import as_text
from .options import add_estimator_options, add_source_options, estimator_settings, source_options
from .progress import progress_bars

_BUNDLED = "bundled"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="labelled recordings, or folders of them")
    add(
        "--model",
        action="append",
        help=f"a model file, or '{_BUNDLED}' (the default); repeat it to compare models",
    )
    add(
        "--through",
        type=str.lower,
        choices=THROUGH,
        default="locate",
        help="locate on each labelled body alone (the default), or detect or track on whole frames",
    )
    add("--align", action="store_true", help="first remove each subject's mean offset per joint")
    add("--threshold", type=float, metavar="METRES", help="default: 0.1; for a hand, 0.02")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--report", metavar="HTML", help="also write plots and the worst frames to this file")
    add("--overwrite", action="store_true", help="replace the report if it exists")
    add_estimator_options(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.report:
        from ..training.report import write_report  # matplotlib takes a while to import

        check_output(args.report, args.overwrite)
    settings, models = estimator_settings(args), list(dict.fromkeys(args.model or [_BUNDLED]))
    estimators = {
        name: PoseEstimator(None if model == _BUNDLED else model, **settings)
        for name, model in zip(_short_names(models), models, strict=True)
    }
    with progress_bars() as progress:
        evaluation = evaluate(
            estimators,
            args.data,
            through=args.through,
            align=args.align,
            threshold=args.threshold,
            source=source_options(args),
            progress=progress,
        )
    print(json.dumps(evaluation.to_dict(), indent=2) if args.json else as_text(evaluation))
    if args.report:
        notes = {f"settings of {name}": _settings(one) for name, one in estimators.items()}
        write_report(args.report, evaluation, notes=notes, overwrite=args.overwrite)
        print(f"Wrote {args.report}", file=sys.stderr)


def _short_names(models: list[str]) -> list[str]:
    names = [Path(model).name for model in models]
    if len({*names, CENTRE_GUESS}) > len(names):
        return names
    return [model if model == _BUNDLED else str(Path(model).absolute()) for model in models]


def _settings(estimator: PoseEstimator) -> str:
    names = ("method", "trees", "steps", "step_size", "seed")
    return ", ".join(f"{name} {getattr(estimator.settings, name)}" for name in names)
