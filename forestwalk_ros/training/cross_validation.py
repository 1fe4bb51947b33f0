"""How well training on these recordings carries over to a person it has not seen."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..core.errors import RecordingError
from ..core.files import PathLike
from ..core.progress import Progress, each_with_progress, silent
from ..core.skeleton import load_skeleton
from ..evaluation.evaluate import Evaluation
from ..evaluation.examples import subject_of
from ..pipeline import PoseEstimator
from ..recordings import SourceOptions, find_recordings
from .lessons import Lessons
from .settings import TrainSettings

TRAINED = "trained model"


def leave_one_subject_out(
    recordings: Iterable[PathLike],
    settings: TrainSettings,
    others: Mapping[str, PoseEstimator],
    estimator_settings: Mapping[str, Any],
    *,
    source: SourceOptions = SourceOptions(),
    progress: Progress = silent,
    **scoring: Any,
) -> Evaluation:
    """Score each subject with a model trained on all the rest, and with `others` beside it.

    The trained models run with `estimator_settings` and are thrown away. `scoring`: see `Scoring`.
    With the labels `self` they learn from model labels, and are scored on the recordings' own.
    """
    paths, skeleton = find_recordings(recordings), load_skeleton(settings.skeleton)
    subjects = sorted({subject_of(path) for path in paths})
    if len(subjects) < 2:
        raise RecordingError(
            f"leaving one subject out takes two or more, but every recording is of "
            f"{subjects[0]!r}. Start each name with its subject, as in ann_walk and bob_walk"
        )
    evaluation = Evaluation(skeleton, **scoring)
    lessons = Lessons(skeleton, settings, source)
    truth = replace(source, labels=None) if lessons.is_model_labelled else source

    def fold(subject: str) -> None:
        def report(stage: str, done: int, total: int) -> None:
            progress(f"without {subject}: {stage}", done, total)

        own = [path for path in paths if subject_of(path) == subject]
        model = lessons.learn([path for path in paths if path not in own], report)
        trained = PoseEstimator(model, **estimator_settings)
        for path, within in each_with_progress("evaluating", own, report):
            evaluation.add(path, {TRAINED: trained, **others}, truth, within)

    for subject in subjects:
        fold(subject)
    return evaluation
