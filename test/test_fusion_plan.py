"""What fusion.launch.py starts from a list of cameras."""

import numpy as np
import pytest

from forestwalk_ros import ForestwalkError
from forestwalk_ros.core.rig import load_rig
from forestwalk_ros.ros.fusion_plan import fusion_frame, fusion_plans, static_transforms

POSE = "position: [1, 2, 3], orientation: [0, 0, 0.6, 0.8]"
CAMERAS = f"""
frame: cell
cameras:
  - {{name: left, depth_topic: /l/depth, optical_frame: l_optical, {POSE}, roll: 90, model: m.npz}}
  - {{name: right, camera: realsense, refine: false, mount: {{frame: r_link, {POSE}}}}}
"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "my cameras.yaml").write_text(CAMERAS)
    return path


def test_each_camera_gets_a_node_under_its_name_and_the_fusion_gets_the_file(file):
    given = {"cameras": str(file), "use_sim_time": "true", "publish_tf": "true", "start": ""}
    left, right, fusion = fusion_plans(given | {"namespace": "/hall"})
    assert [node.namespace for node in (left, right, fusion)] == [
        "/hall/left",
        "/hall/right",
        "/hall",
    ]
    assert [node.executable for node in (left, fusion)] == ["pose_node", "fusion_node"]
    assert left.remappings == [("depth/image", "/l/depth")]
    assert right.remappings == [("depth/image", "/camera/camera/depth/image_rect_raw")]
    own = {"model": str(file.with_name("m.npz")), "roll": 90.0, "optical_frame": "l_optical"}
    assert left.parameters == [own | {"use_sim_time": True}]
    assert right.parameters == [{"refine": "False", "use_sim_time": True}]
    shared = {"publish_tf": True, "use_sim_time": True}
    assert fusion.parameters == [{"cameras_file": str(file), **shared}]
    assert fusion_frame(given) == "cell"
    links = static_transforms(load_rig(file))
    assert list(links) == ["l_optical", "r_link"]
    assert np.allclose(list(links.values()), (1, 2, 3, 0, 0, 0.6, 0.8))


def test_a_computer_starts_only_its_own_nodes(file):
    def started(names):
        return [node.namespace for node in fusion_plans({"cameras": str(file), "start": names})]

    assert started("right") == ["right"]
    assert started("fusion, left") == ["left", None]
    with pytest.raises(ForestwalkError, match="some of left, right, fusion, not 'top'"):
        started("top")


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("roll: 90", "rol: 90", "'left': there is no key 'rol'; is it roll"),
        ("roll: 90", "roll: [90]", "'left': roll is one value"),
        ("roll: 90", "roll: much", "'left': roll takes a number"),
        ("camera: realsense,", "", "'right': it needs a depth_topic"),
        ("realsense", "webcam", "'right': camera is one of"),
        ("optical_frame: l_optical,", "", "'left' has a position, but no optical_frame"),
        (f"mount: {{frame: r_link, {POSE}}}", f"optical_frame: l_optical, {POSE}", "of its own"),
    ],
)
def test_a_fault_in_the_list_is_named_before_anything_starts(file, right, wrong, reason):
    file.write_text(CAMERAS.replace(right, wrong))
    with pytest.raises(ForestwalkError, match=reason):
        fusion_plans({"cameras": str(file)})
