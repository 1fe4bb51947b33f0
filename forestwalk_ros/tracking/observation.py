"""What a camera tells the tracks. All is in metres, in the fixed frame."""

from typing import NamedTuple

import numpy as np

NO_FLOOR = np.full(4, np.nan)  # how a kernel is told that there is none


class Observation(NamedTuple):
    """Where a camera saw a body."""

    centre: np.ndarray  # (3)
    up: np.ndarray  # (3): a unit vector against gravity
    score: float = 1.0  # from 0 to 1: that it is somebody
    is_distinct: bool = False  # known to be nobody else, however close they are
    floor: np.ndarray | None = None  # (4): n and d, so that n·p + d is a point's height
    viewpoint: np.ndarray | None = None  # (3): where the camera is; None for the frame's origin


class Pose(NamedTuple):
    """The joints of an observation."""

    joints: np.ndarray  # (J, 3) float64
    confidence: np.ndarray  # (J,) float32
    facing: float = 1.0  # the logit that left and right are the right way round; infinite if known
