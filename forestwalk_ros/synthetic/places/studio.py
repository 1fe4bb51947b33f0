"""People who move through a furnished room, seen by several cameras whose poses are known.

The room's frame has its origin in the middle of the floor, and z up. Metres, seconds and degrees.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from ...core.camera import Camera
from ..people.bodies import load_bodies
from ..people.poses import Poses, joined
from ..raster import Canvas, Figure, blank, draw
from ..rotations import X, Y, Z, frame, turn, unit
from ..sensors.sensor import Sensor, sense
from ..solids import Solid, cast, placed
from .furniture import FURNITURE
from .scenes import STRIDE, walking

CAMERA = Camera(320, 240, 230.0, 230.0, 159.5, 119.5)  # 70° across
_TO_ROOM = np.array([X, -Z, Y])  # from the renderer's world, whose y is up
_ELBOW_ROOM, _BEFORE_A_LENS = 0.35, 0.9  # metres that furniture keeps from a path, and a camera


class Station(NamedTuple):
    """A camera in the room."""

    name: str
    camera: Camera
    pose: np.ndarray  # (4, 4): from its optical frame to the room's


class Stance(NamedTuple):
    """Someone at one moment, with their hips above x, y and their lowest point on the floor."""

    x: float
    y: float
    heading: float  # anticlockwise from the room's x
    pose: Poses  # one, as if they faced the renderer's z


Act = Callable[[float], Stance]  # of the time


def station(name: str, place: ArrayLike, target: ArrayLike, camera: Camera = CAMERA) -> Station:
    """An upright camera at `place` that looks at `target`; straight down, its top is towards y."""
    pose, ahead = np.eye(4), unit(np.subtract(target, place, dtype=float))
    right = unit(np.cross(ahead, Z + 1e-6 * Y))
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, place])
    return Station(name, camera, pose)


def ring(
    count: int, radius: float = 3.2, height: float = 2.0, camera: Camera = CAMERA
) -> list[Station]:
    """`camera_1` and on, evenly around the middle of the room, which they look at."""
    angles = np.radians(225 + 360 * np.arange(count) / count)
    return [
        station(
            f"camera_{k}", (radius * math.cos(a), radius * math.sin(a), height), 0.8 * Z, camera
        )
        for k, a in enumerate(angles, 1)
    ]


def stroll(
    corners: ArrayLike,
    speed: float = 1.0,
    gait: Callable[[float], Poses] = walking,
    head_start: float = 0.0,
) -> Act:
    """A smooth loop through three or more `corners` (N, 2); through two, a straight line without
    end. `gait` is the pose after so many metres, and `head_start` is in metres."""
    points = np.array(corners, float)
    is_loop = len(points) > 2
    if is_loop:
        curve = CubicSpline(np.arange(len(points) + 1), [*points, points[0]], bc_type="periodic")
        points = curve(np.linspace(0, len(points), 32 * len(points)))
        points[-1] = points[0]
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    path = CubicSpline(along, points, bc_type="periodic" if is_loop else "natural")

    def act(time: float) -> Stance:
        metres = head_start + speed * time
        (x, y), (east, north) = path(metres), path(metres, 1)
        return Stance(x, y, math.degrees(math.atan2(north, east)), gait(metres))

    return act


def between_poses(poses: Poses, row: float) -> Poses:
    """The pose at a row that need not be whole."""
    first = min(int(row), len(poses.head) - 2)
    pair, share = poses.take(np.array([first, first + 1])), row - first
    pelvis, chest, *limbs = ((1 - share) * field[:1] + share * field[1:] for field in pair)
    return Poses(*(frame(m[..., 0], m[..., 1]) for m in (pelvis, chest)), *map(unit, limbs))


def captured_gait(walk: Poses) -> Callable[[float], Poses]:
    """The two steps of a captured walk that join up best, without end."""
    limbs = np.hstack([walk.arms, walk.legs]).reshape(len(walk.head), -1)
    split = walk.legs[:, 0, 0, 2] - walk.legs[:, 1, 0, 2]
    starts = np.flatnonzero((split[:-1] < 0) & (split[1:] >= 0))  # the left thigh overtakes
    cycles = [(a, b) for a, b in itertools.pairwise(starts) if np.ptp(split[a:b]) > 0.5]
    first, last = min(cycles, key=lambda cycle: np.abs(limbs[cycle[0]] - limbs[cycle[1]]).sum())
    loop = walk.take(np.r_[first:last, first])
    return lambda metres: between_poses(loop, metres / STRIDE % 1 * (last - first))


class Studio:
    """A room of `size` (x, y, z) with `props` (solids in the renderer's world, whose x, y and z
    are the room's x, z and -y), and up to so many pieces of `furniture` that are in nobody's way
    during `seconds`. `bodies` are the people's shapes."""

    def __init__(
        self,
        stations: Sequence[Station],
        acts: Sequence[Act],
        *,
        bodies: ArrayLike | None = None,
        size: tuple[float, float, float] = (7.0, 7.0, 3.4),
        props: Sequence[Solid] = (),
        furniture: int = 10,
        seconds: float = 30.0,
        sensor: Sensor = Sensor(),
        seed: int = 0,
    ) -> None:
        self.stations, self.acts, self._sensor, self._seed = list(stations), acts, sensor, seed
        self._bodies = np.arange(len(acts)) if bodies is None else np.asarray(bodies)
        width, length, height = size
        self._solids = [Solid(0, y, 0, 99, 1, 99) for y in (-0.5, height + 0.5)]
        self._solids += [Solid(s * (width + 1) / 2, 0, 0, 1, 99, 99) for s in (-1, 1)]
        self._solids += [Solid(0, 0, s * (length + 1) / 2, 99, 99, 1) for s in (-1, 1)]
        self._solids += [*props, *self._furnish(furniture, width, length, seconds)]
        self._empty: dict[str, Canvas] = {}
        self._posed: tuple[float, list[Figure]] = math.nan, []

    def joints(self, time: float) -> np.ndarray:
        """(people, 15, 3), in the room's frame."""
        return np.array([figure.joints for figure in self._figures(time)]).reshape(-1, 15, 3)

    def depth(self, station: Station, time: float) -> np.ndarray:
        """What a camera measures, in uint16 millimetres."""
        (name, camera, pose), to_optical = station, np.linalg.inv(station.pose)
        if name not in self._empty:
            self._empty[name] = empty = blank(camera)
            solids, axes = placed(self._solids, -pose[0, 3], pose[1, 3], 0), pose[:3, :3].T
            rays = camera.ray_planes()
            cast(empty, solids, [0] * len(solids), camera, rays, axes @ _TO_ROOM, pose[2, 3])
        canvas = Canvas(*(image.copy() for image in self._empty[name]))
        for figure in self._figures(time):
            draw(canvas, figure.moved(to_optical[:3, :3], to_optical[:3, 3]), camera)
        rng = np.random.default_rng([self._seed, round(time * 1e3) % 2**32, *name.encode()])
        return sense(canvas, self._sensor, rng)[0]

    def _figures(self, time: float) -> list[Figure]:
        if self.acts and time != self._posed[0]:
            stances, clothes = [act(time) for act in self.acts], np.random.default_rng(self._seed)
            posed = load_bodies().figures(self._bodies, joined([s.pose for s in stances]), clothes)
            self._posed = time, list(map(_set_down, posed, stances))
        return self._posed[1]

    def _furnish(self, count: int, width: float, length: float, seconds: float) -> list[Solid]:
        rng, things = np.random.default_rng(self._seed), []
        kept_clear = [(*one.pose[:2, 3], _BEFORE_A_LENS) for one in self.stations]
        if count:
            times = np.arange(0, seconds, 0.3)
            kept_clear += [(*act(time)[:2], _ELBOW_ROOM) for act in self.acts for time in times]
        xs, ys, margins = np.reshape(kept_clear, (-1, 3)).T[..., None]
        for _ in range(8 * count):
            x, y = rng.uniform(-0.45, 0.45, 2) * (width, length)
            thing = placed(FURNITURE[rng.integers(len(FURNITURE))](rng), x, -y, rng.uniform(0, 360))
            table = np.array(thing, float).T
            gaps = np.hypot(xs - table[0], ys + table[2]) - np.hypot(table[3], table[5]) / 2
            if (gaps > margins).all():
                things.append(thing)
            if len(things) == count:
                break
        return [solid for thing in things for solid in thing]


def _set_down(figure: Figure, stance: Stance) -> Figure:
    rotation, hips = _TO_ROOM @ turn(Y, stance.heading + 90), figure.joints[9:11].mean(axis=0)
    beneath = rotation @ (hips[0], figure.vertices[:, 1].min(), hips[2])
    return figure.moved(rotation, (stance.x, stance.y, 0) - beneath)
