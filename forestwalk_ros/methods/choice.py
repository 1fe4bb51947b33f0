"""From settings to the method that they describe."""

from typing import Protocol

import numpy as np

from ..forest.model import Model
from .estimate import Estimate
from .refine import Refiner
from .settings import VOTING, Settings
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
    return lambda pixels, last=None: refine(pixels, first(pixels, last))
