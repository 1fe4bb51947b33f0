"""Points, planes and quaternions under a rigid 4×4 matrix."""

import numpy as np

from .orientation import quaternion


def inverse(matrix: np.ndarray) -> np.ndarray:
    """The 4×4 matrix that leads back."""
    result = np.zeros((4, 4))
    result[:3, :3] = rotation = matrix[:3, :3].T
    result[:3, 3], result[3, 3] = -(rotation @ matrix[:3, 3]), 1
    return result


def moved_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """float64 (..., 3), which keeps millimetres also far from a map's origin."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def moved_plane(plane: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A plane (4) is n and d, so that n·p + d is a point's height above it."""
    (a, b, c), (x, y, z, _) = (matrix[:3, :3] @ plane[:3]).tolist(), matrix[:, 3].tolist()
    return np.array([a, b, c, plane[3] - (a * x + b * y + c * z)])


def turned_quaternions(quaternions: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Quaternions (N, 4), xyzw, after a rotation (3, 3); w >= 0."""
    x, y, z, w = quaternion(*map(tuple, rotation.T.tolist()))
    product = np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]])
    result = quaternions @ product
    return result * np.copysign(1, result[:, 3:])
