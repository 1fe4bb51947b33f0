"""Naming what is wrong with a camera's set-up."""

from dataclasses import replace

import numpy as np
import pytest
from frames import QVGA, cut_out
from rosbags.highlevel import AnyReader

from forestwalk_ros import Camera, PoseEstimator
from forestwalk_ros.diagnosis import Diagnosis
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.places.scenes import Actor, render_room, walking
from forestwalk_ros.synthetic.rotations import X, Y, turn

WIDE = replace(QVGA, fx=210.0, fy=210.0)


def fault(depth, camera=QVGA, **more):
    return Diagnosis(PoseEstimator()).check(depth, camera, **more)


@pytest.mark.parametrize(
    ("kind", "unit"),
    [(np.float32, 0.001), (np.float32, 0.01), *((np.uint16, unit) for unit in (2e-4, 1e-4, 0.01))],
)
def test_a_wrong_unit_is_named_with_the_right_one(kind, unit):
    for depth in (cut_out(QVGA)[0], render_room([Actor()], QVGA)[0]):
        said = fault((depth * (0.001 / unit)).astype(kind))
        assert "depth_scale" in said and f"{unit:g}" in said.partition("such as")[2]


def test_the_cure_allows_for_the_scale_that_was_applied():
    assert fault(cut_out(QVGA)[0] * np.float32(0.01), depth_scale=0.01).endswith("such as 0.001")


@pytest.mark.parametrize("roll", [90, -90, 180])
def test_a_turned_camera_is_named_with_its_roll_until_that_is_given(roll):
    rolled, diagnosis = replace(WIDE, roll=roll), Diagnosis(PoseEstimator())
    depth, empty = (render_room(actors, rolled)[0] for actors in ([Actor(distance=3.0)], []))
    assert f"set roll to {roll}," in diagnosis.check(depth, WIDE) == diagnosis.check(empty, WIDE)
    assert diagnosis.check(depth, rolled) == fault(depth, WIDE, up=rolled.up) == ""


def test_a_handstand_is_no_fault_once_somebody_has_stood_upright():
    depth, diagnosis = cut_out(QVGA, distance=3.0)[0], Diagnosis(PoseEstimator())
    assert diagnosis.check(depth, QVGA) == diagnosis.check(depth[::-1, ::-1], QVGA) == ""


@pytest.mark.parametrize("change", [{"fx": 138, "fy": 138, "cx": 80, "cy": 60}, {"fx": 3.6}])
def test_a_calibration_of_another_size_or_unit_is_suspect(change):
    assert "calibration is suspect" in fault(cut_out(QVGA)[0], replace(QVGA, **change))


def test_a_cropped_image_may_be_off_centre():
    depth = cut_out(QVGA, distance=3.0)[0][:, :200]
    assert fault(depth, replace(QVGA, width=200), is_cropped=True) == ""


def test_an_image_without_readings_is_named():
    assert "no depth between" in fault(np.full((240, 320), np.nan))


def test_sound_real_clips_have_no_fault(shared):
    data = shared / "data"
    for path in [*data.glob("*rooms/*.npz"), *data.glob("eval/sa_*"), *data.glob("utd*/*_a2[34]*")]:
        diagnosis = Diagnosis(PoseEstimator())
        for frame in list(Clip(path))[::10]:
            assert diagnosis.check(frame.depth, frame.camera) == "", path.name


def test_a_real_robots_camera_on_its_side_is_named(shared):
    with AnyReader([shared / "data/bags/spot_raw.bag"]) as bag:
        ((connection, _, raw),) = (one for one in bag.messages() if "depth" in one[0].topic)
        depth = bag.deserialize(raw, connection.msgtype).data.view("<u2").reshape(240, 424)
    assert "set roll to 90," in fault(depth, Camera(424, 240, 215, 215, 212, 120))


@pytest.mark.parametrize("yaw", [90, -90])
def test_someone_who_lies_across_the_view_is_no_turned_camera(yaw):
    lying = walking(0.0)._replace(pelvis=(turn(X, -90.0) @ turn(Y, -float(yaw)))[None])
    depth, _ = render_room([Actor(0, 2.8, yaw, lying)], QVGA, camera_height=1.2, pitch=18, seed=0)
    assert len(PoseEstimator().detect(depth, QVGA)) == 1 and fault(depth) == ""


def test_a_lens_that_is_covered_later_is_named():
    depth, diagnosis = cut_out(QVGA, distance=3.0)[0], Diagnosis(PoseEstimator())
    assert diagnosis.check(depth, QVGA) == ""
    assert "no depth between" in diagnosis.check(0 * depth, QVGA)
