"""A skeleton in the arrays that tracking's kernels read."""

from typing import NamedTuple

import numpy as np

from ..core.orientation import orientation_plan
from ..core.patch import SIDE
from ..core.skeleton import Skeleton
from .landmarks import landmark_joints


class Anatomy(NamedTuple):
    """A bone has the number of the joint that it leads to."""

    skeleton: Skeleton
    unit: float  # the metres of a patch pixel: 2 cm for a body
    plan: np.ndarray  # as `orientation_plan`, so each row starts with a joint and its parent
    twins: np.ndarray  # (J): each joint in a mirror
    equals: np.ndarray  # (J): the bone that is as long as each, or itself
    across: np.ndarray  # (N, 2): joints from right to left, such as from hip to hip
    middle: np.ndarray  # (J): each joint's share in the position: the hips, or else all alike
    core: np.ndarray  # (J): each joint's share in the centre of the trunk and the head
    trunk: np.ndarray  # the joints whose frames tell the heading
    landmarks: np.ndarray  # as `landmark_joints`

    @classmethod
    def of(cls, skeleton: Skeleton) -> "Anatomy":
        """Works it out, which takes some time."""
        plan, parents, count = orientation_plan(skeleton), skeleton.parents, len(skeleton.names)
        twins = np.arange(count) if skeleton.mirrored is None else skeleton.mirrored
        equals = [
            twin if parents[j] >= 0 and parents[twin] == twins[parents[j]] else j
            for j, twin in enumerate(twins)
        ]
        across = np.array(skeleton.across, int).reshape(-1, 2)
        trunk = [j for j, joint in enumerate(skeleton.joints) if joint.y]
        hips = np.isin(skeleton.names, ("left_hip", "right_hip"))
        head = [j for j, name in enumerate(skeleton.names) if name == "head"]  # steady in a walker
        core = np.bincount([*trunk, *across.ravel(), *head] or range(count), minlength=count)
        return cls(
            skeleton,
            skeleton.size / SIDE,
            plan,
            twins,
            np.array(equals),
            across,
            hips / 2 if hips.sum() == 2 else np.full(count, 1 / count),
            core / core.sum(),
            np.array(trunk or plan[:1, 0]),
            landmark_joints(skeleton.names),
        )
