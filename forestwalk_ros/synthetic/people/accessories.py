"""What comes with a real body: hair, bags, things in hands, and scraps of its surroundings."""

from collections.abc import Iterator

import numpy as np

from ...core.skeleton import JOINTS
from ..raster import CORNERS, Figure, tube_faces
from ..rotations import X, Y, Z, frame, turn, unit

_RINGS, _SIDES = 6, 10
_BALL_FACES = tube_faces(_RINGS, _SIDES)
_BALL = (
    turn(Y, np.linspace(0, 360, _SIDES, endpoint=False))
    @ (turn(X, np.linspace(0, 180, _RINGS)) @ Y)[:, None, :, None]
).reshape(-1, 3)


def dressed_up(figure: Figure, rng: np.random.Generator) -> Figure:
    """Some people have long hair or a hood, some a rucksack, and some carry a thing."""
    u, at = rng.uniform, dict(zip(JOINTS, figure.joints, strict=True))
    across, lumps = at["left_shoulder"] - at["right_shoulder"], []
    if rng.random() < 0.22:
        axes, drop = frame(across, at["head"] - at["chest"]), u(0, 0.11)
        radii = u(0.085, 0.12), 0.12 + drop, u(0.075, 0.1)
        lumps.append(_lump(at["head"] + axes @ (0, 0.01 - drop, -0.04), axes, radii))
    if rng.random() < 0.04:
        axes, thickness = frame(across, at["chest"] - at["belly"]), u(0.07, 0.13)
        middle = (at["chest"] + at["belly"]) / 2 - axes[:, 2] * (0.06 + thickness)
        lumps.append(_lump(middle, axes, (u(0.13, 0.18), u(0.18, 0.27), thickness)))
    if rng.random() < 0.08:
        side = rng.choice(["left", "right"])
        wrist, size = at[f"{side}_wrist"], np.exp(u(-3.6, -1.7, 3))
        grip = wrist + unit(wrist - at[f"{side}_elbow"]) * (0.07 + size.min())
        lumps.append(_lump(grip, frame(*rng.normal(size=(2, 3))), size))
    for lump in lumps:
        faces = np.vstack([figure.faces, lump.faces + len(figure.vertices) * CORNERS])
        figure = Figure(np.vstack([figure.vertices, lump.vertices]), faces, figure.joints)
    return figure


def scraps(figure: Figure, rng: np.random.Generator) -> Iterator[Figure]:
    """What segmentation leaves on someone in the world: floor, seat, or what they touch."""
    u, at = rng.uniform, dict(zip(JOINTS, figure.joints, strict=True))
    if rng.random() < 0.25:
        for ankle in (at["left_ankle"], at["right_ankle"]):
            if ankle[1] < 0.2:
                radii = u(0.05, 0.15), 0.005, u(0.07, 0.22)
                yield _lump(ankle * (X + Z) + rng.normal(0, 0.03, 3) * (X + Z), np.eye(3), radii)
    hips, knees = ((at[f"left_{name}"] + at[f"right_{name}"]) / 2 for name in ("hip", "knee"))
    if abs(hips[1] - knees[1]) < 0.2 < hips[1] and rng.random() < 0.5:
        radii = u(0.18, 0.36), u(0.02, 0.12), u(0.18, 0.32)
        yield _lump(0.8 * hips + 0.2 * knees - (0.08 + radii[1]) * Y, np.eye(3), radii)
    if rng.random() < 0.1:
        beside = figure.joints[rng.integers(len(JOINTS))] + rng.normal(0, 0.12, 3) - 0.14 * Z
        yield _lump(beside, turn(Y, rng.normal(0, 30)), (u(0.06, 0.25), u(0.06, 0.3), 0.04))


def _lump(middle: np.ndarray, axes: np.ndarray, radii: tuple | np.ndarray) -> Figure:
    return Figure(middle + (_BALL * radii) @ axes.T, _BALL_FACES, middle[None])
