"""What every method gives for a patch."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """In patch coordinates."""

    joints: np.ndarray  # (J, 3)
    confidence: np.ndarray  # (J,) float32
    paths: np.ndarray | None = None  # of walks, jumps and refinement: (J, places, 3)
    hypotheses: np.ndarray | None = None  # of votes and parts: (J, H, 4), best first
    facing: float = 1.0  # the log odds that left and right are the right way round

    def reordered(self, rows: np.ndarray) -> "Estimate":
        """With other names for its joints."""
        paths, hypotheses = (None if rest is None else rest[rows] for rest in self[2:4])
        return Estimate(self.joints[rows], self.confidence[rows], paths, hypotheses, self.facing)
