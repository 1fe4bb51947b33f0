"""Synthetic people set into real frames: on the real floor, and hidden by the real furniture."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ...core.points import points_of
from ..people.activities import ACTIVITIES, Extra, extras
from ..raster import Canvas, Figure, blank, draw
from ..rotations import X, Y, turn
from ..sensors.room_sensor import FIRST_THING, owners_of, shadows, worn_by
from ..sensors.sensor import Sensor, random_sensor, sense
from ..solids import Solid, cast, placed
from .decoys import DECOYS
from .furniture import FURNITURE
from .mounts import spots_in_view
from .rooms import Room
from .staging import with_props

# Beds, desks and boards would hide the place itself.
_DOING = {k: v for k, v in ACTIVITIES.items() if k not in ("bed", "desk", "reaching")}
_DOING |= {"standing": 45}
_CROWDS = (0.12, 0.4, 0.3, 0.18)  # odds of 0, 1... people
_BESIDE_A_SUSPECT = 0.4  # share of people
# A share of the pictures has a synthetic thing too, or whatever looks rendered would be somebody.
_WITH_A_THING = 0.45
_NEAREST_THING = 1.8  # metres; a nearer one would hide the place
_SHADOWED = 0.6  # share of pictures; a camera's baseline cannot be read off its frames
_CLEARANCE, _APART = 0.14, 0.42  # metres from a joint to a real surface, and between two people
_ATTEMPTS = 8
_RANGE = 3.0, 13.0  # metres: the least and the most for the farthest person


class Backdrop(NamedTuple):
    """A real frame with nobody in it. The world is as in mounts.py."""

    depth: np.ndarray  # uint16 millimetres
    camera: Camera
    is_blind: np.ndarray  # per pixel: the camera never has a reading there
    axes: np.ndarray  # from the world to the optical frame
    height: float
    sensor: Sensor
    suspects: np.ndarray  # (N, 3) in the optical frame: things that pass for somebody

    def seen(self, figure: Figure) -> Figure:
        """From the world into the optical frame."""
        return figure.moved(self.axes, -self.height * self.axes[:, 1])

    def in_world(self, points: np.ndarray) -> np.ndarray:
        """Points (N, 3) of the optical frame."""
        return points @ self.axes + self.height * Y


def peopled(
    rng: np.random.Generator, count: int, backdrops: Sequence[Backdrop], held_out: bool = False
) -> Iterator[Room]:
    """Backdrops drawn at random, each with up to three people."""
    crowd = extras(rng, None, held_out, _DOING)
    for number in rng.integers(len(backdrops), size=count):
        backdrop = backdrops[number]
        people, solids = _staged(rng, backdrop, list(islice(crowd, rng.choice(4, p=_CROWDS))))
        depth, owners = set_into(backdrop, people, solids, rng)
        seen = list(map(backdrop.seen, people))
        yield Room(depth, owners, backdrop.camera, seen, backdrop.axes[:, 1])


def set_into(
    backdrop: Backdrop, people: Sequence[Figure], solids: Sequence[Solid], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """With these in the world, as the backdrop's sensor sees them: depth, and `Room.owners`."""
    camera, real, canvas = backdrop.camera, backdrop.depth, blank(backdrop.camera)
    if solids:
        tags, rays = [FIRST_THING] * len(solids), camera.ray_planes()
        cast(canvas, solids, tags, camera, rays, backdrop.axes, backdrop.height)
    for number, figure in enumerate(people, 1):
        draw(canvas, worn_by(backdrop.seen(figure), number), camera)
    behind = np.where(real > 0, real / np.float32(1000), np.float32(np.inf))
    canvas.metres[(canvas.metres >= behind) | backdrop.is_blind] = np.inf
    added, owners = _sensed(canvas, backdrop, rng)
    is_added = (added > 0) & ~backdrop.is_blind & ((added < real) | (real == 0))
    is_covered = is_added | np.isfinite(canvas.metres)
    depth = np.where(is_covered, added * is_added, real)
    if rng.random() < _SHADOWED:
        shift, side = camera.fx * rng.uniform(0.02, 0.08), rng.random() < 0.5
        is_lost = shadows(shift / np.minimum(canvas.metres, behind), side)
        depth *= ~(is_lost & ~shadows(shift / behind, side))
    return depth, owners * (is_added & (depth > 0))


def _sensed(
    canvas: Canvas, backdrop: Backdrop, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """What empty frames do not tell of a sensor, such as how it blurs an outline, is drawn."""
    known, drawn, pixel = backdrop.sensor, random_sensor(rng), backdrop.camera.fx / 280
    roughness = np.clip(known.noise / Sensor().noise, 1, 3) ** rng.random()
    sensor = drawn._replace(
        # Measures of the whole frame err upwards, since it has corners and dark things.
        noise=known.noise * rng.uniform(0.5, 1.25),
        quantum=known.quantum,
        holes=known.holes + rng.uniform(0.2, 1.6),
        raggedness=drawn.raggedness * pixel * roughness,
        dilation=drawn.dilation * pixel,
    )
    depth, tags = sense(canvas, sensor, rng)
    return depth, owners_of(tags)


def _staged(
    rng: np.random.Generator, backdrop: Backdrop, crowd: Sequence[Extra]
) -> tuple[list[Figure], list[Solid]]:
    """Those of a crowd for whom there is room, in the world, and the things with them."""
    camera, depth, stride = backdrop.camera, backdrop.depth, max(int(backdrop.camera.fx / 48), 1)
    seen = points_of(depth, camera, stride)
    points = backdrop.in_world(seen)
    obstacles, far = points[points[:, 1] > 0.25], np.clip(seen[:, 2].max(initial=0), *_RANGE)
    mount, count = (camera, backdrop.axes, backdrop.height), _ATTEMPTS * len(crowd) + 1
    spots = list(spots_in_view(rng, count, *mount, far, depth))
    suspects, taken = backdrop.in_world(backdrop.suspects) * (1, 0, 1), [0 * Y + np.inf]
    people, solids = [], []
    if spots and rng.random() < _WITH_A_THING and np.linalg.norm(spots[-1]) > _NEAREST_THING:
        makers, (x, _, z) = FURNITURE + DECOYS, spots[-1]
        solids += placed(makers[rng.integers(len(makers))](rng), x, z, rng.uniform(0, 360))
        taken.append(spots.pop())
    for number, extra in enumerate(crowd):
        figure, props = with_props(rng, extra)
        is_beside = len(suspects) and rng.random() < _BESIDE_A_SUSPECT
        for spot in spots[number * _ATTEMPTS :][:_ATTEMPTS]:
            if is_beside:
                aside = turn(Y, rng.uniform(0, 360)) @ X * rng.uniform(0.45, 1)
                spot = suspects[rng.integers(len(suspects))] + aside
            to_camera = np.degrees(np.arctan2(-spot[0], -spot[2]))
            yaw = rng.uniform(-180, 180) if rng.random() < 0.55 else rng.normal(to_camera, 25)
            joints = figure.joints @ turn(Y, yaw).T + spot
            gap = np.linalg.norm(obstacles[:, None] - joints, axis=2).min(initial=np.inf)
            if gap > _CLEARANCE and np.linalg.norm(taken - spot, axis=1).min() > _APART:
                people.append(figure.moved(turn(Y, yaw), spot))
                solids += [solid for prop in props for solid in placed(prop, spot[0], spot[2], yaw)]
                taken.append(spot)
                break
    return people, solids
