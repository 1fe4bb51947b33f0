"""Random and greedy forest walks and jumps (Jung et al. 2015, algorithms 1 to 4)."""

import numpy as np

from ..core.jit import kernel
from ..core.patch import LEVELS_PER_PIXEL, SIDE
from ..core.skeleton import Skeleton
from ..forest.blocks import descend_image
from ..forest.layout import LANE, place
from ..forest.walk_forests import DIRECTION_UNIT, WEIGHT_SUM, WalkForests
from .estimate import Estimate, Start, joints_of

LAST_PLACE = SIDE - 0.5  # walkers stay between 0 and this on every axis
_FOLLOW = 0.3  # the share of a parent's correction that moves a guided joint's start


class Walker:
    """Walks with `trees` per joint and `steps` of `step_size` metres; or jumps, if that is 0.

    A `guided` walk has good starts. Its steps are shorter where the trees disagree on the way, so
    that it stays where they know no better.
    """

    def __init__(
        self,
        forests: WalkForests,
        skeleton: Skeleton,
        trees: int,
        steps: int,
        step_size: float,
        seed: int,
        greedy: bool,
        guided: bool = False,
    ) -> None:
        (blocks, roots), shape = forests.layout, (len(skeleton.joints), forests.per_joint)
        roots, depths = (
            np.ascontiguousarray(table.reshape(shape)[:, :trees])
            for table in (roots, forests.depths)
        )
        # The same draws for every frame: the result depends on the input and the seed alone.
        self.draws = np.random.default_rng(seed).integers(0, trees * WEIGHT_SUM, (shape[0], steps))
        self._no_starts = np.full((shape[0], 3), np.nan)
        self.plan = (
            blocks,
            forests.moves(not step_size, greedy),
            roots,
            np.array([joint for level in skeleton.levels for joint in level]),
            np.array([(len(level), depths[list(level)].max()) for level in skeleton.levels]),
            np.array(skeleton.parents),
            np.ascontiguousarray(forests.origins),
            self.draws,
            greedy,
            guided,
            step_size * SIDE / skeleton.size,
        )

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """A joint whose row of `start` is NaN starts from its parent, or else its origin."""
        return Estimate(*walk(pixels, joints_of(start, self._no_starts), *self.plan))


@kernel
def walk(
    pixels: np.ndarray,
    starts: np.ndarray,
    blocks: np.ndarray,
    moves: np.ndarray,
    roots: np.ndarray,
    order: np.ndarray,
    levels: np.ndarray,
    parents: np.ndarray,
    origins: np.ndarray,
    draws: np.ndarray,
    greedy: bool,
    guided: bool,
    step_size: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Joints, confidence and paths. A kinematic level walks together; a step size of 0 jumps."""
    count, steps = draws.shape
    # A random move from the union of the leaves needs only the tree that it falls in.
    asked = roots.shape[1] if greedy else 1
    joints, confidence = np.empty((count, 3)), np.ones(count, np.float32)
    paths = np.empty((count, steps + 1, 3))
    lanes, leaves = np.empty(count * asked, LANE), np.empty(count * asked, np.uint32)
    done = 0
    for level in range(len(levels)):
        members = order[done : done + levels[level, 0]]
        done += len(members)
        for joint in members:
            for axis in range(3):
                start = starts[joint, axis]
                if np.isnan(start):
                    start = joints[parents[joint], axis] if level else origins[joint, axis]
                elif guided and level:
                    start += _FOLLOW * (joints[parents[joint], axis] - starts[parents[joint], axis])
                paths[joint, 0, axis] = min(max(start, 0.0), LAST_PLACE)
        for step in range(steps):
            for i in range(len(members)):
                joint = members[i]
                x, y, z = paths[joint, step, 0], paths[joint, step, 1], paths[joint, step, 2]
                for k in range(asked):
                    tree = k if greedy else draws[joint, step] // WEIGHT_SUM
                    place(lanes[i * asked + k], roots[joint, tree], x, y, z)
            descend_image(blocks, pixels, lanes, len(members) * asked, levels[level, 1], leaves)
            for i in range(len(members)):
                joint = members[i]
                dx, dy, dz = 0, 0, 0
                for k in range(asked):
                    leaf = leaves[i * asked + k]
                    draw, cluster = draws[joint, step] % WEIGHT_SUM, 0
                    for other in range(moves.shape[1] - 1):
                        draw -= moves[leaf, other, 3]
                        cluster += draw >= 0
                    dx += moves[leaf, cluster, 0]
                    dy += moves[leaf, cluster, 1]
                    dz += moves[leaf, cluster, 2]
                if step_size and guided:
                    scale = step_size / (DIRECTION_UNIT * asked)
                elif step_size:
                    scale = step_size / np.sqrt(max(dx * dx + dy * dy + dz * dz, 1))
                else:
                    scale = 1 / (LEVELS_PER_PIXEL * asked)
                for axis, move in enumerate((dx, dy, dz)):
                    moved = paths[joint, step, axis] + move * scale
                    paths[joint, step + 1, axis] = min(max(moved, 0.0), LAST_PLACE)
        for joint in members:
            confidence[joint] = _settle(paths[joint], step_size, joints[joint])
    return joints, confidence, paths


@kernel
def _settle(path: np.ndarray, step_size: float, joint: np.ndarray) -> float:
    """Put the mean of the positions visited into `joint`, and return a confidence by their spread.

    The first quarter is the way there, and would pull the mean towards the start.
    """
    first = 1 + (len(path) - 1) // 4
    variance = 0.0
    for axis in range(3):
        total, squares = 0.0, 0.0
        for step in range(first, len(path)):
            total += path[step, axis]
            squares += path[step, axis] ** 2
        joint[axis] = total / (len(path) - first)
        variance += squares / (len(path) - first) - joint[axis] ** 2
    # Even a perfect walk hops across its joint; 4 pixels beyond that halve the confidence.
    return 1 / (1 + max(variance - step_size**2 / 4, 0.0) / 16)
