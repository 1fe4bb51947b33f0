"""Random furnished rooms with up to six people, seen by any kind of depth camera."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ..people.accessories import dressed_up
from ..people.bodies import load_bodies
from ..people.poses import choose, random_arms
from ..people.stances import random_poses, sitting_poses
from ..people.variety import PoseLibrary
from ..raster import Canvas, Figure, blank, draw, optical_axes
from ..rotations import X, Y, Z, turn
from ..sensors.room_sensor import HAIR, THINGS, blotches, sense_room
from ..solids import Solid, cast, placed
from . import furniture

_CROWD_ODDS = (0.18, 0.32, 0.22, 0.12, 0.07, 0.05, 0.04)  # of 0 to 6 people
MAX_PEOPLE = len(_CROWD_ODDS) - 1
_SITTING, _LYING = 0.18, 0.05
_AT_A_WALL, _BESIDE_ANOTHER = 0.2, 0.4
_CLOSE_UP = 0.1  # share of rooms with people in which the camera is among the furniture
_NO_BACKGROUND = 0.07  # as outdoors, in a hall, or when another node has removed it
_BENT, _SOFT = 0.35, 0.25  # shares of rooms, and of things
_WINTER_COATS = 1.5  # times the thickness of everyday clothes
_TOP_OF_THE_HEAD = 31  # a body part
_ROOM_FOR_A_BODY = 0.42  # metres between two people's centres


class Room(NamedTuple):
    depth: np.ndarray  # uint16 millimetres
    owners: np.ndarray  # uint8 per pixel: 0, or 1 + the index of the person it shows
    camera: Camera
    people: list[Figure]  # in the optical frame
    up: np.ndarray


class _Shell(NamedTuple):
    """Walls around the camera, in a frame turned by `yaw`: x from left to right, z from far."""

    left: float
    right: float
    far: float
    ceiling: float
    yaw: float

    def solids(self) -> list[Solid]:
        planes = [Solid(0, y, 0, 60, 1, 60) for y in (-0.5, self.ceiling + 0.5)]
        planes += [Solid(x, 0, 0, 1, 20, 60) for x in (self.left - 0.5, self.right + 0.5)]
        return placed([*planes, Solid(0, 0, self.far - 0.5, 60, 20, 1)], 0, 0, self.yaw)

    def wall_towards(self, bearing: float) -> tuple[float, float, float]:
        """The distance to the wall at a bearing, the cosine of its slant, and the yaw it faces."""
        x, z = (
            np.sin(np.radians(bearing + self.yaw)) + 1e-9,
            -np.cos(np.radians(bearing + self.yaw)),
        )
        side = (self.right / x, x, self.yaw - 90) if x > 0 else (self.left / x, -x, self.yaw + 90)
        return min(side, (self.far / z, -z, self.yaw)) if z < 0 else side


class _Extra(NamedTuple):
    figure: Figure
    sits: bool
    lies: bool


def random_rooms(
    rng: np.random.Generator,
    count: int,
    camera: Camera,
    library: PoseLibrary | None = None,
    held_out: bool = False,
) -> Iterator[Room]:
    rays, extras = camera.ray_planes(), _extras(rng, library, held_out)
    return (_room(rng, camera, rays, extras) for _ in range(count))


def _room(
    rng: np.random.Generator, camera: Camera, rays: np.ndarray, extras: Iterator[_Extra]
) -> Room:
    u = rng.uniform
    height = u(0.3, 1.5) if rng.random() < 0.7 else u(1.5, 2.5)
    shell = _Shell(
        -u(0.9, 6),
        u(0.9, 6),
        -np.exp(u(0.9, 2.2)),
        max(u(2.3, 3.5), height + 0.2),
        rng.normal(0, 25),
    )
    half_view = np.degrees(np.arctan(camera.width / 2 / camera.fx))
    people, things = _populate(rng, shell, half_view, extras)
    close_up = rng.random() < (_CLOSE_UP if people else 4 * _CLOSE_UP)
    things += _furnish(rng, shell, half_view, people, 2.6 if close_up else np.inf)
    pitch = np.degrees(np.arctan2(height - rng.normal(1.0, 0.2), u(2, 4))) + rng.normal(0, 3)
    if not people and (close_up or rng.random() < 0.3):
        pitch += u(0, 35) if close_up else u(-15, 25)
    axes = optical_axes(pitch, rng.normal(0, 4))

    canvas = blank(camera)
    groups = [shell.solids(), *things]
    if rng.random() < _NO_BACKGROUND:
        groups = [[], *things[: rng.integers(3)]]
    tags = [THINGS + number for number, group in enumerate(groups) for _ in group]
    solids, bent = [solid for group in groups for solid in group], _bent(rays, camera.fx, rng)
    cast(canvas, solids, tags, camera, bent, axes, height)
    _crumple(canvas, camera.fx, rng)
    seen = [figure.moved(axes, -height * axes[:, 1]) for figure in people]
    for number, figure in enumerate(seen, 1):
        faces = figure.faces.copy()
        faces[:, 3] = number + HAIR * (faces[:, 3] == _TOP_OF_THE_HEAD)
        draw(canvas, figure._replace(faces=faces), camera)
    depth, tags_seen = sense_room(canvas, camera, rng)
    return Room(depth, np.where(tags_seen < THINGS, tags_seen % HAIR, 0), camera, seen, axes[:, 1])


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
    relief = (rng.random(256) < _SOFT) * rng.uniform(0.05, 0.25, 256) * angle
    relief[: THINGS + 1] = 0  # the walls and the floor
    canvas.metres[:] *= 1 + relief[canvas.tags] * blotches(canvas.tags.shape, angle * focal, rng)


def _populate(
    rng: np.random.Generator, shell: _Shell, half_view: float, extras: Iterator[_Extra]
) -> tuple[list[Figure], list[list[Solid]]]:
    """People in the world, and what they sit or lie on."""
    people: list[Figure] = []
    u, supports, places = rng.uniform, [], np.empty((0, 2))
    last_yaw = 0.0
    for figure, sits, lies in islice(extras, rng.choice(len(_CROWD_ODDS), p=_CROWD_ODDS)):
        bearing = u(-1.05, 1.05) * half_view
        wall, slant, facing = shell.wall_towards(bearing)
        farthest = wall - (0.45 if sits else u(0.13, 0.35)) / slant
        distance = u(min(1.2, farthest), min(5.8, farthest))
        yaw = u(-180, 180) if rng.random() < 0.55 else rng.normal(-bearing, 30)
        if rng.random() < _AT_A_WALL + sits / 4 and farthest < 5.8:
            distance, yaw = farthest, rng.normal(facing, 15)
        place = distance * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
        if people and rng.random() < _BESIDE_ANOTHER:
            yaw = last_yaw + rng.normal(0, 20) if rng.random() < 0.5 else yaw
            place = places[-1] + (rng.choice([-1, 1]) * u(0.42, 0.7), rng.normal(-0.03, 0.13))
        if distance < 0.8 or (np.linalg.norm(places - place, axis=1) < _ROOM_FOR_A_BODY).any():
            continue
        figure = figure.moved(u(0.95, 1.2) * np.eye(3), 0 * Y).standing(place[0], place[1], yaw)
        hips = figure.joints[9:11].mean(axis=0)
        if sits:
            seat = (furniture.chair, furniture.sofa)[rng.integers(2)](rng, max(hips[1] - 0.1, 0.25))
            middle = hips + turn(Y, yaw) @ (0.06 * Z)
            supports.append(placed(seat, middle[0], middle[2], yaw))
        elif lies and rng.random() < 0.5:
            top = u(0.35, 0.6)
            supports.append(placed(furniture.bed(rng, top), hips[0], hips[2], yaw))
            figure = figure.moved(np.eye(3), (top - 0.03) * Y)
        people.append(figure)
        last_yaw = yaw
        places = np.vstack([places, place])
    return people, supports


def _extras(
    rng: np.random.Generator, library: PoseLibrary | None, held_out: bool, count: int = 64
) -> Iterator[_Extra]:
    """People without end. Rooms hold more plain standing and walking than a sample by rarity."""
    bodies = load_bodies()
    while True:
        poses = random_poses(rng, count)
        if library:
            plain = library.poses.take(rng.integers(0, len(library.poses.head), count))
            poses = choose(rng.random(count) < 0.55, plain, library.draw(rng, count))
        at_rest = (rng.random(count) < 0.3)[:, None, None, None]
        poses = poses._replace(arms=np.where(at_rest, random_arms(rng, count, 1.0), poses.arms))
        luck = rng.random(count)
        sits, lies = luck < _SITTING, luck > 1 - _LYING
        poses = choose(sits, sitting_poses(rng, count), poses)
        toppled = turn(X, -90.0) @ turn(Y, rng.choice([0.0, 0.0, 90.0, -90.0, 180.0], count))
        poses = choose(lies, poses._replace(pelvis=toppled @ poses.pelvis), poses)
        figures = bodies.figures(bodies.draw(rng, count, held_out), poses, rng, _WINTER_COATS)
        yield from map(_Extra, (dressed_up(one, rng) for one in figures), sits, lies)


def _furnish(
    rng: np.random.Generator, shell: _Shell, half_view: float, people: list[Figure], within: float
) -> list[list[Solid]]:
    things = []
    trunks = np.array([figure.joints[2] for figure in people]).reshape(-1, 3)
    for _ in range(rng.integers(1, 13)):
        bearing = rng.uniform(-1.2, 1.2) * half_view
        wall, slant, yaw = shell.wall_towards(bearing)
        distance = wall - rng.uniform(0, 0.45) / slant
        if rng.random() < 0.5:
            distance, yaw = rng.triangular(min(1.1, wall / 2), wall, wall), rng.uniform(-180, 180)
        if distance > within:
            distance, yaw = rng.uniform(0.9, within), rng.uniform(-180, 180)
        x, z = distance * np.sin(np.radians(bearing)), -distance * np.cos(np.radians(bearing))
        thing = placed(furniture.FURNITURE[rng.integers(len(furniture.FURNITURE))](rng), x, z, yaw)
        if not _in_the_way(thing, np.vstack([trunks, np.zeros(3)])):
            things.append(thing)
    return things


def _in_the_way(thing: list[Solid], places: np.ndarray) -> bool:
    """Whether a solid stands where somebody does, or the camera; touching is welcome."""
    table = np.array(thing, float)
    local = np.einsum("sji,spj->spi", turn(Y, table[:, 8]), places - table[:, None, :3])
    return bool((np.abs(local) < table[:, None, 3:6] / 2 + 0.15)[..., ::2].all(axis=-1).any())
