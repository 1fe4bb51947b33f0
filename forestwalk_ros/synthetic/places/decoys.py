"""Things that look a little like somebody and are nobody, at the origin and facing z."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..people import belongings
from ..raster import Figure
from ..rotations import X, Y, Z, turn, unit
from ..solids import BALL, BLOCK, CUSHION, ROD, Solid, between, solid_at
from .furniture import chair

Rng = np.random.Generator
_TRUNK = (2, 3, 4, 5, 10, 11, 17, 18, 19, 20, 25, 26)  # body parts, as in core/body_parts.py
_SLEEVES, _HEAD = (0, 6, 7, 21, 22, 23, 24), (1, 16, 31)


def dummy(rng: Rng, figure: Figure) -> tuple[Figure, list[Solid]]:
    """A tailor's dummy without limbs on its stand, or a garment on a hanger or in a heap."""
    u, draw = rng.uniform, rng.random()
    parts = _TRUNK + (_SLEEVES if draw > 0.4 else _HEAD * (draw < 0.15))
    shell = figure._replace(faces=figure.faces[np.isin(figure.faces[:, 3], parts)])
    belly = figure.joints[2]
    if draw > 0.8:
        crumpled = turn(unit(rng.normal(size=3)), u(0, 180)) * u(0.4, 1.1, 3)
        heap = shell.moved(crumpled, -crumpled @ belly)
        return heap.moved(np.diag([1, u(0.3, 0.8), 1]), u(0.05, 0.2) * Y), []
    if draw > 0.4:
        shell = shell.moved(np.diag(u((0.85, 1, 0.25), (1.1, 1.2, 0.7))), u(-0.3, 0.1) * Y)
    foot = Solid(belly[0], 0.02, belly[2], 0.4, 0.04, 0.4, ROD)
    return shell, [between(belly * (1, 0, 1), belly, 0.045), foot]


def draped_chair(rng: Rng) -> list[Solid]:
    """With a coat over its back, and perhaps a bag on its seat."""
    u = rng.uniform
    top, width = u(0.85, 1.15), u(0.45, 0.6)
    solids = [*chair(rng, 0.45), Solid(0, top - 0.33, -0.26, width, 0.7, u(0.14, 0.3), CUSHION)]
    for x in (-width / 2, width / 2):
        solids.append(
            between((x, top - 0.08, -0.25), (1.2 * x, u(0.2, 0.5), u(-0.3, 0)), 0.12, CUSHION)
        )
    return solids + [solid_at(0.68 * Y, u(0.2, 0.45, 3), CUSHION)] * rng.integers(2)


def robot_arm(rng: Rng) -> list[Solid]:
    """On a table or on the floor."""
    u = rng.uniform
    size, base = u(0.6, 1.5), rng.choice([0.15, u(0.6, 0.9)])
    solids = [Solid(0, base / 2, 0, u(0.3, 0.9), base, u(0.3, 0.7))]
    at, way = base * Y, Y
    for length, thickness in ((0.2, 0.17), (0.45, 0.12), (0.4, 0.1), (0.12, 0.08), (0.12, 0.06)):
        end = at + size * length * way
        solids.append(between(at, end, size * thickness, rng.choice([ROD, CUSHION])))
        solids.append(between(end - 0.04 * X, end + 0.04 * X, 1.2 * size * thickness))
        at, way = end, turn(X, u(-40, 100)) @ way
    return solids


def robot(rng: Rng) -> list[Solid]:
    """A base on wheels, with a column, and perhaps a screen or a sensor on top."""
    u = rng.uniform
    base, low, height = u(0.35, 0.75), u(0.12, 0.45), u(0.5, 1.5)
    solids = [
        Solid(0, low / 2 + 0.03, 0, base, low, base, rng.integers(3)),
        Solid(0, height / 2, 0, u(0.06, 0.45), height, u(0.06, 0.35), rng.integers(3)),
        solid_at((height + 0.08) * Y, u((0.1, 0.08, 0.04), (0.4, 0.3, 0.25)), rng.integers(4)),
    ]
    return solids[: rng.choice([1, 2, 3, 3])]


def pet(rng: Rng) -> list[Solid]:
    """A cat, a dog or a robot on four legs, which stands, sits or lies."""
    u = rng.uniform
    size = u(0.3, 1)
    front, rear = size * np.array([(0.55, 0.55), (0.55, 0.15), (0.15, 0.15)][rng.integers(3)])
    chest, rump = front * Y + 0.25 * size * Z, rear * Y - 0.3 * size * Z
    head = chest + size * np.array([u(-0.1, 0.1), u(0, 0.28), 0.2])
    solids = [
        between(chest, rump, size * u(0.25, 0.36), rng.choice([CUSHION, BALL, BLOCK])),
        between(chest, head, 0.17 * size, CUSHION),
        between(head, head + 0.17 * size * Z, 0.19 * size, BALL),
        between(rump, rump + size * u((-0.1, -0.2, -0.3), (0.1, 0.25, -0.1)), 0.05 * size),
    ]
    for top in (end + x * size * X for end in (chest, rump) for x in (-0.09, 0.09)):
        solids.append(between(top, top * (1, 0, 1) + size * u(-0.15, 0.15) * Z, 0.08 * size))
    return solids


def bicycle(rng: Rng) -> list[Solid]:
    """Upright, as on a stand."""
    frame = np.array(
        [(0, 0.33, -0.5), (0, 0.95, -0.2), (0, 0.3, -0.05), (0, 0.9, 0.38), (0, 0.33, 0.55)]
    )
    solids = [between(start, end, 0.045) for start, end in pairwise(frame)]
    solids += [Solid(0, 1, 0.38, 0.55, 0.04, 0.04), Solid(0, 0.98, -0.2, 0.15, 0.06, 0.26, BALL)]
    return solids + belongings.wheel(rng, frame[0], 0.33) + belongings.wheel(rng, frame[4], 0.33)


def tangle(rng: Rng) -> list[Solid]:
    """Round things joined end to end: hoses, sculptures, sacks, exercise machines."""
    ends, solids = [rng.uniform(0.1, 0.6) * Y], []
    for _ in range(rng.integers(2, 9)):
        start = ends[rng.integers(len(ends))]
        ends.append(np.abs(start + rng.normal((0, 0.15, 0), 0.25) + X + Z) - X - Z)
        solids.append(between(start, ends[-1], np.exp(rng.uniform(-3, -0.8)), rng.integers(1, 4)))
    return solids


def empty_wheelchair(rng: Rng) -> list[Solid]:
    """So that the chair alone is no sign of a person."""
    return belongings.wheelchair(rng, 0.6 * Y)


DECOYS: tuple[Callable[[Rng], list[Solid]], ...] = (
    draped_chair, robot_arm, robot, pet, bicycle, tangle, tangle, empty_wheelchair,
)  # fmt: skip
