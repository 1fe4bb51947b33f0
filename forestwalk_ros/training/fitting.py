"""From labelled bodies to a model."""

import logging
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
import numpy as np

from .. import __version__
from ..errors import RecordingError
from ..forest.grow import Crops, Limits
from ..forest.model import Model, load_model
from ..forest.tree import Tree
from ..progress import Progress, silent
from ..skeleton import load_skeleton
from .adapt import adapt_tree
from .checkpoint import Checkpoint
from .patches import augmented, labelled_patches, pack
from .sampling import draw_samples, train_tree
from .settings import TrainSettings
from .workers import workers

if TYPE_CHECKING:
    from .examples import Example

_MAX_COPIES = 40  # of one frame; more teach nothing new
_POINTS_PER_PATCH = 50
_ELSEWHERE = ("holdout", "jobs", "scheduler")  # settings that do not change the trees

Job = tuple[int, int]  # joint, tree


def fit(
    examples: Iterable["Example"],
    settings: TrainSettings = TrainSettings(),
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Model:
    """Train on examples whose joints follow `settings.skeleton`.

    A joint that is never labelled is left out, or with `settings.adapt` keeps its bundled forest.
    """
    skeleton = load_skeleton(settings.skeleton)
    base = load_model() if settings.adapt else None
    budget = settings.memory << 20
    crops, joints = pack(labelled_patches(examples, skeleton), budget, settings.seed)
    frames = len(joints)
    if not frames or np.isnan(joints).all():
        raise RecordingError("there is no labelled body to train on")
    if (copies := min(settings.augment // frames, _MAX_COPIES)) > 1:
        altered = augmented(crops, joints, skeleton, copies, settings.seed)
        crops, joints = pack(altered, budget, settings.seed)

    labelled = np.isfinite(joints).all(axis=2).any(axis=0)
    if missing := [name for name, seen in zip(skeleton.names, labelled, strict=True) if not seen]:
        fate = "keep their bundled forests" if base else "are left out of the model"
        logging.getLogger("forestwalk_ros").warning(
            "never labelled, so %s: %s", fate, ", ".join(missing)
        )
        if not base:
            skeleton = skeleton.subset(set(skeleton.names) - set(missing))
            joints, labelled = joints[:, labelled], labelled[labelled]

    trees = base.trees if base else settings.trees
    recipe = {name: value for name, value in asdict(settings).items() if name not in _ELSEWHERE}
    recipe |= {"skeleton": skeleton.name, "frames": frames, "version": __version__}
    data = [crops.pixels, crops.boxes, joints]
    checkpoint = Checkpoint(checkpoints, (recipe, skeleton), data)
    jobs = [(joint, tree) for joint in np.flatnonzero(labelled).tolist() for tree in range(trees)]
    grown = {job: tree for job in jobs if (tree := checkpoint.load(job))}
    points = min(settings.points, _POINTS_PER_PATCH * len(joints))

    def task(job: Job) -> tuple:
        start = base.forests[job[0]][job[1]] if base else settings.limits
        return joblib.delayed(_make_tree)(
            *data, job, skeleton.parents, start, points, settings.seed
        )

    progress("growing trees", len(grown), len(jobs))
    with workers(settings.jobs, settings.scheduler, data) as parallel:
        for job, tree in parallel([task(job) for job in jobs if job not in grown]):
            checkpoint.save(job, tree)
            grown[job] = tree
            progress("growing trees", len(grown), len(jobs))
    forests = [
        base.forests[joint] if base and not seen else [grown[joint, tree] for tree in range(trees)]
        for joint, seen in enumerate(labelled)
    ]
    return Model(skeleton, forests, recipe)


def _make_tree(
    pixels: np.ndarray,
    boxes: np.ndarray,
    joints: np.ndarray,
    job: Job,
    parents: tuple[int, ...],
    start: Tree | Limits,
    points: int,
    seed: int,
) -> tuple[Job, Tree]:
    """Adapt a tree, or grow one within limits. Its luck depends on the job, not on who runs it."""
    rng = np.random.default_rng([seed, *job])
    samples = draw_samples(joints, job[0], parents[job[0]], points, rng)
    if isinstance(start, Tree):
        return job, adapt_tree(start, Crops(pixels, boxes), samples)
    return job, train_tree(Crops(pixels, boxes), samples, start, int(rng.integers(2**31)))
