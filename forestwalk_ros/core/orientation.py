"""A frame for each joint, from the positions of the joints (docs/skeleton.md)."""

import numpy as np

from .jit import kernel
from .patch import DOWN, RIGHT
from .skeleton import Skeleton

Vector = tuple[float, float, float]


def orientation_plan(skeleton: Skeleton) -> np.ndarray:
    """Rows of joint, parent, and the two joints of z and of y (-1: none); parents first."""
    names = skeleton.names
    rows = []
    for joint in sum(skeleton.levels, ()):
        pairs = skeleton.joints[joint].z, skeleton.joints[joint].y
        ends = [
            names.index(name) if name else -1 for pair in pairs for name in pair or (None, None)
        ]
        rows.append([joint, skeleton.parents[joint], *ends])
    return np.array(rows)


@kernel
def orient(joints: np.ndarray, plan: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Unit quaternions (joints, 4), xyzw. A joint without axes of its own has its parent's."""
    axes = np.empty((len(joints), 2, 3))
    quaternions = np.empty((len(joints), 4), np.float32)
    for row in range(len(plan)):
        joint, parent, z_from, z_to, y_from, y_to = plan[row]
        if parent < 0:  # upright and facing the camera
            y = view[RIGHT, 0], view[RIGHT, 1], view[RIGHT, 2]
            z = -view[DOWN, 0], -view[DOWN, 1], -view[DOWN, 2]
        else:
            y = axes[parent, 0, 0], axes[parent, 0, 1], axes[parent, 0, 2]
            z = axes[parent, 1, 0], axes[parent, 1, 1], axes[parent, 1, 2]
        aim = _unit(_between(joints, z_from, z_to), z)
        # The smallest turn from z to the aim; when they are opposite, a half turn about y.
        lean = _dot(y, aim) / max(1 + _dot(z, aim), 1e-6)
        y = _unit(_across(_minus(_minus(y, lean, z), lean, aim), aim), y)
        y, z = _unit(_across(_between(joints, y_from, y_to), aim), y), aim
        for axis in range(3):
            axes[joint, 0, axis], axes[joint, 1, axis] = y[axis], z[axis]
        x = y[1] * z[2] - y[2] * z[1], y[2] * z[0] - y[0] * z[2], y[0] * z[1] - y[1] * z[0]
        for part, value in enumerate(quaternion(x, y, z)):
            quaternions[joint, part] = value
    return quaternions


@kernel
def quaternion(x: Vector, y: Vector, z: Vector) -> tuple[float, float, float, float]:
    """Of the rotation with these columns, built on its largest part for precision; w >= 0."""
    if x[0] + y[1] + z[2] > 0:
        q = y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]
    elif x[0] >= max(y[1], z[2]):
        q = 1 + x[0] - y[1] - z[2], y[0] + x[1], z[0] + x[2], y[2] - z[1]
    elif y[1] >= z[2]:
        q = y[0] + x[1], 1 - x[0] + y[1] - z[2], z[1] + y[2], z[0] - x[2]
    else:
        q = z[0] + x[2], z[1] + y[2], 1 - x[0] - y[1] + z[2], x[1] - y[0]
    norm = np.copysign(np.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2), q[3])
    return q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm


@kernel
def _between(joints: np.ndarray, start: int, end: int) -> Vector:
    """Zero where no joints are named."""
    return (
        np.float64(joints[end, 0] - joints[start, 0]),
        np.float64(joints[end, 1] - joints[start, 1]),
        np.float64(joints[end, 2] - joints[start, 2]),
    )


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _minus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@kernel
def _across(a: Vector, axis: Vector) -> Vector:
    return _minus(a, _dot(a, axis), axis)


@kernel
def _unit(a: Vector, otherwise: Vector) -> Vector:
    norm = np.sqrt(_dot(a, a))
    return (a[0] / norm, a[1] / norm, a[2] / norm) if norm > 1e-6 else otherwise
