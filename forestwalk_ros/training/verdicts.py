"""What a new model has gained and lost against the bundled one, in figures and in sentences."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.progress import Progress, each_with_progress
from ..core.skeleton import JOINTS
from ..evaluation.evaluate import Evaluation
from ..evaluation.examples import subject_of
from ..evaluation.fixed_sets import BODIES, ROOMS, in_fixed_rooms, in_rooms, on_fixed_bodies
from ..evaluation.summary import comparison, verdict
from ..modelfile.model import Model
from ..pipeline import PoseEstimator
from ..synthetic.places.backdrops import peopled
from .lessons import Lessons
from .place import Place

NEW, BUNDLED = "new model", "bundled model"
PICTURES = 200  # of synthetic people in a place, to judge by
_LEARNERS = {"gfw": {"method": "gfw"}, "fast": {"preset": "fast"}}  # who gain by a model's labels
_NOTICEABLE = 0.01  # on the fixed sets, a smaller change comes and goes with the seed


class Judgement(NamedTuple):
    """The figures, the sentences that sum them up, and further facts for the report."""

    evaluation: Evaluation
    findings: list[str]
    facts: dict[str, str]


def judge_on_people(
    model: Model,
    lessons: Lessons,
    training: Sequence[Path],
    held_out: Sequence[Path],
    progress: Progress,
) -> Judgement:
    """On the held-out recordings, or for want of those on one that it learned from."""
    lessons = lessons.about(model.skeleton)  # without the joints that were never labelled
    estimators = {NEW: PoseEstimator(model)}
    if set(model.skeleton.names) <= set(JOINTS):
        estimators[BUNDLED] = PoseEstimator()
    for name, settings in _LEARNERS.items() if lessons.is_model_labelled else ():
        estimators[f"new {name}"] = PoseEstimator(model, **settings)
        estimators[f"bundled {name}"] = PoseEstimator(None, **settings)
    evaluation = Evaluation(model.skeleton, model_labelled=lessons.is_model_labelled)
    for path, within in each_with_progress("evaluating", held_out, progress):
        evaluation.add_frames(str(path), lessons.frames(path, within), estimators)
    held_out = held_out if evaluation.bodies else []  # a model may have found nobody to label
    for path, within in each_with_progress("evaluating", training, progress):
        if not evaluation.bodies:
            evaluation.add_frames(str(path), lessons.frames(path, within), estimators)
    findings = [
        _agreement(evaluation) if lessons.is_model_labelled else verdict(evaluation),
        _strangers(training, held_out),
    ]
    if model.notes["adapt"]:
        findings.append(_on_other_bodies(estimators))
    return Judgement(evaluation, findings, {})


def judge_on_place(model: Model, place: Place, progress: Progress) -> Judgement:
    """On the held-out frames as they are, and with synthetic people whom no model has seen."""
    estimators = {NEW: PoseEstimator(model), BUNDLED: PoseEstimator()}
    backdrops, rng = place.held_out or place.training, np.random.default_rng(0)
    progress("evaluating", 0, 2)
    new, bundled = (
        sum(bool(one.detect(b.depth, b.camera)) for b in backdrops) for one in estimators.values()
    )
    evaluation = in_rooms(estimators, "the place", peopled(rng, PICTURES, backdrops, held_out=True))
    progress("evaluating", 1, 2)
    findings = [
        f"With nobody there, {NEW} draws a skeleton in {new} of {len(backdrops)} frames, and "
        f"{BUNDLED} in {bundled}. Of {evaluation.bodies} synthetic people set into them, "
        f"{_misses(evaluation)}",
        "Those frames are the end of each recording, which was held out. No real person was scored."
        if place.held_out
        else "Nothing was held out: it learned from those frames. No real person was scored.",
    ]
    rooms = in_fixed_rooms(estimators)
    findings.append(
        f"Elsewhere, of {rooms.bodies} people in {ROOMS} fixed synthetic rooms, {_misses(rooms)}"
    )
    return Judgement(evaluation, [*findings, _on_other_bodies(estimators)], place.facts)


def _misses(evaluation: Evaluation) -> str:
    new, bundled, _ = evaluation.scores().values()
    return (
        f"it misses {new.missed} against {bundled.missed}, and in their joints it is "
        f"{comparison(new.accuracy, bundled.accuracy, BUNDLED)}."
    )


def _agreement(evaluation: Evaluation) -> str:
    shares = {name: score.accuracy for name, score in evaluation.scores().items()}
    names = {name: name for name in _LEARNERS} | {"the default": "model"}
    changes = (
        f"{label} from {shares[f'bundled {name}']:.3f} to {shares[f'new {name}']:.3f}"
        for label, name in names.items()
    )
    return (
        f"Agreement with the model-labelled joints went, for {', for '.join(changes)}. That shows "
        "how near each has come to its teacher, and not whether either is right."
    )


def _strangers(training: Sequence[Path], held_out: Sequence[Path]) -> str:
    if not held_out:
        return "Nothing was held out: this is its score on what it learned from."
    subjects = sorted({subject_of(path) for path in held_out})
    if subjects == [subject_of(training[0])]:
        return (
            f"By their names all recordings are of one subject, {subjects[0]}, so it was also "
            "trained on the person that it is scored on: a stranger will get less."
        )
    return f"It is scored on {', '.join(subjects)}, of whom by their names it saw no recording."


def _on_other_bodies(estimators: Mapping[str, PoseEstimator]) -> str:
    new, bundled = (on_fixed_bodies(estimators[name]) for name in (NEW, BUNDLED))
    change = f"has lost {bundled - new:.3f}" if bundled - new > _NOTICEABLE else "has kept up"
    return (
        f"On {BODIES} fixed synthetic bodies in all poses it {change}: {new:.3f} against "
        f"{bundled:.3f}, each with its own places for the joints."
    )
