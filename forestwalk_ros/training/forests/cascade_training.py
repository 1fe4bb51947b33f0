"""Training a cascade on the mistakes that the methods really make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.patch import PADDED
from ...core.progress import Progress
from ...core.skeleton import Skeleton
from ...forest.cascade import MOVE, SWITCH, TRUST, TURN, TWIN, Cascade, Plan, Stage, vector_size
from ...modelfile.model import Model
from ...pose.confidence import HIT
from ...pose.methods import build_method
from ...pose.refine import (
    NOW,
    RIVAL,
    apply_stage,
    extract_features,
    kinship,
    starting_pose,
    sum_leaves,
)
from ...pose.settings import Options
from ..checkpoint import Checkpoint
from .cascade_stages import Recipe, boost, random_offsets
from .patches import Patches, unpack
from .rehearsal import left_alone

# Coarse to fine. Joints first take the right one of their guesses; left and right are settled once
# the limbs are in place.
STAGES = (
    Recipe(SWITCH, 3, reach=10),
    Recipe(SWITCH, 2, reach=10),
    Recipe(MOVE, 7, reach=13, tolerance=3),
    Recipe(MOVE, 7, reach=11, tolerance=3),
    Recipe(SWITCH, 3, reach=9),
    Recipe(MOVE, 7, reach=10, tolerance=2.5),
    Recipe(TURN, 7, reach=7),
    Recipe(MOVE, 7, reach=9, tolerance=2.5),
    Recipe(MOVE, 6, reach=8, tolerance=2),
    Recipe(MOVE, 6, reach=7, tolerance=2),
    Recipe(MOVE, 6, reach=6, tolerance=2),
    Recipe(TRUST, 4, reach=7),
)
ADAPTING = (Recipe(MOVE, 3, reach=8, tolerance=3),) * 4
# The methods whose estimates are refined in training, in turn, so that one cascade serves them all.
_STARTS = ("votes",) * 11 + ("gfw", "gfj")
_FAR_OFF = 12.0  # patch pixels; in telling which way round a pose is, no joint counts for more
_BENEFIT = 0.85  # a pose is the wrong way round if it is this much nearer to the swapped labels


class Boosting(NamedTuple):
    """How the stages of a cascade are grown."""

    leaves: int  # the most in a tree
    seed: int
    jobs: int
    checkpoint: Checkpoint


def train_cascade(
    model: Model,
    patches: Patches,
    boosting: Boosting,
    progress: Progress,
    base: Cascade | None = None,
) -> Cascade:
    """For the plain methods of `model`. With a `base`, a few new stages follow its own."""
    entry = base.entry if base else np.zeros((len(model.skeleton.joints), 3))
    poses = _first_poses(model, patches, entry, progress)
    recipes = [r for r in (ADAPTING if base else STAGES) if _is_of_use(r, model)]
    return grow_cascade(model.skeleton, patches, poses, recipes, "plain", boosting, progress, base)


def grow_cascade(
    skeleton: Skeleton,
    patches: Patches,
    poses: np.ndarray,
    recipes: Sequence[Recipe],
    kind: str,
    boosting: Boosting,
    progress: Progress,
    base: Cascade | None = None,
) -> Cascade:
    """A stage per recipe after those of `base`, for poses in the making, which it moves along."""
    kin, joints, (leaves, seed, jobs, checkpoint) = kinship(skeleton), poses.shape[1], boosting
    stages, task = list(base.stages if base else ()), f"refining, {kind}"
    for stage in stages:
        _advance(_vectors(patches, poses, kin, stage.offsets), poses, kin, stage)
    truth = left_alone(patches.joints, poses[:, :, NOW, :3], skeleton) if base else patches.joints
    for done, recipe in enumerate(recipes):
        progress(task, done, len(recipes))
        rng = np.random.default_rng([seed, done])
        offsets = random_offsets(joints, recipe.reach, rng)
        name = kind, len(poses), leaves, done
        vectors = _vectors(patches, poses, kin, offsets)
        if not (trees := checkpoint.load(name)):
            goals = _goals(recipe.kind, poses, truth, kin[TWIN])
            checkpoint.save(name, trees := boost(vectors, goals, kin, recipe, leaves, rng, jobs))
        stages.append(Stage(recipe.kind, offsets, trees))
        _advance(vectors, poses, kin, stages[-1])
        del vectors
    progress(task, len(recipes), len(recipes))
    return Cascade(stages, base.entry if base else np.zeros((joints, 3)))


def _is_of_use(recipe: Recipe, model: Model) -> bool:
    if recipe.kind == TURN:
        return model.skeleton.mirrored is not None
    return recipe.kind != SWITCH or model.votes is not None


def _first_poses(
    model: Model, patches: Patches, entry: np.ndarray, progress: Progress
) -> np.ndarray:
    starts = [name for name in _STARTS if model.votes or name != "votes"]
    built = {name: build_method(model, Options(method=name).resolve(model)) for name in set(starts)}
    poses = np.empty((*patches.joints.shape[:2], 3, 4), np.float32)
    for frame, pixels in enumerate(patches.padded()):
        method = built[starts[frame % len(starts)]]
        poses[frame] = starting_pose(method(pixels), entry)
        if not (frame + 1) % 1000:
            progress("finding mistakes", frame + 1, len(poses))
    return poses


def _goals(kind: int, poses: np.ndarray, truth: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """What a stage should say of each pose, in the form that `boost` takes."""

    now, goals = poses[:, :, NOW, :3], np.full((len(poses), 3, len(twins)), np.nan, np.float32)
    # Only a TURN turns a pose. The other stages improve it whichever way round it is.
    nearer = as_found(truth, now, twins)
    if kind == MOVE:
        goals[:] = (nearer - now).transpose(0, 2, 1)
    elif kind == SWITCH:
        own, rival = _distances(nearer, now), _distances(nearer, poses[:, :, RIVAL, :3])
        matters = (np.minimum(own, rival) < 1.5 * HIT) & (np.abs(own - rival) > HIT / 2)
        goals[:, 0] = np.where(matters, rival < own, np.nan)
    elif kind == TURN:
        goals[:, 0, 0] = _misfit(truth[:, twins], now) < _misfit(truth, now)
    else:
        errors = _distances(truth, now)
        goals[:, 0] = np.where(np.isnan(errors), np.nan, errors < HIT)
    return goals


def as_found(truth: np.ndarray, found: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """The true joints (N, J, 3), with left and right swapped where `found` clearly has them so."""
    is_turned = _misfit(truth[:, twins], found) < _BENEFIT * _misfit(truth, found)
    return np.where(is_turned[:, None, None], truth[:, twins], truth)


def _misfit(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.nansum(np.minimum(_distances(truth, found), _FAR_OFF), axis=1)


def _distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    ways = one - other
    return np.sqrt(np.einsum("njk,njk->nj", ways, ways))


def _advance(vectors: np.ndarray, poses: np.ndarray, kin: np.ndarray, stage: Stage) -> None:
    _apply_to_all(vectors, poses, kin, Cascade([stage], np.zeros((kin.shape[1], 3))).plan)


def _vectors(
    patches: Patches, poses: np.ndarray, kin: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    vectors = np.zeros((len(poses), vector_size(kin.shape[1])), np.uint8)
    _extract_features(patches, poses, kin, offsets, vectors)
    return vectors


@kernel
def _extract_features(
    patches: Patches, poses: np.ndarray, kin: np.ndarray, offsets: np.ndarray, vectors: np.ndarray
) -> None:
    patch = np.empty(PADDED, np.uint8)
    for i in range(len(poses)):
        unpack(patches.pixels, patches.boxes[i], patch)
        extract_features(patch, poses[i], kin, offsets, vectors[i])


@kernel
def _apply_to_all(vectors: np.ndarray, poses: np.ndarray, kin: np.ndarray, plan: Plan) -> None:
    for i in range(len(poses)):
        apply_stage(plan.stages[0, 0], sum_leaves(vectors[i], plan, 0), poses[i], kin)
