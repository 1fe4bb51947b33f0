"""Rendered videos of held-out bodies and motions, for tracking.py."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.people.bvh import RATE as CAPTURE_RATE
from forestwalk_ros.synthetic.people.bvh import read_bvh
from forestwalk_ros.synthetic.people.bvh_file import parse_bvh
from forestwalk_ros.synthetic.places.scenes import walking
from forestwalk_ros.synthetic.places.studio import Stance, Studio, between_poses, station
from forestwalk_ros.synthetic.solids import Solid
from forestwalk_ros.synthetic.split import part_of

HALL = 14.0, 14.0, 3.4
HIP_HEIGHT = 0.93  # metres, which gives a captured walk its scale
HIDDEN_FOR = 4.0  # seconds
ELSEWHERE = 50.0  # metres: outside the hall


class Shot(NamedTuple):
    time: float
    depth: np.ndarray
    pose: np.ndarray  # of the camera in the room
    joints: np.ndarray  # (people, 15, 3) in the room


@cache
def captured_walks(motions):
    """Of each held-out file, the first 3 s of a level walk at about 1 m/s: the poses, and the hips'
    way over the floor around its middle."""
    paths, walks, rows = sorted(motions.rglob("*.bvh")), [], 3 * CAPTURE_RATE
    for path in (paths[number] for number in part_of(len(paths), True)):
        root = parse_bvh(path.read_text(), CAPTURE_RATE).positions[:, 0]
        root *= HIP_HEIGHT / np.quantile(root[:, 1], 0.9)
        way = root[:, [0, 2]] * (1, -1)
        speeds = np.linalg.norm(np.diff(way, axis=0), axis=1) * CAPTURE_RATE
        for first in range(1, len(speeds) - rows):
            part = np.arange(first, first + rows + 1)
            is_level = np.abs(root[part, 1] - HIP_HEIGHT).max() < 0.08
            if is_level and speeds[part].min() > 0.6 and speeds[part].max() < 1.6:
                walks.append((read_bvh(path).take(part), way[part] - way[part].mean(axis=0)))
                break
    return walks


def walk(motions, number, speed=0.0, rate=30) -> Iterator[Shot]:
    """A captured walk in a furnished hall, from any side. The camera drives round it at `speed`."""
    rng, walks = np.random.default_rng(number), captured_walks(motions)
    poses, way = walks[number % len(walks)]
    path = CubicSpline(np.arange(len(way)) / CAPTURE_RATE, way)

    def act(time):
        return Stance(*path(time), -90.0, between_poses(poses, time * CAPTURE_RATE))

    bearing, distance, height = rng.uniform(0, 7), rng.uniform(3.2, 4.6), rng.uniform(0.7, 1.8)
    stations = []
    for time in np.arange(0, 3, 1 / rate):
        angle, sway = bearing + speed * time / distance, 0.5 * speed * np.sin(2 * time)
        place = distance * np.cos(angle), distance * np.sin(angle), height
        stations.append(station(f"at {angle}", place, (sway, 0, 0.9)))
    bodies = load_bodies().draw(rng, 1, held_out=True)
    studio = Studio(stations, [act], bodies=bodies, size=HALL, furniture=12, seconds=3, seed=number)
    for frame, one in enumerate(stations):
        yield Shot(
            frame / rate, studio.depth(one, frame / rate), one.pose, studio.joints(frame / rate)
        )


def hide(case, number, rate=15) -> Iterator[Shot]:
    """The first of two people is out of sight for 4 s, and then walks on or back.

    `pillar`: they stand behind one. `passer-by`: meanwhile the second passes behind it too.
    `stranger`: the second comes out in their place. `door`: they leave the view, and come back.
    """
    rng = np.random.default_rng(number)
    lane, speed, side = rng.uniform(3.2, 4.4), rng.uniform(0.6, 1.3), rng.choice([-1, 1])
    spot = side * (0.7 * lane + 0.6) if case == "door" else 0.0
    onwards = -1 if case == "door" else rng.choice([-1, 1])
    other_lane, delay = lane + rng.choice([-0.7, 0.7]), rng.uniform(1, 3)
    approach = 2.0 / speed

    def wanderer(time):
        is_out = time > approach + HIDDEN_FOR / 2
        gone = speed * (max(time - approach - HIDDEN_FOR, 0) if is_out else min(time - approach, 0))
        direction = side * (onwards if is_out else 1)
        return Stance(spot + direction * gone, lane, 90 - 90 * direction, walking(gone))

    def first(time):
        is_gone = case == "stranger" and time > approach + HIDDEN_FOR / 2
        return wanderer(time)._replace(y=ELSEWHERE) if is_gone else wanderer(time)

    def second(time):
        if case == "stranger" and time > approach + HIDDEN_FOR / 2:
            return wanderer(time)
        gone = time - approach - delay
        return Stance(gone, other_lane if case == "passer-by" else ELSEWHERE, 0, walking(gone))

    shapes = np.unique(load_bodies().draw(rng, 20, held_out=True))
    camera = station("camera", (0, 0, rng.uniform(0.8, 1.6)), (0, 4, 0.9))
    pillar = [] if case == "door" else [Solid(0, 1.7, -2.0, 0.55, 3.4, 0.4)]
    studio = Studio(
        [camera],
        [first, second],
        bodies=rng.permutation(shapes)[:2],
        size=HALL,
        props=pillar,
        furniture=0,
        seed=number,
    )
    for time in np.arange(0, 2 * approach + HIDDEN_FOR, 1 / rate).tolist():
        yield Shot(time, studio.depth(camera, time), camera.pose, studio.joints(time))
