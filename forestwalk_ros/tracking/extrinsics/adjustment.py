"""All poses at once, by least squares on the joints that cameras share and on their floors."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from .footage import Pairs

# Standard deviations. A joint's errors repeat over many frames and its neighbours, so one of
# weight 1 counts as far less exact than it is, or the joints would overrule the floors.
_JOINT, _FLOOR = 0.4, np.array([*[math.radians(0.25)] * 3, 0.01])  # its normal, and its height
_BIAS = 0.03  # metres by which joints lie behind the true ones along the ray, as with thin clothes
_LEASH = 1.0  # metres, radians and seconds of a step: it holds what nothing else does
_OUTLIER = 0.06  # metres at which a joint has half its weight
_JOINTS, _LEAST_JOINTS = 9000, 400  # that are drawn in all, and for each two cameras


class Setup(NamedTuple):
    """What is solved for."""

    poses: np.ndarray  # (C, 4, 4): from each optical frame to one whose floor is z = 0
    leads: np.ndarray  # (C): seconds by which each clock is ahead
    bias: float = 0.0  # metres by which all cameras' joints lie too far along their rays

    def between(self, one: int, other: int) -> np.ndarray:
        """(4, 4): from the other camera's frame to the one's."""
        return np.linalg.inv(self.poses[one]) @ self.poses[other]

    def stepped(self, step: np.ndarray) -> "Setup":
        """`step` has a rotation vector, a shift and a lead for each camera, and then a bias."""
        poses, steps = self.poses.copy(), step[:-1].reshape(-1, 7)
        poses[:, :3, :3] = Rotation.from_rotvec(steps[:, :3]).as_matrix() @ poses[:, :3, :3]
        poses[:, :3, 3] += steps[:, 3:6]
        return Setup(poses, self.leads + steps[:, 6], self.bias + step[-1])


def adjusted(
    start: Setup, shared: Mapping[tuple[int, int], Pairs], floors: Sequence[np.ndarray | None]
) -> Setup:
    """One reweighted Gauss-Newton step. `shared` are the matched pairs of each two cameras."""
    rng, columns = np.random.default_rng(0), np.arange(7 * len(floors)).reshape(-1, 7)
    normal, gradient = np.eye(columns.size + 1) / _LEASH**2, np.zeros(columns.size + 1)

    def add(own: np.ndarray, slopes: np.ndarray, residuals: np.ndarray) -> None:
        """`slopes` (K, N) are those of N residuals by the K parts of the step that they `own`."""
        normal[np.ix_(own, own)] += slopes @ slopes.T
        gradient[own] += slopes @ residuals

    add(np.array([-1]), np.array([[1 / _BIAS]]), np.array([start.bias / _BIAS]))
    for (one, other), pairs in shared.items():
        weights, count = pairs.common_weights(), max(_JOINTS // len(shared), _LEAST_JOINTS)
        drawn = rng.choice(weights.size, count, p=weights.ravel() / weights.sum())
        rows, joints = np.unravel_index(drawn, weights.shape)
        seen = pairs.joints[rows, :, joints].swapaxes(0, 1), pairs.velocities[rows, joints]
        gaps, slopes = _gaps(start.poses[[one, other]], start.bias, *seen)
        strays = (gaps**2).sum(axis=1, keepdims=True) / _OUTLIER**2
        scales = np.sqrt(weights.sum() / count / (1 + strays)) / _JOINT
        own = np.r_[columns[one], columns[other], -1]
        add(own, (slopes * scales).reshape(len(own), -1), (gaps * scales).ravel())
    for own, pose, floor in zip(columns, start.poses, floors, strict=True):
        if floor is not None:
            slopes = np.zeros((7, 4))
            slopes[0, :3], slopes[1, :3], slopes[5, 3] = pose[1, :3], -pose[0, :3], 1
            add(own, slopes / _FLOOR, (pose[2] - floor) / _FLOOR)
    return start.stepped(np.linalg.solve(normal, -gradient))


def _gaps(
    poses: np.ndarray, bias: float, joints: np.ndarray, velocities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In the room, between the single joints (2, N, 3) that two cameras saw: the gaps (N, 3), and
    their slopes (15, N, 3) by each camera's step and by the bias. `velocities` are the second's."""
    turns = poses[:, :3, :3].swapaxes(1, 2)
    rays = joints / np.linalg.norm(joints, axis=2, keepdims=True) @ turns
    arms, axes = joints @ turns - bias * rays, np.eye(3)[:, None]
    first, second = (
        np.concatenate([np.cross(axes, arm), axes.repeat(len(arm), 1), [velocities @ turns[1]]])
        for arm in arms
    )
    gaps = arms[0] + poses[0, :3, 3] - arms[1] - poses[1, :3, 3]
    return gaps, np.concatenate([first, -second, [rays[1] - rays[0]]])
