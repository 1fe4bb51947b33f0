"""Refining a whole pose: cascaded pose regression on pose-indexed features (Dollár et al. 2010).

A pose in the making is float32 (J, 3, 4): per joint its place NOW, where it was FOUND, and its best
RIVAL place, each as x, y, z and a confidence.
"""

import numpy as np

from ..core.jit import Narrow, kernel, prefetch
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, ORIGIN, SIDE, STRIDE
from ..core.skeleton import Skeleton
from ..forest.blocks import descend_vector
from ..forest.cascade import (
    ACROSS,
    ALONG,
    DOWN,
    LOGIT_UNIT,
    MOVE,
    MOVE_UNIT,
    NEIGHBOUR,
    OFFSETS,
    POSE_FEATURES,
    RIGHT,
    SHARE,
    SWITCH,
    TURN,
    TWIN,
    Cascade,
    Plan,
)
from .estimate import Estimate

NOW, FOUND, RIVAL = range(3)
CONFIDENCE = 3  # the column after x, y and z
_NO_GUESSES = np.zeros((0, 2, 4))


def kinship(skeleton: Skeleton) -> np.ndarray:
    """Rows of each joint's mirror twin and its neighbour (the parent, or a root's first child)."""
    parents, own = skeleton.parents, np.arange(len(skeleton.joints))
    neighbours = [
        p if p >= 0 else parents.index(j) if j in parents else j for j, p in enumerate(parents)
    ]
    return np.array([own if skeleton.mirrored is None else skeleton.mirrored, neighbours])


class Refiner:
    """Takes one patch's estimate through every stage of a cascade."""

    def __init__(self, cascade: Cascade, skeleton: Skeleton) -> None:
        self._entry, self._kin, self._plan = cascade.entry, kinship(skeleton), cascade.plan
        self._no_paths = np.zeros((cascade.joints, 0, 3))

    def __call__(self, pixels: np.ndarray, first: Estimate) -> Estimate:
        """The refined estimate, whose paths go on from those of `first`."""
        pose = starting_pose(first, self._entry)
        so_far = self._no_paths if first.paths is None else first.paths
        joints, confidence, paths, turned = refine(pixels, pose, so_far, self._kin, self._plan)
        return Estimate(joints, confidence, paths, None, abs(turned))


def starting_pose(first: Estimate, entry: np.ndarray) -> np.ndarray:
    """The pose in the making (J, 3, 4), from a method's estimate and the cascade's `entry`."""
    guesses = _NO_GUESSES if first.hypotheses is None else first.hypotheses
    return _starting_pose(first.joints, first.confidence, guesses, entry)


@kernel
def _starting_pose(
    joints: np.ndarray, confidence: np.ndarray, guesses: np.ndarray, entry: np.ndarray
) -> np.ndarray:
    pose = np.zeros((len(joints), 3, 4), np.float32)
    for j in range(len(joints)):
        for axis in range(3):
            for row in range(3):
                pose[j, row, axis] = joints[j, axis] + entry[j, axis]
        pose[j, FOUND, CONFIDENCE] = confidence[j]
        if len(guesses):
            rival = guesses[j, int(guesses[j, 0, 0] == joints[j, 0])]
            for k in range(4):
                pose[j, RIVAL, k] = rival[k] + (entry[j, k] if k < 3 else 0)
    return pose


@kernel
def refine(
    pixels: np.ndarray, pose: np.ndarray, so_far: np.ndarray, kin: np.ndarray, plan: Plan
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Joints, confidence, paths that go on from those `so_far`, and the logit that turned them."""
    before, count, turned = so_far.shape[1], len(plan.stages), 0.0
    vector, paths = np.zeros(plan.size, np.uint8), np.empty((len(pose), before + count + 1, 3))
    for j in range(len(pose)):
        for step in range(before):
            for axis in range(3):
                paths[j, step, axis] = so_far[j, step, axis]
    for s in range(count + 1):
        for j in range(len(pose)):
            for axis in range(3):
                paths[j, before + s, axis] = pose[j, NOW, axis]
        if s == count:
            break
        for tree in range(plan.stages[s, 1], plan.stages[s, 2]):
            prefetch(plan.blocks, plan.roots[tree])
        extract_features(pixels, pose, kin, plan.offsets[s], vector)
        sums = sum_leaves(vector, plan, s)
        apply_stage(plan.stages[s, 0], sums, pose, kin)
        if plan.stages[s, 0] == TURN:
            turned = sums[0] * LOGIT_UNIT
            if turned > 0:
                _swap_sides(paths, kin)
    joints, confidence = np.empty((len(pose), 3)), np.empty(len(pose), np.float32)
    for j in range(len(pose)):
        confidence[j] = pose[j, NOW, CONFIDENCE]
        for axis in range(3):
            joints[j, axis] = pose[j, NOW, axis]
    return joints, confidence, paths, turned


@kernel
def _swap_sides(rows: np.ndarray, kin: np.ndarray) -> None:
    """Each joint's row, of a contiguous array, changes places with its twin's."""
    flat, size = rows.flat, rows.size // len(rows)
    for j in range(len(rows)):
        for k in range(size if kin[TWIN, j] > j else 0):
            own, other = j * size + k, kin[TWIN, j] * size + k
            flat[own], flat[other] = flat[other], flat[own]


@kernel
def sum_leaves(vector: np.ndarray, plan: Plan, stage: int) -> np.ndarray:
    """The sum of the leaves that a vector reaches in a stage."""
    first, last, depth = plan.stages[stage, 1], plan.stages[stage, 2], plan.stages[stage, 3]
    leaves, values = descend_vector(plan.blocks, vector, plan.roots[first:last], depth), plan.values
    sums, flat = np.zeros(values.shape[1], np.int32), values.flat
    for i in range(len(leaves)):
        leaves[i] *= len(sums)
        prefetch(values, leaves[i])
        prefetch(values, leaves[i] + len(sums) - 1)
    for i in range(len(leaves)):
        leaf = np.uint64(leaves[i])
        for k in range(len(sums)):
            sums[k] += flat[leaf + np.uint64(k)]
    return sums


@kernel
def apply_stage(kind: int, sums: np.ndarray, pose: np.ndarray, kin: np.ndarray) -> None:
    """Change a pose as a stage's `sums` say."""
    if kind == TURN:
        if sums[0] > 0:
            _swap_sides(pose, kin)
        return
    for j in range(len(pose)):
        if kind == MOVE:
            for axis in range(3):
                pose[j, NOW, axis] += sums[axis * len(sums) // 3 + j] * MOVE_UNIT
        elif kind == SWITCH:  # the place that is left becomes the rival
            for k in range(4 if sums[j] > 0 else 0):
                left = pose[j, NOW if k < 3 else FOUND, k]
                pose[j, NOW, k] = pose[j, FOUND, k] = pose[j, RIVAL, k]
                pose[j, RIVAL, k] = left
        else:
            pose[j, NOW, CONFIDENCE] = 1 / (1 + np.exp(-sums[j] * LOGIT_UNIT))


@kernel
def _byte(value: Narrow) -> Narrow:
    return np.uint8(np.int32(min(max(value, np.float32(0)), np.float32(BACKGROUND - 1))))


@kernel
def extract_features(
    pixels: np.ndarray, pose: np.ndarray, kin: np.ndarray, offsets: np.ndarray, vector: np.ndarray
) -> None:
    """Fill `vector`: the depth at each joint's offsets, less that of its bone; then geometry."""
    f32 = np.float32
    places, levels = np.empty(OFFSETS, np.uint32), np.empty(OFFSETS, f32)
    for j in range(len(pose)):
        x, y, z = pose[j, NOW, 0], pose[j, NOW, 1], pose[j, NOW, 2]
        twin, other = kin[TWIN, j], kin[NEIGHBOUR, j]
        bx, by, bz = pose[other, NOW, 0] - x, pose[other, NOW, 1] - y, pose[other, NOW, 2] - z
        # A bone that points at the camera has no direction in the image.
        shrink = f32(1) / np.sqrt(bx * bx + by * by + f32(9))
        ux, uy, own, line = bx * shrink, by * shrink, offsets[j], vector[j * OFFSETS :]
        for i in range(0, own.size, 16):  # the next stage's, which lie behind these
            prefetch(own, offsets.size + i)
        for i in range(OFFSETS):
            u = x + own[SHARE, i] * bx + own[ALONG, i] * ux - own[ACROSS, i] * uy + own[RIGHT, i]
            v = y + own[SHARE, i] * by + own[ALONG, i] * uy + own[ACROSS, i] * ux + own[DOWN, i]
            u, v = min(max(u, f32(0)), f32(SIDE)), min(max(v, f32(0)), f32(SIDE))
            places[i] = np.int32(ORIGIN) + np.int32(v) * np.int32(STRIDE) + np.int32(u)
            levels[i] = f32(128) - (z + own[SHARE, i] * bz) * f32(LEVELS_PER_PIXEL)
        for i in range(OFFSETS):
            line[i] = pixels[places[i]]
        for i in range(OFFSETS):
            line[i] = line[i] if line[i] == BACKGROUND else _byte(f32(line[i]) + levels[i])

        # Three places, three confidences and five distances, in the order that models expect.
        geometry = vector[len(pose) * OFFSETS + j * POSE_FEATURES :]
        for axis in range(3):
            geometry[axis] = _byte(f32(2) * pose[j, NOW, axis])
            for row in (FOUND, RIVAL):
                geometry[3 * row + axis] = _byte(
                    f32(128) + f32(2) * (pose[j, row, axis] - pose[j, NOW, axis])
                )
        found, rival = pose[j, FOUND, CONFIDENCE], pose[j, RIVAL, CONFIDENCE]
        geometry[9], geometry[10] = _byte(f32(254) * found), _byte(f32(254) * rival)
        geometry[11] = _byte(f32(254) * rival / (found + rival + f32(1e-6)))
        spans = (NOW, other), (RIVAL, other), (NOW, twin), (RIVAL, twin), (RIVAL, j)
        for feature, (row, to) in enumerate(spans):
            square = f32(0)
            for axis in range(3):
                square += (pose[j, row, axis] - pose[to, NOW, axis]) ** 2
            geometry[12 + feature] = _byte(f32(4) * np.sqrt(square))
