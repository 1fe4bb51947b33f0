"""The output builders with the classes of bags, and the lending of TF names."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import built, read_back
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from forestwalk_ros import Camera, ForestwalkError, Person, PoseEstimator, Primary
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.messages.body_frames import MAX_NAMES, BodyNames, link_name
from forestwalk_ros.messages.classes import bag_classes
from forestwalk_ros.messages.outputs import OUTPUTS, TF, TOPICS, Outputs, messages
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.messages.transforms import TransformBuffer
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)
SECOND = 10**9
HUMBLE = get_typestore(Stores.ROS2_HUMBLE)


@cache
def humble_classes():
    return bag_classes(HUMBLE)


def someone(person_id, count=15, speed=0):
    joints = np.arange(3 * count, dtype=np.float32).reshape(-1, 3) + person_id % 7
    turns = np.tile(np.float32([0, 0, 0, 1]), (count, 1))
    return Person(joints, np.ones(count), turns, person_id, velocity=np.eye(3)[0] * speed)


@pytest.mark.parametrize("store", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
@pytest.mark.parametrize("actors", [[], [Actor(x=-0.7), Actor(x=0.7)]])
def test_every_output_survives_a_bag(store, actors):
    types = get_typestore(store)
    depth, _ = render_room(actors, CAMERA)
    people = PoseEstimator().detect(depth, CAMERA)
    outputs = Outputs(bag_classes(types), BODY)
    result = outputs.advance(
        5 * SECOND + 7, "eye", depth, CAMERA, people, floor=np.array([0, -1.0, 0, 1])
    )
    read = {name: read_back(sent, types) for name, sent in messages(result, TOPICS)}
    assert all(
        read[name].__msgtype__ == OUTPUTS[name].message_type for name in OUTPUTS & read.keys()
    )
    assert OUTPUTS.keys() - read.keys() == (set() if actors else {"primary"})
    assert len([name for name in read if name.startswith("/humans/")]) == 1 + 5 * len(actors)
    cloud = read_cloud(read["skeletons"])
    assert cloud.shape == (len(actors), 15)
    assert cloud["z"].tolist() == [person.joints[:, 2].tolist() for person in people]
    assert (read["mask"].header.stamp.sec, read["mask"].header.stamp.nanosec) == (5, 7)
    assert len(read["joints"].poses) == 15 * bool(actors)
    assert [one.pose.orientation.w for one in read["markers"].markers] == [1] * 3 * len(actors)


@given(st.lists(st.lists(st.integers(1, 2**31 - 1) | st.integers(1, 4), unique=True, max_size=4)))
def test_a_viewer_shows_exactly_who_is_there_and_the_primary_is_kept(frames):
    outputs, viewer, primary = Outputs(humble_classes(), BODY), set(), None
    for number, ids in enumerate(frames):
        people = [someone(who, speed=number % 2) for who in ids]
        result = outputs.advance(0, "eye", None, CAMERA, people)
        sent = built(OUTPUTS["markers"], result).markers
        assert len({(marker.ns, marker.id) for marker in sent}) == len(sent)
        for marker in sent:
            (viewer.remove if marker.action == 2 else viewer.add)((marker.ns, marker.id))
        names = ["joints", "bones", "label"] + ["velocity"] * (number % 2)
        assert viewer == {(name, who) for name in names for who in ids}
        assert read_cloud(built(OUTPUTS["skeletons"], result))["id"][:, 0].tolist() == ids
        primary = primary if primary in ids else next(iter(ids), None)
        assert result.featured == (ids.index(primary) if ids else None)


@settings(max_examples=25)
@given(st.text(max_size=9), st.lists(st.integers(1, 2**31 - 1), unique=True, max_size=3))
def test_our_bytes_are_those_that_a_library_writes(frame_id, ids):
    outputs = Outputs(humble_classes(), BODY)
    outputs.advance(0, frame_id, None, CAMERA, [someone(5)])  # whose markers are then deleted
    outputs.primary = Primary()
    doubtful = [replace(someone(who, speed=who % 2), confidence=np.arange(15) / 9) for who in ids]
    result = outputs.advance(2**60 + 1, frame_id, None, CAMERA, doubtful, floor=np.eye(4)[1])
    written = [OUTPUTS[n] for n in ("skeletons", "people", "joints", "floor", "markers", "walks")]
    for kind, build, _ in written + [TF, OUTPUTS["primary"]] * bool(ids):
        ours = build(result)
        theirs = bytes(HUMBLE.serialize_cdr(HUMBLE.deserialize_cdr(ours, kind), kind))
        assert ours in (theirs, theirs + bytes(-len(theirs) % 4))


def test_each_joints_frame_leads_through_the_bodys_to_its_pose():
    person = replace(someone(1), orientations=Rotation.random(15, random_state=0).as_quat())
    result = Outputs(humble_classes(), BODY).advance(7, "eye", None, CAMERA, [person])
    (tf := TransformBuffer()).add(built(TF, result))
    poses = np.array([tf.lookup("eye", f"{link_name(name)}_p0", 7) for name in BODY.names])
    np.testing.assert_allclose(poses[:, :3, 3], person.joints, atol=1e-5)
    turns = Rotation.from_quat(person.orientations).as_matrix()
    np.testing.assert_allclose(poses[:, :3, :3], turns, atol=1e-5)
    np.testing.assert_allclose(tf.lookup("eye", "waist_p0", 7)[:3, 3], person.position, atol=1e-5)


def test_a_skeleton_without_bones_has_no_empty_line_marker():
    outputs = Outputs(humble_classes(), BODY.subset(["head"]))
    result = outputs.advance(0, "eye", None, CAMERA, [someone(1, count=1)])
    assert [marker.ns for marker in built(OUTPUTS["markers"], result).markers] == [
        "joints",
        "label",
    ]


def test_a_cloud_that_is_cut_short_is_refused():
    outputs = Outputs(humble_classes(), BODY)
    cloud = built(OUTPUTS["skeletons"], outputs.advance(0, "eye", None, CAMERA, [someone(1)]))
    cloud.data = cloud.data[:-1]
    with pytest.raises(ForestwalkError, match="does not fit its data"):
        read_cloud(cloud)


def test_500_passers_by_share_a_few_names():
    names = BodyNames()
    numbers = [names.assign([who], who * SECOND)[who] for who in range(1, 501)]
    assert set(numbers) == set(range(11))
    assert max(map(len, (names._holders, names._last_used))) == 11


def test_past_the_last_name_people_go_without():
    names = BodyNames()
    numbers = [names.assign([who], SECOND + who) for who in range(1, 501)]
    assert [*map(len, numbers)] == [1] * MAX_NAMES + [0] * (500 - MAX_NAMES)


@pytest.mark.parametrize("stamp", [lambda _: 0, lambda frame: frame // 30 * SECOND])
def test_names_rest_ten_seconds_of_frames_while_the_stamps_stand_still(stamp):
    names = BodyNames()
    numbers = [names.assign([frame // 90], stamp(frame))[frame // 90] for frame in range(9000)]
    assert set(numbers) == set(range(5))  # at 3 s a person, the sixth finds the first name rested


@given(
    st.lists(st.tuples(st.sets(st.integers(1, 6)), st.integers(-20, 12).filter(bool)), max_size=40)
)
def test_a_name_stays_with_its_person_and_rests_ten_seconds(frames):
    names, stamp, elapsed, last_use = BodyNames(), 1000, 0, {}
    for ids, step in frames:
        stamp, elapsed = stamp + step, elapsed + max(step, 0)
        numbers = names.assign(sorted(ids), stamp * SECOND)
        assert len(set(numbers.values())) == len(ids)
        for number, (who, _) in last_use.items():
            assert numbers.get(who, number) == number
        for who, number in numbers.items():
            holder, used = last_use.get(number, (who, elapsed))
            assert holder == who or elapsed - used >= 10
            last_use[number] = who, elapsed


def test_link_names_follow_rep_155_and_leave_others_alone():
    joints = ["belly", "chest", "left_wrist", "right_knee", "thumb_tip", "left"]
    assert [*map(link_name, joints)] == ["belly", "torso", "l_wrist", "r_knee", "thumb_tip", "left"]
