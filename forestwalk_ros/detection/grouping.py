"""From the scene trees' answers to bodies: smoothing them, and gathering by centre."""

import numpy as np

from ..core.jit import kernel
from ..forest.mean_shift import find_modes
from .classify import SPACING
from .grid import FOCAL

_POINT_AREA = (SPACING / FOCAL) ** 2  # of a lattice point at a depth of 1
_SMOOTHING = 0.12  # metres along a surface
_HEIGHT_WEIGHT = 0.35  # votes are vague about height, and people seldom stand on each other
_LEAST_CHANCE = 0.14  # of a point, to be part of a candidate
_BANDWIDTH = 0.2
_APART = 0.36  # metres between two people's centres
_LEAST_SUPPORT = 0.012  # square metres of skin that agree on a centre
_WHOLE, _LIKELY = 0.5, 0.6  # the share of a surface, and the mean chance, that make a claim good
_REACH, _JOINED_REACH = 0.7, 1.3  # from a vote to its centre: on another surface, or on the same


@kernel
def group(
    answers: np.ndarray,
    depths: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    cell_surfaces: np.ndarray,
    count: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Per lattice point its body from 1, or 0; and per body its area and mean chance.

    `cell_surfaces` numbers the `count` pieces of continuous depth. `xs` and `ys` are the rays.
    """
    rows, columns = depths.shape
    surfaces = cell_surfaces[::SPACING, ::SPACING].copy()
    votes = _smoothed_votes(answers, depths, xs, ys, surfaces)
    # A surface that is mostly person is all person: its hands and feet are what the trees miss.
    area, person_area = np.zeros(count), np.zeros(count)
    for y in range(rows):
        for x in range(columns):
            area[surfaces[y, x]] += depths[y, x] ** 2
            person_area[surfaces[y, x]] += depths[y, x] ** 2 * votes[y, x, 3]
    bars = _LEAST_CHANCE - np.maximum(person_area / np.maximum(area, 1e-9) - 0.3, 0)
    members, points, found = (
        np.empty(depths.size, np.int64),
        np.empty((4, depths.size), np.float32),
        0,
    )
    for y in range(rows):
        for x in range(columns):
            if surfaces[y, x] and votes[y, x, 3] > bars[surfaces[y, x]]:
                members[found] = y * columns + x
                for axis in range(3):
                    points[axis, found] = votes[y, x, axis]
                points[3, found] = votes[y, x, 3] * depths[y, x] ** 2 * _POINT_AREA
                found += 1
    centres = _centres(points[:, :found].copy(), most)
    nearest, distances = np.zeros(found, np.int64), np.full(found, np.inf)
    joined = np.zeros((len(centres), count))  # how much of each body is close by on each surface
    pieces, flat_depths = surfaces.ravel(), depths.ravel()
    for i in range(found if len(centres) else 0):
        for body in range(len(centres)):
            distance = _distance(points, i, centres, body)
            if distance < distances[i]:
                nearest[i], distances[i] = body, distance
        joined[nearest[i], pieces[members[i]]] += points[3, i] * (distances[i] < _APART)
    owners, claims = np.zeros(depths.size, np.int32), np.zeros((len(centres), count, 2))
    for i in range(found if len(centres) else 0):
        body, piece = nearest[i], pieces[members[i]]
        if distances[i] < (_JOINED_REACH if joined[body, piece] > _LEAST_SUPPORT else _REACH):
            owners[members[i]] = body + 1
            claims[body, piece, 0] += flat_depths[members[i]] ** 2 * _POINT_AREA
            claims[body, piece, 1] += points[3, i]
    sums = _settle_claims(claims, area * _POINT_AREA)
    for at in members[:found]:
        if owners[at] and not claims[owners[at] - 1, pieces[at], 0]:
            owners[at] = 0
    return owners.reshape(rows, columns), sums


@kernel
def _settle_claims(claims: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Each body's area and mean chance, once its doubtful claims are struck out.

    `claims` (bodies, surfaces, 2) holds areas, plain and weighted by chance. Beside its main
    surface, a body keeps what it takes whole, as a detached arm, or what is likely to be a person.
    """
    sums = np.zeros((len(claims), 2))
    for body in range(len(claims)):
        main = np.argmax(claims[body, :, 1])
        for surface in range(len(areas)):
            claimed, weighted = claims[body, surface, 0], claims[body, surface, 1]
            is_whole, is_likely = claimed > _WHOLE * areas[surface], weighted > _LIKELY * claimed
            if surface == main or is_whole or is_likely:
                sums[body, 0], sums[body, 1] = sums[body, 0] + claimed, sums[body, 1] + weighted
            else:
                claims[body, surface, 0] = 0
        sums[body, 1] /= max(sums[body, 0], 1e-9)
    return sums


@kernel
def _distance(points: np.ndarray, i: int, centres: np.ndarray, body: int) -> float:
    dx, dy = points[0, i] - centres[body, 0], points[1, i] - centres[body, 1]
    return np.sqrt(dx * dx + dy * dy + (points[2, i] - centres[body, 2]) ** 2)


@kernel
def _centres(points: np.ndarray, most: int) -> np.ndarray:
    """The densest mode of the votes, then that of the votes it leaves, and so on."""
    centres, found, left = np.empty((most, 4), np.float32), 0, points.shape[1]
    while found < most and find_modes(points, left, _BANDWIDTH, centres[found : found + 1]):
        kept = 0
        for i in range(left):
            for k in range(4):
                points[k, kept] = points[k, i]
            kept += _distance(points, i, centres, found) > _APART
        if kept == left:
            break
        others, left = centres[:found, :3] - centres[found, :3], kept
        is_apart = np.all(np.sum(others * others, axis=1) > _APART**2)
        found += int(is_apart and centres[found, 3] > _LEAST_SUPPORT)
    return centres[:found]


@kernel
def _smoothed_votes(
    answers: np.ndarray, depths: np.ndarray, xs: np.ndarray, ys: np.ndarray, surfaces: np.ndarray
) -> np.ndarray:
    """Each point's centre (with its height scaled) and share, averaged along its own surface."""
    rows, columns = depths.shape
    sums = np.zeros((rows, columns, 5), np.float32)  # weighted centre, share, and 1 to divide by
    links = np.zeros((rows, columns, 2), np.float32)  # with the point to the left, and that above
    for y in range(rows):
        for x in range(columns):
            z, share = depths[y, x], answers[y, x, 3]
            if not surfaces[y, x]:
                continue
            place = xs[x * SPACING] * z, ys[y * SPACING] * z, z
            # A point that nobody believes in, or that was not asked, still has a place.
            weight, is_known = share + np.float32(1e-4), answers[y, x, 4]
            for axis in range(3):
                sums[y, x, axis] = weight * (place[axis] + answers[y, x, axis])
            sums[y, x, 3], sums[y, x, 4] = weight, is_known + np.float32(1e-2)
            for side, (v, u) in enumerate(((y, x - 1), (y - 1, x))):
                if min(v, u) >= 0 and surfaces[v, u] == surfaces[y, x]:
                    step = z * SPACING / FOCAL + 2 * abs(z - depths[v, u])
                    links[y, x, side] = _SMOOTHING / (_SMOOTHING + step)
    for y in range(rows):
        for x in range(1, columns):
            for k in range(5):
                sums[y, x, k] += links[y, x, 0] * sums[y, x - 1, k]
        for x in range(columns - 1, 0, -1):
            for k in range(5):
                sums[y, x - 1, k] += links[y, x, 0] * sums[y, x, k]
    for y in range(1, rows):
        for x in range(columns):
            for k in range(5):
                sums[y, x, k] += links[y, x, 1] * sums[y - 1, x, k]
    for y in range(rows - 1, 0, -1):
        for x in range(columns):
            for k in range(5):
                sums[y - 1, x, k] += links[y, x, 1] * sums[y, x, k]
    for y in range(rows):
        for x in range(columns):
            if surfaces[y, x]:
                for axis, weight in enumerate((1.0, _HEIGHT_WEIGHT, 1.0)):
                    sums[y, x, axis] *= weight / sums[y, x, 3]
                sums[y, x, 3] /= sums[y, x, 4]
    return sums
