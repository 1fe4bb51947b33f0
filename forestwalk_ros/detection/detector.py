"""What every detector does, and the two that need no weights."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..core.depth import millimetres
from ..core.skeleton import Skeleton
from ..modelfile.networks import Networks
from .grid import CELL_AREA
from .scene import Body, Carry, Scene
from .segments import connect

MAX_BODIES = 64
# In skeleton sizes: the side of a speck in a mask and in a scene (10 and 21 cm for a body), and
# how far from its nearest point a thing reaches.
_MASK_SPECK, _SCENE_SPECK, _REACH = 1 / 25, 1 / 12, 0.55
_LIMB_SLACK = 5.0  # times the usual gap in depth, so that an arm before the chest stays with it


class Detector(ABC):
    """Finds the bodies in scenes. Each video has its own, and single frames leave it unchanged.

    In a video it may carry a body over, as far as `slack`.
    """

    uses_floor = False  # whether its scenes are levelled by the floor first

    def __init__(
        self, skeleton: Skeleton, networks: Networks | None = None, slack: Carry = Carry()
    ) -> None:
        self.skeleton, self.networks, self.slack = skeleton, networks, slack

    @abstractmethod
    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """Bodies in any order. `last` is everyone in the frame before, with their joints."""

    def warm_up(self, scene: Scene) -> None:
        """Compile or load all that `find` may need."""
        self.find(scene)

    def _largest(self, scene: Scene, labels: np.ndarray, count: int) -> list[Body]:
        size = self.skeleton.size
        areas = np.bincount(labels.ravel(), scene.metres.ravel() ** 2, count) * CELL_AREA
        largest = 1 + np.argsort(-areas[1:], kind="stable")[:MAX_BODIES]
        largest = largest[areas[largest] > (size * _MASK_SPECK) ** 2]
        bodies, depth = [], millimetres(scene.metres)
        for is_own in (labels == label for label in largest):
            (top, bottom), (left, right) = (
                np.flatnonzero(is_own.any(axis))[[0, -1]] for axis in (1, 0)
            )
            window = np.s_[top : bottom + 1, left : right + 1]
            bodies.append(scene.body(depth[window] * is_own[window], int(top), int(left), size))
        return [body for body in bodies if body]


class MaskDetector(Detector):
    """The people whom the frame's mask labels."""

    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """A mask of one value besides 0 does not tell people apart, so large steps in depth do."""
        metres, mask = scene.metres, np.asarray(scene.mask)
        values, labels = np.unique(np.append(0, mask * (metres > 0)), return_inverse=True)
        if len(values) <= 2:
            return self._largest(scene, *connect(metres * (mask != 0), _LIMB_SLACK))
        bodies = self._largest(scene, labels[1:].reshape(mask.shape).astype(np.int32), len(values))
        return [body._replace(is_distinct=True) for body in bodies]


class NearestDetector(Detector):
    """Whatever is nearest, such as a hand."""

    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """The nearest surface that is no speck, as far as the skeleton reaches from its tip."""
        metres, size = scene.metres, self.skeleton.size
        labels, count = connect(metres, 1.0)
        areas = np.bincount(labels.ravel(), metres.ravel() ** 2 * CELL_AREA, count)
        depths = np.where((areas > (size * _SCENE_SPECK) ** 2)[labels], metres, np.inf)
        tip = np.unravel_index(depths.argmin(), depths.shape)
        xs, ys = scene.grid.rays
        points = np.dstack([xs * metres, ys[:, None] * metres, metres])
        in_reach = np.linalg.norm(points - points[tip], axis=-1) < _REACH * size
        own = in_reach & (labels == labels[tip]) & np.isfinite(depths)
        return self._largest(scene, own.astype(np.int32), 2)
