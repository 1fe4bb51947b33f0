"""Cameras' poses from people who walk."""

from functools import cache

import numpy as np
import pytest
from PIL import Image
from recorded import START, images, infos, link, tf, write_bag
from scipy.spatial.transform import Rotation
from sightings import walker

from forestwalk_ros import ForestwalkError
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.rig import load_rig
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.recordings import Frame
from forestwalk_ros.synthetic.places.studio import Studio, ring, station, stroll
from forestwalk_ros.tracking.extrinsics.calibration import calibrate
from forestwalk_ros.tracking.views import View

EIGHT = stroll([(0, 0), (1.3, 1), (1.3, -1), (0, 0), (-1.3, 1), (-1.3, -1)], gait=lambda m: m)
AROUND = stroll([(2, 0), (0, 2), (-2, 0), (0, -2)], 0.8, gait=lambda m: m)
WALLS = [one.pose for one in ring(4)]
CEILING = station("", (0.2, 0, 3.3), (0, 0.3, 0)).pose
TIMES = np.arange(0, 14, 0.1)


@cache
def truth(act, body=0, lead=0.0):
    return np.array([walker(*act(time), body=body) for time in TIMES - lead])


def filming(poses, people=None, bias=0.0, floors=True, sees=lambda camera, who, joints: True):
    """Joints with noise and a bias along the ray, and left and right swapped now and then.
    Clocks are 50 ms apart, and a ceiling camera finds its floor only when told the way up."""

    def film(camera, up):
        rng, pose, lead = np.random.default_rng(camera), poses[camera], 0.05 * (camera % 2)
        everyone = [truth(act, k, lead) for k, act in enumerate(people or [EIGHT])]
        floor = pose[2] if floors is True else (floors or {}).get(camera)
        floor = None if pose is CEILING and (up is None or up @ pose[2, :3] < 0.98) else floor
        for time, *true in zip(TIMES, *everyone, strict=True):
            ids = np.flatnonzero([sees(camera, who, joints) for who, joints in enumerate(true)])
            joints = moved_points(np.array(true)[ids], np.linalg.inv(pose))
            joints *= 1 + bias / np.linalg.norm(joints, axis=2, keepdims=True)
            joints = joints[:, BODY.mirrored] if rng.random() < 0.2 else joints
            joints += rng.normal(0, 0.015, joints.shape)
            yield (
                time,
                View(joints, np.full((len(ids), 15), 0.9), ids * (-1) ** camera, None, floor),
            )

    return "abcd"[: len(poses)], film


def assert_placed(found, true, metres=0.03, degrees=1.0):
    """Level and height count as they are; the rest, against the first camera."""
    found, true = np.array(found), np.array(true)
    assert np.allclose(found[0, :2, 3], 0, atol=1e-5) and abs(found[0, 1, 2]) < 1e-5
    assert np.abs(found[:, 2, 3] - true[:, 2, 3]).max() < metres
    assert np.abs(found[:, 2, :3] - true[:, 2, :3]).max() < np.radians(degrees)
    wrong = np.linalg.inv(true) @ true[0] @ np.linalg.inv(found[0]) @ found
    assert np.linalg.norm(wrong[:, :3, 3], axis=1).max() < metres
    assert np.degrees(Rotation.from_matrix(wrong[:, :3, :3]).magnitude()).max() < degrees


def test_opposed_cameras_and_a_ceiling_with_biased_joints_and_a_second_person():
    poses = [WALLS[0], WALLS[2], CEILING]
    found = calibrate(*filming(poses, [EIGHT, AROUND], bias=-0.04))
    assert_placed([one.pose for one in found], poses, 0.015, 0.2)
    assert [one.lead for one in found] == pytest.approx([0, 0.05, 0], abs=0.005)
    assert all(one.sees_floor and 0.02 < one.error < 0.07 for one in found)


def test_a_chain_of_cameras_of_which_one_takes_a_table_for_the_floor():
    def sees(camera, who, joints):
        return (joints[2, 0] < 0, True, joints[2, 0] > 0)[camera]

    floors = {0: WALLS[0][2], 1: WALLS[1][2] - (0, 0, 0, 0.7)}
    found = calibrate(*filming(WALLS[:3], floors=floors, sees=sees))
    assert_placed([one.pose for one in found], WALLS[:3])
    assert [one.sees_floor for one in found] == [True, False, False]


def test_without_a_floor_the_walker_levels_the_room():
    found = calibrate(*filming(WALLS[:2], floors=False))
    assert_placed([one.pose for one in found], WALLS[:2], 0.06, 1.5)


@pytest.mark.parametrize(
    ("third_sees", "cause"),
    [
        (lambda who, joints: False, "place c: nobody was found"),
        (lambda who, joints: who == 0 and np.hypot(*joints[2, :2]) < 0.3, "place c: too little"),
        (lambda who, joints: who == 1, "place c: too little"),
    ],
)
def test_a_camera_that_shares_too_little_is_refused_by_name(third_sees, cause):
    def sees(camera, who, joints):
        return third_sees(who, joints) if camera == 2 else who == 0

    with pytest.raises(ForestwalkError, match=cause):
        calibrate(*filming(WALLS[:3], [EIGHT, AROUND], sees=sees))


def test_recordings_of_different_times_are_refused():
    names, film = filming(WALLS[:2])
    with pytest.raises(ForestwalkError, match=r"place a, b: .*clocks"):
        calibrate(names, lambda k, up: [(time + 60 * k, view) for time, view in film(k, up)])


@pytest.fixture(scope="module")
def walk():
    """Two opposed cameras, and their frames."""
    stations = ring(2)
    studio = Studio(stations, [stroll([(0, 0), (1, 1), (1, -1), (0, 0), (-1, 1), (-1, -1)], 1.2)])
    frames = [[], []]
    for time in np.arange(0, 10, 1 / 8):
        for own, one in zip(frames, stations, strict=True):
            own.append(Frame(studio.depth(one, time), one.camera, START + round(time * 1e9)))
    return [one.pose for one in stations], frames


def test_the_command_on_one_bag(walk, tmp_path, capsys):
    (poses, frames), messages = walk, []
    for name, own in zip(("left", "right"), frames, strict=True):
        own = [frame._replace(frame_id=f"{name}_optical") for frame in own]
        messages += images(own, f"/cell/{name}/depth") + infos(own, f"/cell/{name}/camera_info")
    messages.append(("/tf_static", START, tf(link("left_link", "left_optical", 0, CEILING))))
    output = tmp_path / "cameras.yaml"
    command = ["calibrate", str(write_bag(tmp_path / "bag", messages)), "-o", str(output)]
    assert main(command) == 0 and "right" in capsys.readouterr().out
    left, right = load_rig(output).cameras
    assert left[:3] == ("left", "/cell/left/depth", "left_optical")
    assert [one.static_transform()[0] for one in (left, right)] == ["left_link", "right_optical"]
    assert np.allclose(left.mount[1] @ CEILING, left.pose, atol=1e-4)
    assert_placed([left.pose, right.pose], poses, 0.05)  # a third of the time that is advised
    with Image.open(output.with_suffix(".png")) as picture:
        assert len(picture.getcolors(10**5)) > 4
    assert main(command) == 1 and "exists" in capsys.readouterr().err


def test_the_command_on_a_bag_for_each_camera(walk, tmp_path, capsys):
    bags = [
        str(write_bag(tmp_path / name, images(own[:40]) + infos(own[:40])))
        for name, own in zip(("door", "2"), walk[1], strict=True)
    ]
    output = ["-o", str(tmp_path / "cell.yaml"), "--frame", "cell"]
    assert main(["calibrate", bags[0], *output]) == 1 and "one camera" in capsys.readouterr().err
    assert main(["calibrate", *bags, *output]) == 0
    rig = load_rig(tmp_path / "cell.yaml")
    frames = [camera.static_transform()[0] for camera in rig.cameras]
    assert rig.frame == "cell" and frames == ["door_optical_frame", "camera_2_optical_frame"]
    assert_placed([camera.pose for camera in rig.cameras], walk[0], 0.1)
