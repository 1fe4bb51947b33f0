"""Several cameras' skeletons at one moment: which are one person, and their common joints.

A sighting is one camera's skeleton of one person: (J, 4), a place and a confidence per joint.
Tuned lengths are metres for a body, and scale with the skeleton's size.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.jit import borrowing_kernel, kernel
from ..core.skeleton import BODY, Skeleton
from ..core.vectors import between, dot, plus, put, row

# How far apart two sightings may be and still be one person: if they were in the last step, if
# either is new, and if they were two people then. Bodies that touch are 0.35 m apart.
_TOGETHER, _NEW, _APART = 0.7, 0.55, 0.3
_NEIGHBOURS = 5  # that each sighting usually has in each other camera, for which there is room
_SPREAD = 0.1  # a joint this far from the others' has half its weight
_ROUNDS = 3  # of reweighting
_UNANIMOUS = 4.0  # the logit of a facing on which all views agree


class Sightings(NamedTuple):
    """All cameras' people at one moment, in the fixed frame."""

    joints: np.ndarray  # (M, J, 4)
    cameras: np.ndarray  # (M): who saw each, numbered from 0 to 63 in this order
    owners: np.ndarray  # (M): its track in the last step, or -1
    trust: np.ndarray  # (M): a factor on the weights of its joints


class Merged(NamedTuple):
    """The people among some sightings."""

    joints: np.ndarray  # (P, J, 3)
    confidence: np.ndarray  # (P, J) float32
    facing: np.ndarray  # (P): the logit that left and right are the right way round
    members: list[list[int]]  # each one's sightings
    groups: np.ndarray  # (M): each sighting's person
    pairs: np.ndarray  # (K, 2): different cameras' sightings that are near, the earlier first
    gaps: np.ndarray  # (K): metres between them


def merge(sightings: Sightings, skeleton: Skeleton) -> Merged:
    """Nearest pairs first (single linkage), but never two of one camera in one person."""
    joints, cameras, owners, trust = sightings
    count, joint_count, scale = len(joints), joints.shape[1], skeleton.size / BODY.size
    twins = np.arange(joint_count) if skeleton.mirrored is None else skeleton.mirrored
    middles, found, room = np.empty(joints.shape), _NEIGHBOURS * count * (int(cameras[-1]) + 1), 0
    while found > room:
        pairs, gaps, costs = np.empty((room := found, 2), np.int64), np.empty(room), np.empty(room)
        found = _compare(joints, cameras, owners, twins, scale, middles, pairs, gaps, costs)
    (links,), groups = (costs[:found] < 1).nonzero(), np.arange(count)
    people = _link(links[costs[links].argsort()], pairs, np.int64(1) << cameras, groups)

    order, shape = groups.argsort(kind="stable"), (people, joint_count)
    own, bounds = joints[order], groups[order].searchsorted(np.arange(people + 1))
    fused, confidence, facing = np.empty((*shape, 3)), np.empty(shape, "f4"), np.empty(people)
    weights = joint_weights(own[..., 3]) * trust[order, None]
    _settle_sides(own, weights, bounds, twins, facing)
    _blend(own, weights, bounds, _SPREAD * scale, fused, confidence)
    listed = order.tolist()
    members = [listed[first:last] for first, last in pairwise(bounds.tolist())]
    return Merged(fused, confidence, facing, members, groups, pairs[:found], gaps[:found])


def joint_weights(confidence: np.ndarray) -> np.ndarray:
    """About the inverse of a joint's variance, which falls steeply as it becomes certain."""
    return (confidence * confidence + 1e-3) / (1.1 - confidence)


@borrowing_kernel
def _compare(
    joints: np.ndarray,
    cameras: np.ndarray,
    owners: np.ndarray,
    twins: np.ndarray,
    scale: float,
    middles: np.ndarray,
    pairs: np.ndarray,
    gaps: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Counts the near pairs, and fills the last three as far as they go.

    A gap is the mean offset of the joints that both are sure of, taken midway between left and
    right, which may be swapped. A cost is a gap over its limit.
    """
    found = 0
    for a in range(len(joints)):
        for j in range(len(twins)):
            for k in range(3):
                middles[a, j, k] = (joints[a, j, k] + joints[a, twins[j], k]) / 2
            middles[a, j, 3] = joints[a, j, 3] * joints[a, twins[j], 3] + 0.03
        own = middles[a]
        for b in range(a):
            other = middles[b]
            apart = plus(row(own, 0), -1.0, row(other, 0))
            if cameras[a] == cameras[b] or dot(apart, apart) > 4 * scale * scale:
                continue
            offset, total = (0.0, 0.0, 0.0), 0.0
            for j in range(len(twins)):
                weight, apart = own[j, 3] * other[j, 3], plus(row(own, j), -1.0, row(other, j))
                offset, total = plus(offset, weight, apart), total + weight
            limit = _TOGETHER if owners[a] == owners[b] else _APART
            limit = _NEW if min(owners[a], owners[b]) < 0 else limit
            if found < len(gaps):
                pairs[found, 0], pairs[found, 1] = b, a
                gaps[found] = math.sqrt(dot(offset, offset)) / total
                costs[found] = gaps[found] / (limit * scale)
            found += 1
    return found


@borrowing_kernel
def _link(links: np.ndarray, pairs: np.ndarray, seen_by: np.ndarray, groups: np.ndarray) -> int:
    """Numbers the people in `groups`, by union-find, and counts them. `seen_by` has camera bits."""
    for link in links:
        one, other = _first(groups, pairs[link, 0]), _first(groups, pairs[link, 1])
        if not seen_by[one] & seen_by[other]:
            seen_by[min(one, other)] = seen_by[one] | seen_by[other]
            groups[max(one, other)] = min(one, other)
    people = 0
    for i in range(len(groups)):
        is_first = groups[i] == i
        groups[i] = people if is_first else groups[groups[i]]
        people += is_first
    return people


@kernel
def _first(groups: np.ndarray, sighting: int) -> int:
    while groups[sighting] != sighting:
        sighting = groups[sighting]
    return sighting


@borrowing_kernel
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
                own, other = between(joints[i], twins[j], j), between(joints[best], twins[j], j)
                likeness += dot(own, other) * (joints[i, j, 3] + 0.1) * (joints[best, j, 3] + 0.1)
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


@borrowing_kernel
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
            place, surest = (0.0, 0.0, 0.0), 0.0
            for again in range(_ROUNDS + 1):
                moment, total, surest = (0.0, 0.0, 0.0), 0.0, 0.0
                for i in range(bounds[person], bounds[person + 1]):
                    joint = row(joints[i], j)
                    off = plus(joint, -1.0, place)
                    near = 1 / (1 + dot(off, off) / (spread * spread)) if again else 1.0
                    weight, surest = weights[i, j] * near, max(surest, joints[i, j, 3] * near)
                    moment, total = plus(moment, weight, joint), total + weight
                place = moment[0] / total, moment[1] / total, moment[2] / total
            put(fused[person], j, place)
            confidence[person, j] = surest


@kernel
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
