"""Cut-out pictures of people as a robot's or a wall's camera takes them."""

from collections.abc import Iterator

import numpy as np

from ..camera import Camera
from .bodies import load_bodies
from .poses import Poses
from .raster import Figure, blank, draw, optical_axes, tube_faces
from .rotations import Y
from .sensor import random_sensor, sense

# Shares of people who face the camera, who are turned by up to 100°, and who face any way.
FACINGS = (0.58, 0.3, 0.12)
WHOLE_BODY = 0.8  # share of pictures in which the image's edge cuts off no joint
_MIN_PIXELS = 150

Shot = tuple[np.ndarray, np.ndarray]  # uint16 millimetres, and the joints in the optical frame


def body_shots(rng: np.random.Generator, poses: Poses, camera: Camera) -> Iterator[Shot]:
    """Each pose on another person, from another place."""
    bodies = load_bodies()
    for figure in bodies.figures(rng.integers(0, len(bodies), len(poses.head)), poses, rng):
        shot = _shot(figure, camera, rng)
        while np.count_nonzero(shot[0]) < _MIN_PIXELS:
            shot = _shot(figure, camera, rng)
        yield shot


def _shot(figure: Figure, camera: Camera, rng: np.random.Generator) -> Shot:
    yaw = rng.choice([rng.normal(0, 20), rng.uniform(-100, 100), rng.uniform(-180, 180)], p=FACINGS)
    stature = rng.uniform(0.96, 1.1)
    figure = figure.moved(np.diag(stature * rng.uniform([0.95, 1, 0.95], [1.08, 1, 1.05])), 0 * Y)
    whole = rng.random() < WHOLE_BODY
    for _ in range(20):
        distance = rng.uniform(1, 5) if whole else rng.uniform(1, 2.8)
        x = distance * rng.uniform(-0.4, 0.4) * camera.width / camera.fx
        height = rng.uniform(0.4, 1.5) if rng.random() < 0.8 else rng.uniform(1.5, 2.5)
        placed = figure.standing(x, distance, yaw - np.degrees(np.arctan2(x, distance)))
        aim = placed.joints[:, 1].mean() + (rng.normal(0, 0.2) if whole else rng.uniform(0, 0.5))
        axes = optical_axes(np.degrees(np.arctan2(height - aim, distance)), rng.normal(0, 2.5))
        seen = placed.moved(axes, -height * axes[:, 1])
        pixels = camera.project(seen.joints)
        if not whole or ((pixels >= 0) & (pixels < (camera.width, camera.height))).all():
            break
    canvas = blank(camera)
    # Segmentation is never exact at the feet: it takes some of them, or leaves some floor.
    if rng.random() < 0.25:
        for ankle in placed.joints[-2:][placed.joints[-2:, 1] < 0.2]:
            draw(canvas, _floor_scrap(ankle, rng).moved(axes, -height * axes[:, 1]), camera)
    elif rng.random() < 0.5:
        above = placed.vertices[:, 1] > rng.uniform(0, 0.07)
        seen = seen._replace(faces=seen.faces[above[seen.faces].sum(axis=1) > 1])
    draw(canvas, seen, camera)
    return sense(canvas, random_sensor(rng), rng), seen.joints


def _floor_scrap(ankle: np.ndarray, rng: np.random.Generator) -> Figure:
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rim = np.stack([np.cos(angles), 0 * angles, 1.5 * np.sin(angles)], axis=-1)
    rim *= rng.uniform(0.04, 0.16, (8, 1))
    return Figure(np.vstack([0 * rim, rim]) + ankle * [1, 0, 1], tube_faces(2, 8), ankle[None])
