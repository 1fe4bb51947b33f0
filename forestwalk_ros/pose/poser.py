"""From bodies to their joints: the method, the confidence, and what a rough pose adds."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.patch import Patch, to_camera, to_patch
from ..detection.scene import Body
from ..modelfile.model import Model
from .confidence import calibrated
from .estimate import Estimate
from .methods import Settings, build_method


class Posed(NamedTuple):
    """An estimate with calibrated confidence, and the patch in whose coordinates it is."""

    patch: Patch
    estimate: Estimate

    @property
    def joints(self) -> np.ndarray:
        """float32 (J, 3), in metres in the optical frame."""
        return to_camera(self.estimate.joints, self.patch.view)


class Poser:
    """The method that `settings` describe, with the weights of `model`."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.method, self._is_guided = build_method(model, settings), settings.guided
        skeleton, calibration = model.skeleton, model.calibration
        weights = calibration.weights_of(settings.kind)
        self._calibration = np.array(skeleton.parents), calibration.lengths, weights
        self._twins = np.arange(len(weights)) if skeleton.mirrored is None else skeleton.mirrored

    def alone(self, patch: Patch) -> Posed:
        """For a patch of which nothing else is known."""
        return self._calibrated(patch, self.method(patch.pixels))

    def pose(self, bodies: Sequence[Body], expected: Sequence[np.ndarray | None]) -> list[Posed]:
        """`expected` holds each body's joints (J, 3) of a moment ago, in the optical frame, or NaN.

        Whether the forests know a person better as they are or stood upright depends on what they
        were trained on, so they are asked both, and the more confident answer counts.
        """
        roughs = [body.pose if self._is_guided else None for body in bodies]
        patches = [
            [b.patch, b.upright] if b.upright and self._is_guided else [b.patch] for b in bodies
        ]
        starts = [
            _start(patch, last, rough)
            for own, last, rough in zip(patches, expected, roughs, strict=True)
            for patch in own
        ]
        every = [patch for own in patches for patch in own]
        answers = map(
            self._calibrated, every, self.method.estimate([p.pixels for p in every], starts)
        )
        best = [max(islice(answers, len(own)), key=_sureness) for own in patches]
        return list(map(self._completed, best, roughs))

    def _calibrated(self, patch: Patch, estimate: Estimate) -> Posed:
        joints, own = estimate.joints, estimate.confidence
        confidence = calibrated(patch.pixels, joints, own, *self._calibration)
        return Posed(patch, estimate._replace(confidence=confidence))

    def _completed(self, posed: Posed, rough: np.ndarray | None) -> Posed:
        if rough is None:
            return posed
        patch, estimate = posed
        joints = _blend(
            estimate.joints, estimate.confidence, to_patch(rough, patch.view), self._twins
        )
        paths = None if estimate.paths is None else np.hstack([estimate.paths, joints[:, None]])
        return Posed(patch, estimate._replace(joints=joints, paths=paths))

    def warm_up(self) -> None:
        """Compile or load what only a rough pose needs."""
        joints = np.zeros((len(self._twins), 3))
        _blend(joints, np.zeros(len(joints), np.float32), joints, self._twins)


def _start(patch: Patch, last: np.ndarray | None, rough: np.ndarray | None) -> np.ndarray | None:
    if rough is not None:
        last = rough if last is None else np.where(np.isnan(last), rough, last)
    return None if last is None else to_patch(last.astype(np.float64), patch.view)


def _sureness(posed: Posed) -> float:
    return posed.estimate.confidence.sum()


@kernel
def _blend(
    joints: np.ndarray, confidence: np.ndarray, rough: np.ndarray, twins: np.ndarray
) -> np.ndarray:
    """Where the forests are unsure, as of what is hidden, the network has the better guess.

    The forests say which side is which.
    """
    straight = swapped = 0.0
    for j, axis in np.ndindex(joints.shape):
        if not np.isnan(rough[j, axis] + rough[twins[j], axis]):
            straight += abs(rough[j, axis] - joints[j, axis])
            swapped += abs(rough[twins[j], axis] - joints[j, axis])
    result = joints.copy()
    for j, axis in np.ndindex(joints.shape):
        guess = rough[twins[j] if swapped < straight else j, axis]
        if not np.isnan(guess):
            result[j, axis] += (1 - confidence[j]) ** 3 * (guess - joints[j, axis])
    return result
