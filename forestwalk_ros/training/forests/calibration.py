"""Fitting each method's confidence to how often it is right on held-out frames."""

import numpy as np

from ...core.patch import SIDE
from ...core.skeleton import Skeleton
from ...modelfile.calibration import GUIDED_CUES, Calibration
from ...modelfile.model import Model
from ...pose.confidence import HIT, joint_cues
from ...pose.methods import METHODS, build_method
from ...pose.settings import VOTING, Options
from .patches import Patches

# Held-out frames are more like the training frames than a user's are, so a hit must be closer here.
_NEAR = 0.75 * HIT


def bone_lengths(skeleton: Skeleton, patches: Patches, before: np.ndarray) -> np.ndarray:
    """A bone without labels keeps its length from `before`."""
    parents, lengths = np.array(skeleton.parents), before.copy()
    for joint, bones in enumerate(
        np.linalg.norm(patches.joints - patches.joints[:, parents], axis=2).T
    ):
        if parents[joint] >= 0 and np.isfinite(bones).any():
            lengths[joint] = np.clip(np.nanmedian(bones), 0.5, SIDE)
    return lengths


def calibrate(model: Model, held_out: Patches) -> Calibration:
    """For each of the forests' methods that the model can run, and for the default one."""
    parents, truth = np.array(model.skeleton.parents), held_out.joints
    lengths, weights = bone_lengths(model.skeleton, held_out, model.calibration.lengths), {}
    names = [name for name, entry in METHODS.items() if entry.takes]
    for asked in (None, *(name for name in names if model.votes or name not in VOTING)):
        settings = Options(method=asked).resolve(model)
        name, method = settings.kind, build_method(model, settings)
        cues, errors = np.empty((*truth.shape[:2], GUIDED_CUES)), np.empty(truth.shape[:2])
        for frame, patch in enumerate(held_out.padded()):
            joints, own, *_ = method(patch)
            cues[frame] = joint_cues(patch, joints, own, parents, lengths)
            errors[frame] = np.linalg.norm(joints - truth[frame], axis=1)
        weights[name] = fitted_weights(cues, errors, model.calibration.weights_of(name))
    return Calibration(lengths, weights)


def fitted_weights(cues: np.ndarray, errors: np.ndarray, before: np.ndarray) -> np.ndarray:
    """From cues (N, J, C) and errors (N, J). A joint without labels keeps its row of `before`."""
    weights = before.copy()
    for joint, known in enumerate(np.isfinite(errors).T):
        if known.any():
            table = cues[known, joint, : weights.shape[1]]
            weights[joint] = _logistic_fit(table, errors[known, joint] < _NEAR)
    return weights


def _logistic_fit(table: np.ndarray, truth: np.ndarray, ridge: float = 0.1) -> np.ndarray:
    """Weights for the columns of `table`, by Newton's method, held towards 0 by `ridge`."""
    weights, kind = np.zeros(table.shape[1]), table.dtype
    for _ in range(25):
        expected = 1 / (1 + np.exp(-(table @ weights.astype(kind)).clip(-30, 30)))
        scaled = table * np.sqrt(expected * (1 - expected))[:, None]
        gradient = table.T @ (truth - expected).astype(kind) - ridge * weights
        step = np.linalg.solve(scaled.T @ scaled + ridge * np.eye(len(weights)), gradient)
        weights += step
        if step @ gradient < 1e-5 * len(truth):
            break
    return weights
