"""What makes a split good. Each gives, for many cuts at once, the impurity that a cut removes.

`values` is (samples, features), and cut c applies to feature c modulo their number.
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.patch import LEVELS_PER_PIXEL

VARIANCE, ENTROPY, NEAR_OFFSETS = range(3)


class Objective(NamedTuple):
    """The variance of a sample's three targets, the entropy of its first target as a class, or the
    summed variance of its offsets to those `joints` (images, J, 3) that are within `reach` (ρ)."""

    kind: int = VARIANCE
    joints: np.ndarray = np.zeros((0, 0, 3), np.float32)
    reach: float = 0.0


@kernel
def gains(
    objective: Objective, rows: np.ndarray, values: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per cut, the gain, and the number of samples below it."""
    everyone, targets = np.arange(len(rows)), rows.view(np.float32)[:, 4:7].copy()
    if objective.kind == VARIANCE:
        return _variance_gains(values, everyone, targets, cuts)
    if objective.kind == ENTROPY:
        return _entropy_gains(values, targets[:, 0].astype(np.int64), cuts)
    total, sizes = np.zeros(len(cuts), np.float32), _count_below(values, everyone, cuts)
    for joint in range(objective.joints.shape[1]):
        near = 0
        for i in range(len(rows)):
            x = objective.joints[rows[i, 0], joint, 0] - (rows[i, 1] + 0.5)
            y = objective.joints[rows[i, 0], joint, 1] - (rows[i, 2] + 0.5)
            z = objective.joints[rows[i, 0], joint, 2] - (rows[i, 3] + 0.5) / LEVELS_PER_PIXEL
            if x * x + y * y + z * z < objective.reach**2:  # false for NaN
                everyone[near], targets[near, 0], targets[near, 1], targets[near, 2] = i, x, y, z
                near += 1
        if near > 1:
            total += _variance_gains(values, everyone[:near], targets[:near], cuts)[0]
    return total, sizes


@kernel
def _variance_gains(
    values: np.ndarray, samples: np.ndarray, targets: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, f32 = values.shape[1], np.float32
    sizes, sum_x = np.zeros(len(cuts), f32), np.zeros(len(cuts), f32)
    sum_y, sum_z = np.zeros(len(cuts), f32), np.zeros(len(cuts), f32)
    # Targets are centred, so that one side's sum tells the other's.
    mean_x, mean_y, mean_z = targets[:, 0].mean(), targets[:, 1].mean(), targets[:, 2].mean()
    for i, sample in enumerate(samples):
        x, y = f32(targets[i, 0] - mean_x), f32(targets[i, 1] - mean_y)
        z = f32(targets[i, 2] - mean_z)
        for t in range(len(cuts) // count):
            for f in range(count):
                at = np.uint64(t * count + f)
                below = f32(1) if values[np.uint64(sample), f] < cuts[at] else f32(0)
                sizes[at] += below
                sum_x[at] += below * x
                sum_y[at] += below * y
                sum_z[at] += below * z
    total = f32(len(samples))
    for c in range(len(cuts)):
        squares = sum_x[c] * sum_x[c] + sum_y[c] * sum_y[c] + sum_z[c] * sum_z[c]
        sum_x[c] = squares * total / max(sizes[c] * (total - sizes[c]), f32(1))
    return sum_x, sizes


@kernel
def _entropy_gains(
    values: np.ndarray, classes: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With n log n written f(n), a set's entropy times its size is f(size) - Σ f(class size)."""
    total, order = len(classes), np.argsort(classes, kind="mergesort")
    f = np.zeros(total + 1)
    for n in range(2, total + 1):
        f[n] = n * np.log(n)
    result, sizes = np.full(len(cuts), f[total]), np.zeros(len(cuts), np.float32)
    start = 0
    for end in range(1, total + 1):
        if end == total or classes[order[end]] != classes[order[start]]:
            below, size = _count_below(values, order[start:end], cuts), end - start
            for c in range(len(cuts)):
                result[c] += f[np.uint32(below[c])] + f[np.uint32(size - below[c])] - f[size]
                sizes[c] += below[c]
            start = end
    for c in range(len(cuts)):
        result[c] -= f[np.uint32(sizes[c])] + f[np.uint32(total - sizes[c])]
    return result.astype(np.float32), sizes


@kernel
def _count_below(values: np.ndarray, samples: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    count, sizes = values.shape[1], np.zeros(len(cuts), np.float32)
    for sample in samples:
        for t in range(len(cuts) // count):
            for f in range(count):
                c = np.uint64(t * count + f)
                is_below = values[np.uint64(sample), f] < cuts[c]
                sizes[c] += np.float32(1) if is_below else np.float32(0)
    return sizes
