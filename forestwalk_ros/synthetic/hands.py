"""Pictures of a right hand made of rounded rods: a skeleton that is not a body."""

from collections.abc import Iterator

import numpy as np

from ..core.camera import Camera
from .raster import CORNERS, Figure, blank, draw, optical_axes, tube_faces
from .rotations import X, Y, Z, swing, turn
from .sensors.sensor import random_sensor, sense
from .shots import Shot

# With the wrist at the origin, the fingers along y and the palm towards z. Per finger, thumb
# first: where it starts, its lean towards the thumb in degrees, and its three bones in metres.
_FINGERS = (
    ((0.018, 0.018, 0.006), 42, (0.045, 0.033, 0.026)),
    ((0.027, 0.088, 0.0), 6, (0.042, 0.024, 0.019)),
    ((0.006, 0.092, 0.0), 0, (0.046, 0.028, 0.020)),
    ((-0.013, 0.087, 0.0), -6, (0.043, 0.026, 0.020)),
    ((-0.030, 0.078, 0.0), -14, (0.034, 0.019, 0.018)),
)
_SIDES = 8
_ANGLES = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), 0 * _ANGLES, np.sin(_ANGLES)], axis=-1)
# A rod's rings: the share of the way along it, and their radius and overhang in its own radius.
_ALONG, _RADIUS, _OVERHANG = np.array(
    [(0, 0, -1), (0, 0.75, -0.66), (0, 1, 0), (1, 1, 0), (1, 0.75, 0.66), (1, 0, 1)]
).T[..., None, None]


def hand_shots(rng: np.random.Generator, count: int, camera: Camera) -> Iterator[Shot]:
    """Hands from 0.35 to 0.8 m away, with the palm roughly to the camera."""
    for _ in range(count):
        facing = (
            turn(Z, rng.normal(0, 20)) @ turn(Y, rng.normal(0, 22)) @ turn(X, rng.normal(5, 18))
        )
        distance = rng.uniform(0.35, 0.8)
        place = distance * np.array([*rng.uniform(-0.15, 0.15, 2), 1]) + 0.06 * Y
        hand = _hand(rng).moved(rng.uniform(0.88, 1.12) * optical_axes() @ facing, place)
        canvas = blank(camera)
        draw(canvas, hand, camera)
        yield Shot(*sense(canvas, random_sensor(rng)._replace(blur=0.012), rng), hand.joints)


def _hand(rng: np.random.Generator) -> Figure:
    """Joints as in hand.yaml: the wrist, then each finger's base, middle and tip."""
    wrist = np.zeros(3)
    forearm = rng.uniform(0.01, 0.14) * (rng.normal(0, 0.15, 3) - Y)
    rods = [(wrist + side * X, forearm + side * X, 0.02) for side in (-0.009, 0.009)]
    joints, grip, spread = [wrist], rng.random(), rng.uniform(0, 1.8)
    for finger, (start, lean, lengths) in enumerate(_FINGERS):
        curl = np.clip(rng.choice([0.0, grip, grip, rng.random()]) + rng.normal(0, 0.08), -0.1, 1)
        if finger:
            rotation, bends = turn(Z, -lean * spread + rng.normal(0, 3)), (70, 95, 55)
        else:
            rotation, bends = turn(Z, rng.uniform(-12, 15) - lean) @ turn(Y, -55.0), (40, 45, 55)
        chain = [np.array(start)]
        for length, bend in zip(lengths, bends, strict=True):
            rotation = rotation @ turn(X, bend * curl * rng.uniform(0.7, 1.1))
            chain.append(chain[-1] + length * rotation[:, 1])
        radii = (0.0098, 0.0088, 0.008) if finger else (0.016, 0.011, 0.01)
        rods += [
            (chain[0] * [0.55, 0.1, 1], chain[0], 0.014),
            *zip(chain[:-1], chain[1:], radii, strict=True),
        ]
        joints += [chain[0], chain[1], chain[3]] if finger else chain[1:]
    return Figure(*_rods(*map(np.array, zip(*rods, strict=True))), np.array(joints))


def _rods(starts: np.ndarray, ends: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(ends - starts, axis=1)[:, None, None, None]
    upright = _ALONG * lengths * Y + radii[:, None, None, None] * (
        _RADIUS * _CIRCLE + _OVERHANG * Y
    )
    upright = upright.reshape(len(starts), -1, 3)
    vertices = upright @ swing(Y, ends - starts).transpose(0, 2, 1) + starts[:, None]
    firsts = np.arange(len(starts), dtype=np.int32)[:, None, None] * upright.shape[1]
    faces = tube_faces(len(_ALONG), _SIDES) + firsts * CORNERS
    return vertices.reshape(-1, 3), faces.reshape(-1, 4)
