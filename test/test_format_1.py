"""Models and clips that the first release wrote give the joints that they gave then."""

from pathlib import Path

import numpy as np
import pytest

from forestwalk_ros import PoseEstimator
from forestwalk_ros.recordings import open_recording

FOLDER = Path(__file__).parent / "fixtures/format_1"
THEN = dict(np.load(FOLDER / "joints.npz"))  # (frames, J, 4): x, y, z and confidence


@pytest.mark.parametrize("run", THEN)
def test_a_model_of_format_1_gives_the_same_joints(run):
    model, method, *refined = run.split("-")
    settings = {} if method == "default" else {"method": method, "refine": bool(refined)}
    estimator = PoseEstimator(FOLDER / f"{model}.npz", **settings)
    clip = open_recording(FOLDER / f"{estimator.skeleton.name}_frames.npz")
    people = [estimator.locate(frame.depth, frame.camera) for frame in clip]
    assert clip.joint_names == estimator.joint_names
    now = np.array([np.c_[person.joints, person.confidence] for person in people])
    np.testing.assert_allclose(now, THEN[run], atol=1e-4)
