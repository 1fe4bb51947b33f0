"""Several cameras' skeletons at one moment: which are one person, and their common joints.

A sighting is one camera's skeleton of one person: (J, 4), a place and a confidence per joint.
Tuned lengths are metres for a body, and scale with the skeleton's size.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import BODY, Skeleton

# How far apart two sightings may be and still be one person: if they were in the last step, if
# either is new, and if they were two people then. Bodies that touch are 0.35 m apart.
_TOGETHER, _NEW, _APART = 0.7, 0.55, 0.3
_SPREAD = 0.1  # a joint this far from the others' has half its weight
_ROUNDS = 3  # of reweighting
_UNANIMOUS = 4.0  # the logit of a facing on which all views agree


class Sightings(NamedTuple):
    """All cameras' people at one moment, in the fixed frame."""

    joints: np.ndarray  # (M, J, 4)
    cameras: np.ndarray  # (M): who saw each, numbered from 0
    owners: np.ndarray  # (M): its track in the last step, or -1
    trust: np.ndarray  # (M): a factor on the weights of its joints


class Merged(NamedTuple):
    """The people among some sightings."""

    joints: np.ndarray  # (P, J, 3)
    confidence: np.ndarray  # (P, J) float32
    facing: np.ndarray  # (P): the logit that left and right are the right way round
    members: list[list[int]]  # each one's sightings
    groups: np.ndarray  # (M): each sighting's person
    gaps: np.ndarray  # (M, M): metres between different cameras' sightings; infinite if far


def merge(sightings: Sightings, skeleton: Skeleton) -> Merged:
    """Nearest pairs first (single linkage), but never two of one camera in one person."""
    joints, cameras, owners, trust = sightings
    count, joint_count, scale = len(joints), joints.shape[1], skeleton.size / BODY.size
    twins = np.arange(joint_count) if skeleton.mirrored is None else skeleton.mirrored
    gaps, costs = np.full((count, count), np.inf), np.full(count * count, np.inf)
    _compare(joints, cameras, owners, twins, scale, np.empty(joints.shape), gaps, costs)
    links, groups = np.flatnonzero(costs < 1), np.arange(count)
    seen_by = cameras[:, None] == np.arange(cameras.max() + 1)
    _link(links[costs[links].argsort(kind="stable")], seen_by, groups)
    order = groups.argsort(kind="stable")
    groups = np.cumsum(groups == np.arange(count))[groups] - 1
    bounds = np.searchsorted(groups[order], np.arange(groups.max() + 2))

    shape, own = (len(bounds) - 1, joint_count), joints[order]
    fused, confidence, facing = np.empty((*shape, 3)), np.empty(shape, "f4"), np.empty(shape[0])
    weights = joint_weights(own[..., 3]) * trust[order, None]
    _settle_sides(own, weights, bounds, twins, facing)
    _blend(own, weights, bounds, _SPREAD * scale, fused, confidence)
    members = [order[first:last].tolist() for first, last in pairwise(bounds.tolist())]
    return Merged(fused, confidence, facing, members, groups, gaps)


def joint_weights(confidence: np.ndarray) -> np.ndarray:
    """About the inverse of a joint's variance, which falls steeply as it becomes certain."""
    return (confidence * confidence + 1e-3) / (1.1 - confidence)


@kernel
def _compare(
    joints: np.ndarray,
    cameras: np.ndarray,
    owners: np.ndarray,
    twins: np.ndarray,
    scale: float,
    middles: np.ndarray,
    gaps: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fills the last three. A gap is the mean offset of the joints that both are sure of, taken
    midway between left and right, which may be swapped. A cost is a gap over its limit."""
    count = len(joints)
    for a in range(count):
        for j in range(len(twins)):
            for k in range(3):
                middles[a, j, k] = (joints[a, j, k] + joints[a, twins[j], k]) / 2
            middles[a, j, 3] = joints[a, j, 3] * joints[a, twins[j], 3] + 0.03
        for b in range(a):
            if (
                cameras[a] == cameras[b]
                or _squared(middles[a, 0], middles[b, 0]) > 4 * scale * scale
            ):
                continue
            x = y = z = total = 0.0
            for j in range(len(twins)):
                weight = middles[a, j, 3] * middles[b, j, 3]
                x += weight * (middles[a, j, 0] - middles[b, j, 0])
                y += weight * (middles[a, j, 1] - middles[b, j, 1])
                z += weight * (middles[a, j, 2] - middles[b, j, 2])
                total += weight
            gaps[a, b] = gaps[b, a] = math.sqrt(x * x + y * y + z * z) / total
            limit = _TOGETHER if owners[a] == owners[b] else _APART
            limit = _NEW if min(owners[a], owners[b]) < 0 else limit
            costs[a * count + b] = gaps[a, b] / (limit * scale)


@kernel
def _link(links: np.ndarray, seen_by: np.ndarray, groups: np.ndarray) -> None:
    """Gives each sighting the number of the first one of its person."""
    for link in links:
        one, other = groups[link // len(groups)], groups[link % len(groups)]
        first, second, clash = min(one, other), max(one, other), False
        for camera in range(seen_by.shape[1]):
            clash |= seen_by[first, camera] and seen_by[second, camera]
        if not clash:
            for camera in range(seen_by.shape[1]):
                seen_by[first, camera] |= seen_by[second, camera]
            for i in range(len(groups)):
                groups[i] = first if groups[i] == second else groups[i]


@kernel
def _settle_sides(
    joints: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    twins: np.ndarray,
    facing: np.ndarray,
) -> None:
    """Swaps left and right in the sightings that are outweighed by those who have it otherwise."""
    for person in range(len(facing)):
        first, last = bounds[person], bounds[person + 1]
        best, total, vote = first, 0.0, 0.0
        for i in range(first, last):
            best = i if _sum(weights[i]) > _sum(weights[best]) else best
        for i in range(first, last):
            likeness = 0.0  # of the ways from each joint to its twin
            for j in range(len(twins)):
                t, dot = twins[j], 0.0
                for k in range(3):
                    own, other = (
                        joints[i, j, k] - joints[i, t, k],
                        joints[best, j, k] - joints[best, t, k],
                    )
                    dot += own * other
                likeness += dot * (joints[i, j, 3] + 0.1) * (joints[best, j, 3] + 0.1)
            if likeness < 0:
                _swap_sides(joints[i], weights[i], twins)
            total += _sum(weights[i])
            vote += math.copysign(_sum(weights[i]), likeness)
        if vote < 0:
            for i in range(first, last):
                _swap_sides(joints[i], weights[i], twins)
        facing[person] = _UNANIMOUS * abs(vote) / total


@kernel
def _swap_sides(joints: np.ndarray, weights: np.ndarray, twins: np.ndarray) -> None:
    for j in range(len(twins)):
        twin = twins[j]
        if twin > j:
            weights[j], weights[twin] = weights[twin], weights[j]
            for k in range(4):
                joints[j, k], joints[twin, k] = joints[twin, k], joints[j, k]


@kernel
def _blend(
    joints: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    spread: float,
    fused: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """A weighted mean that outliers hardly move (Cauchy's M-estimator). A joint is as sure as the
    surest sighting that is near it."""
    for person in range(len(fused)):
        for j in range(fused.shape[1]):
            place = fused[person, j]
            for again in range(_ROUNDS + 1):
                x = y = z = total = surest = 0.0
                for i in range(bounds[person], bounds[person + 1]):
                    joint, near = joints[i, j], 1.0
                    if again:
                        near = 1 / (1 + _squared(joint, place) / (spread * spread))
                    weight, surest = weights[i, j] * near, max(surest, joint[3] * near)
                    x, y, z = x + weight * joint[0], y + weight * joint[1], z + weight * joint[2]
                    total += weight
                place[0], place[1], place[2] = x / total, y / total, z / total
                confidence[person, j] = surest


@kernel
def _squared(a: np.ndarray, b: np.ndarray) -> float:
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return x * x + y * y + z * z


@kernel
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
