"""The file that lists several cameras."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from forestwalk_ros import ForestwalkError
from forestwalk_ros.core.rig import Rig, RigCamera, load_rig, rig_text


def _load(tmp_path, text):
    (tmp_path / "cameras.yaml").write_text(text)
    return load_rig(tmp_path / "cameras.yaml")


def _random_pose(rng):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    pose[:3, 3] = rng.normal(size=3) * 10.0 ** rng.integers(-7, 2)
    return pose


def test_what_is_written_reads_back(tmp_path):
    rng = np.random.default_rng(0)
    cameras = [
        RigCamera(f"c{k}", f"/c{k}/depth", "null", _random_pose(rng), ("no", _random_pose(rng)))
        for k in range(20)
    ]
    bare = RigCamera("bare", more={"camera": "zed"})
    rig = _load(tmp_path, rig_text(Rig("cell", [*cameras, bare])))
    assert rig.frame == "cell" and rig.cameras[-1] == bare and bare.static_transform() is None
    for written, read in zip(cameras, rig.cameras, strict=False):
        assert read[:3] == written[:3] and np.allclose(read.pose, written.pose, atol=1e-5)
        frame, values = read.static_transform()
        assert frame == "no" and np.allclose(values[:3], written.mount[1][:3, 3], atol=1e-5)
        assert np.allclose(
            Rotation.from_quat(values[3:]).as_matrix(), written.mount[1][:3, :3], atol=1e-5
        )


def test_a_list_as_typed(tmp_path):
    text = "- Name: left\n  optical_frame: /eye\n  position: {z: 2, y: 0, x: 1}\n"
    rig = _load(tmp_path, text + "  orientation: [0, 0, 0.71, 0.71]\n-\n")
    frame, values = rig.cameras[0].static_transform()
    assert (rig.frame, frame) == ("room", "eye")
    assert values == pytest.approx((1, 0, 2, 0, 0, 0.5**0.5, 0.5**0.5), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is a mapping"),
        ("camera: []", "not 'camera'"),
        ("cameras: []", "cameras is a list"),
        ("- {name: left camera}", "'left camera'"),
        ("[{name: a}, {name: a}]", "two cameras are called 'a'"),
        ("- {name: a, position: [0, 0, 1]}", "'a': orientation is the numbers"),
        ("- {name: a, position: [0,5, 0, 1], orientation: [0, 0, 0, 1]}", "position is the num"),
        ("- {name: a, position: [0, 0, 1], orientation: [0, 90, 0, 1]}", "length 1"),
        ("- {name: a, mount: {frame: link}}", "mount takes"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(ForestwalkError, match=rf"cameras\.yaml: .*{cause}"):
        _load(tmp_path, text)
