"""The topics that a robot acts on, as `run` writes them."""

import dataclasses
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from recorded import read_back
from rosbags.highlevel import AnyReader
from scipy.ndimage import binary_dilation
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, Camera, ForestwalkError, Person, PoseEstimator, id_mask
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.person import Pointing
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.messages.outputs import TOPICS, Outputs, messages
from forestwalk_ros.messages.people_cloud import read_people
from forestwalk_ros.messages.removal import without_people
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.recordings.bag_writer import classes, write_depth_bag
from forestwalk_ros.recordings.storage import typestore
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room
from forestwalk_ros.tracking.primary import Primary

CAMERA = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)
FLOOR = np.array([0, -1.0, 0, 1])
TO_MAP = np.array([[0, 0, 1, 5], [-1, 0, 0, 2], [0, -1, 0, 1], [0, 0, 0, 1.0]])
# RIHS01 hashes of the published .msg files: vision_msgs' ROS 2 branch, and hri_msgs 2.0.0.
HASHES = {
    "hri_msgs/msg/IdsList": "7e0812d1ac945c98",
    "hri_msgs/msg/NormalizedRegionOfInterest2D": "2e50c93f1ca166ee",
    "hri_msgs/msg/Skeleton2D": "1cb61f012db6ca43",
    "hri_msgs/msg/BodyPosture": "fa4258f18cc616a9",
    "hri_msgs/msg/Gesture": "fbf9f3c4cb8a64e6",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c",
}


@cache
def room():
    """Depth, the people's true pixels, and those who are found."""
    actors = [Actor(-0.8, 2.8, pose="right_arm_up"), Actor(0.6, 3.2, 20, "t_pose", 1)]
    options = {"wall": 3.8, "boxes": [Box(-1.6, 2.8, 0.4, 0.6, 0.4)]}
    depth, empty = (render_room(some, CAMERA, **options)[0] for some in (actors, []))
    return depth, depth != empty, PoseEstimator().detect(depth, CAMERA)


def someone(number=1, **fields):
    rng = np.random.default_rng(number)
    joints, turns = rng.normal(size=(15, 3)), Rotation.random(15, random_state=number).as_quat()
    covariance = np.cov(rng.normal(size=(3, 9)))
    moving = {"velocity": rng.normal(size=3), "covariance": covariance, "score": 0.75}
    return Person(joints, rng.random(15), turns, number, **moving | fields)


def sent(people, depth=None, primary=None, **frame):
    """By topic, each message after a trip through its bytes."""
    result = Outputs(classes(), BODY, primary).advance(7, "eye", depth, CAMERA, people, **frame)
    return {topic: read_back(one) for topic, one in messages(result, TOPICS)}


def xyz(vector, names="xyz"):
    return np.array([getattr(vector, name) for name in names])


def axes(pose):
    return Rotation.from_quat(xyz(pose.orientation, "xyzw")).as_matrix().T


def test_our_definitions_are_the_published_ones():
    classes()
    assert {name: typestore().hash_rihs01(name)[7:23] for name in HASHES} == HASHES


def test_people_come_back_whole_from_their_cloud_in_the_target_frame():
    ray = Pointing("right", np.ones(3), np.array([0, 0.6, 0.8]), np.arange(3.0))
    people = [
        someone(3, posture="lying", gestures=("right_hand_raised", "waving"), floor=FLOOR),
        someone(2**31 - 1, posture="sitting", pointing=ray),
        someone(9, pointing=Pointing("left", *ray[1:3])),
    ]
    cloud = sent(people, primary=Primary(primary_id=9), target=("map", TO_MAP))["people"]
    assert (cloud.header.frame_id, cloud.height, cloud.width) == ("map", 1, 3)
    codes = read_cloud(cloud)[0][["posture", "gestures", "pointing", "primary"]].tolist()
    assert codes == [(4, 6, 0, 0), (2, 0, 2, 0), (0, 0, 1, 1)]

    def check(found, true):
        if isinstance(true, tuple):
            for pair in zip(found, true, strict=True):
                check(*pair)
        else:
            assert found == (
                true if true is None or isinstance(true, str) else pytest.approx(true, abs=1e-5)
            )

    for found, person in zip(read_people(cloud), people, strict=True):
        check(dataclasses.astuple(found), dataclasses.astuple(person.moved(TO_MAP)))
        assert found.id == person.id
    assert read_people(sent([])["people"]) == []


def test_another_cloud_or_a_faulty_one_is_refused():
    with pytest.raises(ForestwalkError, match="no cloud of people: it has no field 'vx'"):
        read_people(sent([someone()])["skeletons"])
    with pytest.raises(ForestwalkError, match="vx is not finite"):
        read_people(sent([someone(velocity=np.full(3, np.nan))])["people"])


@given(st.binary(min_size=1, max_size=40), st.integers(0, 600))
def test_damaged_bytes_give_a_finite_person_or_our_error(damage, at):
    cloud = classes().PointCloud2(**{k: v for k, v in vars(one_cloud()).items() if k[0] != "_"})
    cloud.data = cloud.data.copy()
    cloud.data[at : at + len(damage)] = list(damage)
    try:
        (person,) = read_people(cloud)
    except ForestwalkError:
        return
    assert np.isfinite([*person.joints.flat, *person.position, person.score]).all()


@cache
def one_cloud():
    return sent([someone()])["people"]


def test_a_detection_and_the_primary_pose_hold_the_persons_state():
    people = [someone(4), someone(5)]
    found = sent(people, primary=Primary(primary_id=5), target=("map", TO_MAP))
    person, detection = people[1].moved(TO_MAP), found["detections"].detections[1]
    (result,) = detection.results
    assert (detection.id, result.hypothesis.class_id) == ("5", "person")
    assert result.hypothesis.score == 0.75 and detection.header.frame_id == "map"
    np.testing.assert_allclose(result.pose.covariance.reshape(6, 6)[:3, :3], person.covariance)
    np.testing.assert_allclose(xyz(detection.bbox.center.position), person.box.centre)
    np.testing.assert_allclose(xyz(detection.bbox.size), person.box.size)
    for pose in (result.pose.pose, found["primary"].pose):
        np.testing.assert_allclose(xyz(pose.position), person.position)
        np.testing.assert_allclose(axes(pose)[::2], [person.heading, (0, 0, 1)], atol=1e-6)
    assert (found["primary"].header.frame_id, found["primary_status"].data) == ("map", "tracked")
    np.testing.assert_allclose(xyz(found["joints"].poses[0].position), person.joints[0], 1e-6)


def test_nobody_stands_in_for_a_chosen_person():
    found = sent([someone(4)], primary=Primary(primary_id=5))
    assert "primary" not in found and "floor" not in found
    assert (found["primary_status"].data, found["joints"].poses) == ("waiting", [])


@given(arrays(float, 3, elements=st.floats(-1, 1)).filter(lambda v: v @ v > 0.01))
@example(np.array([0, 0, -1.0]))
def test_the_floors_pose_lies_beneath_the_camera_with_z_up(normal):
    normal = normal / np.linalg.norm(normal)
    pose = sent([], floor=np.r_[normal, 1.5])["floor"].pose
    np.testing.assert_allclose([axes(pose)[2], xyz(pose.position) / -1.5], [normal] * 2, atol=1e-5)


def test_the_floor_moves_into_the_target_frame():
    pose = sent([], floor=FLOOR + np.eye(4)[3], target=("map", TO_MAP))["floor"].pose
    np.testing.assert_allclose([xyz(pose.position), axes(pose)[2]], [(0, 0, -1), (0, 0, 1)])


def test_markers_name_a_person_show_their_velocity_and_fade_doubtful_joints():
    ray = Pointing("left", np.ones(3), np.array([0, 0.6, 0.8]), np.arange(3.0))
    person = someone(12, posture="sitting", gestures=("waving",), pointing=ray)
    person.confidence[:] = [name != "left_wrist" for name in JOINTS]
    shown = {marker.ns: marker for marker in sent([person])["markers"].markers}
    assert (shown["label"].type, shown["label"].text) == (9, "12 sitting waving")
    assert 0 < person.joints[:, 1].min() - shown["label"].pose.position.y < 0.3
    tail, tip = map(xyz, shown["velocity"].points)
    np.testing.assert_allclose([tail, tip - tail], [person.position, person.velocity])
    np.testing.assert_allclose([*map(xyz, shown["pointing"].points)], [ray.origin, ray.on_floor])
    for name, joints in (("joints", [7]), ("bones", [5, 7])):
        drawn = zip(shown[name].points, shown[name].colors, strict=True)
        faint = [xyz(point) for point, colour in drawn if colour.a < 0.5]
        np.testing.assert_allclose(faint, person.joints[joints])


def test_ros4hri_has_each_body_in_the_image_and_in_tf():
    depth, is_person, people = room()
    people = [dataclasses.replace(people[0], posture="lying"), people[1]]
    found = sent(people, depth, target=("map", TO_MAP))
    assert found["/humans/bodies/tracked"].ids == ["p0", "p1"]
    assert {"body_p0", "body_p1"} <= {one.child_frame_id for one in found["/tf"].transforms}
    roi, crop, points, posture = (
        found[f"/humans/bodies/p0/{name}"] for name in ("roi", "cropped", "skeleton2d", "posture")
    )
    assert posture.posture == posture.LAYING == 4
    corners = np.rint(xyz(roi, ["xmin", "ymin", "xmax", "ymax"]) * ((320, 240) * 2)).astype(int)
    rows, columns = np.nonzero(is_person[:, :125])
    assert corners == pytest.approx([min(columns), min(rows), max(columns), max(rows)], abs=6)
    left, top, right, bottom = corners
    assert crop.data.tobytes() == depth[top:bottom, left:right].tobytes()
    assert (crop.header.frame_id, crop.height, crop.encoding) == ("eye", bottom - top, "16UC1")
    for index, name in ((1, "chest"), (4, "right_wrist"), (11, "left_hip"), (13, "left_ankle")):
        point, joint = points.skeleton[index], JOINTS.index(name)
        pixel = CAMERA.project(people[0].joints[joint]) + 0.5
        assert (320 * point.x, 240 * point.y) == pytest.approx(pixel, abs=0.01)
        assert point.c == people[0].confidence[joint]
    assert [points.skeleton[index].c for index in (0, 14, 15, 16, 17)] == [0] * 5


def test_keypoints_outside_the_image_or_behind_the_camera_stay_in_range():
    points = sent([someone()], room()[0])["/humans/bodies/p0/skeleton2d"].skeleton
    assert all(0 <= p.x <= 1 and 0 <= p.y <= 1 for p in points)
    assert all(p.c == 0 for p in points if {p.x, p.y} & {0, 1})


def test_ros4hri_takes_one_gesture():
    left, right = "left_hand_raised", "right_hand_raised"
    for gestures, code in {
        (): 0,
        (left,): 3,
        (right,): 4,
        (left, right): 5,
        (left, "waving"): 6,
    }.items():
        assert sent([someone(gestures=gestures)])["/humans/bodies/p0/gesture"].gesture == code


def test_people_go_from_the_depth_and_the_room_stays():
    depth, is_person, people = room()
    found = sent(people, depth)
    result = found["depth_without_people"].data.view("<u2").reshape(depth.shape)
    assert np.mean(result[is_person] > 0) < 0.005
    assert ((result == depth) | (result == 0)).all()
    is_room = (
        ~binary_dilation(is_person | (id_mask(people, depth) > 0), iterations=4)
        & (np.arange(240) < 185)[:, None]
    )
    assert (result == depth)[is_room].all()  # above the feet, which take some floor along
    assert found["camera_info"].k.tolist() == CAMERA.matrix.ravel().tolist()
    assert found["camera_info"].header == found["depth_without_people"].header
    metres = without_people(depth / np.float32(1000), CAMERA, people, BODY)
    assert np.mean(np.isnan(metres) != (result == 0)) < 1e-3


def test_an_overlooked_forearm_and_flying_pixels_go_too():
    depth, is_person, people = room()
    person = people[1]
    elbow = CAMERA.project(person.joints[JOINTS.index("left_elbow")]).astype(int)
    is_forearm = is_person & (np.arange(320) > elbow[0])
    own = person.evidence.cut_out(depth) * ~is_forearm
    person = dataclasses.replace(person, evidence=person.evidence._replace(cut_out=lambda _: own))
    is_flying = binary_dilation(own > 0) & (depth == 3800)
    result = without_people(np.where(is_flying, 3550, depth), CAMERA, [person], BODY)
    assert is_forearm.sum() > 100 and is_flying.sum() > 100
    assert not result[is_forearm | is_flying].any()


def test_run_writes_them_all_into_a_bag_that_describes_itself(tmp_path):
    depth = room()[0]
    write_depth_bag(tmp_path / "in", [(depth, CAMERA, 10**9 + k * 10**8) for k in range(2)])
    names = "people,detections,primary,primary_status,floor,depth_without_people,humans"
    options = ["-o", str(tmp_path / "out"), "--topics", names, "--primary-id", "2"]
    assert main(["run", str(tmp_path / "in"), *options]) == 0
    with AnyReader([tmp_path / "out"]) as bag:
        last = {on.topic: bag.deserialize(data, on.msgtype) for on, _, data in bag.messages()}
    assert [person.posture for person in read_people(last["/forestwalk/people"])] == [
        "standing"
    ] * 2
    assert last["/forestwalk/primary"].pose.position.x == pytest.approx(0.6, abs=0.1)
    assert last["/forestwalk/floor"].pose.position.y == pytest.approx(1, abs=0.03)
    assert [one.id for one in last["/forestwalk/detections"].detections] == ["1", "2"]
    assert last["/humans/bodies/p0/gesture"].gesture == 4
    assert {"/tf", "/forestwalk/camera_info", "/forestwalk/depth_without_people"} <= set(last)
