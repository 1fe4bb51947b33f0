"""Growing and adapting the forests that start from the rough pose, on its real mistakes."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.patch import picture_of
from ...core.progress import Progress
from ...core.skeleton import BODY, JOINTS
from ...detection.rough import TWINS, Rough
from ...forest.cascade import MOVE, SWITCH, TRUST, TURN
from ...forest.features import Crops
from ...forest.grow import Limits
from ...forest.tree import Tree
from ...forest.walk_forests import WalkForests
from ...modelfile.calibration import GUIDED_CUES
from ...modelfile.guided import GuidedForests
from ...pose.guided import GuidedWalk, walked_pose
from ...pose.methods import METHODS
from ...pose.settings import GUIDED_STEP
from ...pose.upright import changed, stood_up
from ...pose.walks import Walker
from .calibration import bone_lengths, fitted_weights
from .cascade_stages import Recipe
from .cascade_training import ADAPTING, Boosting, as_found, grow_cascade
from .growing import grow_all
from .patches import Labelled, Patches, pack
from .walk_trees import Samples, train_walk_tree

Sample = tuple[np.ndarray, np.ndarray, Rough]  # a patch's pixels, its true joints, its rough pose
STAGES = (
    Recipe(SWITCH, 2, reach=10),
    Recipe(MOVE, 7, reach=13, tolerance=3),
    Recipe(MOVE, 7, reach=11, tolerance=3),
    Recipe(MOVE, 7, reach=10, tolerance=2.5),
    Recipe(TURN, 3, reach=7),
    Recipe(MOVE, 7, reach=8, tolerance=2),
    Recipe(MOVE, 6, reach=7, tolerance=2),
    Recipe(MOVE, 6, reach=6, tolerance=2),
    Recipe(TRUST, 3, reach=7),
)
_TREES, _LIMITS = 3, Limits(1024, 12, 40, 96)
_POINTS = 400_000  # per tree
_LOST = 15.0  # patch pixels: from a start that is farther off, no short walk arrives
_ASTRAY = 1.5  # patch pixels by which a walker leaves the straight way
_HELD_OUT = 20_000  # samples, which calibrate the confidence


class Started(NamedTuple):
    """Upright patches with their rough poses, as float32 arrays of a row each."""

    patches: Patches
    places: np.ndarray
    beliefs: np.ndarray

    @classmethod
    def of(cls, samples: Iterable[Sample], max_bytes: int, seed: int) -> "Started":
        """Past `max_bytes`, a fair random share is kept."""

        def labelled(pixels: np.ndarray, joints: np.ndarray, rough: Rough) -> Labelled:
            change, pixels, rough = stood_up(pixels, rough)
            joints = joints if change is None else changed(joints, change)
            return Labelled(picture_of(pixels), pixels[:0], np.vstack([joints, *rough]))

        patches = pack((labelled(*one) for one in samples), max_bytes, seed, with_parts=False)
        joints, *rough = np.split(patches.joints, [len(JOINTS), 3 * len(JOINTS)], axis=1)
        return cls(patches._replace(joints=joints.copy()), *(part.copy() for part in rough))

    def take(self, rows: np.ndarray | slice) -> "Started":
        """Some of them."""
        return Started(self.patches.take(rows), self.places[rows], self.beliefs[rows])

    def samples(self) -> Iterable[Sample]:
        """One at a time."""
        roughs = map(Rough, (one.astype(np.float64) for one in self.places), self.beliefs)
        return zip(self.patches.padded(), self.patches.joints, roughs, strict=True)


def train_guided(data: Started, boosting: Boosting, progress: Progress) -> GuidedForests:
    """The walks, a cascade on where they end, and the confidence."""
    count = len(data.places)
    is_held = np.random.default_rng(boosting.seed).random(count) < min(_HELD_OUT / count, 0.1)
    growing, held_out = data.take(~is_held), data.take(is_held)
    walks = _grow_walks(growing, boosting, progress)
    poses = _walked(growing, walks)
    cascade = grow_cascade(BODY, growing.patches, poses, STAGES, "guided", boosting, progress)
    lengths = bone_lengths(BODY, growing.patches, np.ones(len(JOINTS)))
    forests = GuidedForests(walks, cascade, lengths, np.zeros((len(JOINTS), GUIDED_CUES)))
    return calibrated(forests, held_out)


def adapt_guided(
    base: GuidedForests, data: Started, boosting: Boosting, progress: Progress
) -> GuidedForests:
    """The network goes on placing joints as it always has, and so do the walks and the stages
    that start from it. New stages take them from there to where the labels have them."""
    poses, patches = _walked(data, base.walks), data.patches
    cascade = grow_cascade(
        BODY, patches, poses, ADAPTING, "guided", boosting, progress, base.cascade
    )
    return base._replace(cascade=cascade, lengths=bone_lengths(BODY, patches, base.lengths))


def calibrated(forests: GuidedForests, held_out: Started) -> GuidedForests:
    """With the weights that fit how often its joints are right."""
    walk = GuidedWalk(forests, _walker(forests.walks))
    found, cues = zip(
        *(walk.with_cues(p, rough) for p, _, rough in held_out.samples()), strict=True
    )
    errors = np.linalg.norm(np.array(found) - held_out.patches.joints, axis=2)
    return forests._replace(weights=fitted_weights(np.array(cues), errors, forests.weights))


def _walker(walks: WalkForests) -> Walker:
    steps, size = METHODS["gfw"].guided_steps, GUIDED_STEP * BODY.size
    return Walker(walks, BODY, walks.per_joint, steps, size, 0, greedy=True, guided=True)


def _walked(data: Started, walks: WalkForests) -> np.ndarray:
    walker, poses = _walker(walks), np.empty((len(data.places), len(JOINTS), 3, 4), np.float32)
    for pose, (pixels, _, rough) in zip(poses, data.samples(), strict=True):
        pose[:] = walked_pose(walker(pixels, rough.joints).joints, *rough)
    return poses


def _grow_walks(data: Started, boosting: Boosting, progress: Progress) -> WalkForests:
    starts, checkpoint = data.places[:, : len(JOINTS)], boosting.checkpoint
    goals = as_found(data.patches.joints, starts, TWINS)
    jobs = [("guided", joint, tree) for joint in range(len(JOINTS)) for tree in range(_TREES)]
    shared = data.patches.pixels, data.patches.boxes, starts, goals
    tasks = {job: partial(_grow_walk, job, boosting.seed) for job in jobs}
    grown = grow_all(
        tasks, shared, checkpoint, partial(progress, "growing guided walks"), boosting.jobs
    )
    return WalkForests([grown[job] for job in jobs], len(JOINTS))


def _grow_walk(job: tuple, seed: int, *arrays: np.ndarray) -> tuple[tuple, Tree]:
    """On points along the way from the network's guess to the joint."""
    crops, rng = Crops(*arrays[:2]), np.random.default_rng([seed, *job[1:]])
    starts, goals = (array[:, job[1]] for array in arrays[2:])
    usable = np.flatnonzero(np.linalg.norm(goals - starts, axis=1) < _LOST)
    frames = np.sort(rng.choice(usable, min(_POINTS, 4 * len(usable))))
    starts, goals, shares = starts[frames], goals[frames], rng.random((len(frames), 1)) ** 2
    points = starts + shares * (goals - starts) + rng.normal(0, _ASTRAY, starts.shape)
    samples = Samples.at(points, frames, goals)
    return job, train_walk_tree(crops, samples, _LIMITS, int(rng.integers(2**31)))
