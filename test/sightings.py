"""People as cameras would report them, made from true joints without rendering."""

from functools import cache

import numpy as np

from forestwalk_ros import Person
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.synthetic.places.scenes import STRIDE, walking
from forestwalk_ros.synthetic.places.studio import Stance, Studio
from forestwalk_ros.synthetic.rotations import Z, turn

PHASES = 24


@cache
def _gait(body):
    act = [lambda metres: Stance(0, 0, 0, walking(metres))]
    studio = Studio([], act, bodies=[body], furniture=0)
    return np.array([studio.joints(STRIDE * k / PHASES)[0] for k in range(PHASES + 1)])


def walker(x, y, heading=0.0, metres=0.0, body=0):
    """(15, 3) in a room whose z is up."""
    row, share = divmod(metres / STRIDE % 1 * PHASES, 1)
    first, second = _gait(body)[int(row) : int(row) + 2]
    return (first + share * (second - first)) @ turn(Z, heading).T + (x, y, 0)


def reported(joints, pose, number=1, confidence=0.9, is_swapped=False, floor=None):
    """The person whom a camera at `pose` finds."""
    rows = BODY.mirrored if is_swapped else np.arange(15)
    optical = moved_points(joints, np.linalg.inv(pose))[rows].astype(np.float32)
    confidence = np.broadcast_to(np.float32(confidence), 15)[rows]
    return Person(optical, confidence, np.tile([0, 0, 0, 1.0], (15, 1)), number, floor=floor)
