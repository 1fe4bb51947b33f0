"""Random falls, and the movements that are most like them, as acts for a `Studio`.

Each begins at `START` seconds, from standing at the room's middle.
"""

import math
from typing import NamedTuple

import numpy as np

from ..people.poses import Poses, joined, leg, random_arms
from ..people.stances import lying_poses, sitting_poses
from ..rotations import X, inverse, rotate, turn
from ..solids import Solid, placed
from .furniture import chair
from .scenes import walking
from .studio import Act, Stance, between_poses

START = 0.6


class Movement(NamedTuple):
    """`end` is the time from which the person keeps still."""

    act: Act
    end: float
    props: tuple[Solid, ...] = ()


def fall(rng: np.random.Generator) -> Movement:
    """Forwards, backwards or sideways, stiffly or with buckling knees, ever faster."""
    lying, buckle = lying_poses(rng, 1), rng.uniform(0, 80)
    standing = walking(0)._replace(pelvis=turn(X, 90.0) @ lying.pelvis)
    halfway = standing._replace(
        pelvis=turn(X, -40.0) @ standing.pelvis,
        arms=random_arms(rng, 1, 0.2),
        legs=_legs(0.6 * buckle, buckle),
    )
    return _through([standing, halfway, lying], rng.uniform(0.5, 1.1), 2, -0.7, rng.uniform(0, 360))


def sit_down(rng: np.random.Generator) -> Movement:
    """On a chair, leaning forward on the way."""
    lean, heading = rng.uniform(25, 50), rng.uniform(0, 360)
    poses = [walking(0), _bent(lean, 45, 65, rng), sitting_poses(rng, 1)]
    x, y = _ahead(-0.35, heading)
    seat = tuple(placed(chair(rng, 0.42), x, -y, heading + 90))
    return _through(poses, rng.uniform(1.0, 1.6), 1, -0.35, heading)._replace(props=seat)


def bend(rng: np.random.Generator) -> Movement:
    """Towards the floor, from the hips alone or with bent knees, and staying so."""
    lean, knees = rng.uniform(55, 105), rng.uniform(0, 75)
    poses = [walking(0), _bent(lean, knees / 2, knees, rng)]
    return _through(poses, rng.uniform(0.8, 1.4), 1, -0.15, rng.uniform(0, 360))


def _through(
    poses: list[Poses], seconds: float, power: int, way: float, heading: float
) -> Movement:
    """The hips go `way` metres ahead."""
    keys = joined(poses)

    def act(time: float) -> Stance:
        share = min(max((time - START) / seconds, 0), 1) ** power
        pose = between_poses(keys, share * (len(poses) - 1))
        return Stance(*_ahead(way * share, heading), heading, pose)

    return Movement(act, START + seconds)


def _ahead(metres: float, heading: float) -> tuple[float, float]:
    return metres * math.cos(math.radians(heading)), metres * math.sin(math.radians(heading))


def _bent(lean: float, thigh: float, knees: float, rng: np.random.Generator) -> Poses:
    """Degrees, the first two from the vertical. The arms hang."""
    pelvis = turn(X, lean)[None]
    arms = rotate(inverse(pelvis), random_arms(rng, 1, 1.0))
    return walking(0)._replace(pelvis=pelvis, arms=arms, legs=_legs(lean + thigh, knees))


def _legs(flex: float, knees: float) -> np.ndarray:
    return leg(*(np.full((1, 2), angle, float) for angle in (flex, 5, 8, knees)))
