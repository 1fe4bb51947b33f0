"""What people ride, lean on, carry and pull. Each is fitted to the joints of someone who is at the
origin and faces z, and is no part of that person."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ..rotations import X, Y, Z, turn
from ..solids import BLOCK, CUSHION, ROD, Solid, between, solid_at

Rng = np.random.Generator
Joints = Mapping[str, np.ndarray]
_ON_THE_FLOOR = X + Z


def wheel(rng: Rng, hub: np.ndarray, radius: float) -> list[Solid]:
    """About the x axis: a disc, or a rim whose spokes are too thin to be seen."""
    if radius < 0.15 or rng.random() < 0.35:
        return [between(hub - 0.01 * X, hub + 0.01 * X, 2 * radius)._replace(height=0.04)]
    rim = hub + turn(X, np.linspace(0, 360, 11)) @ (radius * Y)
    return [between(start, end, 0.045) for start, end in pairwise(rim)]


def wheelchair(rng: Rng, hips: np.ndarray) -> list[Solid]:
    """Pushed by hand, or powered, under hips at that place."""
    u, (x, y, z) = rng.uniform, hips
    half, back, is_powered = u(0.21, 0.27), u(0.3, 0.55), rng.random() < 0.3
    solids = [
        Solid(x, y - 0.12, z + 0.1, 2 * half, 0.08, 0.44),
        Solid(x, y - 0.1 + back / 2, z - 0.19, 2 * half, back, u(0.03, 0.1), BLOCK, -6),
        Solid(x, 0.07, z + 0.52, 0.36, 0.02, 0.16),
    ]
    if is_powered:
        solids.append(Solid(x, 0.24, z + 0.05, 2 * half, 0.3, 0.55, CUSHION))
    for side in (x - half, x + half):
        radius, grip = 0.17 if is_powered else 0.3, np.array([side, y + back, z - 0.22])
        solids += wheel(rng, np.array([side + 0.2 * (side - x), radius, z - 0.06]), radius)
        solids += wheel(rng, np.array([side, 0.08, z + 0.36]), 0.08)
        solids += [
            between((side, y - 0.12, z + 0.32), (side, 0.08, z + 0.44), 0.03),
            between(grip, grip - 0.14 * Z, 0.03),
            Solid(side, y + 0.12, z + 0.03, 0.05, rng.choice([0.04, 0.2]), 0.32),
        ]
    return solids


def walker(rng: Rng, at: Joints) -> list[Solid]:
    """A walking frame, or a rollator with a seat."""
    grips, solids = _hands(at), []
    for grip in grips:
        solids += [between(grip, grip * _ON_THE_FLOOR + z * Z, 0.03) for z in (-0.15, 0.35)]
    middle = grips.mean(axis=0) * (1, 0.6, 1) + 0.15 * Z
    return [
        *solids,
        solid_at(middle, (abs(grips[0, 0] - grips[1, 0]) + 0.05, *rng.uniform(0.03, 0.3, 2))),
    ]


def crutches(rng: Rng, at: Joints) -> list[Solid]:
    """A pair, or one stick."""
    solids = []
    for side in ("left", "right")[rng.integers(2) :]:
        grip = at[f"{side}_wrist"]
        foot = grip * (1.3, 0, 1) + rng.uniform(-0.1, 0.35) * Z
        solids += [between(foot, grip, 0.03), between(grip, at[f"{side}_elbow"] - 0.05 * Z, 0.035)]
    return solids


def trolley(rng: Rng, at: Joints) -> list[Solid]:
    """A cart or a pram, pushed with both hands."""
    u, (x, y, z) = rng.uniform, _hands(at).mean(axis=0)
    width, height, length = u(0.4, 0.65), u(0.25, 0.7) * y, u(0.5, 1)
    load = Solid(x, 0.85 * y - height / 2, z + 0.15 + length / 2, width, height, length)
    solids = [
        load._replace(shape=rng.choice([BLOCK, CUSHION])),
        Solid(x, y, z + 0.05, width, 0.03, 0.03),
    ]
    for side in (x - width / 2, x + width / 2):
        solids += [between((side, y, z), (side, 0, z + ahead), 0.03) for ahead in (0.2, length)]
    return solids


def luggage(rng: Rng, at: Joints) -> list[Solid]:
    """A bag in the hand or over the shoulder, or a case that is pulled along."""
    u, side = rng.uniform, rng.choice(["left", "right"])
    hand, size, draw = at[f"{side}_wrist"], u((0.1, 0.25, 0.25), (0.3, 0.6, 0.55)), rng.random()
    if draw < 0.4:
        foot = hand * _ON_THE_FLOOR - u(0, 0.8) * Z
        case = between(foot, foot + u(0.5, 0.7) * (hand - foot), u(0.2, 0.3), BLOCK)
        return [case._replace(width=u(0.3, 0.5)), between(foot, hand, 0.03)]
    top = (
        hand - 0.1 * Y
        if draw < 0.75
        else at[f"{side}_hip"] * (2.3, 1, 1) + u(0, 0.35) * Y - u(0, 0.2) * Z
    )
    return [solid_at(top - size[1] / 2 * Y, size, rng.choice([BLOCK, CUSHION]), 0, u(-30, 30))]


def held(rng: Rng, at: Joints) -> list[Solid]:
    """A book, a board, a box, a bottle or something soft, between the hands."""
    u, hands = rng.uniform, _hands(at)
    x, y, z = hands.mean(axis=0)
    width = np.clip(abs(hands[0, 0] - hands[1, 0]) * u(0.7, 1.2), 0.08, 0.7)
    height, depth = u(0.12, 0.45), rng.choice([0.03, u(0.08, 0.35)])
    shape = rng.choice([BLOCK, CUSHION, ROD]) if depth > 0.03 else BLOCK
    return [
        Solid(
            x, y + u(0, 0.5) * height, z + 0.08, width, height, depth, shape, u(-25, 35), u(-20, 20)
        )
    ]


def cloth(rng: Rng, at: Joints) -> list[Solid]:
    """A towel or a garment that hangs from both hands, in folds."""
    u, (left, right) = rng.uniform, _hands(at) + 0.08 * Z
    length, folds = u(0.4, 0.9), rng.integers(3, 7)
    width = abs(left[0] - right[0]) / folds + u(0.04, 0.12)
    solids = []
    for share in np.linspace(0, 1, folds):
        drop = length * (u(0.3, 1) if share in (0, 1) else u(0.95, 1.05))
        middle = left + share * (right - left) - drop / 2 * Y + u(-0.02, 0.02) * Z
        solids.append(
            solid_at(middle, (width * 1.4, drop, u(0.02, 0.07)), ROD, u(-3, 3), u(-15, 15))
        )
    return solids


def _hands(at: Joints) -> np.ndarray:
    return np.array([at["left_wrist"], at["right_wrist"]])
