"""Simple rooms with people in them, for tests and benchmarks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ..people.bodies import load_bodies
from ..people.poses import Poses, arm, leg, upright
from ..raster import blank, draw, optical_axes
from ..sensors.sensor import Sensor, sense
from ..solids import Solid, cast

STRIDE = 1.3  # metres, of two steps
_HANGING, _RAISED, _LEVEL = (14, 0, 10, 15), (140, 10, -70, 25), (88, 5, 0, 8)
# Per pose, the angles that `poses.arm` takes, for the left arm and the right.
_ARMS = {
    "stand": (_HANGING, _HANGING),
    "right_arm_up": (_HANGING, _RAISED),
    "t_pose": (_LEVEL,) * 2,
}


class Actor(NamedTuple):
    """Someone `x` metres to the right and `distance` ahead; at yaw 0 they face the camera."""

    x: float = 0.0
    distance: float = 2.5
    yaw: float = 0.0
    pose: str | Poses = "stand"
    body: int = 0


class Box(NamedTuple):
    """A block on the floor, placed by the middle of its near face. Metres."""

    x: float
    distance: float
    width: float
    height: float
    depth: float


def render_room(
    actors: Sequence[Actor],
    camera: Camera,
    *,
    camera_height: float = 1.0,
    pitch: float = 0.0,
    floor: bool = True,
    wall: float | None = 6.0,
    boxes: Sequence[Box] = (),
    seed: int | None = None,
    sensor: Sensor = Sensor(),
) -> tuple[np.ndarray, np.ndarray]:
    """uint16 millimetres and the actors' joints (P, 15, 3). Without a seed there is no noise."""
    axes = optical_axes(pitch, camera.roll)
    canvas = blank(camera)
    canvas.metres[:] = _empty_room(
        camera, camera_height, pitch, floor, wall, tuple(map(tuple, boxes))
    )
    joints = np.empty((len(actors), 15, 3), np.float32)
    for i, actor in enumerate(actors):
        pose = _standing(*_ARMS[actor.pose]) if isinstance(actor.pose, str) else actor.pose
        figure = next(load_bodies().figures(np.array([actor.body]), pose))
        figure = figure.standing(actor.x, actor.distance, actor.yaw)
        figure = figure.moved(axes, -camera_height * axes[:, 1])
        draw(canvas, figure, camera)
        joints[i] = figure.joints
    if seed is None:
        depth = np.where(canvas.metres < 60, np.rint(canvas.metres * 1000), 0)
        return depth.astype(np.uint16), joints
    return sense(canvas, sensor, np.random.default_rng(seed))[0], joints


def strolling_frames(camera: Camera, people: int, frames: int = 30) -> list[np.ndarray]:
    """Consecutive frames at 30 Hz of people who walk up to the camera in a furnished room."""
    boxes = [Box(-2.2, 4.9, 0.9, 0.8, 0.5), Box(2.2, 4.8, 0.6, 1.1, 0.5)]
    images = []
    for frame in range(frames):
        gone = 0.7 * frame / 30
        places = (
            (0.72 * (k // 2 + 0.5) * (-1) ** k, 3.5 + 0.3 * (k % 3 + k // 4)) for k in range(people)
        )
        actors = [
            Actor(x, z - gone, 10.0 * k, walking(gone + k), k) for k, (x, z) in enumerate(places)
        ]
        images.append(render_room(actors, camera, wall=5.5, boxes=boxes, seed=frame)[0])
    return images


def walking(metres: float) -> Poses:
    """The pose of someone who has walked so far."""
    phase = 2 * np.pi * metres / STRIDE
    swings, lifts = 22 * np.sin(phase) * np.array([1, -1]), np.cos(phase) * np.array([1, -1])
    left, right = ((12, -1.5 * swing, 10, 22 - swing / 2) for swing in swings)
    legs = tuple(
        (swing + 6, 3, 8, 8 + 40 * max(lift, 0)) for swing, lift in zip(swings, lifts, strict=True)
    )
    return _standing(left, right, legs)


def _standing(left: tuple, right: tuple, legs: tuple = ((0, 3, 8, 3),) * 2) -> Poses:
    return upright(
        arm(*np.array([left, right], float).T)[None], leg(*np.array(legs, float).T)[None]
    )


@lru_cache(maxsize=4)
def _empty_room(
    camera: Camera, height: float, pitch: float, floor: bool, wall: float | None, boxes: tuple
) -> np.ndarray:
    solids = [Solid(x, h / 2, -d - t / 2, w, h, t) for x, d, w, h, t in boxes]
    solids += [Solid(0, -0.5, 0, 200, 1, 200)] if floor else []
    solids += [Solid(0, 0, -wall - 0.5, 200, 200, 1)] if wall else []
    canvas, axes = blank(camera), optical_axes(pitch, camera.roll)
    cast(canvas, solids, [0] * len(solids), camera, camera.ray_planes(), axes, height)
    return canvas.metres
