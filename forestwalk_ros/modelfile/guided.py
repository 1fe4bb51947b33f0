"""The section of a model file whose forests start from the body network's rough pose."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.patch import SIDE
from ..core.skeleton import JOINTS
from ..forest.cascade import Cascade
from ..forest.tree import check_array, pack_trees, unpack_trees
from ..forest.walk_forests import WalkForests
from .calibration import GUIDED_CUES

PREFIX = "guided."


class GuidedForests(NamedTuple):
    """For the body's 15 joints. `lengths` and `weights` are as in a `Calibration`."""

    walks: WalkForests
    cascade: Cascade
    lengths: np.ndarray
    weights: np.ndarray  # (15, GUIDED_CUES)

    def arrays(self) -> dict[str, np.ndarray]:
        """As the model file holds them."""
        arrays = pack_trees("walks", self.walks.trees) | self.cascade.arrays()
        arrays |= {"bone_lengths": self.lengths, "confidence": self.weights}
        return {PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "GuidedForests | None":
        """The reverse of `arrays`; None if the section is missing."""
        own = {k.removeprefix(PREFIX): v for k, v in arrays.items() if k.startswith(PREFIX)}
        if not own:
            return None
        count, cascade = len(JOINTS), Cascade.from_arrays(own)
        if cascade.joints != count:
            raise ModelError(f"its guided forests refine {cascade.joints} joints, not {count}")
        lengths, weights = own["bone_lengths"], own["confidence"]
        check_array("bone lengths", lengths, (count,), np.float64, 0.1, SIDE)
        check_array("confidence weights", weights, (count, GUIDED_CUES), np.float64, -1e6, 1e6)
        return cls(WalkForests(unpack_trees("walks", own), count), cascade, lengths, weights)
