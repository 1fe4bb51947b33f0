"""The coarse image on which people are found, so that the work does not grow with resolution."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..camera import Camera

_FOCAL = 175  # pixels; at this a cell is as wide as a patch's pixel at 3.5 m
_MAX_CELLS = 100_000


class Grid(NamedTuple):
    """Every `stride`-th pixel of a camera."""

    stride: int
    camera: Camera
    rays: np.ndarray  # (2, height, width) float32: x and y at a depth of 1

    def sample(self, image: np.ndarray) -> np.ndarray:
        return image[:: self.stride, :: self.stride]

    def enlarge(self, cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """For each pixel of the full image, the nearest cell's value."""
        rows, columns = (
            np.minimum((np.arange(length) + self.stride // 2) // self.stride, count - 1)
            for length, count in zip(shape, cells.shape, strict=True)
        )
        return cells[:, columns][rows]


@lru_cache(maxsize=8)
def grid_for(camera: Camera) -> Grid:
    fewest = math.ceil(math.sqrt(camera.width * camera.height / _MAX_CELLS))
    stride = max(int(min(camera.fx, camera.fy) / _FOCAL), fewest)
    coarse = camera.decimated(stride)
    rays = np.moveaxis(coarse.pixel_rays()[..., :2], -1, 0)
    return Grid(stride, coarse, np.ascontiguousarray(rays, np.float32))
