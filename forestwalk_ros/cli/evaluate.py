"""`forestwalk evaluate`."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from ..core.errors import SettingError
from ..core.files import bundled, check_output
from ..core.settings import declared
from ..evaluation.evaluate import CENTRE_GUESS, Scoring, evaluate
from ..evaluation.summary import as_text
from ..pipeline import PoseEstimator
from ..pose.settings import Options
from ..recordings import find_recordings
from ..recordings.labels import input_files
from ..training.settings import TrainSettings
from .options import add_estimator_options, add_options, add_source_options, given, source_options
from .progress import progress_bars
from .status import exit_status

_BUNDLED = "bundled"
# The first three are the estimator's and the scoring's options, and serve training too.
_NOT_OFFERED = (
    "trees",
    "seed",
    "fixed_frame",
    "holdout",
    "empty",
    "network_steps",
    "height",
    "pitch",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="labelled recordings, or folders of them")
    models = f"a model file, or '{_BUNDLED}' (the default); repeat it to compare models"
    add("--model", action="append", help=models)
    add_options(parser, declared(Scoring))
    add("--json", action="store_true", help="print the figures as JSON")
    add("--report", metavar="HTML", help="also write plots and the worst frames to this file")
    add("--overwrite", action="store_true", help="replace the report if it exists")
    folds = "for each subject, train on the others with the training options, and score that"
    add("--leave-one-subject-out", action="store_true", help=folds)
    add_estimator_options(parser)
    training = (s for s in declared(TrainSettings) if s.name not in _NOT_OFFERED)
    add_options(parser.add_argument_group("training"), training)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    """Score the models, print the figures, and return the exit status."""
    if args.report:
        from ..evaluation.report import write_report  # matplotlib takes a while to import

        inputs = input_files(find_recordings(args.data), source_options(args))
        inputs += [args.skeleton, *(args.model or ()), bundled("models")]
        check_output(args.report, args.overwrite, inputs)
    training = TrainSettings(**given(args, TrainSettings))
    settings, estimators = given(args, Options), _estimators(args, training)
    scoring = given(args, Scoring) | {"source": source_options(args)}
    with progress_bars() as progress:
        if args.leave_one_subject_out:
            from ..training.cross_validation import leave_one_subject_out

            evaluation = leave_one_subject_out(
                args.data, training, estimators, settings, progress=progress, **scoring
            )
        else:
            evaluation = evaluate(estimators, args.data, progress=progress, **scoring)
    print(json.dumps(evaluation.to_dict(), indent=2) if args.json else as_text(evaluation))
    if args.report:
        notes = {f"settings of {name}": _settings(one) for name, one in estimators.items()}
        write_report(args.report, evaluation, notes=notes, overwrite=args.overwrite)
        print(f"Wrote {args.report}", file=sys.stderr)
    return exit_status("; ".join(f"{name}: {fault}" for name, fault in evaluation.faults.items()))


def _estimators(args: argparse.Namespace, training: TrainSettings) -> dict[str, PoseEstimator]:
    training = replace(training, trees=TrainSettings.trees, seed=TrainSettings.seed, fixed_frame="")
    if training != TrainSettings() and not args.leave_one_subject_out:
        raise SettingError("the training options only apply with --leave-one-subject-out")
    default = [_BUNDLED] if training.skeleton == TrainSettings.skeleton else []
    models = list(dict.fromkeys(args.model or default))
    return {
        name: PoseEstimator(None if model == _BUNDLED else model, **given(args, Options))
        for name, model in zip(_short_names(models), models, strict=True)
    }


def _short_names(models: list[str]) -> list[str]:
    names = [Path(model).name for model in models]
    if len({*names, CENTRE_GUESS}) > len(names):
        return names
    return [model if model == _BUNDLED else str(Path(model).absolute()) for model in models]


def _settings(estimator: PoseEstimator) -> str:
    names = ("method", "trees", "steps", "step_size", "seed")
    return ", ".join(f"{name} {getattr(estimator.settings, name)}" for name in names)
