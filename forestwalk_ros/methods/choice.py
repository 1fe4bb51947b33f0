"""From settings to the method that they describe."""

from typing import Protocol

import numpy as np

from ..forest.model import Model
from .estimate import Estimate
from .settings import VOTING, Settings
from .votes import Voter
from .walks import Walker

_CONVINCING = 0.4  # the confidence at which a joint's best vote settles it


class Method(Protocol):
    def __call__(self, pixels: np.ndarray, last: np.ndarray | None = None) -> Estimate:
        """`last` (J, 3) is where the joints were a moment ago, or NaN."""


class Refined:
    """Votes settle the joints that they are sure of. The others, which are mostly hidden or out of
    view, are walked to from there."""

    def __init__(self, voter: Voter, walker: Walker) -> None:
        self._voter, self._walker = voter, walker

    def __call__(self, pixels: np.ndarray, last: np.ndarray | None = None) -> Estimate:
        votes = self._voter(pixels, last)
        settled = votes.confidence > _CONVINCING
        starts = np.where(settled[:, None], votes.joints, np.nan if last is None else last)
        walks = self._walker(pixels, starts, settled)
        return Estimate(walks.joints, votes.confidence, walks.paths)


def build_method(model: Model, settings: Settings) -> Method:
    if model.votes and settings.method in VOTING:
        return Voter(model.votes, settings.method, settings.trees, settings.votes)
    if model.votes and settings.refine:
        voter = Voter(model.votes, "votes", len(model.votes.trees), settings.votes)
        return Refined(voter, Walker(model, settings))
    return Walker(model, settings)
