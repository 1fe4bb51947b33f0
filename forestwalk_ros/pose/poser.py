"""From bodies to their joints: each one's start, the method, and the confidence."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.patch import PADDED, Patch, to_camera, to_patch
from ..detection.rough import Rough
from ..detection.scene import Body
from ..modelfile.model import Model
from .confidence import calibrated
from .estimate import Estimate, Start
from .methods import Settings, build_method
from .upright import warp
from .votes import part_picture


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
        self.method, self._model, self._settings = build_method(model, settings), model, settings
        calibration = model.calibration
        weights = calibration.weights_of(settings.kind)
        self._calibration = np.array(model.skeleton.parents), calibration.lengths, weights

    def alone(self, patch: Patch) -> Posed:
        """For a patch of which nothing else is known."""
        return self._calibrated(patch, self.method(patch.pixels))

    def pose(self, bodies: Sequence[Body], expected: Sequence[np.ndarray | None]) -> list[Posed]:
        """`expected` has each one's joints (J, 3) of a moment ago, in the optical frame, or NaN."""
        return [
            self._calibrated(body.patch, self.method(body.patch.pixels, self._start(body, last)))
            for body, last in zip(bodies, expected, strict=True)
        ]

    def parts(self, patch: Patch) -> Callable[[], np.ndarray] | None:
        """What gives each pixel's body part when asked, if the model can tell."""
        return partial(_parts, self._model, patch.pixels) if self._model.has_votes else None

    def warm_up(self) -> None:
        """Compile or load what only a start needs, and someone who is no upright adult."""
        if self._settings.guided:
            warp(np.zeros(PADDED, np.uint8), np.eye(3))
        to_patch(np.zeros((0, 3)), np.zeros((4, 3)))

    def _start(self, body: Body, last: np.ndarray | None) -> Start:
        view, rough = body.patch.view, body.rough
        if self._settings.takes_rough:
            return rough and Rough(to_patch(rough.places, view), rough.beliefs)
        return None if last is None else to_patch(last.astype(np.float64), view)

    def _calibrated(self, patch: Patch, estimate: Estimate) -> Posed:
        if self._settings.guided:  # which has more cues, and weighs them itself
            return Posed(patch, estimate)
        joints, own = estimate.joints, estimate.confidence
        confidence = calibrated(patch.pixels, joints, own, *self._calibration)
        return Posed(patch, estimate._replace(confidence=confidence))


def _parts(model: Model, pixels: np.ndarray) -> np.ndarray:
    assert model.votes
    return part_picture(model.votes, pixels)
