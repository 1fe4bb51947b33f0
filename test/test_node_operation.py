"""Parameters, the lifecycle, signals and simulated time of pose_node, over real DDS."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from live import CAMERA, CLASSES, LATCHED, Rig, positions, scene
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rosgraph_msgs.msg import Clock

import forestwalk_ros
from forestwalk_ros import PoseEstimator, Tracker
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.yaml_text import parse_yaml
from forestwalk_ros.forest.walk_forests import WalkForests
from forestwalk_ros.modelfile.model import Model, load_model
from forestwalk_ros.ros.launch_plan import parameter_defaults
from forestwalk_ros.ros.pose_parameters import PARAMETERS
from forestwalk_ros.synthetic.places.scenes import Actor


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node"), {"roll": 0, "max_peple": 2}) as rig:
        yield rig.ready().plug().calibrate()


def assert_runs_as(rig, *model, **settings):
    depth, _ = scene()
    (person,) = Tracker(PoseEstimator(*model, **settings)).update(depth, CAMERA, 0)
    np.testing.assert_array_equal(positions(rig.ask_afresh(depth)), [person.joints])


def change(rig, transition):
    return rig.call(ChangeState, "change_state", transition=Transition(id=transition)).success


def test_parameters_are_described_and_the_file_holds_their_defaults(rig):
    names = rig.call(ListParameters, "list_parameters").result.names
    defaults = {spec.name: spec.default for spec in PARAMETERS} | {"use_sim_time": False}
    assert parameter_defaults("pose_node") == defaults
    assert set(defaults) <= set(names)
    names = [spec.name for spec in PARAMETERS]
    for found in rig.call(DescribeParameters, "describe_parameters", names=names).descriptors:
        kind = type(defaults[found.name])
        assert found.description
        assert bool(found.integer_range) == (kind is int)
        assert bool(found.floating_point_range) == (kind is float)


def test_the_manual_has_a_row_for_each_parameter_with_its_default_and_choices():
    manual = (Path(__file__).parents[1] / "docs/node.md").read_text()
    table = manual.partition("## Parameters")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*)", table, re.MULTILINE)
    assert sorted(name for name, _ in rows) == sorted(spec.name for spec in PARAMETERS)
    for spec in PARAMETERS:
        row = dict(rows)[spec.name]
        default = re.match(r"`?([\w.]+)", row)[1]
        assert parse_yaml(default.replace("empty", "''").encode()) == spec.default, spec.name
        assert [choice for choice in spec.choices if f"`{choice}`" not in row] == []


def test_a_misspelt_parameter_is_pointed_out(rig):
    assert "no parameter max_peple; did you mean max_people?" in rig.log


def test_method_trees_and_steps_change_at_run_time(rig):
    assert rig.set(method="RFW", trees=1, steps=20, seed=3).successful
    assert_runs_as(rig, method="rfw", trees=1, steps=20, seed=3)
    assert rig.status().values["method"] == "rfw, 1 trees x 20 steps"
    assert rig.set(method="votes", seed=0, votes=50).successful  # with `steps` left over
    assert "would be ignored" in rig.set(steps=9).reason
    assert_runs_as(rig, method="votes", trees=1, votes=50)
    assert rig.status().values["method"] == "votes, 1 trees, 50 votes"
    assert rig.set(method="auto", trees=0, steps=0, votes=0, refine=False).successful
    assert_runs_as(rig, refine=False)
    assert rig.set(refine="auto").successful
    assert_runs_as(rig)


def test_a_bad_value_is_refused_and_changes_nothing(rig, tmp_path):
    damaged = tmp_path / "damaged.npz"
    damaged.write_bytes(bundled("models/body.npz").read_bytes()[:5000])
    for values, reason in [
        ({"method": "magic"}, "method is one of"),
        ({"steps": -1}, "steps"),
        ({"trees": 15, "method": "gfj"}, "trees"),
        ({"depth_scale": -1.0}, "depth_scale"),
        ({"roll": float("inf")}, "roll"),
        ({"roll": "left"}, "roll takes a number"),
        ({"max_rate": float("nan")}, "max_rate"),
        ({"min_depth": 5.0, "max_depth": 2}, "depth"),
        ({"model": str(tmp_path / "absent.npz")}, "absent.npz"),
        ({"model": str(damaged), "steps": 3}, "damaged.npz"),
        ({"autostart": False}, "read-only"),
    ]:
        result = rig.set(**values)
        assert not result.successful
        assert reason in result.reason
    assert_runs_as(rig)
    (method,) = rig.call(GetParameters, "get_parameters", names=["method"]).values
    assert method.string_value == "auto"


def test_the_depth_range_and_the_most_people(rig):
    depth, _ = scene(Actor(x=-0.6), Actor(x=0.7, distance=3.6))
    for values, distances in [
        ({"max_people": 1}, [2.5]),
        ({"min_depth": 3.0}, [3.6]),
        ({"max_depth": 3.0}, [2.5]),
        ({"seed": 0}, [2.5, 3.6]),
    ]:
        assert rig.set(**values).successful
        found = rig.ask_afresh(depth)["z"].mean(axis=1)
        assert rig.set(**dict.fromkeys(values, 0)).successful
        np.testing.assert_allclose(found, distances, atol=0.2)


def test_a_model_with_another_skeleton_takes_over_at_run_time(rig, tmp_path):
    small_model, names = tmp_path / "torso.npz", ["head", "chest", "belly"]
    model = load_model()
    walks = WalkForests([model.walks.tree(joint, 0) for joint in range(3)], 3)
    Model(model.skeleton.subset(names), walks).save(small_model)
    rig.subscribe(CLASSES.String, "forestwalk/skeleton_description", "description", LATCHED)
    assert rig.set(model=str(small_model)).successful
    assert_runs_as(rig, small_model)
    rig.wait(lambda: len(rig.inbox["description"]) == 2)
    joints = json.loads(rig.inbox["description"][1].data)["joints"]
    assert [joint["name"] for joint in joints] == names
    rig.listen("parts")
    assert len(rig.ask(scene()[0])) == 1  # although this model has no body parts to show
    rig.wait(lambda: "parts: body parts need a voting forest" in rig.log)
    assert rig.set(model="").successful
    assert_runs_as(rig)


def test_the_lifecycle_by_hand_beside_another_node(rig, tmp_path):
    def state():
        return other.call(GetState, "get_state").current_state.label

    with Rig(tmp_path, {"autostart": False}) as other:
        assert state() == "unconfigured"
        assert "not active" in other.status().message
        assert not change(other, Transition.TRANSITION_ACTIVATE)
        for _ in range(2):
            assert change(other, Transition.TRANSITION_CONFIGURE)
            assert change(other, Transition.TRANSITION_ACTIVATE)
            other.ready().plug().calibrate().listen("markers")
            assert len(other.ask(scene(Actor(x=-0.7), Actor(x=0.7))[0])) == 2
            assert len(rig.ask_afresh(scene()[0])) == 1
            assert [len(node.inbox["skeletons"]) for node in (rig, other)] == [1, 1]

            assert change(other, Transition.TRANSITION_DEACTIVATE)
            other.wait(lambda: not other.images.get_subscription_count())
            other.wait(lambda: [m.action for m in other.inbox["markers"][-1].markers] == [2] * 6)
            assert change(other, Transition.TRANSITION_CLEANUP)
        assert change(other, Transition.TRANSITION_UNCONFIGURED_SHUTDOWN)
        assert state() == "finalized"
        other.process.send_signal(signal.SIGINT)
        assert other.process.wait(10) == 0
        assert "Traceback" not in other.log


def test_simulated_time_that_is_missing_then_jumps_back_then_sigterm(tmp_path):
    with Rig(tmp_path, {"use_sim_time": True}) as rig:
        rig.ready().plug().calibrate()
        assert rig.status().header.stamp.sec == 0  # it reports although no clock runs
        clock = rig.node.create_publisher(Clock, "/clock", 1)
        rig.wait(clock.get_subscription_count)
        ids = []
        for seconds in (500, 20):
            tick = Clock(clock=CLASSES.Time(sec=seconds))
            # /clock is best effort, so it is sent again and again, as a simulator does.
            timer = rig.node.create_timer(0.05, partial(clock.publish, tick))
            rig.status(lambda status, seconds=seconds: status.header.stamp.sec == seconds)
            rig.node.destroy_timer(timer)
            rig.stamp = seconds * 10**9
            ids += [rig.ask(scene()[0])["id"][0, 0] for _ in range(2)]
        assert ids == [1, 1, 2, 2]
        rig.process.terminate()
        assert rig.process.wait(10) == 0
        assert "Traceback" not in rig.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_node_while_it_compiles(tmp_path, number):
    with Rig(tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as rig:
        rig.wait(lambda: "loading the model" in rig.log)
        rig.process.send_signal(number)
        assert rig.process.wait(10) == 0
        assert "Traceback" not in rig.log and "ready" not in rig.log


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [({"model": "absent.npz"}, "absent.npz"), ({"steps": "many"}, "steps takes a whole number")],
)
def test_a_bad_start_ends_with_its_reason(tmp_path, parameters, reason):
    with Rig(tmp_path, parameters) as rig:
        assert rig.process.wait(60) == 1
        assert reason in rig.log and "Traceback" not in rig.log


def test_a_read_only_install_without_a_home_compiles_and_answers(tmp_path):
    # Root can write anywhere, so a file stands where each cache folder would have to be made.
    package = tmp_path / "forestwalk_ros"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(forestwalk_ros.__file__).parent, package, ignore=ignore)
    for name in ("config", "models"):
        shutil.copytree(bundled(name), package / name, dirs_exist_ok=True)
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "ROS_HOME", "ROS_LOG_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {
        "HOME": str(package / "__pycache__"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
    }
    with Rig(tmp_path, env=environment, cwd=tmp_path) as rig:
        assert len(rig.ready().plug().calibrate().ask(scene()[0])) == 1
    assert not list(tmp_path.rglob("*.nbi"))


def test_no_kernel_is_left_for_the_first_frames():
    # In a process of its own, where no other test has loaded one.
    script = Path(__file__).with_name("late_kernels.py")
    late = subprocess.check_output([sys.executable, script], text=True).split()
    # No tracker knows of these two: `depth_without_people` compiles them when it is first built.
    assert late == [f"forestwalk_ros.messages.removal.{name}" for name in ("_dilated", "_in_slab")]


def test_the_core_needs_no_ros_and_the_node_no_training_libraries():
    def imported(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not imported("forestwalk_ros.ros.main") & {"numpy", "numba", "rclpy"}
    assert "rclpy" not in imported("forestwalk_ros.messages.outputs, forestwalk_ros.cli.demo")
    heavy = {"rosbags", "matplotlib", "joblib", "torch", "scipy.spatial"}
    assert not imported("forestwalk_ros.ros.pose_node") & heavy
