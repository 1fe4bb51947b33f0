"""Whole-body poses of our own, within anatomical limits: everyday ones, and those that motion
capture lacks."""

import numpy as np

from ..rotations import X, Y, Z, inverse, rotate, turn, unit
from .poses import Poses, arm, choose, leg, random_arms, sided

_SEATED, _RARE = 0.15, 0.45  # shares of `varied_poses`


def varied_poses(rng: np.random.Generator, count: int) -> Poses:
    """Everyday, seated and rare poses, mixed."""
    draw = rng.random(count)
    poses = choose(draw < _SEATED, sitting_poses(rng, count), random_poses(rng, count))
    return choose(draw > 1 - _RARE, rare_poses(rng, count), poses)


def random_poses(rng: np.random.Generator, count: int) -> Poses:
    """Standing, stepping, kicking, squatting, sitting and bending, within anatomical limits."""

    def between(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, count)

    stride, kick, squat, bow = between(-28, 28), between(10, 95), between(15, 110), between(15, 85)
    still = np.zeros(count)
    # share; lean of the pelvis; flexion of each hip; flexion of each knee
    stances = (
        (0.40, still, still, still, still, still),
        (0.22, still, stride, -stride, between(0, 45), between(0, 25)),
        (0.08, -kick / 8, kick, still, between(0, 100), still),
        (0.10, squat / 3, squat * 1.2, squat * 1.2, squat * 1.2, squat * 1.2),
        (0.12, between(-25, 10), *(between(65, 90),) * 2, between(55, 105), between(55, 105)),
        (0.08, bow, bow * 1.2, bow * 1.2, bow / 2, bow / 2),
    )
    picked = rng.choice(len(stances), count, p=[stance[0] for stance in stances])
    angles = np.array([stance[1:] for stance in stances])[picked, :, np.arange(count)]
    angles += rng.normal(0, 3, angles.shape)
    spread = rng.gamma(1.5, 4, (count, 1)) + rng.normal(-2, 1.5, (count, 2))
    legs = leg(angles[:, 1:3], spread, rng.uniform(-5, 25, (count, 2)), np.abs(angles[:, 3:]))
    pelvis = turn(X, angles[:, 0]) @ turn(Z, rng.normal(0, 2, count))
    stoop = rng.normal(2, 6, count) + np.maximum(angles[:, 0], 0) * between(0, 0.5)
    chest = turn(Y, rng.normal(0, 10, count)) @ turn(X, stoop) @ turn(Z, rng.normal(0, 4, count))
    # The arms of someone who bends over follow gravity, not the chest.
    sag = inverse(turn(X, (angles[:, 0] + stoop) * between(0.3, 1)))[:, None, None]
    arms = rotate(sag, random_arms(rng, count, hanging=0.45))
    return Poses(pelvis, chest, unit(Y + rng.normal(0, 0.08, (count, 3))), arms, legs)


def sitting_poses(rng: np.random.Generator, count: int) -> Poses:
    """On a seat, from leaning back to leaning forward, often with the hands in the lap."""
    u, pair = rng.uniform, (count, 2)
    lean = u(-28, 15, count)
    flex = 85 + lean[:, None] + rng.normal(0, 6, pair)
    legs = leg(
        flex, u(-5, 22, (count, 1)), u(-10, 20, pair), u(50, 105, (count, 1)) + u(-8, 8, pair)
    )
    in_lap = arm(u(8, 35, pair), u(20, 80, pair), u(0, 45, pair), u(35, 95, pair))
    arms = np.where(rng.random((*pair, 1, 1)) < 0.6, in_lap, random_arms(rng, count, 0.2))
    chest = turn(Y, rng.normal(0, 10, count)) @ turn(X, u(0, 25, count))
    return Poses(turn(X, lean), chest, unit(Y + rng.normal(0, 0.1, (count, 3))), arms, legs)


def rare_poses(rng: np.random.Generator, count: int) -> Poses:
    """On the floor, bent double, upside down, lunging and kicking high."""

    def one(low: float, high: float) -> np.ndarray:
        return np.repeat(rng.uniform(low, high, (count, 1)), 2, axis=1)

    def each(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (count, 2))

    def stance(share: float, **given: np.ndarray | float) -> tuple[float, list[np.ndarray]]:
        names = "lean", "stoop", "spin", "tilt", "thigh", "knee", "spread", "propped"
        return share, [np.broadcast_to(given.get(name, 0.0), (count, 2)) for name in names]

    # `lean` and `thigh` are from the vertical, `spin` is about the spine, and `tilt` is sideways.
    # `propped` is the chance that an arm reaches for the floor.
    first, drawn_up, heels, side = np.array([1, 0]), one(0, 50), one(0, 65), one(0, 1)
    stances = (
        stance(0.07, lean=one(-5, 35), thigh=heels, knee=90 + heels),  # kneeling
        stance(0.05, lean=one(0, 60), thigh=90 * first + each(-15, 15), knee=each(80, 115)),
        stance(0.06, lean=one(70, 100), thigh=each(-20, 35), knee=each(70, 115), propped=0.9),
        stance(  # sitting on the floor
            0.11, lean=one(-40, 5), stoop=one(0, 35), thigh=90 + drawn_up + each(-8, 8),
            knee=2.2 * drawn_up, spread=one(0, 35), propped=0.3,
        ),
        stance(  # lying
            0.12, lean=-90, thigh=90 + drawn_up * each(0, 1.4), knee=drawn_up * each(0.5, 2),
            spin=90.0 * rng.choice([0, 0, 1, -1, 2], (count, 1)),
        ),
        stance(  # bent double
            0.2, lean=one(30, 100), stoop=one(5, 45), thigh=drawn_up + each(-15, 15),
            knee=1.5 * drawn_up, spread=one(0, 14), propped=0.5,
        ),
        stance(0.07, lean=one(110, 190), thigh=each(-200, -20), knee=each(0, 70), propped=1),
        stance(0.06, tilt=one(60, 180), knee=each(0, 50), spread=each(10, 50), propped=0.95),
        stance(0.1, lean=one(-30, 10), thigh=one(55, 120) * first, knee=each(0, 90) * side),
        stance(0.06, tilt=20 + 40 * side, spread=25 + 30 * side, knee=each(0, 50) * first),
        stance(  # lunging
            0.1, lean=one(0, 60), thigh=(115 * first - 35) * one(0.4, 1), knee=each(10, 85),
            spread=one(0, 20), propped=0.2,
        ),
    )  # fmt: skip
    picked = rng.choice(len(stances), count, p=[share for share, _ in stances])
    table = np.array([rows for _, rows in stances])[picked, :, np.arange(count)]
    lean, stoop, spin, tilt = table[:, :4, 0].T + rng.normal(0, 4, (4, count))
    thigh, knee, spread = table[:, 4:7].transpose(1, 0, 2) + rng.normal(0, 4, (3, count, 2))
    flex = np.clip(thigh + lean[:, None], -30, 135)
    legs = leg(flex, spread + 3, each(-5, 25), np.abs(knee).clip(0, 150))
    pelvis = turn(Z, tilt) @ turn(X, lean) @ turn(Y, spin)
    chest = turn(Y, rng.normal(0, 12, count)) @ turn(X, stoop) @ turn(Z, rng.normal(0, 5, count))
    down = unit(rng.normal(0, 0.16, (count, 2, 1, 3)) + rng.normal(0, 0.1, (count, 2, 3, 3)) - Y)
    props = sided(rotate(inverse(pelvis @ chest)[:, None, None], down))
    is_propped = (each(0, 1) < table[:, 7])[..., None, None]
    arms = np.where(is_propped, props, random_arms(rng, count, 0.4))
    poses = Poses(pelvis, chest, unit(Y + rng.normal(0, 0.12, (count, 3))), arms, legs)
    return choose(rng.random(count) < 0.5, poses.mirrored(), poses)


def lying_poses(rng: np.random.Generator, count: int) -> Poses:
    """On the back, the side or the front, head towards -z. No limb reaches through the floor."""
    spin = rng.choice([0, 0, 90, -90, 180], count) + rng.normal(0, 12, count)
    curled = (rng.uniform(0, 75, count) * (np.abs(np.sin(np.radians(spin))) + 0.3))[:, None]
    flex = curled * rng.uniform(0, 1.2, (count, 2))
    legs = leg(
        flex, rng.uniform(0, 16, (count, 2)), 8 + 0 * flex, flex * rng.uniform(0.8, 2, (count, 2))
    )
    pelvis, chest = turn(X, -90.0) @ turn(Y, spin), turn(X, rng.uniform(-3, 15, count))

    def rested(limbs: np.ndarray, trunk: np.ndarray, least: np.ndarray | float) -> np.ndarray:
        world = rotate(trunk[:, None, None], sided(limbs))
        world[..., 1] = np.maximum(world[..., 1] * rng.uniform(0, 1, (count, 2, 1)), least)
        return sided(rotate(inverse(trunk)[:, None, None], unit(world)))

    arms = rested(random_arms(rng, count, 0.45), pelvis @ chest, -0.15)
    head = unit(Y + rng.normal(0, 0.12, (count, 3)))
    return Poses(pelvis, chest, head, arms, rested(legs, pelvis, np.array([-0.1, -0.4, -0.4])))
