"""Smoothing a recording's people forwards and backwards, with one set of bones for each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation

from ..core.errors import SettingError
from ..core.person import Person
from ..core.skeleton import BODY, Skeleton
from .anatomy import Anatomy
from .bones import fit_bones, learn_bones
from .description import Figure
from .observation import Observation

# Hertz at which a confident joint keeps half its swing: about twice as fast as a hand waves. The
# position keeps the rise and fall of each step.
_JOINT_CUTOFF, _POSITION_CUTOFF = 5.0, 3.0
_LEAST_WEIGHT = 0.02  # of a hidden joint, whose cutoff is then under half as high
_SHORTEST_STEP = 1e-3  # seconds; shorter ones would spoil the equations


def smooth_people(
    times: Sequence[float], frames: Sequence[Sequence[Person]], skeleton: Skeleton = BODY
) -> list[list[Person]]:
    """The same people in the same order, with no lag. All must be in one frame at rest.

    `times` has the seconds of each of `frames`, which never go back.
    """
    if len(times) != len(frames) or not (np.diff(times) >= 0).all():
        raise SettingError("smoothing needs a time for each frame, and none may go back")
    anatomy, result, places = Anatomy.of(skeleton), [list(f) for f in frames], defaultdict(list)
    for row, people in enumerate(frames):
        for column, person in enumerate(people):
            places[person.id].append((row, column))
    for own in places.values():
        stamps = np.array([times[row] for row, _ in own], float)
        smoothed = _smoothed(stamps, [frames[row][column] for row, column in own], anatomy)
        for (row, column), person in zip(own, smoothed, strict=True):
            result[row][column] = person
    return result


def _smoothed(times: np.ndarray, people: list[Person], anatomy: Anatomy) -> Iterator[Person]:
    """One person, at each of their times."""
    joints = np.array([person.joints for person in people], np.float64)
    confidence = np.array([person.confidence for person in people], np.float32)
    ups = Rotation.from_quat([person.box.orientation for person in people]).apply((0, 0, 1))
    bones, figure = np.zeros((joints.shape[1], 2)), Figure(anatomy)
    for pose in zip(joints, confidence, strict=True):
        learn_bones(bones, *pose, anatomy.plan, anatomy.equals)
    steps = np.maximum(np.diff(times), _SHORTEST_STEP)
    weights, velocities = confidence**2 + _LEAST_WEIGHT, np.zeros((len(people), 3))
    if len(steps):
        trunk = (anatomy.core @ joints)[:, None], (weights @ anatomy.core)[:, None]
        way = _whittaker(*trunk, steps, _POSITION_CUTOFF)[:, 0]
        velocities = np.gradient(way, np.r_[0, steps.cumsum()], axis=0)
        joints[:] = _whittaker(joints, weights, steps, _JOINT_CUTOFF)
    fitted, loose = joints[0].copy(), np.empty(joints[0].shape)
    for i, (person, elapsed) in enumerate(zip(people, [math.inf, *steps], strict=True)):
        fit_bones(fitted, loose, joints[i], confidence[i], bones, anatomy.plan, elapsed)
        ahead = person.position + person.heading
        seen = Observation(person.position, ups[i].copy(), floor=person.floor, viewpoint=ahead)
        figure.update(fitted, confidence[i], seen, times[i])
        smooth = figure.person(person.id, person.score, person.evidence, None, velocities[i])
        smooth.covariance[:] = person.covariance
        yield smooth


def _whittaker(
    values: np.ndarray, weights: np.ndarray, steps: np.ndarray, cutoff: float
) -> np.ndarray:
    """The curves (N, K, 3) near `values` with the least acceleration (Whittaker 1922; Eilers 2003).

    A long step between two of them binds them loosely, so gaps need no care.
    """
    before, after = steps[:-1], steps[1:]
    bends = 1 / before, -1 / before - 1 / after, 1 / after  # times three values: a change of speed
    stiffness = 2 / (before + after) / np.median(steps) / (2 * math.pi * cutoff) ** 4
    bands = np.zeros((3, *weights.T.shape))  # the diagonal and those below it, curve after curve
    bands[0] = weights.T
    for k in range(3):
        for band in range(3 - k):
            bands[band, :, k : k + len(before)] += stiffness * bends[k] * bends[k + band]
    pulls = (weights[..., None] * (values - values[0])).swapaxes(0, 1)
    moves = solveh_banded(bands.reshape(3, -1), pulls.reshape(-1, 3), lower=True)
    return values[0] + moves.reshape(pulls.shape).swapaxes(0, 1)
