"""What every pose method takes and gives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..detection.rough import Rough

# In patch coordinates: the network's rough pose, or about where the joints (J, 3) are, or NaN.
Start = Rough | np.ndarray | None


def joints_of(start: Start, unknown: np.ndarray) -> np.ndarray:
    """A start's joints (J, 3), or else `unknown`."""
    return unknown if start is None else start.joints if isinstance(start, Rough) else start


class Estimate(NamedTuple):
    """One body's pose, in patch coordinates."""

    joints: np.ndarray  # (J, 3)
    confidence: np.ndarray  # (J,) float32
    paths: np.ndarray | None = None  # of walks, jumps and refinement: (J, places, 3)
    hypotheses: np.ndarray | None = None  # of votes and parts: (J, H, 4), best first
    facing: float = 1.0  # the logit that left and right are the right way round

    def reordered(self, rows: np.ndarray) -> "Estimate":
        """With other names for its joints."""
        paths, guesses = (None if a is None else a[rows] for a in (self.paths, self.hypotheses))
        return Estimate(self.joints[rows], self.confidence[rows], paths, guesses, self.facing)


# A pose method with its weights and settings. It takes a `Patch.pixels`, and perhaps a `Start`.
Method = Callable[..., Estimate]
