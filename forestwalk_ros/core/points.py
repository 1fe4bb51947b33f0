"""A depth image as a point cloud."""

import numpy as np

from .camera import Camera, pixel_ray
from .depth import SATURATED, millimetres
from .jit import kernel


def points_of(depth: np.ndarray, camera: Camera, stride: int = 1) -> np.ndarray:
    """The readings (N, 3) of every `stride`-th row and column, in metres in the optical frame."""
    return _points(millimetres(depth), camera.lens, stride)


@kernel
def _points(depth: np.ndarray, lens: np.ndarray, stride: int) -> np.ndarray:
    points, count = np.empty((depth.size, 3)), 0
    for row in range(0, depth.shape[0], stride):
        for column in range(0, depth.shape[1], stride):
            if 0 < depth[row, column] < SATURATED:
                x, y = pixel_ray(float(column), float(row), lens)
                z = depth[row, column] / 1000
                points[count, 0], points[count, 1], points[count, 2] = x * z, y * z, z
                count += 1
    return points[:count]
