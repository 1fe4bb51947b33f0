"""Body parts, which any skeleton defines: around each joint, along each bone, past each end.

With J joints, part 0 is unknown, 1 + j lies around joint j, 1 + J + j along the bone from its
parent, and 1 + 2J + j beyond a joint that has no child, as a hand lies beyond the wrist.
"""

import numpy as np

from .jit import kernel
from .skeleton import Skeleton

_AROUND = 0.27  # of a bone's length from either end belongs to that end's joint


def renumbered_parts(joints: np.ndarray, count: int) -> np.ndarray:
    """New part numbers by old, when joint j becomes `joints[j]` of `count` (-1: none)."""
    kinds = [np.where(joints < 0, 0, 1 + kind * count + joints) for kind in range(3)]
    return np.concatenate([[0], *kinds]).astype(np.uint8)


def nearest_parts(points: np.ndarray, joints: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """The part of each point (N, 3), by the nearest bone. Joints that are NaN have no parts."""
    points, joints = (np.ascontiguousarray(array, np.float32) for array in (points, joints))
    return parts_by_bone(points, joints, np.array(skeleton.parents))


@kernel
def parts_by_bone(points: np.ndarray, joints: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """`nearest_parts`, for kernels."""
    count = len(joints)
    parts, least = np.zeros(len(points), np.uint8), np.full(len(points), np.inf, np.float32)
    for joint in range(count):
        parent = parents[joint]
        while parent >= 0 and np.isnan(joints[parent, 0]):
            parent = parents[parent]
        parent = joint if parent < 0 else parent
        beyond = 1 + joint + (0 if np.any(parents == joint) else 2 * count)
        ax, ay, az = joints[joint] - joints[parent]
        square = ax * ax + ay * ay + az * az + np.float32(1e-12)
        for i in range(len(points)):
            x, y = points[i, 0] - joints[parent, 0], points[i, 1] - joints[parent, 1]
            z = points[i, 2] - joints[parent, 2]
            along = (x * ax + y * ay + z * az) / square
            t = min(max(along, np.float32(0)), np.float32(1))
            distance = (x - t * ax) ** 2 + (y - t * ay) ** 2 + (z - t * az) ** 2
            if distance < least[i]:  # false for NaN
                least[i] = distance
                if along < _AROUND:
                    parts[i] = 1 + parent
                elif along < 1 - _AROUND:
                    parts[i] = 1 + count + joint
                else:
                    parts[i] = 1 + joint if along < 1 + _AROUND else beyond
    return parts
