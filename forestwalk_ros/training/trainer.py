"""A whole training run: recordings in; a model and a report on what was held out, out."""

import logging
from collections import deque
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..core.errors import SettingError
from ..core.files import PathLike, bundled, check_output
from ..core.progress import Progress, silent
from ..core.skeleton import load_skeleton
from ..evaluation.evaluate import Evaluation
from ..evaluation.report import write_report
from ..modelfile.model import Model
from ..recordings import SourceOptions, find_recordings
from ..recordings.labels import SELF, input_files
from .checkpoint import discard_checkpoint
from .forests.fitting import fit as fit
from .lessons import Lessons, split_recordings
from .place import read_place
from .settings import TREE_SIZES, TrainSettings
from .verdicts import judge_on_people, judge_on_place


class TrainResult(NamedTuple):
    """What `train` wrote, and how the model scored on the recordings in `held_out`."""

    model: Model
    output: Path
    report: Path
    held_out: list[Path]
    evaluation: Evaluation
    verdict: str  # a few sentences: is the new model better than the bundled one, and where not?


def train(
    recordings: Iterable[PathLike],
    output: PathLike,
    *,
    settings: TrainSettings = TrainSettings(),
    source: SourceOptions = SourceOptions(),
    overwrite: bool = False,
    progress: Progress = silent,
) -> TrainResult:
    """Write the model to `output`, and `<its stem>.report.html` beside it.

    Finished work waits in `<output>.partial`, where the same call finds it after a crash.
    """
    output = Path(output)
    report, partial = output.parent / f"{output.stem}.report.html", Path(f"{output}.partial")
    paths = find_recordings(recordings)
    inputs = [*input_files(paths, source), settings.skeleton, settings.cameras]
    if settings.adapt or settings.empty:
        inputs.append(bundled("models"))
    for path in (output, report):
        check_output(path, overwrite, inputs)
    _check(settings, source)

    held_out: list[Path] = []
    if settings.empty:
        from .networks.tuning import fit_to_place  # which imports torch

        place = read_place(paths, settings, source, progress)
        model = fit_to_place(place, settings, progress, partial)
        judgement = judge_on_place(model, place, progress)
    else:
        lessons = Lessons(load_skeleton(settings.skeleton), settings, source)
        training, held_out = split_recordings(paths, settings)
        if not lessons.is_model_labelled:  # a fault in their labels should not wait for the trees
            deque(lessons.examples("checking", held_out, progress), 0)
        model = lessons.learn(training, progress, partial)
        judgement = judge_on_people(model, lessons, training, held_out, progress)
    model.save(output, overwrite)
    discard_checkpoint(partial)

    evaluation, findings, facts = judgement
    title, notes = f"{output.name}: what training gave", facts | model.notes
    write_report(
        report, evaluation, title=title, findings=findings, notes=notes, overwrite=overwrite
    )
    return TrainResult(model, output, report, held_out, evaluation, " ".join(findings))


def _check(settings: TrainSettings, source: SourceOptions) -> None:
    if settings.empty and source.labels:
        raise SettingError("--empty says that nobody is in view, so it takes no --labels")
    is_labelled = not (settings.empty or str(source.labels).lower() == SELF)
    if is_labelled and (idle := settings.changed("fixed_frame", "cameras")):
        raise SettingError(f"{idle[0]} applies only with --empty or --labels self")
    if settings.empty and (missing := [name for name in ("torch", "onnx") if not find_spec(name)]):
        raise SettingError(
            f"--empty trains the networks, which needs {' and '.join(missing)}. Install the extra "
            "`networks`, as in pip install '.[networks]'; torch's CPU build will do"
        )
    if (settings.adapt or settings.empty) and (idle := settings.changed(*TREE_SIZES)):
        logging.getLogger("forestwalk_ros").warning(
            "adapting takes no number or size of trees, so these do nothing: %s",
            ", ".join(idle),
        )
