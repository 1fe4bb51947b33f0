"""Things in rooms, each different every time, on the floor at the origin and facing z."""

from collections.abc import Callable

import numpy as np

from ..rotations import Y
from ..solids import BALL, BLOCK, CUSHION, ROD, Solid, between, placed

Rng = np.random.Generator


def chair(rng: Rng, seat: float | None = None) -> list[Solid]:
    """On legs or castors. `seat` is its height in metres."""
    u = rng.uniform
    seat, side, back = seat or u(0.4, 0.55), u(0.4, 0.56), u(0.3, 0.75)
    shape, rest = rng.integers(2) * CUSHION, back * u(0.3, 1)
    solids = [Solid(0, seat - 0.03, 0, side, 0.07, side, shape)]
    if rng.random() < 0.9:
        y, lean = seat + back - rest / 2, u(-14, 0)
        solids.append(Solid(0, y, -side / 2, side * u(0.8, 1), rest, u(0.03, 0.12), shape, lean))
        posts = np.linspace(-0.45, 0.45, rng.integers(2, 6)) * side
        solids += [
            Solid(x, seat + back / 2, -side / 2, 0.035, back, 0.03, BLOCK, lean) for x in posts
        ]
    if rng.random() < 0.4:
        solids += [
            Solid(x * side, seat + 0.2, 0, 0.06, u(0.04, 0.3), side * 0.8) for x in (-0.55, 0.55)
        ]
    if rng.random() < 0.4:  # on castors
        star = [Solid(0, 0.08, 0, 0.6, 0.05, 0.05, BLOCK, 0, yaw) for yaw in (0, 60, 120)]
        return [*solids, Solid(0, seat / 2, 0, 0.07, seat, 0.07, ROD), *star]
    return solids + _legs(side, seat, side, u(0.025, 0.05))


def sofa(rng: Rng, seat: float | None = None, least: int = 1) -> list[Solid]:
    """Of `least` to three places. `seat` is its height in metres."""
    u = rng.uniform
    seat, places, each, back = (
        seat or u(0.38, 0.48),
        rng.integers(least, 4),
        u(0.55, 0.75),
        u(0.3, 0.6),
    )
    solids = [Solid(0, seat / 2 - 0.04, 0, places * each, seat - 0.08, 0.7)]
    for x in (np.arange(places) - (places - 1) / 2) * each:
        solids.append(Solid(x, seat - 0.08, 0.02, each, 0.2, 0.7, CUSHION))
        solids.append(Solid(x, seat + back / 2 - 0.1, -0.38, each, back + 0.2, 0.3, CUSHION, -12))
    arm = seat + u(0, 0.25)
    solids += [
        Solid(x * places * each, arm / 2, 0, 0.22, arm, 0.85, CUSHION) for x in (-0.55, 0.55)
    ]
    return solids + placed(clutter(rng, places * each, 0.3, rng.integers(3)), 0, -0.15, 0, seat)


def bed(rng: Rng, top: float | None = None) -> list[Solid]:
    """With its head towards -z. `top` is its height in metres."""
    u = rng.uniform
    top, width, board = top or u(0.35, 0.65), u(0.9, 1.8), u(0.6, 1.2)
    solids = [
        Solid(0, top / 2, 0, width, top, 2.05),
        Solid(0, board / 2, -1.05, width, board, 0.06),
    ]
    heaps = [(u(-0.3, 0.3) * width, top, u(-0.9, 0.8)) for _ in range(rng.integers(4))]
    return solids + [
        Solid(*at, u(0.4, 0.8), u(0.1, 0.3), u(0.3, 0.7), CUSHION, 0, u(0, 180)) for at in heaps
    ]


def table(rng: Rng, height: float | None = None, chairs: int = 3) -> list[Solid]:
    """With screens, clutter, and up to so many `chairs`."""
    u = rng.uniform
    width, height, depth = u(0.6, 2.2), height or rng.choice([0.45, 0.74, 0.74, 0.9]), u(0.5, 1.1)
    solids = [Solid(0, height, 0, width, u(0.03, 0.1), depth, ROD * (rng.random() < 0.2))]
    solids += _legs(0.85 * width, height, 0.85 * depth, u(0.03, 0.08))
    if rng.random() < 0.4:
        solids.append(
            Solid(u(-0.3, 0.3) * width, height / 2, 0, u(0.3, 1) * width, height, depth * 0.9)
        )
    for _ in range(rng.integers(3) * (rng.random() < 0.5)):  # screens
        screen = [
            Solid(0, 0.35, 0, u(0.35, 0.7), u(0.28, 0.42), 0.05),
            Solid(0, 0.1, -0.04, 0.08, 0.25, 0.04),
        ]
        solids += placed(screen, u(-0.4, 0.4) * width, -0.2 * depth, u(-30, 30), height)
    for _ in range(rng.integers(chairs + 1)):
        side = rng.choice([-1, 1])
        solids += placed(
            chair(rng),
            u(-0.4, 0.4) * width,
            side * (depth / 2 + u(0, 0.4)),
            90 + 90 * side + u(-40, 40),
        )
    return solids + placed(clutter(rng, width, depth, rng.integers(9)), 0, 0, 0, height)


def shelves(rng: Rng) -> list[Solid]:
    """Open, with things on them."""
    width, height, depth = rng.uniform((0.4, 0.8, 0.25), (1.6, 2.2, 0.5))
    solids = [Solid(x * width, height / 2, 0, 0.03, height, depth) for x in (-0.5, 0.5)]
    for y in np.linspace(0.05, height, int(height / 0.4) + 1):
        things = placed(clutter(rng, width, 0.1, rng.integers(4)), 0, 0, 0, y)
        solids += [Solid(0, y, 0, width, 0.03, depth), *things]
    return solids


def cabinet(rng: Rng) -> list[Solid]:
    """A box or a barrel, with things on top."""
    width, height, depth = rng.uniform((0.3, 0.4, 0.25), (1.3, 2.1, 0.7))
    on_top = placed(clutter(rng, width, depth, rng.integers(4)), 0, 0, 0, height)
    return [Solid(0, height / 2, 0, width, height, depth, ROD * (rng.random() < 0.15)), *on_top]


def plant(rng: Rng) -> list[Solid]:
    """In a pot, up to 2 m high."""
    u = rng.uniform
    pot, height, spread = u(0.2, 0.5), u(0.7, 2), u(0.08, 0.25)
    solids = [
        Solid(0, pot / 2, 0, pot, pot, pot, ROD),
        Solid(0, height / 2, 0, 0.04, height, 0.04, ROD),
    ]
    for x, z in rng.normal(0, spread, (rng.integers(6, 30), 2)):
        solids.append(
            Solid(
                x,
                u(0.45, 1) * height,
                z,
                u(0.08, 0.3),
                u(0.03, 0.2),
                u(0.1, 0.4),
                BALL,
                u(-60, 60),
                u(0, 180),
            )
        )
    return solids


def coat_stand(rng: Rng) -> list[Solid]:
    """With one to three coats."""
    u = rng.uniform
    height = u(1.5, 1.9)
    solids = [
        Solid(0, height / 2, 0, 0.05, height, 0.05, ROD),
        Solid(0, 0.02, 0, 0.4, 0.04, 0.4, ROD),
    ]
    for length in u(0.5, 1.2, rng.integers(1, 4)):
        coat = Solid(
            0,
            height - length / 2 - u(0, 0.2),
            0.1,
            u(0.25, 0.55),
            length,
            u(0.12, 0.3),
            CUSHION,
            u(-6, 0),
        )
        solids += placed([coat], 0, 0, u(0, 360))
    return solids


def lamp(rng: Rng) -> list[Solid]:
    """On a pole or a tripod."""
    height, shade = rng.uniform(1, 1.9), rng.uniform(0.15, 0.5)
    tripod = [
        placed([Solid(0, 0.4, 0.17, 0.03, 0.9, 0.03, ROD, -22)], 0, 0, yaw)[0]
        for yaw in (0, 120, 240)
    ]
    top = Solid(0, height, 0, shade, shade * rng.uniform(0.6, 1.2), shade, rng.integers(4))
    return [Solid(0, height / 2, 0, 0.04, height, 0.04, ROD), top, *tripod[: 3 * rng.integers(2)]]


def door(rng: Rng) -> list[Solid]:
    """Or a pillar, a screen, or the end of a wall."""
    width, depth = rng.uniform(0.2, 1.2), rng.choice([0.05, rng.uniform(0.1, 0.6)])
    height = rng.choice([rng.uniform(1.3, 2), 2.05, 4.0])
    return [Solid(0, height / 2, 0, width, height, depth, ROD * (rng.random() < 0.2))]


def curtain(rng: Rng) -> list[Solid]:
    """In folds, from the ceiling."""
    u = rng.uniform
    widths, hem = u(0.1, 0.45, rng.integers(2, 10)), rng.choice([0.0, u(0, 1)])
    places = 0.8 * (np.cumsum(widths) - widths.sum() / 2)
    return [
        Solid(x, 1.5 + hem, u(-0.05, 0.1), w, 3, u(0.08, 0.35), ROD, u(-2, 2))
        for x, w in zip(places, widths, strict=True)
    ]


def heap(rng: Rng) -> list[Solid]:
    """Anything else: bags, machines, toys, bicycles."""
    u = rng.uniform
    width, height = u(0.05, 0.4), u(0.2, 1.7)
    solids = []
    for _ in range(rng.integers(3, 18)):
        x, y, z = rng.normal(0, width), u(0, height), rng.normal(0, 0.12)
        (w, h, d), shape = np.exp(u(-3.2, -0.4, 3)), rng.integers(4)
        solids.append(Solid(x, y, z, w, h, d, shape, u(-50, 50) * rng.integers(2), u(0, 180)))
    return solids


def stairs(rng: Rng) -> list[Solid]:
    """With a banister; of one step, a fence or a railing."""
    width, steps = rng.uniform(0.8, 1.6), rng.choice([1, int(rng.integers(3, 12))])
    solids = [Solid(0, 0.09 * k, -0.28 * k, width, 0.18 * k + 0.01, 0.28) for k in range(steps)]
    posts = [np.array([width / 2, 0.18 * k * (steps > 1), -0.28 * k]) for k in range(max(steps, 6))]
    solids += [between(post, post + Y, 0.035) for post in posts]
    return [*solids, between(posts[0] + Y, posts[-1] + Y, 0.06)]


def counter(rng: Rng) -> list[Solid]:
    """A worktop or a bar table, full of pots, bottles and bags."""
    u = rng.uniform
    width, height = u(0.6, 2.5), u(0.7, 1.15)
    foot = rng.choice([width, 0.15])
    solids = [Solid(0, height / 2, 0, foot, height, min(foot, 0.6), ROD * (foot < width))]
    solids.append(Solid(0, height, 0, width, 0.04, 0.65, solids[0].shape))
    for x, z, size in u((-width / 2, -0.25, 0.07), (width / 2, 0.25, 0.3), (rng.integers(10), 3)):
        tall = size * u(0.6, 2.5)
        solids.append(Solid(x, height + tall / 2, z, size, tall, size, rng.integers(1, 4)))
        tip = np.array([x, height + tall, z])
        solids.append(between(tip, tip + rng.normal(0, 0.08, 3), size * u(0.15, 0.5)))
    return solids


def fittings(rng: Rng, width: float, height: float) -> list[Solid]:
    """Boards, frames, beams, pipes and lamps on a surface in the xy plane, from the origin up."""
    u, solids = rng.uniform, []
    for x, y in u((-width / 2, 0), (width / 2, height), (rng.integers(6), 2)):
        size = np.exp(u(-2.3, 0.7, 2))
        solids.append(Solid(x, y, 0, size[0], size[1], u(0.03, 0.4), rng.choice([0, 0, 1, 2])))
    if rng.random() < 0.25:
        step, thickness, depth = u(0.5, 1.5), u(0.04, 0.2), u(0.05, 0.5)
        solids += [
            Solid(x, height / 2, 0, thickness, height, depth)
            for x in np.arange(-width / 2, width / 2, step)[:10]
        ]
    return solids


def clutter(rng: Rng, width: float, depth: float, count: int | np.integer) -> list[Solid]:
    """Small things on a surface."""
    rows = rng.uniform(
        (-width / 2, -depth / 2, 0.06, 0.05, 0.06, 0),
        (width / 2, depth / 2, 0.4, 0.42, 0.3, 180),
        (count, 6),
    )
    return [Solid(x, h / 2, z, w, h, d, rng.integers(4), 0, yaw) for x, z, w, h, d, yaw in rows]


def _legs(width: float, height: float, depth: float, thickness: float) -> list[Solid]:
    corners = [(x * width, z * depth) for x in (-0.47, 0.47) for z in (-0.47, 0.47)]
    return [Solid(x, height / 2, z, thickness, height, thickness) for x, z in corners]


FURNITURE: tuple[Callable[[Rng], list[Solid]], ...] = (
    *(chair, chair, sofa, bed, table, table, shelves, cabinet, cabinet),
    *(plant, coat_stand, lamp, door, curtain, heap, heap, stairs, counter),
)
