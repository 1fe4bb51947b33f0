"""The people whom a run learns from and is judged on, with their own labels or with a model's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import SettingError
from ..core.progress import Progress, each_with_progress
from ..core.skeleton import Skeleton
from ..evaluation.examples import Example, LabelledFrame, read_frames, subject_of
from ..modelfile.model import Model
from ..recordings import SourceOptions, open_recording
from ..recordings.labels import SELF
from .forests.fitting import fit
from .self_labels import self_labelled
from .settings import TrainSettings

_FEWER_POSES = 3  # times; the refinement has little to learn from a teacher that is built on it


class Lessons:
    """Reads recordings as `source` says."""

    def __init__(self, skeleton: Skeleton, settings: TrainSettings, source: SourceOptions) -> None:
        self._skeleton, self._settings, self._source = skeleton, settings, source
        self.is_model_labelled = str(source.labels).lower() == SELF
        if self.is_model_labelled and not settings.adapt:
            raise SettingError("--labels self needs --adapt: new trees would know only these poses")

    def about(self, skeleton: Skeleton) -> "Lessons":
        """The same, with the joints of another skeleton."""
        return Lessons(skeleton, self._settings, self._source)

    def learn(
        self, paths: Sequence[Path], progress: Progress, checkpoints: Path | None = None
    ) -> Model:
        """A model from the people in these recordings."""
        settings, examples = self._settings, self.examples("reading", paths, progress)
        if not self.is_model_labelled:
            return fit(examples, settings, progress, checkpoints)
        poses = -(-settings.refine_poses // _FEWER_POSES)
        fewer = replace(settings, refine_poses=poses)
        model = fit(examples, fewer, progress, checkpoints, is_model_labelled=True)
        model.notes["labels"] = "model-labelled"
        return model

    def frames(self, path: Path, progress: Progress) -> Iterator[LabelledFrame]:
        """The frames of one recording, with their labelled bodies."""
        if self.is_model_labelled:
            return self_labelled(path, self._source, self._settings, progress)
        return read_frames(open_recording(path, self._source), self._skeleton, progress)

    def examples(self, stage: str, paths: Sequence[Path], progress: Progress) -> Iterator[Example]:
        """The labelled bodies of them all."""
        for path, within in each_with_progress(stage, paths, progress):
            for _, examples in self.frames(path, within):
                yield from examples


def split_recordings(paths: list[Path], settings: TrainSettings) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those held out: whole subjects, or of one subject whole recordings."""
    subjects = [subject_of(path) for path in paths]
    groups = subjects if len(set(subjects)) > 1 else list(map(str, paths))
    sizes = Counter(groups)
    if not settings.holdout or len(sizes) < 2:
        return paths, []
    # The smallest go first, or whoever made most of the recordings might take them all along.
    shuffled = np.random.default_rng(settings.seed).permutation(list(sizes)).tolist()
    order = sorted(shuffled, key=sizes.__getitem__)
    totals = np.cumsum([sizes[group] for group in order[:-1]])
    held = order[: 1 + np.abs(totals - settings.holdout * len(paths)).argmin()]
    held_out = [path for path, group in zip(paths, groups, strict=True) if group in held]
    return [path for path in paths if path not in held_out], held_out
