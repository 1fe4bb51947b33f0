"""Cut-out pictures of people as a robot's or a wall's camera takes them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.errors import SettingError
from ..core.skeleton import BODY
from .people.accessories import dressed_up, scraps
from .people.bodies import load_bodies
from .people.poses import Poses
from .places.mounts import Viewpoint, spots_in_view
from .raster import Figure, blank, draw, optical_axes
from .rotations import Y
from .sensors.sensor import random_sensor, sense

# Shares of people who face the camera, who are turned by up to 100°, and who face any way.
FACINGS = (0.42, 0.28, 0.3)
WHOLE_BODY = 0.8  # share of pictures in which the image's edge cuts off no joint
STATURE = (0.96, 1.24)  # times the mesh's: for shoes, tall people, and focal lengths that are off
PARTLY_HIDDEN = 0.1  # share in which something stands in front
_SOLES_CUT = 0.4  # share in which the floor's removal takes some of the feet
# Dark hair and shoes return no reading, hands are too thin, and segmentation loses whole limbs:
# everything past one of these sets of joints.
_PART_LOST = 0.17
_LOSSES = (
    *(("head",), ("head",), ("left_wrist",), ("right_wrist",), ("left_ankle", "right_ankle")),
    *(("left_elbow",), ("right_elbow",), ("left_knee",), ("right_knee",)),
    ("left_knee", "right_knee"),
)
_MIN_PIXELS, _ATTEMPTS = 150, 200
_FARTHEST, _WIDE = 5.0, 4 / 3  # metres, for a focal length of up to this many image heights


class Shot(NamedTuple):
    """One cut-out body and its labels."""

    depth: np.ndarray  # uint16 millimetres
    parts: np.ndarray  # uint8, as in body_parts.py
    joints: np.ndarray  # in the optical frame


def body_shots(
    rng: np.random.Generator,
    poses: Poses,
    camera: Camera,
    held_out: bool = False,
    viewpoint: Viewpoint = Viewpoint(),
) -> Iterator[Shot]:
    """Each pose on another person, from another place. Those `held_out` face any way."""
    bodies, facings = load_bodies(), (0, 0, 1) if held_out else FACINGS
    for figure in bodies.figures(bodies.draw(rng, len(poses.head), held_out), poses, rng):
        figure = dressed_up(figure, rng)
        shots = (_shot(figure, camera, facings, viewpoint, rng) for _ in range(_ATTEMPTS))
        shot = next((s for s in shots if s and np.count_nonzero(s.depth) >= _MIN_PIXELS), None)
        if shot is None:
            raise SettingError(
                f"nobody on the floor fills {_MIN_PIXELS} pixels of this camera's view: check its "
                "size and lens, its height in metres, and its pitch in degrees downwards"
            )
        yield shot


def _spot(
    camera: Camera, viewpoint: Viewpoint, is_whole: bool, rng: np.random.Generator
) -> tuple[float, float, float] | None:
    """How far to the right and ahead someone is, and the camera's height."""
    reach = max(camera.fy / camera.height / _WIDE, 1)  # a long lens is for people far away
    distance = reach * rng.uniform(1, _FARTHEST if is_whole else 2.8)
    x = distance * rng.uniform(-1, 1) * (0.4 if is_whole else 0.48) * camera.width / camera.fx
    height = rng.uniform(0.4, 1.5) if rng.random() < 0.8 else rng.uniform(1.5, 2.5)
    height = viewpoint.height or height
    if viewpoint.pitch is None:
        return x, distance, height
    axes, far = optical_axes(viewpoint.pitch, camera.roll), reach * _FARTHEST + height
    spots = spots_in_view(rng, 1, camera, axes, height, far)
    return (spots[0, 0], -spots[0, 2], height) if len(spots) else None


def _shot(
    figure: Figure, camera: Camera, facings: tuple, viewpoint: Viewpoint, rng: np.random.Generator
) -> Shot | None:
    yaw = rng.choice([rng.normal(0, 20), rng.uniform(-100, 100), rng.uniform(-180, 180)], p=facings)
    stature = rng.uniform(*STATURE)
    figure = figure.moved(np.diag(stature * rng.uniform([0.95, 1, 0.95], [1.08, 1, 1.05])), 0 * Y)
    whole = rng.random() < WHOLE_BODY
    for _ in range(20):
        if (spot := _spot(camera, viewpoint, whole, rng)) is None:
            return None
        x, distance, height = spot
        placed = figure.standing(x, distance, yaw - np.degrees(np.arctan2(x, distance)))
        aim = placed.joints[:, 1].mean() + (rng.normal(0, 0.2) if whole else rng.uniform(-0.5, 0.6))
        pitch = np.degrees(np.arctan2(height - aim, distance))
        pitch = pitch if viewpoint.pitch is None else viewpoint.pitch
        axes = optical_axes(pitch, camera.roll + rng.normal(0, 2.5))
        seen = placed.moved(axes, -height * axes[:, 1])
        pixels = camera.project(seen.joints)
        if not whole or ((pixels >= 0) & (pixels < (camera.width, camera.height))).all():
            break
    canvas = blank(camera)
    for scrap in scraps(placed, rng):
        draw(canvas, scrap.moved(axes, -height * axes[:, 1]), camera)
    if rng.random() < _SOLES_CUT:
        above = placed.vertices[:, 1] > rng.uniform(0, 0.07)
        seen = seen._replace(faces=seen.faces[above[seen.faces[:, :3]].sum(axis=1) > 1])
    draw(canvas, seen, camera)
    if rng.random() < _PART_LOST:
        lost = _parts_past(_LOSSES[rng.integers(len(_LOSSES))])
        canvas.metres[np.isin(canvas.tags, lost)] = np.inf
    if rng.random() < PARTLY_HIDDEN:
        canvas.metres[hiding_box(np.isfinite(canvas.metres), rng.uniform(0.1, 0.45), rng)] = np.inf
    return Shot(*sense(canvas, random_sensor(rng), rng), seen.joints)


def _parts_past(names: tuple[str, ...]) -> list[int]:
    """The body parts beyond these joints, and those of their children."""
    joints, count = [BODY.names.index(name) for name in names], len(BODY.names)
    children = [joint for joint, parent in enumerate(BODY.parents) if parent in joints]
    beyond = [1 + 2 * count + joint for joint in joints]
    return beyond + [1 + kind * count + child for child in children for kind in range(3)]


def hiding_box(body: np.ndarray, share: float, rng: np.random.Generator) -> tuple[slice, slice]:
    """The pixels of a box on the floor that hides `share` of a body, from below or one side."""
    rows, columns = np.nonzero(body)
    if not len(rows):
        return np.s_[:0, :0]
    across = 1.0 if rng.random() < 0.4 else rng.uniform(share, 1)
    sideways = slice(0, int(np.quantile(columns, across)) + 1)
    if rng.random() < 0.5:
        sideways = slice(int(np.quantile(columns, 1 - across)), body.shape[1])
    per_row = body[:, sideways].sum(axis=1)
    height = int(np.searchsorted(np.cumsum(per_row[::-1]), share * len(rows))) + 1
    return np.s_[max(len(body) - height, 0) :, sideways]
