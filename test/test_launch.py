"""What the launch files start. ROS 2's launch system itself is needed for the last test alone."""

import ast
import re
import runpy
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

import forestwalk_ros
from forestwalk_ros import Camera, ForestwalkError
from forestwalk_ros.messages.outputs import OUTPUTS
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.ros import launch_plan as plan

ROOT = Path(__file__).parents[1]
LAUNCH_FILES = sorted(ROOT.glob("launch/*.launch.py"))


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_launch_files_compile_and_use_only_what_exists(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    assert "generate_launch_description" in [getattr(node, "name", None) for node in nodes]
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "plan":
            assert hasattr(plan, node.attr)


def test_a_preset_remaps_the_depth_and_arguments_win_over_the_file(tmp_path):
    file = tmp_path / "mine.yaml"
    file.touch()
    given = {"camera": "Gazebo", "params_file": str(file), "namespace": "left", "model": ""}
    given |= {"roll": "90", "steps": "8", "publish_tf": "True", "target_frame": "0"}
    node = plan.pose_plan(given)
    assert (node.executable, node.namespace) == ("pose_node", "left")
    assert node.remappings == [("depth/image", "/rgbd_camera/depth_image")]
    assert node.parameters == [
        {"use_sim_time": True},
        str(file),
        {"steps": 8, "roll": 90.0, "target_frame": "0", "publish_tf": True},
    ]
    assert set(plan.CAMERAS) == {"realsense", "orbbec", "azure_kinect", "zed", "oak_d", "gazebo"}


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"camera": "webcam"}, "camera is one of realsense"),
        ({"params_file": "absent.yaml"}, "absent.yaml does not exist"),
        ({"steps": "many"}, "steps takes a number"),
        ({"publish_tf": "maybe"}, "publish_tf is true or false"),
    ],
)
def test_a_bad_argument_is_named(given, reason):
    with pytest.raises(ForestwalkError, match=reason):
        plan.pose_plan(given)


def test_replay_finds_its_topics_and_frame_in_the_bag(tmp_path):
    frame = (np.ones((4, 4), np.uint16), Camera(4, 4, 5, 5, 2, 2), 10**9, "eye")
    write_depth_bag(tmp_path / "my bag", [frame], topic="/tof/range")
    given = plan.replay_arguments({"bag": str(tmp_path / "my bag"), "loop": "true", "rate": ""})
    node = plan.pose_plan(given)
    assert dict(node.remappings) == {
        "depth/image": "/tof/range",
        "depth/camera_info": "/tof/camera_info",
    }
    assert node.parameters == [{"use_sim_time": True}]
    assert plan.rviz_arguments(given["rviz_frame"])[2:] == ["-f", "eye"]
    command = plan.play_command(given)
    assert command[:4] == ["ros2", "bag", "play", str(tmp_path / "my bag")]
    assert {"--loop", "--clock"} < set(command)


def test_record_takes_the_depth_its_info_tf_and_the_labels():
    given = {"camera": "orbbec", "image_transport": "compressedDepth", "topics": "[/mocap, 'b']"}
    pattern = plan.record_command(given)[-1]
    wanted = ["/camera/depth/image_raw/compressedDepth", "/camera/depth/camera_info"]
    wanted += ["/tf", "/tf_static", "/mocap", "/b"]
    others = ["/camera/depth/image_raw", "/tf_other", "/left/tf"]
    assert [topic for topic in wanted + others if re.search(pattern, topic)] == wanted
    with pytest.raises(ForestwalkError, match="say what to record"):
        plan.record_command({})


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_rviz_opens_once_in_the_frame_that_the_node_logs_first(size):
    log = (
        f'[INFO] {plan.READY}\n[INFO] {plan.IN_FRAME}"cam/é"\n[INFO] {plan.IN_FRAME}"b"\n'.encode()
    )
    watch = plan.once_logged(plan.FRAME_PATTERN, plan.rviz_arguments)
    started = [watch(SimpleNamespace(text=log[at : at + size])) for at in range(0, len(log), size)]
    assert [arguments[2:] for arguments in started if arguments] == [["-f", "cam/é"]]


def test_rviz_shows_topics_that_the_node_has():
    config = yaml.safe_load(Path(plan.rviz_arguments("")[1]).read_text())
    displays = [entry for entry in config["Visualization Manager"]["Displays"] if "Topic" in entry]
    assert len(displays) == 5
    assert [config["Window Geometry"][f"Hide {side} Dock"] for side in ("Left", "Right")] == [
        False
    ] * 2
    for display in displays:
        kind = OUTPUTS[display["Topic"]["Value"].removeprefix("forestwalk/")].message_type
        assert display["Class"] == f"rviz_default_plugins/{kind.rpartition('/')[2]}"


def test_package_xml_names_the_version_and_every_imported_ros_package():
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    assert manifest.findtext("version") == forestwalk_ros.__version__
    source = "".join(path.read_text() for path in ROOT.glob("forestwalk_ros/**/*.py"))
    used = set(re.findall(r"\b(\w+_msgs|\w+_interfaces|rclpy|launch_ros)(?=\.|\":)", source))
    assert "tf2_msgs" in used
    assert used - {"hri_msgs"} <= {entry.text for entry in manifest.iter("exec_depend")}


def test_the_launch_system_loads_each_file():
    pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS distribution")
    for path in LAUNCH_FILES:
        description = runpy.run_path(str(path))["generate_launch_description"]()
        assert "params_file" in [argument.name for argument in description.get_launch_arguments()]


def test_the_readme_has_the_pip_line_that_ci_runs():
    (line,) = re.findall(r'^pip install "numpy.*', (ROOT / "README.md").read_text(), re.MULTILINE)
    assert f"\n{line}\ncolcon build" in (ROOT / "docs/install.md").read_text()
