"""Body poses, free of any rig's names and proportions, and the limbs that they are made of."""

from typing import NamedTuple

import numpy as np

from ..rotations import X, Y, Z, rotate, turn, unit

_MIRROR = np.array([-1.0, 1.0, 1.0])


class Poses(NamedTuple):
    """N poses. Axes are x left, y up and z forward; limbs hold unit vectors along their bones.

    A limb is stored as if it were the left one, so that any limb can stand in for any other.
    """

    pelvis: np.ndarray  # (N, 3, 3) in the world
    chest: np.ndarray  # (N, 3, 3) in the pelvis's frame
    head: np.ndarray  # (N, 3) in the chest's frame
    arms: np.ndarray  # (N, left and right, upper arm, forearm and hand, 3) in the chest's frame
    legs: np.ndarray  # (N, left and right, thigh, shin and foot, 3) in the pelvis's frame

    def take(self, rows: np.ndarray) -> "Poses":
        """Those rows, in that order."""
        return Poses(*(field[rows] for field in self))

    def mirrored(self) -> "Poses":
        """With left and right changing places."""
        flip = np.outer(_MIRROR, _MIRROR)
        limbs = self.arms[:, ::-1], self.legs[:, ::-1]
        return Poses(self.pelvis * flip, self.chest * flip, self.head * _MIRROR, *limbs)

    def facing_forward(self) -> "Poses":
        """Turned about the vertical, so that the line across hips and shoulders runs along x."""
        left = self.pelvis[:, :, 0] + (self.pelvis @ self.chest)[:, :, 0]
        forward = self.pelvis[:, :, 2]  # tells the way when one hip is above the other
        sine, cosine = -left[:, 2] + 0.5 * forward[:, 0], left[:, 0] + 0.5 * forward[:, 2]
        return self._replace(pelvis=turn(Y, -np.degrees(np.arctan2(sine, cosine))) @ self.pelvis)


def sided(limbs: np.ndarray) -> np.ndarray:
    """Stored limbs (N, 2, 3, 3) to their real directions, and back."""
    return limbs * np.stack([np.ones(3), _MIRROR])[:, None]


def joined(parts: list[Poses]) -> Poses:
    """All their poses, end to end."""
    return Poses(*map(np.concatenate, zip(*parts, strict=True)))


def choose(where: np.ndarray, these: Poses, others: Poses) -> Poses:
    """Row by row, `these` where `where` holds and `others` elsewhere."""
    return joined([these, others]).take(np.arange(len(where)) + len(where) * ~where)


def arm(lift: np.ndarray, heading: np.ndarray, twist: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """An arm lifted from hanging, towards `heading` (0 sideways, 90 forward). Degrees.

    With no twist the elbow bends forward; a positive twist brings the forearm inwards.
    """
    upper = turn(rotate(turn(Y, -heading), Z), lift) @ turn(Y, -twist)
    forearm = rotate(upper @ turn(X, -bend), -Y)
    return np.stack([rotate(upper, -Y), forearm, forearm], axis=-2)


def leg(flex: np.ndarray, spread: np.ndarray, twist: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """A leg raised forward by `flex` and sideways by `spread`, toes out by `twist`. Degrees."""
    thigh = turn(X, -flex) @ turn(Z, spread) @ turn(Y, twist)
    shin = thigh @ turn(X, bend)
    return np.stack([rotate(thigh, -Y), rotate(shin, -Y), rotate(shin, unit(Z - 0.3 * Y))], axis=-2)


def upright(arms: np.ndarray, legs: np.ndarray) -> Poses:
    """A straight trunk with these limbs, each (N, 2, 3, 3)."""
    straight = np.tile(np.eye(3), (len(arms), 1, 1))
    return Poses(straight, straight, np.tile(Y, (len(arms), 1)), arms, legs)


def random_arms(rng: np.random.Generator, count: int, hanging: float) -> np.ndarray:
    """Pairs of arms within anatomical limits, of which the share `hanging` is at rest."""
    shape = count, 2
    lift = 178 * rng.beta(1.15, 1.3, shape)
    heading = rng.uniform(-25, 115, shape)
    twist = rng.uniform(-25, 85, shape) - lift * rng.uniform(0, 0.7, shape) * (heading < 60)
    active = arm(lift, heading, twist, 140 * rng.beta(0.9, 1.3, shape))
    lift, heading = 5 + rng.gamma(2, 4, shape), rng.normal(0, 30, shape).clip(-60, 60)
    at_rest = arm(lift, heading, rng.uniform(0, 35, shape), rng.gamma(3, 6, shape))
    return alike(np.where(rng.random((*shape, 1, 1)) < hanging, at_rest, active), rng)


def alike(arms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """People often do the same with both arms, which two independent draws never would."""
    echo = unit(arms[:, :1] + rng.normal(0, 0.08, arms.shape))
    return np.where(rng.random((len(arms), 1, 1, 1)) < 0.35, echo, arms)
