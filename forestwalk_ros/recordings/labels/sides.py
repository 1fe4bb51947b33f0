"""Telling from a body's poses whether its left and right are swapped."""

import numpy as np

from ...core.skeleton import Skeleton

_BENT = 0.08  # metres from the line between hip and ankle
_ENOUGH_BENDS = 20


def bends_knees_backwards(poses: np.ndarray, skeleton: Skeleton) -> bool | None:
    """The verdict on poses (N, J, 3); None if they have too few bent knees to tell."""
    joint = dict(zip(skeleton.names, poses.swapaxes(0, 1), strict=True))
    parts = ("shoulder", "hip", "knee", "ankle")
    if any(f"{side}_{part}" not in joint for side in ("left", "right") for part in parts):
        return None
    left = joint["left_shoulder"] - joint["right_shoulder"]
    bends = []
    for side in ("left", "right"):
        hip, knee, ankle = (joint[f"{side}_{part}"] for part in parts[1:])
        forward = np.cross(left, hip - ankle)
        forward /= np.linalg.norm(forward, axis=1, keepdims=True) + 1e-9
        bends.append(np.nan_to_num(((knee - ankle) * forward).sum(axis=1)))
    forwards, backwards = (np.array(bends) > _BENT).sum(), (np.array(bends) < -_BENT).sum()
    return None if forwards + backwards < _ENOUGH_BENDS else bool(backwards > 4 * forwards)


def faces_away(poses: np.ndarray, skeleton: Skeleton, up: np.ndarray) -> bool:
    """Whether nearly all poses (N, J, 3) have their back to the camera."""
    joint = dict(zip(skeleton.names, poses.swapaxes(0, 1), strict=True))
    if not {"left_shoulder", "right_shoulder"} <= set(joint):
        return False
    left, right = joint["left_shoulder"], joint["right_shoulder"]
    away = np.nan_to_num((np.cross(left - right, up) * (left + right)).sum(axis=1))
    return bool((away > 0).sum() > 4 * (away < 0).sum())
