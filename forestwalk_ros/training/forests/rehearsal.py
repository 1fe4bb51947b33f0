"""Synthetic bodies beside the user's own, so that adapting forgets no pose that they lack."""

import numpy as np

from ...core.camera import Camera
from ...core.skeleton import BODY, Skeleton
from ...evaluation.convention import Convention
from ...evaluation.examples import Example
from ...modelfile.model import Model
from ...pose.methods import build_method
from ...pose.settings import Options
from ...synthetic.people.stances import varied_poses
from ...synthetic.shots import body_shots
from .patches import Patches, labelled_patches, pack

_CAMERA = Camera(256, 192, 210.0, 210.0, 127.5, 95.5)


def rehearsed(base: Model, own: Patches, count: int, max_bytes: int, seed: int) -> Patches:
    """So many bodies, with their joints where the labels of `own` would have them."""
    rng, method = np.random.default_rng(seed), build_method(base, Options().resolve(base))
    shots = body_shots(rng, varied_poses(rng, count), _CAMERA)
    examples = (Example(shot.depth, _CAMERA, shot.joints, "", "", 0.0) for shot in shots)
    patches = pack(labelled_patches(examples, BODY), max_bytes, seed)
    found = np.array([method(pixels).joints for pixels in own.padded()])
    joints = Convention.between(found, own.joints, BODY).applied(patches.joints)
    return patches._replace(joints=joints)


def left_alone(labels: np.ndarray, found: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """`labels` (N, J, 3), where a pose that has none gets what was `found`, in their convention.

    New stages thus learn to change nothing else in such a pose. Its true joints would ask more:
    they would spend their few leaves on the hardest synthetic poses.
    """
    is_bare = np.isnan(labels).all(axis=(1, 2))
    convention = Convention.between(found[~is_bare], labels[~is_bare], skeleton)
    return np.where(is_bare[:, None, None], convention.applied(found), labels)
