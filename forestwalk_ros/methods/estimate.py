"""What every method gives for a patch."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """In patch coordinates."""

    joints: np.ndarray  # (J, 3)
    confidence: np.ndarray  # (J,) float32
    paths: np.ndarray | None = None  # of walks and jumps: (J, steps + 1, 3), from the start
    hypotheses: np.ndarray | None = (
        None  # of votes and parts: (J, H, 4), with confidence, best first
    )
