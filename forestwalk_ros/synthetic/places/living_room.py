"""The demo's scene: two people cross a furnished room; one sits, one falls, and a third waves."""

from collections.abc import Callable

import numpy as np

from ...core.camera import Camera
from ..people.poses import Poses, arm, joined, leg, upright
from ..rotations import X, Y, turn
from ..sensors.sensor import Sensor
from ..solids import placed
from . import furniture
from .scenes import walking
from .studio import Act, Stance, Studio, between_poses, station

SECONDS = 7.0
_CAMERA = Camera(320, 240, 250.0, 250.0, 159.5, 119.5)
_SIZE = 6.4, 6.4, 2.8
_FIRST_CAMERA = -80.0  # degrees around the room: it looks along y, a little from the right
_EAST, _WEST, _SOUTH = 0.0, 180.0, 270.0

Gait = Callable[[float, float], Poses]  # of the metres walked, and the time
Key = tuple[float, float, float, float, Gait]  # seconds, x, y and heading, as in a Stance


def living_room(cameras: int = 1) -> Studio:
    """The scene, for `SECONDS`, with so many cameras evenly around it."""
    angles = np.radians(_FIRST_CAMERA + 360 * np.arange(cameras) / cameras)
    stations = [
        station(f"camera_{k}", (2.9 * np.cos(a), 2.9 * np.sin(a), 1.7), (0, 0.2, 0.85), _CAMERA)
        for k, a in enumerate(angles, 1)
    ]
    sitting = _pose(((20, 60, 25, 60),) * 2, ((76, 9, 8, 84),) * 2, lean=-8)
    lowering = _pose(((35, 70, 10, 35),) * 2, ((80, 7, 8, 62),) * 2, lean=30)
    sitter = _keyed(
        (0.0, 0.7, 0.45, 168, _walking),
        (2.6, -1.45, 0.85, 160, _walking),
        (3.3, -1.6, 0.95, 300, _standing),
        (3.9, -1.72, 1.16, 300, lowering),
        (4.5, -1.8, 1.3, 300, sitting),
    )
    stumbling = _pose(((70, 70, 0, 25),) * 2, ((65, 5, 8, 55), (10, 5, 8, 35)), lean=32)
    kneeling = _pose(((85, 80, 0, 20),) * 2, ((85, 5, 8, 95), (70, 5, 8, 85)), lean=70, spin=-20)
    lying = _pose(((150, 90, 0, 20), (45, 95, 20, 45)), ((15, 0, 8, 25), (40, 0, 8, 55)), 90, -75)
    faller = _keyed(
        (0.0, -1.2, -0.35, 5, _walking),
        (1.9, 0.55, -0.25, 5, _walking),
        (2.6, 1.05, -0.05, 70, _walking),
        (3.1, 1.05, 0.1, 190, _walking),
        (3.6, 0.75, 0.0, 200, _walking),
        (4.0, 0.45, -0.1, 200, _mirrored(stumbling)),
        (4.35, 0.3, -0.15, 197, _mirrored(kneeling)),
        (4.9, 0.2, -0.2, 195, _mirrored(lying)),
    )
    caller = _keyed(
        (0.0, 1.55, 1.5, 250, _standing),
        (4.4, 1.55, 1.5, 250, _standing),
        (4.9, 1.55, 1.5, 255, _waving),
    )
    rng = np.random.default_rng(3)
    things = [  # each with its x, y and heading
        (furniture.sofa(rng, 0.42, least=2), -1.85, 1.38, 300),
        (furniture.table(rng, 0.74, chairs=0), -0.05, 2.2, _SOUTH),
        (furniture.chair(rng, 0.45), 0.3, 1.6, 120),
        (furniture.shelves(rng), 1.2, 2.95, _SOUTH),
        (furniture.plant(rng), -1.6, 2.7, _EAST),
        (furniture.cabinet(rng), 2.8, 0.3, _WEST),
    ]
    props = [one for thing, x, y, heading in things for one in placed(thing, x, -y, heading + 90)]
    sensor = Sensor(noise=0.0004, raggedness=0.3, holes=3.5, edge_holes=2.0)
    acts, bodies = [sitter, faller, caller], [3, 0, 5]
    return Studio(
        stations, acts, bodies=bodies, size=_SIZE, props=props, furniture=0, sensor=sensor
    )


def _keyed(*keys: Key) -> Act:
    """From each key to the next at an even pace; the last one holds."""
    table = np.array([key[:4] for key in keys], float).T
    metres = np.r_[0, np.hypot(*np.diff(table[1:3])).cumsum()]
    columns = *table[1:], metres, np.arange(len(keys))

    def act(time: float) -> Stance:
        x, y, heading, walked, row = (float(np.interp(time, table[0], one)) for one in columns)
        first = min(int(row), len(keys) - 2)
        pair = joined([key[4](walked, time) for key in keys[first : first + 2]])
        return Stance(x, y, heading, between_poses(pair, row - first))

    return act


def _pose(arms: tuple, legs: tuple, lean: float = 0.0, spin: float = 0.0) -> Gait:
    """The angles of `arm` and `leg`, left and right; the trunk leans forward and spins."""
    pose = upright(arm(*np.array(arms, float).T)[None], leg(*np.array(legs, float).T)[None])
    pose = pose._replace(pelvis=(turn(X, lean) @ turn(Y, spin))[None])
    return lambda metres, time: pose


def _walking(metres: float, time: float) -> Poses:
    return walking(metres)


def _waving(metres: float, time: float) -> Poses:
    raised = 100, 15, -85, 65 + 28 * np.sin(9 * time)
    return _pose((_HANGING, raised), _STRAIGHT)(metres, time)


def _mirrored(gait: Gait) -> Gait:
    return lambda metres, time: gait(metres, time).mirrored()


_HANGING, _STRAIGHT = (14, 0, 10, 15), ((0, 3, 8, 3),) * 2
_standing = _pose((_HANGING,) * 2, _STRAIGHT)
