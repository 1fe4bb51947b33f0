"""Running models over labelled recordings, and keeping how far they miss."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import RecordingError, SettingError
from ..core.files import PathLike
from ..core.progress import Progress, each_with_progress, silent
from ..core.settings import check, setting
from ..core.skeleton import Skeleton
from ..pipeline import PoseEstimator
from ..recordings import Frame, SourceOptions, find_recordings, open_recording
from ..recordings.checkup import Checkup
from .cutout import body_centre
from .examples import Example, LabelledFrame, read_frames
from .scores import Score, aligned, score

CENTRE_GUESS = "centre guess"
WORST_FRAMES = 12
_SAME_PERSON = 0.25  # of the skeleton's size, between the centres of an estimate and its labels


class Miss(NamedTuple):
    """An example with the first model's joints, None if it missed the person, and their error."""

    error: float
    example: Example
    joints: np.ndarray | None
    surroundings: np.ndarray  # the whole frame's depth


@dataclass(frozen=True)
class Scoring:
    """How models are scored. Each field is also an option of `evaluate`."""

    through: str = setting(
        "locate",
        "locate on each labelled body alone, or detect or track on whole frames",
        choices=("locate", "detect", "track"),
    )
    fixed_frame: str = setting("", "a TF frame at rest with z up, as for run", "FRAME")
    align: bool = setting(False, "first remove each subject's mean offset per joint")
    threshold: float | None = setting(None, "default: 0.1; for a hand, 0.02", "METRES", 1e-4, 10)

    def __post_init__(self) -> None:
        check(self)
        if self.fixed_frame and self.through == "locate":
            raise SettingError("a fixed frame applies only through detect or track")


class Evaluation:
    """Models side by side on the same bodies, scored on the joints that all have.

    Against joints that are `model_labelled`, the figures tell agreement and not accuracy.
    """

    def __init__(self, skeleton: Skeleton, *, model_labelled: bool = False, **scoring: Any) -> None:
        self.model_labelled = model_labelled
        self.skeleton, self.scoring = skeleton, Scoring(**scoring)
        self.threshold = self.scoring.threshold or (0.1 if skeleton.size >= 1 else 0.02)
        self.recordings: list[str] = []
        self.faults: dict[str, str] = {}  # by recording: what seems wrong with its camera's set-up
        self._shared = set(skeleton.names)
        self._subjects: list[str] = []
        self._offsets: dict[str, list[np.ndarray]] = defaultdict(list)  # an array per recording
        self._worst: list[tuple[float, float, Miss]] = []  # a heap, with the best of them on top
        self._lots = np.random.default_rng(0)  # for ties, as between people who were missed

    def add(
        self,
        recording: PathLike,
        estimators: Mapping[str, PoseEstimator],
        source: SourceOptions = SourceOptions(),
        progress: Progress = silent,
    ) -> None:
        """Score one more recording. The names of `estimators` must be the same in every call."""
        opened, fault = open_recording(recording, source), ""
        opened.place(fixed_frame=self.scoring.fixed_frame)
        checkup = Checkup(opened, next(iter(estimators.values())))

        def frames() -> Iterator[LabelledFrame]:
            nonlocal fault
            for frame, examples in read_frames(opened, self.skeleton, progress):
                fault = checkup.see(frame)
                yield frame, examples

        try:
            self.add_frames(str(recording), frames(), estimators)
        except RecordingError as error:
            if fault:
                raise RecordingError(f"{fault}. That may be why {error}") from error
            raise
        if fault:
            self.faults[str(recording)] = fault

    def add_frames(
        self, title: str, frames: Iterable[LabelledFrame], estimators: Mapping[str, PoseEstimator]
    ) -> None:
        """As `add`, for frames that come from anywhere."""
        self._shared.intersection_update(*(one.joint_names for one in estimators.values()))
        if not self._shared:
            raise SettingError("the models have no joint in common, so they cannot be compared")
        runners = {name: _Runner(one, self) for name, one in estimators.items()}
        offsets: dict[str, list[np.ndarray]] = {name: [] for name in [*runners, CENTRE_GUESS]}
        subjects = []
        for frame, examples in frames:
            found = {name: runner.joints(frame, examples) for name, runner in runners.items()}
            for index, example in enumerate(examples):
                guesses = {name: joints[index] for name, joints in found.items()}
                self._remember(example, next(iter(guesses.values())), frame)
                guesses[CENTRE_GUESS] = body_centre(example.depth, example.camera)
                for name, guess in guesses.items():
                    offsets[name].append((np.inf if guess is None else guess) - example.joints)
                subjects.append(example.subject)
        shape = -1, len(self.skeleton.names), 3
        for name, rows in offsets.items():
            self._offsets[name].append(np.array(rows, np.float32).reshape(shape))
        self._subjects += subjects
        self.recordings.append(title)

    @property
    def bodies(self) -> int:
        """How many labelled bodies were scored."""
        return len(self._subjects)

    @property
    def worst(self) -> list[Miss]:
        """The first model's largest mean errors before alignment, the largest first."""
        return [miss for *_, miss in sorted(self._worst, reverse=True)]

    def scores(self, align: bool | None = None) -> dict[str, Score]:
        """Each model's figures, and last those of guessing the body's centre for every joint."""
        offsets = {name: np.concatenate(parts) for name, parts in self._offsets.items()}
        is_labelled = ~np.isnan(offsets[CENTRE_GUESS][..., 0]).all(axis=0)
        names = self.skeleton.names
        columns = [j for j, name in enumerate(names) if is_labelled[j] and name in self._shared]
        if not columns:
            raise SettingError("none of the joints that the models share is labelled")
        subjects = np.array(self._subjects)
        if self.scoring.align if align is None else align:
            offsets = {name: aligned(rows, subjects) for name, rows in offsets.items()}
        return {
            name: score(rows[:, columns], subjects, [names[j] for j in columns], self.threshold)
            for name, rows in offsets.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """The first model's figures, with those of the others beside them."""
        raw = self.scores(align=False)
        first, *others, guess = (
            {"model": name, **figures.to_dict(), "raw": raw[name].to_dict()}
            for name, figures in self.scores().items()
        )
        return {
            "through": self.scoring.through,
            "aligned": self.scoring.align,
            "threshold": self.threshold,
            "recordings": len(self.recordings),
            "bodies": self.bodies,
            **first,
            "other_models": others,
            "centre_guess": guess,
        }

    def _remember(self, example: Example, joints: np.ndarray | None, frame: Frame) -> None:
        errors = np.linalg.norm((np.inf if joints is None else joints) - example.joints, axis=1)
        errors = errors[~np.isnan(errors)]
        error = float(errors.mean()) if len(errors) else 0.0
        entry = error, self._lots.random(), Miss(error, example, joints, frame.depth)
        (heapq.heappush if len(self._worst) < WORST_FRAMES else heapq.heappushpop)(
            self._worst, entry
        )


class _Runner:
    """One estimator on one recording, answering in the rows of the evaluation's skeleton."""

    def __init__(self, estimator: PoseEstimator, evaluation: Evaluation) -> None:
        self._through, self._size = evaluation.scoring.through, evaluation.skeleton.size
        pipeline = estimator.pipeline
        self._pipeline = pipeline.for_video() if self._through == "track" else pipeline
        own = estimator.joint_names
        self._rows = [own.index(name) if name in own else -1 for name in evaluation.skeleton.names]

    def joints(self, frame: Frame, examples: Sequence[Example]) -> list[np.ndarray | None]:
        """The estimate for each example; None where the person was missed."""
        if self._through == "locate":
            people = [self._pipeline.locate(one.depth, one.camera) for one in examples]
            return [None if person is None else self._in_rows(person.joints) for person in people]
        if not examples and self._through == "detect":
            return []
        found = self._pipeline.process(frame.for_pipeline()).people
        return self._matched([self._in_rows(person.joints) for person in found], examples)

    def _in_rows(self, joints: np.ndarray) -> np.ndarray:
        return np.vstack([joints, np.full(3, np.nan)])[self._rows]

    def _matched(
        self, found: list[np.ndarray], examples: Sequence[Example]
    ) -> list[np.ndarray | None]:
        from scipy.optimize import linear_sum_assignment

        reach = _SAME_PERSON * self._size
        distances = np.full((len(examples), len(found)), reach)
        for row, column in np.ndindex(*distances.shape):
            offsets = found[column] - examples[row].joints
            if len(known := offsets[~np.isnan(offsets[:, 0])]):
                distances[row, column] = min(np.linalg.norm(known.mean(axis=0)), reach)
        pairs = zip(*linear_sum_assignment(distances), strict=True)
        match = {row: found[column] for row, column in pairs if distances[row, column] < reach}
        return [match.get(row) for row in range(len(examples))]


def evaluate(
    estimators: Mapping[str, PoseEstimator],
    recordings: Iterable[PathLike],
    *,
    source: SourceOptions = SourceOptions(),
    progress: Progress = silent,
    **scoring: Any,
) -> Evaluation:
    """Score named estimators, by the first one's skeleton. `scoring` are `Scoring`'s fields."""
    evaluation = Evaluation(next(iter(estimators.values())).skeleton, **scoring)
    for path, within in each_with_progress("evaluating", find_recordings(recordings), progress):
        evaluation.add(path, estimators, source, within)
    return evaluation
