"""From settings to the method that they describe."""

from typing import Protocol

import numpy as np

from ..modelfile.model import Model
from .consensus import consensus, mirrored, unmirrored
from .estimate import Estimate
from .refine import Refiner
from .settings import VOTING, Settings, resolve_settings
from .votes import Voter
from .walks import Walker


class Method(Protocol):
    def __call__(self, pixels: np.ndarray, last: np.ndarray | None = None) -> Estimate:
        """`last` (J, 3) is where the joints were a moment ago, or NaN."""


def build_method(model: Model, settings: Settings) -> Method:
    first: Method
    if model.votes and settings.method in VOTING:
        first = Voter(model.votes, settings.method, settings.trees, settings.votes)
    else:
        first = Walker(model, settings)
    if not (settings.refine and model.cascade):
        return first
    refine = Refiner(model.cascade, model.skeleton)
    if not settings.thorough:
        return lambda pixels, last=None: refine(pixels, first(pixels, last))
    walker, twins = (
        Walker(model, resolve_settings(model, None, method="gfw")),
        model.skeleton.mirrored,
    )

    def thoroughly(pixels: np.ndarray, last: np.ndarray | None = None) -> Estimate:
        """Refine from the method, from a walk, and from the method in a mirror."""
        estimates = [refine(pixels, start(pixels, last)) for start in (first, walker)]
        if twins is not None:
            mirror = mirrored(pixels)
            estimates.append(unmirrored(refine(mirror, first(mirror)), twins))
        return consensus(estimates, twins)

    return thoroughly
