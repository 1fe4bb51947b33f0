"""Where the walk to a joint without a parent starts."""

from dataclasses import replace

import numpy as np
import pytest
from frames import QUICK, cut_out, patch_of

from forestwalk_ros import JOINTS
from forestwalk_ros.core.errors import ModelError
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.forest.walk_forests import WalkForests
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.pose.walks import Walker
from forestwalk_ros.training.forests.fitting import fit


def test_only_a_joint_without_a_parent_starts_at_its_origin():
    trees = [load_model().walks.tree(joint, 0) for joint in range(15)]
    walker = Walker(WalkForests(trees, 15, np.full((15, 3), 50.0)), BODY, 1, 8, 0.04, 0, True)
    starts = walker(patch_of(cut_out()[0]).pixels).paths[:, 0]
    assert np.flatnonzero((starts == 50).all(axis=1)).tolist() == [JOINTS.index("belly")]
    with pytest.raises(ModelError, match="origins"):
        WalkForests(trees, 15, np.full((15, 3), np.nan))


def test_a_stored_model_without_hips_starts_its_knees_below_the_centre(clips, tmp_path):
    lacking = np.isin(JOINTS, ("belly", "left_hip", "right_hip"))[:, None]
    examples = read_examples(clips[0], BODY)
    examples = (one._replace(joints=np.where(lacking, np.nan, one.joints)) for one in examples)
    fit(examples, replace(QUICK, points=500, vote_trees=0, refine_poses=0)).save(tmp_path / "m.npz")
    model = load_model(tmp_path / "m.npz")
    rows = dict(zip(model.skeleton.names, model.walks.origins[:, 1], strict=True))
    assert rows["chest"] < 58 and rows["left_knee"] > 70
