"""Refining a whole pose with a cascade, whose probes hang on the joints found so far.

A pose in the making is float32 (J, 3, 4): per joint its place NOW, where it was FOUND, and its best
RIVAL place, each as x, y, z and a confidence.
"""

import numpy as np

from ..core.jit import Narrow, kernel, prefetch
from ..core.patch import BACKGROUND, LEVELS_PER_PIXEL, ORIGIN, SIDE, STRIDE
from ..core.skeleton import Skeleton
from ..forest.cascade import (
    FACTS,
    MOVE,
    MOVE_UNIT,
    ODDS_UNIT,
    SIGHTS,
    SWITCH,
    TURN,
    Cascade,
    sheet_size,
)
from ..forest.layout import LANE, descend, leaf_of
from .estimate import Estimate

NOW, FOUND, RIVAL = range(3)
_NO_GUESSES = np.zeros((0, 2, 4))


def kinship(skeleton: Skeleton) -> np.ndarray:
    """Rows of each joint's mirror twin and its neighbour (the parent, or a root's first child)."""
    parents, own = skeleton.parents, np.arange(len(skeleton.joints))
    neighbours = [
        p if p >= 0 else parents.index(j) if j in parents else j for j, p in enumerate(parents)
    ]
    return np.array([own if skeleton.mirrored is None else skeleton.mirrored, neighbours])


class Refiner:
    def __init__(self, cascade: Cascade, skeleton: Skeleton) -> None:
        self._entry, self._kin = cascade.entry, kinship(skeleton)
        self._plan = (self._kin, sheet_size(cascade.joints), *cascade.plan)

    def __call__(self, pixels: np.ndarray, first: Estimate) -> Estimate:
        pose = starting_pose(first, self._entry)
        joints, confidence, paths, turned = _refine(pixels, pose, *self._plan)
        if first.paths is not None:
            paths = np.hstack([first.paths[self._kin[0]] if turned > 0 else first.paths, paths])
        return Estimate(joints, confidence, paths, None, abs(turned))


def starting_pose(first: Estimate, entry: np.ndarray) -> np.ndarray:
    guesses = _NO_GUESSES if first.hypotheses is None else first.hypotheses
    return _starting_pose(first.joints, first.confidence, guesses, entry)


@kernel
def _starting_pose(
    joints: np.ndarray, confidence: np.ndarray, guesses: np.ndarray, entry: np.ndarray
) -> np.ndarray:
    pose = np.zeros((len(joints), 3, 4), np.float32)
    for j in range(len(joints)):
        for axis in range(3):
            pose[j, :, axis] = joints[j, axis] + entry[j, axis]
        pose[j, FOUND, 3] = confidence[j]
        if len(guesses):
            rival = guesses[j, int(guesses[j, 0, 0] == joints[j, 0])]
            for k in range(4):
                pose[j, RIVAL, k] = rival[k] + (entry[j, k] if k < 3 else 0)
    return pose


@kernel
def _refine(
    pixels: np.ndarray,
    pose: np.ndarray,
    kin: np.ndarray,
    size: int,
    stages: np.ndarray,
    sights: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    first_leaves: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Joints, confidence, the way that each joint took, and the log odds that turned the pose."""
    sheet, paths, turned = np.zeros(size, np.uint8), np.empty((len(pose), len(stages) + 1, 3)), 0.0
    for s in range(len(stages) + 1):
        for j in range(len(pose)):
            for axis in range(3):
                paths[j, s, axis] = pose[j, NOW, axis]
        if s == len(stages):
            break
        kind, first, last, depth = stages[s, 0], stages[s, 1], stages[s, 2], stages[s, 3]
        fill_sheet(pixels, pose, kin, sights[s], sheet)
        sums = consult(sheet, nodes, roots[first:last], first_leaves[first:last], depth, values)
        obey(kind, sums, pose, kin)
        if kind == TURN:
            turned = sums[0] * ODDS_UNIT
            paths = paths[kin[0]] if turned > 0 else paths
    return pose[:, NOW, :3].astype(np.float64), pose[:, NOW, 3].copy(), paths, turned


@kernel
def consult(
    sheet: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    first_leaves: np.ndarray,
    depth: int,
    values: np.ndarray,
) -> np.ndarray:
    """The sum of the leaves that a sheet reaches."""
    lanes, sums = np.zeros(len(roots), LANE), np.zeros(values.shape[1], np.int32)
    for i in range(len(roots)):
        lanes[i].node = roots[i]
    descend(nodes, sheet, lanes, len(roots), depth)
    leaves, flat = np.empty(len(roots), np.uint64), values.ravel()
    for i in range(len(roots)):
        leaves[i] = (first_leaves[i] + leaf_of(nodes, lanes[i])) * len(sums)
        prefetch(flat, leaves[i])
        prefetch(flat, leaves[i] + np.uint64(len(sums) - 1))
    for leaf in leaves:
        for k in range(len(sums)):
            sums[k] += flat[leaf + np.uint64(k)]
    return sums


@kernel
def obey(kind: int, sums: np.ndarray, pose: np.ndarray, kin: np.ndarray) -> None:
    """Change a pose as a stage's `sums` say."""
    if kind == TURN:
        if sums[0] > 0:
            pose[:] = pose[kin[0]]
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
            pose[j, NOW, 3] = 1 / (1 + np.exp(-sums[j] * ODDS_UNIT))


@kernel
def _byte(value: Narrow) -> Narrow:
    return np.uint8(np.int32(min(max(value, np.float32(0)), np.float32(BACKGROUND - 1))))


@kernel
def fill_sheet(
    pixels: np.ndarray, pose: np.ndarray, kin: np.ndarray, sights: np.ndarray, sheet: np.ndarray
) -> None:
    """Each joint's sights, as depth from that of its bone; then each joint's facts."""
    f32 = np.float32
    places, levels = np.empty(SIGHTS, np.uint32), np.empty(SIGHTS, f32)
    for j in range(len(pose)):
        x, y, z, twin, other = (
            pose[j, NOW, 0],
            pose[j, NOW, 1],
            pose[j, NOW, 2],
            kin[0, j],
            kin[1, j],
        )
        bx, by, bz = pose[other, NOW, 0] - x, pose[other, NOW, 1] - y, pose[other, NOW, 2] - z
        # A bone that points at the camera has no direction in the image.
        shrink = f32(1) / np.sqrt(bx * bx + by * by + f32(9))
        ux, uy, own, line = bx * shrink, by * shrink, sights[j], sheet[j * SIGHTS :]
        for i in range(SIGHTS):
            u = x + own[0, i] * bx + own[1, i] * ux - own[2, i] * uy + own[3, i]
            v = y + own[0, i] * by + own[1, i] * uy + own[2, i] * ux + own[4, i]
            u, v = min(max(u, f32(0)), f32(SIDE)), min(max(v, f32(0)), f32(SIDE))
            places[i] = np.int32(ORIGIN) + np.int32(v) * np.int32(STRIDE) + np.int32(u)
            levels[i] = f32(128) - (z + own[0, i] * bz) * f32(LEVELS_PER_PIXEL)
        for i in range(SIGHTS):
            line[i] = pixels[places[i]]
        for i in range(SIGHTS):
            line[i] = line[i] if line[i] == BACKGROUND else _byte(f32(line[i]) + levels[i])

        facts = sheet[len(pose) * SIGHTS + j * FACTS :]
        for axis in range(3):
            facts[axis] = _byte(f32(2) * pose[j, NOW, axis])
            for row in (FOUND, RIVAL):
                facts[3 * row + axis] = _byte(
                    f32(128) + f32(2) * (pose[j, row, axis] - pose[j, NOW, axis])
                )
        found, rival = pose[j, FOUND, 3], pose[j, RIVAL, 3]
        facts[9], facts[10] = _byte(f32(254) * found), _byte(f32(254) * rival)
        facts[11] = _byte(f32(254) * rival / (found + rival + f32(1e-6)))
        spans = (NOW, other), (RIVAL, other), (NOW, twin), (RIVAL, twin), (RIVAL, j)
        for fact, (row, to) in enumerate(spans):
            square = f32(0)
            for axis in range(3):
                square += (pose[j, row, axis] - pose[to, NOW, axis]) ** 2
            facts[12 + fact] = _byte(f32(4) * np.sqrt(square))
