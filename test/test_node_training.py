"""train_node from bags, and pose_node beside the offline commands, over real DDS."""

import numpy as np
import pytest
from live import CAMERA, CLASSES, COMPILING, FRAME, Rig, positions, scene
from recorded import labelled_bag
from rosbags.highlevel import AnyReader

from forestwalk_ros import PoseEstimator, Tracker
from forestwalk_ros.cli.main import main
from forestwalk_ros.messages.classes import header
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.recordings import Frame, open_recording
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.recordings.storage import typestore
from forestwalk_ros.ros.launch_plan import node_plan, parameter_defaults
from forestwalk_ros.ros.train_parameters import PARAMETERS
from forestwalk_ros.synthetic.places.scenes import Actor

QUICK = {
    "trees": 1,
    "points": 8000,
    "augment": 0,
    "features": 32,
    "vote_trees": 0,
    "refine_poses": 1000,
}


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    def take(number):
        actors = [
            Actor(0.2 * step - 0.1 * number, 2.6, 5 * step, pose)
            for pose in ("stand", "t_pose", "right_arm_up")
            for step in range(3)
        ]
        depths, joints = zip(*map(scene, actors), strict=True)
        frames = [Frame(depth, CAMERA, (10 + i) * 10**8, FRAME) for i, depth in enumerate(depths)]
        labelled_bag(folder / f"take {number}", frames, np.array(joints), frame_id=FRAME)
        return folder / f"take {number}"

    folder = tmp_path_factory.mktemp("bags")
    return [take(number) for number in range(3)]


def test_train_node_learns_from_bags_and_pose_node_runs_the_result(tmp_path, bags):
    output = tmp_path / "mine.npz"
    parameters = {"bags": bags, "output": output, **QUICK}
    with Rig(tmp_path, parameters, executable="train_node") as rig:
        rig.wait(lambda: rig.process.poll() is not None, COMPILING)
        assert rig.process.returncode == 0, rig.log
        rig.peer.idle(0.2)
    last = rig.statuses[-1]
    assert (last.level, last.values["stage"]) == (0, "done")
    assert last.message in rig.log and "bundled" in last.message
    assert last.values["report"] == str(tmp_path / "mine.report.html")
    assert "<html" in (tmp_path / "mine.report.html").read_text()
    assert load_model(output).trees == 1

    depth, joints = scene(Actor(0.05, 2.6, 3, "t_pose"))
    with Rig(tmp_path, {"model": output}) as rig:
        (found,) = positions(rig.ready().plug().calibrate().ask(depth))
    (person,) = Tracker(PoseEstimator(output)).update(depth, CAMERA, 0)
    np.testing.assert_array_equal(found, person.joints)
    assert np.linalg.norm(found - joints[0], axis=1).mean() < 0.1

    before = output.read_bytes()
    with Rig(tmp_path, parameters, executable="train_node") as rig:
        assert rig.process.wait(60) == 1
    assert "mine.npz exists" in rig.log and output.read_bytes() == before


def test_train_node_says_what_is_missing(tmp_path):
    write_depth_bag(tmp_path / "bare", [(scene()[0], CAMERA, 10**9)])
    for parameters, reason in [
        ({}, "name the recordings and the model"),
        ({"bags": tmp_path / "bare", "output": tmp_path / "m.npz"}, "/camera/depth/image_raw"),
    ]:
        with Rig(tmp_path, parameters, executable="train_node") as rig:
            assert rig.status(lambda status: status.level == 2).message in rig.log
            assert rig.process.wait(60) == 1
        assert reason in rig.log and "Traceback" not in rig.log


def test_train_node_reports_progress_and_sigterm_ends_it_cleanly(tmp_path, bags):
    parameters = {"bags": bags, "output": tmp_path / "m.npz", "jobs": 1}
    with Rig(tmp_path, parameters, executable="train_node") as rig:
        values = rig.status(lambda status: int(status.values.get("seconds_left", 0)) > 0).values
        assert 0 < int(values["done"]) < int(values["total"])
        rig.process.terminate()
        assert rig.process.wait(10) == 130
    assert "Traceback" not in rig.log and not (tmp_path / "m.npz").exists()


def test_the_parameter_file_and_the_launch_arguments_are_train_nodes():
    defaults = {spec.name: spec.default for spec in PARAMETERS} | {"bags": [""]}
    assert parameter_defaults("train_node") == defaults
    plan = node_plan("train_node", {"bags": "a, ~/b c", "output": "1", "adapt": "true"})
    assert plan.parameters == [{"bags": ["a", "~/b c"], "output": "1", "adapt": True}]


def test_forestwalk_run_writes_what_the_live_node_publishes(tmp_path):
    actors = [(Actor(x=-0.7, distance=2.4 + 0.1 * i), Actor(x=0.7, distance=2.7)) for i in range(6)]
    frames = [(scene(*pair)[0], CAMERA, (10 + i) * 10**8, FRAME) for i, pair in enumerate(actors)]
    write_depth_bag(tmp_path / "in", frames)
    assert not main(["run", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--method", "rfw"])
    with AnyReader([tmp_path / "out"], default_typestore=typestore()) as reader:
        topic = reader.topics["/forestwalk/skeletons"]
        written = [
            reader.deserialize(raw, topic.msgtype) for *_, raw in reader.messages(topic.connections)
        ]
    with Rig(tmp_path, {"method": "rfw"}) as rig:
        rig.ready().plug().calibrate()
        for frame, cloud in zip(open_recording(tmp_path / "in"), written, strict=True):
            live = rig.ask(rig.image(frame.depth, header=header(CLASSES, frame.stamp_ns, FRAME)))
            assert len(live) == 2
            np.testing.assert_array_equal(live, read_cloud(cloud))
