"""Random furnished rooms with up to twelve people, seen from any mount by any depth camera."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ..people.activities import ACTIVITIES, CHILDREN, Extra, extras
from ..people.variety import PoseLibrary
from ..raster import CORNERS, Canvas, Figure, blank, draw
from ..sensors.room_sensor import FIRST_THING, blotches, owners_of, sense_room, worn_by
from ..solids import cast
from .mounts import MOUNTS, Site, Viewpoint
from .staging import furnish, populate

MAX_PEOPLE = 12
_CLOSE_UP = 0.1  # share of rooms with people in which the camera is among the furniture
_NO_BACKGROUND = 0.06  # as outdoors, in a hall, or when another node has removed it
_BENT, _SOFT = 0.35, 0.25  # shares of rooms, and of things
_FIRM = 3  # the floor, the ceiling and the walls


class World(NamedTuple):
    """What rooms are drawn from. Odds need not add up to 1."""

    mounts: tuple[str, ...] = tuple(MOUNTS)
    # The odds of 0, 1... people.
    crowds: tuple[float, ...] = (11, 20, 22, 17, 11, 7, 4, 2, 2, 1, 1, 1, 1)
    activities: Mapping[str, float] = ACTIVITIES
    children: float = CHILDREN
    viewpoint: Viewpoint = Viewpoint()  # whose height and pitch replace the mounts' own


class Room(NamedTuple):
    """One frame and the truth about it, in the optical frame."""

    depth: np.ndarray  # uint16 millimetres
    owners: np.ndarray  # uint8 per pixel: 0, or 1 + the index of the person it shows
    camera: Camera
    people: list[Figure]
    up: np.ndarray

    def visibility(self) -> np.ndarray:
        """The share of each person that is measured, of what a view would hold in which nothing
        covers them and which is three times as wide and high."""
        camera, whole = self.camera, []
        size = np.array([camera.width, camera.height])
        for figure in self.people:
            pixels = np.nan_to_num(camera.project(figure.vertices)).clip(-size, 2 * size)
            (left, top), (width, height) = pixels.min(axis=0), np.ptp(pixels, axis=0) + 2
            window = replace(camera, cx=camera.cx - left, cy=camera.cy - top)
            window = replace(window, width=int(width), height=int(height))
            window = window.decimated(stride := 1 + int(min(width, height) // 40))
            draw(canvas := blank(window), figure, window)
            whole.append(max(int(np.count_nonzero(canvas.metres < np.inf)), 1) * stride**2)
        return np.bincount(self.owners.ravel(), minlength=len(whole) + 1)[1:] / whole


def random_rooms(
    rng: np.random.Generator,
    count: int,
    camera: Camera,
    library: PoseLibrary | None = None,
    held_out: bool = False,
    world: World = World(),
) -> Iterator[Room]:
    """With `held_out`, the people's bodies are ones that no bundled model was trained on."""
    people = extras(rng, library, held_out, world.activities, world.children)
    models, rays = extras(rng, None, held_out, {"luggage": 1}, 0), camera.ray_planes()
    return (_room(rng, camera, rays, world, people, models) for _ in range(count))


def _room(
    rng: np.random.Generator,
    camera: Camera,
    rays: np.ndarray,
    world: World,
    crowd: Iterator[Extra],
    models: Iterator[Extra],
) -> Room:
    mounts = [MOUNTS[name] for name in world.mounts]
    mount = mounts[_pick(rng, [mount.share for mount in mounts])]
    count = _pick(rng, world.crowds[: mount.most + 1])
    site = Site.random(rng, camera, mount, is_empty=not count).at(world.viewpoint)
    people, props = populate(rng, site, islice(crowd, count))
    is_close = rng.random() < (_CLOSE_UP if people else 4 * _CLOSE_UP)
    things, garments = furnish(rng, site, people, 2.6 if is_close else np.inf, models)
    groups = [*site.surfaces(rng), *props, *things]
    if rng.random() < _NO_BACKGROUND:
        groups, garments = [*[[]] * _FIRM, *props, *things[: rng.integers(3)]], []

    canvas, shift = blank(camera), -site.height * site.axes[:, 1]
    tags = [FIRST_THING + number for number, group in enumerate(groups) for _ in group]
    solids, bent = [solid for group in groups for solid in group], _bent(rays, camera.fx, rng)
    cast(canvas, solids, tags, camera, bent, site.axes, site.height)
    for garment in garments:
        faces = np.where(CORNERS, garment.faces, 255)  # the last thing's tag
        draw(canvas, garment._replace(faces=faces).moved(site.axes, shift), camera)
    _crumple(canvas, camera.fx, rng)
    seen = [extra.figure.moved(site.axes, shift) for extra in people]
    for number, figure in enumerate(seen, 1):
        draw(canvas, worn_by(figure, number), camera)
    depth, tags_seen = sense_room(canvas, camera, rng, reach=mount.people[1])
    return Room(depth, owners_of(tags_seen), camera, seen, site.axes[:, 1])


def _pick(rng: np.random.Generator, odds: list[float] | tuple[float, ...]) -> int:
    return int(np.searchsorted(np.cumsum(odds), rng.random() * sum(odds)))


def _bent(rays: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """Rays for which straight edges are curved, as those of much real furniture are."""
    if rng.random() > _BENT:
        return rays
    angle = rng.uniform(0.05, 0.16)
    fields = [blotches(rays.shape[1:], angle * focal, rng) for _ in rays]
    return rays + np.float32(angle * rng.uniform(0.03, 0.12)) * np.array(fields, np.float32)


def _crumple(canvas: Canvas, focal: float, rng: np.random.Generator) -> None:
    """Some things are soft: upholstered, draped with clothes, or heaped."""
    angle = rng.uniform(0.025, 0.08)
    relief = ((rng.random(256) < _SOFT) * rng.uniform(0.05, 0.25, 256) * angle).astype(np.float32)
    relief[: FIRST_THING + _FIRM] = 0
    field = blotches(canvas.tags.shape, angle * focal, rng)
    canvas.metres[:] *= 1 + relief.take(canvas.tags) * field
