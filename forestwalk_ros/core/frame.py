"""What goes into the pipeline, and what comes out."""

import math
from typing import NamedTuple

import numpy as np

from .camera import Camera
from .depth import check_depth
from .errors import SettingError
from .person import Person
from .settings import number


class Frame(NamedTuple):
    """One depth image, and all that is known about it."""

    depth: np.ndarray  # (height, width): uint16 millimetres or float metres
    camera: Camera
    stamp: float = 0.0  # seconds
    mask: np.ndarray | None = None  # as `depth`: 0 or False for nobody, else a number per person
    up: np.ndarray | None = None  # (3): against gravity, in the optical frame
    camera_pose: np.ndarray | None = None  # (4, 4): from the optical frame to any fixed one

    def checked(self) -> "Frame":
        """With arrays for its hints and `up` of length 1; or an error that names what is wrong."""
        depth, camera, stamp, mask, up, pose = self
        check_depth(depth, camera)
        return Frame(
            depth,
            camera,
            number("stamp", stamp, -1e12, 1e12),
            None if mask is None else _checked_mask(mask, depth.shape),
            None if up is None else _checked_up(up),
            None if pose is None else checked_pose(pose),
        )


class Result(NamedTuple):
    """What was found in a frame, in its optical frame."""

    frame: Frame
    people: list[Person]  # nearest first
    floor: np.ndarray | None = None  # (4): n and d, so that n·p + d is a point's height in metres


def _checked_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape != shape:
        raise SettingError(f"the mask has the shape {mask.shape}, but the depth {shape}")
    if mask.dtype.kind not in "biu" or (mask.dtype.kind == "i" and mask.min() < 0):
        raise SettingError("the mask must hold booleans, or 0 for nobody and a number per person")
    return mask


def _checked_up(up: np.ndarray) -> np.ndarray:
    try:
        vector = np.array(up, np.float64).reshape(3)
    except (TypeError, ValueError) as error:
        raise SettingError(f"up must be three numbers, not {up!r}") from error
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise SettingError(f"up must be a direction, not {up!r}")
    return vector / length


def checked_pose(camera_pose: np.ndarray) -> np.ndarray:
    """As float64 (4, 4); or an error that says why it is no rigid transform."""
    try:
        pose = np.asarray(camera_pose, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingError("camera_pose must be a 4x4 matrix of numbers") from error
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise SettingError(f"camera_pose must be a finite 4x4 matrix; its shape is {pose.shape}")
    if np.abs(pose[:3, :3].T @ pose[:3, :3] - np.eye(3)).max() > 1e-3:
        raise SettingError("camera_pose must be a rotation and a translation, with no scale")
    return pose
