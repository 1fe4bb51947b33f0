"""The section of a model that turns cues into confidences."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

# The cues of a joint. OWN is the logit of the method's own confidence, DEPTH how far the joint is
# from its usual depth under the skin, and STRETCH how far its bone is from its usual length.
CUES = 10
BIAS, OWN, HIDDEN, DEPTH, STRETCH = range(5)
PARENT_OWN, MEAN_OWN, MEAN_STRETCH, PARENT_MISPLACED, EXPLAINED = range(5, CUES)
# A guided walk adds the network's logits that the joint and its parent are seen, and of its heat.
GUIDED_CUES = 13
SEEN, PARENT_SEEN, HEAT = range(CUES, GUIDED_CUES)


class Calibration(NamedTuple):
    """A logistic regression per method and joint, and the bone lengths that its cues need."""

    lengths: np.ndarray  # (J,) of the bone to each joint, in patch pixels
    weights: Mapping[str, np.ndarray]  # per method, (J, CUES)

    def weights_of(self, method: str) -> np.ndarray:
        """(J, CUES). A method that was never calibrated keeps its own confidence."""
        return self.weights.get(method, np.tile(np.eye(CUES)[OWN], (len(self.lengths), 1)))
