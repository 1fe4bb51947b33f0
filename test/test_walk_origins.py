"""Where the walk to a joint without a parent starts."""

import numpy as np
import pytest
from frames import cut_out, patch_of

from forestwalk_ros import JOINTS
from forestwalk_ros.core.errors import ModelError
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.forest.walk_forests import WalkForests
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.pose.walks import Walker


def test_only_a_joint_without_a_parent_starts_at_its_origin():
    trees = [load_model().walks.tree(joint, 0) for joint in range(15)]
    walker = Walker(WalkForests(trees, 15, np.full((15, 3), 50.0)), BODY, 1, 8, 0.04, 0, True)
    starts = walker(patch_of(cut_out()[0]).pixels).paths[:, 0]
    assert np.flatnonzero((starts == 50).all(axis=1)).tolist() == [JOINTS.index("belly")]
    with pytest.raises(ModelError, match="origins"):
        WalkForests(trees, 15, np.full((15, 3), np.nan))
