"""Real frames, from bags in every form of labels to a running node."""

import numpy as np
from live import COMPILING, Rig, positions
from recorded import FORMS, OPTICAL, labelled_bag

from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.recordings import open_recording


def test_train_node_learns_from_every_form_and_pose_node_runs_the_result(shared, tmp_path):
    (tmp_path / "bags").mkdir()
    for number, form in enumerate(FORMS, 1):
        clip = open_recording(shared / f"data/eval/sa_0{number}.npz")
        frames = [frame._replace(frame_id=OPTICAL) for frame in clip][::3]
        labelled_bag(tmp_path / "bags" / f"sa_{form}", frames, clip.joints[::3, None], form)
    quick = {"trees": 1, "points": 15000, "augment": 0, "features": 32}
    parameters = {"bags": tmp_path / "bags", "output": tmp_path / "real.npz", **quick}
    with Rig(tmp_path, parameters, executable="train_node") as rig:
        assert rig.process.wait(COMPILING) == 0, rig.log
    names = load_model(tmp_path / "real.npz").skeleton.names
    assert len(names) == 12 and "belly" not in names

    unseen = open_recording(shared / "data/eval/sb_01.npz")
    with Rig(tmp_path, {"model": tmp_path / "real.npz"}) as rig:
        rig.ready().plug().calibrate(unseen.camera)
        (found,) = positions(rig.ask(next(iter(unseen)).depth))
    labels = unseen.joints[0][np.isfinite(unseen.joints[0, :, 0])]
    assert np.median(np.linalg.norm(found - labels, axis=1)) < 0.15
