"""Which bodies and motion files are kept out of training, so that models can be tested on them."""

import numpy as np

_EVERY = 20


def part_of(count: int, held_out: bool) -> np.ndarray:
    """Of `count` things, the numbers of every twentieth, or of all the others."""
    return np.flatnonzero((np.arange(count) % _EVERY == _EVERY - 1) == held_out)
