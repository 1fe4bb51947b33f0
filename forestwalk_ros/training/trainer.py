"""A whole training run: recordings in; a model and a report on held-out recordings out."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.files import PathLike, bundled, check_output
from ..core.progress import Progress, silent
from ..core.skeleton import JOINTS, load_skeleton
from ..evaluation.evaluate import Evaluation, counted, evaluate
from ..evaluation.examples import Example, read_examples
from ..evaluation.report import write_report
from ..evaluation.summary import verdict
from ..modelfile.model import Model
from ..pipeline import PoseEstimator
from ..recordings import SourceOptions, find_recordings
from ..recordings.labels import input_files
from .checkpoint import discard_checkpoint
from .forests.fitting import fit
from .settings import TrainSettings


class TrainResult(NamedTuple):
    """What `train` wrote, and how the model scored on the recordings in `held_out`."""

    model: Model
    output: Path
    report: Path
    held_out: list[Path]
    evaluation: Evaluation
    verdict: str  # one or two sentences: is the new model better than the bundled one?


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

    Finished trees wait in `<output>.partial`, where the same call finds them after a crash.
    """
    output = Path(output)
    report, partial = output.parent / f"{output.stem}.report.html", Path(f"{output}.partial")
    paths = find_recordings(recordings)
    inputs = [*input_files(paths, source), settings.skeleton]
    if settings.adapt:
        inputs.append(bundled("models"))
    for path in (output, report):
        check_output(path, overwrite, inputs)
    skeleton = load_skeleton(settings.skeleton)
    training, held_out = split_recordings(paths, settings)

    def examples(stage: str, paths: list[Path]) -> Iterator[Example]:
        for path, within in counted(stage, paths, progress):
            yield from read_examples(path, skeleton, source, within)

    deque(examples("checking", held_out), 0)  # a fault in these should not wait for the trees
    model = fit(examples("reading", training), settings, progress, partial)
    model.save(output, overwrite)
    discard_checkpoint(partial)

    estimators = {"new model": PoseEstimator(model)}
    if set(model.skeleton.names) <= set(JOINTS):
        estimators["bundled model"] = PoseEstimator()
    scored = held_out or training[:1]
    evaluation = evaluate(estimators, scored, source=source, progress=progress)
    caveat = "" if held_out else " Nothing was held out: this is its score on what it learned from."
    title = f"{output.name} on {'held-out recordings' if held_out else 'its own training data'}"
    write_report(report, evaluation, title=title, notes=model.notes, overwrite=overwrite)
    return TrainResult(model, output, report, held_out, evaluation, verdict(evaluation) + caveat)


def split_recordings(paths: list[Path], settings: TrainSettings) -> tuple[list[Path], list[Path]]:
    """Whole recordings are held out, since neighbouring frames are all but equal."""
    count = min(max(round(settings.holdout * len(paths)), settings.holdout > 0), len(paths) - 1)
    held = np.random.default_rng(settings.seed).permutation(len(paths))[:count]
    held_out = [paths[index] for index in sorted(held)]
    return [path for path in paths if path not in held_out], held_out
