"""A person and the floor as poses, and people as vision_msgs' detections."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.person import Person
from .cdr import POSE, START, Stamped, align, uint32
from .classes import Classes

_ANY_ANGLE = math.pi**2 / 3  # the variance of an angle of which nothing is claimed


def pose_array(header: Stamped, poses: np.ndarray) -> bytes:
    """A PoseArray of positions and quaternions (N, 7)."""
    message = bytearray(START + header.serialised() + uint32(len(poses)))
    if len(poses):
        align(message)
    return bytes(message + poses.astype("<f8").tobytes())


def pose_stamped(header: Stamped, pose: Sequence[float]) -> bytes:
    """A PoseStamped of a position and a quaternion."""
    align(message := bytearray(START + header.serialised()))
    return bytes(message + POSE.pack(*pose))


def person_pose(person: Person) -> list[float]:
    """Between the hips, with x along the heading and z against gravity."""
    return [*person.position.tolist(), *person.box.orientation.tolist()]


def floor_pose(floor: np.ndarray) -> list[float]:
    """The floor's point beneath the origin, with z against gravity by the shortest turn."""
    x, y, z, height = floor.tolist()
    length = math.hypot(x, y, 1 + z)
    turn = (-y / length, x / length, 0, (1 + z) / length) if length > 1e-6 else (1, 0, 0, 0)
    return [-height * x, -height * y, -height * z, *turn]


def detection(classes: Classes, header: Any, person: Person) -> Any:
    """A vision_msgs/Detection3D of the class `person`."""
    covariance = np.eye(6) * _ANY_ANGLE
    covariance[:3, :3] = person.covariance
    place = _pose(classes, person_pose(person))
    result = classes.ObjectHypothesisWithPose(
        hypothesis=classes.ObjectHypothesis(class_id="person", score=float(person.score)),
        pose=classes.PoseWithCovariance(pose=place, covariance=classes.doubles(covariance)),
    )
    centre, (x, y, z), turn = (part.tolist() for part in person.box)
    size = classes.Vector3(x=x, y=y, z=z)
    box = classes.BoundingBox3D(center=_pose(classes, centre + turn), size=size)
    return classes.Detection3D(header=header, results=[result], bbox=box, id=str(person.id))


def _pose(classes: Classes, pose: Sequence[float]) -> Any:
    x, y, z, qx, qy, qz, qw = pose
    turn = classes.Quaternion(x=qx, y=qy, z=qz, w=qw)
    return classes.Pose(position=classes.Point(x=x, y=y, z=z), orientation=turn)
