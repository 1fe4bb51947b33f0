"""Where a camera is mounted, and the walls around it. The camera is above the origin of a world
whose y is up, and looks along -z."""

import math
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ..raster import optical_axes
from ..rotations import Y
from ..solids import Solid, placed
from .furniture import fittings


class Mount(NamedTuple):
    """Ranges, in metres."""

    share: float
    height: tuple[float, float]
    people: tuple[float, float]  # how far away they are, along the floor
    aim: tuple[float, float]  # the distance at which the camera looks at someone's middle
    room: tuple[float, float]  # the distance to the far wall
    most: int = 12  # people


MOUNTS = {
    "robot": Mount(0.31, (0.3, 1.5), (1.2, 5.8), (2, 4), (2.5, 9)),
    "wall": Mount(0.13, (1.5, 2.5), (1.2, 5.8), (2, 4), (2.5, 9)),
    "low": Mount(0.08, (0.15, 0.35), (0.4, 4), (3, 30), (2, 9), 4),
    "close": Mount(0.13, (0.6, 1.7), (0.45, 2.2), (0.9, 3), (1.2, 6), 2),
    "far": Mount(0.17, (0.7, 2.4), (2.5, 9.2), (4, 12), (7, 16)),
    "corner": Mount(0.07, (2.2, 4), (1, 6), (1.5, 4), (3.5, 10)),
    "ceiling": Mount(0.11, (2.4, 4), (0, 4), (-0.3, 0.9), (1.5, 6)),
}


_NEAREST, _TRUNK = 0.7, (0.4, 1.5)  # metres: from the camera to someone, and above the floor


class Viewpoint(NamedTuple):
    """What is fixed of a camera that is yet to be mounted. All that is None varies."""

    camera: Camera | None = None
    height: float | None = None  # metres
    pitch: float | None = None  # degrees downwards


class Site(NamedTuple):
    """A mounted camera, and walls in a frame turned by `yaw`. Metres and degrees."""

    mount: Mount
    camera: Camera
    height: float
    axes: np.ndarray  # from the world to the optical frame
    left: float
    right: float
    far: float
    ceiling: float
    yaw: float

    @classmethod
    def random(
        cls, rng: np.random.Generator, camera: Camera, mount: Mount, is_empty: bool
    ) -> "Site":
        """Where nobody is, a camera looks anywhere."""
        u = rng.uniform
        height, aim, far = u(*mount.height), u(*mount.aim), math.exp(u(*np.log(mount.room)))
        pitch = math.degrees(math.atan2(height - rng.normal(1, 0.2), aim)) + rng.normal(0, 4)
        if is_empty and pitch < 45 and rng.random() < 0.5:
            pitch += u(-15, 45)
        if aim > 1:  # the optical axis need not be in the middle of the image
            pitch -= math.degrees(math.atan((camera.height / 2 - camera.cy) / camera.fy))
        axes = optical_axes(pitch, rng.normal(0, 4 if rng.random() < 0.9 else 10))
        left, right = u(0.9, max(6, far), 2)
        ceiling = max(u(2.3, 3.5) + u(0, far / 8), height + 0.2)
        return cls(mount, camera, height, axes, -left, right, -far, ceiling, rng.normal(0, 25))

    def at(self, viewpoint: Viewpoint) -> "Site":
        """With whichever of its height and pitch are fixed."""
        height, pitch = viewpoint.height or self.height, viewpoint.pitch
        axes = self.axes if pitch is None else optical_axes(pitch, self.camera.roll)
        return self._replace(height=height, axes=axes, ceiling=max(self.ceiling, height + 0.2))

    def surfaces(self, rng: np.random.Generator) -> list[list[Solid]]:
        """The floor, the ceiling, the walls, and then what is fixed to them."""
        sides = [Solid(x, 0, 0, 1, 20, 60) for x in (self.left - 0.5, self.right + 0.5)]
        width, middle = self.right - self.left, (self.left + self.right) / 2
        hung = [
            s._replace(x=s.x + middle, y=self.ceiling, z=-s.y, tilt=90)
            for s in fittings(rng, width, -self.far)
            if self.ceiling > self.height + 0.5
        ]
        groups = [[Solid(0, y, 0, 60, 1, 60)] for y in (-0.5, self.ceiling + 0.5)]
        groups += [[*sides, Solid(0, 0, self.far - 0.5, 60, 20, 1)], hung]
        groups.append(placed(fittings(rng, width, self.ceiling), middle, self.far, 0))
        groups += [
            placed(fittings(rng, -self.far, self.ceiling), x, self.far / 2, 90)
            for x in (self.left, self.right)
        ]
        return [placed(group, 0, 0, self.yaw) for group in groups]

    def random_spot(self, rng: np.random.Generator, near: float, far: float) -> tuple[float, float]:
        """The bearing and the distance of a place in view, walls aside."""
        camera, (u, v) = self.camera, rng.uniform(0, 1, 2)
        is_steep = self.axes[2, 1] < -0.75
        column, row = u * camera.width, (v if is_steep else 0.5) * camera.height
        ray = ((column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, 1) @ self.axes
        distance = rng.uniform(near, far)
        if is_steep and ray[1] < -0.2:  # where the ray is as high as someone's hips
            distance = math.hypot(ray[0], ray[2]) * max(self.height - 0.9, 0.5) / -ray[1]
        return math.degrees(math.atan2(ray[0], -ray[2])), distance

    def wall_towards(self, bearing: float) -> tuple[float, float, float]:
        """The distance to the wall at a bearing, the cosine of its slant, and the yaw it faces."""
        angle = math.radians(bearing + self.yaw)
        x, z = math.sin(angle) + 1e-9, -math.cos(angle)
        side = (self.right / x, x, self.yaw - 90) if x > 0 else (self.left / x, -x, self.yaw + 90)
        return min(side, (self.far / z, -z, self.yaw)) if z < 0 else side


def spots_in_view(
    rng: np.random.Generator,
    count: int,
    camera: Camera,
    axes: np.ndarray,
    height: float,
    far: float,
    depth: np.ndarray | None = None,
) -> np.ndarray:
    """Points of the floor (count, 3) where a trunk would be in view, or none.

    With `depth`, in millimetres, the trunk is in front of its readings.
    """
    pixels = rng.integers((camera.width, camera.height), size=(2000, 2))
    metres = rng.uniform(_NEAREST, far, len(pixels))
    points = camera.rays(pixels) * metres[:, None] @ axes + height * Y
    is_fit = (points[:, 1] > _TRUNK[0]) & (points[:, 1] < _TRUNK[1])
    if depth is not None:
        readings = depth[pixels[:, 1], pixels[:, 0]] / 1000
        # A hole may be open space, and is as often something dark.
        is_fit &= np.where(readings > 0, metres < readings - 0.1, rng.random(len(pixels)) < 0.2)
    if not is_fit.any():
        return np.empty((0, 3))
    odds = metres * is_fit  # a far trunk takes fewer of the rays
    return points[rng.choice(len(points), count, p=odds / odds.sum())] * (1, 0, 1)


def on_the_floor(bearing: float, distance: float) -> np.ndarray:
    """The world point at a bearing, in degrees to the right of the camera's heading."""
    angle = math.radians(bearing)
    return distance * np.array([math.sin(angle), 0, -math.cos(angle)])
