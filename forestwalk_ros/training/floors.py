"""The floor of a recorded place, also where little or none of it is in view."""

from collections.abc import Sequence

import numpy as np

from ..core.depth import SATURATED
from ..core.points import points_of
from ..detection.floor import roughness
from ..detection.scene import KNOWN_TILT, UNKNOWN_TILT, Scene
from ..recordings import Frame
from ..synthetic.rotations import Z, unit

_OFTEN = 0.2  # a floor that is found in fewer of the frames is taken for chance
_USUAL_HEIGHT, _HIGHEST = 1.0, 6.0  # metres
_STRIP = 1.5  # a floor that spreads less, in its own roughnesses, may be a slice of a noisy wall
# A level camera would see a floor under a wall. If most of the lowest readings are on a plane that
# faces the camera, and this many metres below it, that plane is itself the floor.
_MOST, _BELOW = 0.7, 1.3


def floors_of(frames: Sequence[Frame]) -> tuple[np.ndarray, bool]:
    """Each frame's floor (4), and whether it was seen. One that shows none has the usual one."""
    floors = np.array([_floor(frame, frame.up) for frame in frames])
    if np.mean(is_found := floors[:, 3] > 0) <= _OFTEN:
        return np.array([_guessed_floor(frame) for frame in frames]), False
    usual = np.median(floors[is_found], axis=0)
    floors[~is_found] = *unit(usual[:3]), usual[3]
    return floors, True


def _floor(frame: Frame, up: np.ndarray | None) -> np.ndarray:
    guess, tilt = (frame.camera.up, UNKNOWN_TILT) if up is None else (up, KNOWN_TILT)
    scene = Scene.of(frame.depth, frame.camera, guess, 1, SATURATED - 1).with_floor(tilt)
    if (floor := scene.optical_floor()) is None or floor[3] > _HIGHEST:
        return np.zeros(4)
    points = points_of(frame.depth, frame.camera, 2)
    if len(on_it := points[_is_on(floor, points)]) < 4:
        return np.zeros(4)
    width = np.sqrt(np.linalg.eigvalsh(np.cov(on_it.T))[1])
    return floor if width > _STRIP * roughness(np.median(on_it[:, 2])) else np.zeros(4)


def _guessed_floor(frame: Frame) -> np.ndarray:
    """Under all that is seen: level, unless the camera looks down from a ceiling."""
    points, up = points_of(frame.depth, frame.camera, 2), frame.camera.up
    if frame.up is not None:
        up = frame.up
    elif (facing := _floor(frame, -Z))[3]:
        lowest = points[(drops := -points @ up) > np.quantile(drops, 0.9)]
        if np.median(-lowest @ up) > _BELOW and _is_on(facing, lowest).mean() > _MOST:
            return facing
    return np.append(up, max(np.quantile(-points @ up, 0.99), _USUAL_HEIGHT))


def _is_on(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.abs(points @ plane[:3] + plane[3]) < roughness(points[:, 2].copy())
