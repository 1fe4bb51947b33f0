"""A frame for each joint, from the positions of the joints (docs/skeleton.md)."""

import math

import numpy as np

from .jit import kernel
from .skeleton import Skeleton
from .vectors import Vector, across, any_across, between, cross, dot, plus, put, row, towards, unit

_TWIST = 12.0  # radians a second: faster than anyone but a skater spins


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
def orient(
    joints: np.ndarray,
    plan: np.ndarray,
    up: Vector,
    viewpoint: Vector,
    ys: np.ndarray,
    zs: np.ndarray,
    elapsed: float,
) -> None:
    """Renew each joint's axes `ys` and `zs` (J, 3), which are `elapsed` seconds old, or infinitely.

    A joint without axes of its own has its parent's, and a root is upright and faces `viewpoint`.
    """
    for step in range(len(plan)):
        joint, parent = plan[step, 0], plan[step, 1]
        if parent < 0:
            ahead = plus(viewpoint, -1.0, row(joints, joint))
            y, z = cross(up, across(ahead, up, any_across(up))), up
        else:
            y, z = row(ys, parent), row(zs, parent)
        aim = unit(between(joints, plan[step, 2], plan[step, 3]), z)
        y = across(between(joints, plan[step, 4], plan[step, 5]), aim, _carried(y, z, aim))
        if elapsed < math.inf:
            # Where a limb points against its parent, as an arm overhead does, a slight move would
            # spin the parent's y around it. There the joint keeps its own.
            most = _TWIST * elapsed * min(1 + dot(z, aim), 1.0)
            before = _carried(row(ys, joint), row(zs, joint), aim)
            y = towards(before, y, most, cross(aim, before))
        put(ys, joint, y)
        put(zs, joint, aim)


@kernel
def _carried(y: Vector, z: Vector, aim: Vector) -> Vector:
    """`y` after the smallest turn from `z` to `aim`; if they are opposite, a half turn about y."""
    lean = dot(y, aim) / max(1 + dot(z, aim), 1e-6)
    return across(plus(plus(y, -lean, z), -lean, aim), aim, y)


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
    norm = math.copysign(math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]), q[3])
    return q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm
