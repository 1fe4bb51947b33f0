"""All poses at once, by least squares on the joints that cameras share and on their floors."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ...core.rigid import moved_points
from .footage import Pairs

# Standard deviations. A joint's errors repeat over many frames and its neighbours, so one of
# weight 1 counts as far less exact than it is, or the joints would overrule the floors.
_JOINT, _FLOOR_TILT, _FLOOR_HEIGHT = 0.4, math.radians(0.25), 0.01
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


class _Term(NamedTuple):
    """Single joints that two cameras saw."""

    one: int
    other: int
    joints: np.ndarray  # (2, N, 3)
    rays: np.ndarray  # (2, N, 3)
    velocities: np.ndarray  # (N, 3)

    def gaps(self, setup: Setup, start: Setup) -> np.ndarray:
        """(N, 3) in the room. The joints were paired by the clocks of `start`."""
        late, (first, second) = setup.leads - start.leads, self.joints - setup.bias * self.rays
        second = second + self.velocities * (late[self.other] - late[self.one])
        poses = setup.poses
        return moved_points(first, poses[self.one]) - moved_points(second, poses[self.other])


def adjusted(
    start: Setup, shared: Mapping[tuple[int, int], Pairs], floors: Sequence[np.ndarray | None]
) -> Setup:
    """One round of reweighted least squares. `shared` are the matched pairs of each two cameras."""
    rng, terms, scales = np.random.default_rng(0), [], []
    for (one, other), pairs in shared.items():
        weights, count = pairs.common_weights(), max(_JOINTS // len(shared), _LEAST_JOINTS)
        drawn = rng.choice(weights.size, count, p=weights.ravel() / weights.sum())
        rows, columns = np.unravel_index(drawn, weights.shape)
        joints = np.ascontiguousarray(pairs.joints[rows, :, columns].swapaxes(0, 1))
        rays = joints / np.linalg.norm(joints, axis=2, keepdims=True)
        terms.append(term := _Term(one, other, joints, rays, pairs.velocities[rows, columns]))
        strays = (term.gaps(start, start) ** 2).sum(axis=1, keepdims=True) / _OUTLIER**2
        scales.append(np.sqrt(weights.sum() / count / (1 + strays)) / _JOINT)

    def residuals(step: np.ndarray) -> np.ndarray:
        setup = start.stepped(step)
        parts = [step / _LEASH, np.array([setup.bias / _BIAS])]
        parts += [(t.gaps(setup, start) * s).ravel() for t, s in zip(terms, scales, strict=True)]
        for pose, floor in zip(setup.poses, floors, strict=True):
            if floor is not None:
                parts.append((pose[2] - floor) / (*[_FLOOR_TILT] * 3, _FLOOR_HEIGHT))
        return np.concatenate(parts)

    step = least_squares(residuals, np.zeros(7 * len(floors) + 1), ftol=1e-2, max_nfev=10).x
    return start.stepped(step)
