"""Cutting each labelled body out of its frame."""

import numpy as np
from scipy.spatial.distance import cdist

from ..core.camera import Camera, pixel_ray
from ..core.jit import kernel
from ..core.points import points_of
from ..core.skeleton import Skeleton
from ..detection.finder import find_bodies
from ..recordings.labels.check import on_body

# Distances are shares of the skeleton's size: for the body, 0.1 is 26 cm.
_NEAR_A_JOINT = 0.2
_NEAR_A_BONE = 0.1
_BELOW_THE_FEET = 0.02
_ALONE = 0.8  # of a frame's readings near the labels: then it shows that body and nothing else


def labelled_bodies(
    depth: np.ndarray, camera: Camera, poses: np.ndarray, skeleton: Skeleton
) -> list[np.ndarray | None]:
    """For each pose (P, J, 3), `depth` with only that body left; None if it is not to be seen.

    A frame that is a cut-out already stays as it is. From a room comes what the person finder
    would hand to the forests, and only where it fails, what lies along the labelled bones.
    """
    size = skeleton.size
    if len(poses) == 1 and _share_near(depth, camera, poses[0], _NEAR_A_JOINT * size) > _ALONE:
        return [depth]
    in_view, hits = (mask.sum(axis=1) for mask in on_body(depth, camera, poses, size))
    labelled = np.isfinite(poses[..., 0]).sum(axis=1)
    visible = np.flatnonzero((2 * hits >= in_view) & (3 * hits >= labelled)).tolist()
    result: list[np.ndarray | None] = [None] * len(poses)
    if not visible:
        return result
    bodies = [body.cut_out(depth) for body in find_bodies(depth, camera, skeleton)]
    on_each = [on_body(body, camera, poses, size)[1].sum(axis=1) for body in bodies]
    holds = np.array(on_each).reshape(len(bodies), len(poses)) > hits / 2
    for person in visible:
        own = [b for b in np.flatnonzero(holds[:, person]) if holds[b, visible].sum() == 1]
        if own:
            result[person] = bodies[max(own, key=lambda b: on_each[b][person])]
        elif 3 * labelled[person] >= 2 * len(skeleton.names):
            result[person] = _along_bones(depth, camera, poses, person, skeleton)
    return result


def body_centre(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """The mean (3,) of a body's points, in metres in the optical frame; infinite if it has none."""
    points = points_of(depth, camera)
    return np.ones(len(points)) @ points / len(points) if len(points) else np.full(3, np.inf)


def _share_near(depth: np.ndarray, camera: Camera, joints: np.ndarray, reach: float) -> float:
    points = points_of(depth, camera, max(camera.width // 80, 1))
    is_near = (cdist(points, joints) < reach).any(axis=1)  # false for NaN
    return is_near.sum() / max(len(points), 1)


def _along_bones(
    depth: np.ndarray, camera: Camera, poses: np.ndarray, person: int, skeleton: Skeleton
) -> np.ndarray:
    bones, owners = [], []
    for owner, pose in enumerate(poses):
        known = np.flatnonzero(np.isfinite(pose[:, 0]))
        for joint in known:
            parent = skeleton.parents[joint]
            if parent not in known:  # with no hips, the knees hang on the topmost labelled joint
                parent = next(j for level in skeleton.levels for j in level if j in known)
            bones.append(pose[[joint, parent]])
            owners.append(owner == person)
    lowest = np.nanmin(poses[person] @ camera.up) - _BELOW_THE_FEET * skeleton.size
    floor = np.append(camera.up, lowest if skeleton.finder == "people" else -np.inf)
    reach = _NEAR_A_BONE * skeleton.size
    return _carve(depth, camera.lens, np.array(bones), np.array(owners), reach, floor)


@kernel
def _carve(
    depth: np.ndarray,
    lens: np.ndarray,
    bones: np.ndarray,
    is_own: np.ndarray,
    reach: float,
    floor: np.ndarray,
) -> np.ndarray:
    """Keep the pixels above the floor whose nearest bone within reach is one's own."""
    result = np.zeros(depth.shape, np.uint16)
    nearest_z, farthest_z = bones[:, :, 2].min() - reach, bones[:, :, 2].max() + reach
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column] / 1000
            if z == 0 or not nearest_z < z < farthest_z:
                continue
            x, y = pixel_ray(float(column), float(row), lens)
            x, y = x * z, y * z
            if x * floor[0] + y * floor[1] + z * floor[2] < floor[3]:
                continue
            best, keep = reach * reach, False
            for b in range(len(bones)):
                px, py, pz = x - bones[b, 0, 0], y - bones[b, 0, 1], z - bones[b, 0, 2]
                ax = bones[b, 1, 0] - bones[b, 0, 0]
                ay = bones[b, 1, 1] - bones[b, 0, 1]
                az = bones[b, 1, 2] - bones[b, 0, 2]
                along = (px * ax + py * ay + pz * az) / (ax * ax + ay * ay + az * az + 1e-12)
                along = min(max(along, 0.0), 1.0)
                square = (px - along * ax) ** 2 + (py - along * ay) ** 2 + (pz - along * az) ** 2
                if square < best:
                    best, keep = square, is_own[b]
            if keep:
                result[row, column] = depth[row, column]
    return result
