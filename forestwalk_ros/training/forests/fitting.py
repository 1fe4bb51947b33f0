"""From labelled bodies to a model."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ... import __version__
from ...core.body_parts import renumbered_parts
from ...core.errors import RecordingError
from ...core.progress import Progress, silent
from ...core.skeleton import BODY, Skeleton, load_skeleton
from ...forest.cascade import MOVE, MOVE_UNIT, Cascade
from ...forest.grow import Limits
from ...forest.tree import Tree
from ...forest.walk_forests import MAX_TREES, WalkForests
from ...modelfile.model import Model, load_model
from ...pose.methods import build_method, look_of
from ...pose.settings import Options
from ..checkpoint import Checkpoint
from ..settings import TREE_SIZES, TrainSettings
from ..workers import local_jobs
from .adapt import adapt_tree, walks_of, with_mistakes
from .calibration import bone_lengths, calibrate
from .cascade_training import Boosting, train_cascade
from .growing import grow_all
from .guided import Sample, Started, adapt_guided
from .patches import Patches, augmented, labelled_patches, pack
from .rehearsal import rehearsed
from .vote_trees import VotePlan, train_vote_tree
from .vote_tuning import TUNING_FRAMES, shifted_forest, tuned_forest
from .walk_trees import draw_samples, train_walk_tree, usual_places

if TYPE_CHECKING:
    from ...evaluation.examples import Example

_MAX_COPIES = 40  # of one frame; more teach nothing new
_POINTS_PER_PATCH = 50
_VOTE_POINTS = 3  # times a walk tree's: one voting tree serves the whole body
_HELD_OUT, _LEAST_TO_CALIBRATE = 5000, 100  # patches
_ADAPTING, _ADAPTING_POINTS = 2, 10  # times fewer poses, and points, than new trees take
_LEAST_TO_ADD = 1000  # frames; a tree that is grown on fewer does harm
_ADDED_TREE = Limits(4096, 16, 10, 32)
_PLAIN = 4  # times fewer again for the plain cascade, where the presets take the guided one
_REHEARSED = 4000  # the most synthetic bodies; past them, altered copies fill their share
_ELSEWHERE = ("holdout", "jobs", "scheduler")  # settings that do not change the model

Job = tuple[int, int]  # joint and tree
_VOTING = 999  # in place of a joint, for a tree of the voting forest


def fit(
    examples: Iterable["Example"],
    settings: TrainSettings = TrainSettings(),
    progress: Progress = silent,
    checkpoints: Path | None = None,
    base: Model | None = None,
    is_model_labelled: bool = False,
) -> Model:
    """Train on examples whose joints follow `settings.skeleton`.

    A joint that is never labelled is left out, or with `settings.adapt` keeps its bundled forest.
    That adapts `base`, or the bundled model. Its own labels leave its walk trees as they are, since
    they place joints as those do, and only add one.
    """
    skeleton = load_skeleton(settings.skeleton)
    base = (base or load_model()) if settings.adapt else None
    patches, frames = _collect(examples, skeleton, settings)
    labelled = np.isfinite(patches.joints).all(axis=2).any(axis=0)
    if missing := [name for name, seen in zip(skeleton.names, labelled, strict=True) if not seen]:
        fate = "keep their bundled forests" if base else "are left out of the model"
        logging.getLogger("forestwalk_ros").warning(
            "never labelled, so they %s: %s", fate, ", ".join(missing)
        )
        if not base:
            skeleton = skeleton.subset(set(skeleton.names) - set(missing))
            patches, labelled = _with_joints(patches, labelled), labelled[labelled]

    trees = (
        min(base.trees + (frames >= _LEAST_TO_ADD or is_model_labelled), MAX_TREES)
        if base
        else settings.trees
    )
    voting = [(_VOTING, tree) for tree in range(0 if base else settings.vote_trees)]
    walking = [(joint, tree) for joint in range(len(labelled)) for tree in range(trees)]
    recipe = {name: value for name, value in asdict(settings).items() if name not in _ELSEWHERE}
    recipe |= {"skeleton": skeleton.name, "frames": frames, "version": __version__}
    recipe = {name: one for name, one in recipe.items() if not (base and name in TREE_SIZES)}
    first_stage = {name: value for name, value in recipe.items() if not name.startswith("refine")}
    checkpoint = Checkpoint(checkpoints, (first_stage, skeleton), list(patches))
    kept_trees = base.trees if base and is_model_labelled else 0
    jobs = voting + [job for job in walking if labelled[job[0]] and job[1] >= kept_trees]

    general = base and _general(base, patches, settings)
    mixed = patches.joined(_filled(general, patches, settings)) if general else patches
    shared = *mixed, walks_of(base, patches) if base else np.empty(0)
    known = base.trees if base else 0  # past them, one tree per joint is grown on their mistakes
    starts = {job: base.walks.tree(*job) if base and job[1] < known else None for job in jobs}
    tasks = {job: partial(_make_tree, job, skeleton.parents, starts[job], settings) for job in jobs}
    say = partial(progress, "growing trees")
    grown = grow_all(tasks, shared, checkpoint, say, settings.jobs, settings.scheduler)

    del mixed, shared
    growing, held_out = _hold_out(patches)
    votes = None
    if base:
        grown = {(j, tree): base.walks.tree(j, tree % known) for j, tree in walking} | grown
        votes = base.votes and shifted_forest(base.votes, _spread(patches, TUNING_FRAMES))
    elif voting:
        votes = tuned_forest([grown[job] for job in voting], _spread(held_out, TUNING_FRAMES))
    origins = base.walks.origins if base else usual_places(patches.joints)
    walks = WalkForests([grown[job] for job in walking], len(labelled), origins)
    kept = (base.calibration, base.networks) if base else (None, None)
    model = Model(skeleton, walks, votes, None, recipe, *kept)

    model.cascade = _carried_over(base, model) if base else None
    guided = base and base.guided
    if settings.refine_poses:
        share = (1 - settings.rehearsal) / _ADAPTING if base else 1
        wanted = min(math.ceil(share * settings.refine_poses), _MAX_COPIES * frames)
        many = _multiplied(patches if base else growing, wanted, skeleton, settings)
        if general:
            more = _filled(general, many, settings)
            many = many.joined(more._replace(joints=more.joints * np.nan))  # see `left_alone`
        boosting = Boosting(
            settings.refine_leaves, settings.seed, local_jobs(settings.jobs), checkpoint
        )
        plain = many.take(np.s_[::_PLAIN]) if guided else many
        model.cascade = train_cascade(model, plain, boosting, progress, model.cascade)
        if guided:
            samples = _with_rough_poses(model, many, progress)
            data = Started.of(samples, settings.memory << 20, settings.seed)
            model.guided = adapt_guided(guided, data, boosting, progress)
    else:
        few = _spread(patches, TUNING_FRAMES)
        model.cascade = model.cascade and _shifted(model.cascade, model, few)
        if guided:
            model.guided = guided
            model.guided = guided._replace(cascade=_shifted(guided.cascade, model, few))
    if base:
        lengths = bone_lengths(skeleton, patches, base.calibration.lengths)
        model.calibration = base.calibration._replace(lengths=lengths)
    elif len(held_out.joints) >= _LEAST_TO_CALIBRATE:
        model.calibration = calibrate(model, held_out)
    return model


def _with_rough_poses(model: Model, patches: Patches, progress: Progress) -> Iterator[Sample]:
    look, count = look_of(model), len(patches.joints)
    for done, (pixels, joints) in enumerate(zip(patches.padded(), patches.joints, strict=True), 1):
        yield pixels, joints, look(pixels)
        if not done % 1000:
            progress("finding starts", done, count)


def _general(base: Model, patches: Patches, settings: TrainSettings) -> Patches | None:
    count = min(_beside(patches, settings), _REHEARSED)
    few, budget = _spread(patches, TUNING_FRAMES), settings.memory << 20
    return rehearsed(base, few, count, budget, settings.seed) if count else None


def _filled(general: Patches, own: Patches, settings: TrainSettings) -> Patches:
    return _multiplied(general, max(_beside(own, settings), 1), BODY, settings)


def _beside(own: Patches, settings: TrainSettings) -> int:
    """How many synthetic patches make up their share."""
    return round(len(own.joints) * settings.rehearsal / (1 - settings.rehearsal))


def _multiplied(
    patches: Patches, wanted: int, skeleton: Skeleton, settings: TrainSettings
) -> Patches:
    """At most so many, with altered copies if that makes twice as many or more."""
    if (copies := wanted // len(patches.joints)) < 2:
        return _spread(patches, wanted)
    altered = augmented(patches, skeleton, copies, settings.seed + 1)
    return pack(altered, settings.memory << 20, settings.seed, with_parts=False)


def _carried_over(base: Model, adapted: Model) -> Cascade | None:
    """The base's cascade, which still expects joints where the base's votes put them."""
    if not (base.cascade and base.votes and adapted.votes):
        return None
    before, after = (model.votes.tunings["votes"].shift for model in (base, adapted))  # type: ignore[union-attr]
    return Cascade(base.cascade.stages, base.cascade.entry + before - after)


def _shifted(cascade: Cascade, model: Model, patches: Patches) -> Cascade:
    """With a last stage of constants, or it would take joints back to where the base has them."""
    method = build_method(model, Options().resolve(model))
    misses = patches.joints - [method(pixels).joints for pixels in patches.padded()]
    shift = np.ma.median(np.ma.masked_invalid(misses), axis=0).filled(0).T / MOVE_UNIT
    count = int(np.abs(shift).max()) // 127 + 1  # a leaf holds bytes
    values = {"values": np.rint(shift / count).astype(np.int8)[None]}
    leaf = Tree(np.zeros(1, bool), np.zeros((0, 4), np.int8), np.zeros(0, np.int16), values)
    last = cascade.stages[-1]._replace(kind=MOVE, trees=[leaf] * count)
    return Cascade([*cascade.stages, last], cascade.entry)


def _collect(
    examples: Iterable["Example"], skeleton: Skeleton, settings: TrainSettings
) -> tuple[Patches, int]:
    """The patches with any altered copies, and how many they were without."""
    budget = settings.memory << 20
    patches = pack(labelled_patches(examples, skeleton), budget, settings.seed)
    frames = len(patches.joints)
    if not frames or np.isnan(patches.joints).all():
        raise RecordingError("there is no labelled body to train on")
    if (copies := min(settings.augment // frames, _MAX_COPIES)) > 1:
        patches = pack(augmented(patches, skeleton, copies, settings.seed), budget, settings.seed)
    return patches, frames


def _with_joints(patches: Patches, kept: np.ndarray) -> Patches:
    table = renumbered_parts(np.where(kept, np.cumsum(kept) - 1, -1), int(kept.sum()))
    joints = np.ascontiguousarray(patches.joints[:, kept])
    return patches._replace(parts=table[patches.parts], joints=joints)


def _hold_out(patches: Patches) -> tuple[Patches, Patches]:
    """Those that trees grow on, and the last few, which tune the votes and the confidence."""
    held = min(len(patches.joints) // 10, _HELD_OUT)
    return (patches.take(np.s_[:-held]), patches.take(np.s_[-held:])) if held else (patches,) * 2


def _spread(patches: Patches, most: int) -> Patches:
    return patches.take(np.s_[:: -(-len(patches.joints) // most)])


def _adapted(
    start: Tree | None,
    joint: int,
    parent: int,
    patches: Patches,
    walks: np.ndarray,
    points: int,
    rng: np.random.Generator,
) -> Tree:
    """`start` in the labels' convention, or without one a small tree that mends its mistakes."""
    around = draw_samples(patches.joints, joint, parent, points, rng)
    if start:
        return adapt_tree(start, patches.crops, around)
    # The user's own patches come first, and only they were walked on.
    samples = with_mistakes(around, patches.joints[: len(walks), joint], walks[:, joint], rng)
    return train_walk_tree(patches.crops, samples, _ADDED_TREE, int(rng.integers(2**31)))


def _make_tree(
    job: Job,
    parents: tuple[int, ...],
    start: Tree | None,
    settings: TrainSettings,
    *arrays: np.ndarray,
) -> tuple[Job, Tree]:
    """Grow a tree, or adapt `start`. Its seed depends on the job, and not on who runs it."""
    patches, walks = Patches(*arrays[:-1]), arrays[-1]
    rng = np.random.default_rng([settings.seed, *job])
    points = min(settings.points, _POINTS_PER_PATCH * len(patches.joints))
    growing = _hold_out(patches)[0]
    if job[0] == _VOTING:
        limits = Limits(
            settings.vote_leaves, settings.vote_depth, settings.leaf_size, 2 * settings.features
        )
        plan = VotePlan(limits, settings.vote_objective, settings.votes_per_leaf)
        return job, train_vote_tree(growing, parents, _VOTE_POINTS * points, plan, rng)
    if settings.adapt:
        points = min(settings.points // _ADAPTING_POINTS, points // 2)
        return job, _adapted(start, job[0], parents[job[0]], patches, walks, points, rng)
    if np.isnan(growing.joints[:, job[0]]).all():
        growing = patches
    samples = draw_samples(growing.joints, job[0], parents[job[0]], points, rng)
    return job, train_walk_tree(growing.crops, samples, settings.limits, int(rng.integers(2**31)))
