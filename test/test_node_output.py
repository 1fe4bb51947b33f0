"""What pose_node publishes, over real DDS."""

import json
import os
from contextlib import closing

import numpy as np
import pytest
from live import (
    CAMERA,
    CLASSES,
    FRAME,
    LATCHED,
    RELIABLE,
    Rig,
    as_array,
    empty_room,
    orientations,
    positions,
    scene,
    stamp_of,
)
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, PoseEstimator, Tracker
from forestwalk_ros.core.drawing import draw_people, person_colour
from forestwalk_ros.core.person import id_mask, part_mask
from forestwalk_ros.core.skeleton import BODY, Skeleton
from forestwalk_ros.messages.classes import header
from forestwalk_ros.messages.outputs import OUTPUTS
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.recordings import Frame, open_recording
from forestwalk_ros.ros.health import Health
from forestwalk_ros.ros.local_graph import Peer, stay_on_localhost
from forestwalk_ros.ros.pose_parameters import OutputOptions
from forestwalk_ros.ros.publishers import Publishers
from forestwalk_ros.synthetic.places.scenes import Actor

Marker = CLASSES.Marker
OPTICAL_TO_BODY = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node")) as rig:
        rig.ready().plug().listen(*set(OUTPUTS) - {"detections"})
        yield rig


@pytest.fixture
def rig(node):
    node.calibrate().ask_afresh(empty_room())
    return node


@pytest.fixture
def tf_message():
    return pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs is not installed").TFMessage


def shown(rig, topic="markers"):
    return {(marker.ns, marker.id): marker for marker in rig.answer(topic, rig.stamp).markers}


def points(marker):
    return np.array([as_array(point) for point in marker.points])


def test_the_node_sees_a_skeleton(rig):
    depth, joints = scene()
    assert np.linalg.norm(positions(rig.ask(depth)) - joints, axis=-1).mean() < 0.1


def test_every_output_equals_the_python_interface_and_has_the_images_header(rig):
    tracker = Tracker(PoseEstimator())
    rig.stamp += 100 * 10**9
    for step in range(4):
        depth, _ = scene(Actor(x=-0.6 + 0.02 * step), Actor(x=0.7, distance=3.2, body=1))
        cloud = rig.ask(depth)
        people = tracker.update(depth, CAMERA, rig.stamp / 1e9)
        assert cloud.shape == (2, 15)
        np.testing.assert_array_equal(positions(cloud), [person.joints for person in people])
        np.testing.assert_array_equal(orientations(cloud), [p.orientations for p in people])
        np.testing.assert_array_equal(cloud["confidence"], [p.confidence for p in people])
    ids = cloud["id"][:, 0].tolist()
    assert (ids == cloud["id"].T).all()
    assert cloud.dtype.names == ("x", "y", "z", "confidence", "id", "qx", "qy", "qz", "qw")

    poses = rig.answer("joints", rig.stamp).poses
    np.testing.assert_array_equal([as_array(pose.position) for pose in poses], people[0].joints)
    turns = [as_array(pose.orientation, "xyzw") for pose in poses]
    np.testing.assert_array_equal(turns, people[0].orientations)

    markers, walks = shown(rig), shown(rig, "walks")
    for who, person in zip(ids, people, strict=True):
        spheres, bones = markers["joints", who], markers["bones", who]
        assert (spheres.type, bones.type) == (Marker.SPHERE_LIST, Marker.LINE_LIST)
        np.testing.assert_array_equal(points(spheres), person.joints)
        np.testing.assert_array_equal(points(bones), person.joints[np.ravel(BODY.bones)])
        np.testing.assert_allclose(
            255 * as_array(bones.color, "rgb"), person_colour(who), atol=0.01
        )
        steps = points(walks["walks", who]).reshape(15, -1, 2, 3)
        np.testing.assert_array_equal(steps[:, :, 0], person.paths[:, :-1])
        np.testing.assert_array_equal(steps[:, :, 1], person.paths[:, 1:])

    mask = np.frombuffer(rig.answer("mask", rig.stamp).data, np.uint16).reshape(depth.shape)
    own_mask = id_mask(people, depth)
    for who, person in zip(ids, people, strict=True):
        assert (mask == who).sum() > 1000
        np.testing.assert_array_equal(mask == who, own_mask == person.id)
    colours = np.frombuffer(rig.answer("parts", rig.stamp).data, np.uint8).reshape(-1, 3)
    parts = part_mask(people, depth, CAMERA).ravel()
    assert len(set(parts)) > 20 and not colours[parts == 0].any()
    for part in set(parts) - {0}:
        assert (colours[parts == part] == person_colour(int(part))).all()
    debug = rig.answer("debug_image", rig.stamp)
    picture = np.frombuffer(debug.data, np.uint8).reshape(*depth.shape, 3)
    assert debug.encoding == "rgb8"
    assert (picture == person_colour(ids[0])).all(axis=2).any()
    assert (picture == draw_people(depth, CAMERA, [], BODY)).mean() > 0.9

    headers = [rig.answer(name, rig.stamp) for name in ("skeletons", "joints", "mask", "parts")]
    for message in (*headers, debug, *markers.values(), *walks.values()):
        assert message.header == header(CLASSES, rig.stamp, FRAME)


def test_the_description_is_latched_and_names_columns_and_parents(rig):
    rig.subscribe(CLASSES.String, "forestwalk/skeleton_description", "description", LATCHED)
    rig.wait(lambda: rig.inbox["description"])
    description = json.loads(rig.inbox["description"][0].data)
    assert tuple(joint["name"] for joint in description["joints"]) == JOINTS
    assert Skeleton.from_dict(description) == BODY


def test_an_empty_room_is_answered_and_the_markers_go(rig):
    for _ in range(10):
        ((who, *_),) = rig.ask(scene()[0])["id"]
    room = empty_room()
    assert rig.ask(room).shape == (0, 15)
    assert rig.answer("joints", rig.stamp).poses == []
    assert set(shown(rig)) == {("joints", who), ("bones", who), ("label", who)}
    for marker in (*shown(rig).values(), *shown(rig, "walks").values()):
        assert (marker.action, marker.header.frame_id) == (Marker.DELETE, FRAME)
    assert [len(rig.ask(room)) for _ in range(29)] == [0] * 29
    assert len(rig.ask(np.zeros_like(room))) == 0


def test_ids_colours_and_the_primary_follow_people_who_change_order(rig):
    for step in range(30):
        left = Actor(x=-0.7, distance=2.4 + 0.03 * step)
        cloud = rig.ask(scene(left, Actor(x=0.7, distance=3.3 - 0.03 * step))[0])
        by_side = {bool(person["x"].mean() > 0): int(person["id"][0]) for person in cloud}
        colours = {side: shown(rig)["joints", who].color for side, who in by_side.items()}
        if step == 0:
            first = by_side, colours
        assert (by_side, colours) == first
        assert rig.answer("joints", rig.stamp).poses[2].position.x < 0
    assert cloud["x"][0].mean() > 0  # the nearer is now the other
    (stayer,) = rig.ask(scene(Actor(x=0.7, distance=2.43))[0])
    assert stayer["id"][0] == by_side[True]
    assert shown(rig)["joints", by_side[False]].action == Marker.DELETE
    assert rig.answer("joints", rig.stamp).poses[2].position.x > 0


@pytest.mark.parametrize("actor", [Actor(distance=1.3), Actor(x=1.45)])
def test_someone_cut_off_by_the_edge_gives_nothing_that_rviz_rejects(rig, actor):
    cloud = rig.ask(scene(actor)[0])
    assert len(cloud) == 1
    assert np.isfinite(positions(cloud)).all()
    np.testing.assert_allclose(np.linalg.norm(orientations(cloud), axis=-1), 1, atol=1e-4)
    for marker in (*shown(rig).values(), *shown(rig, "walks").values()):
        assert np.isfinite(points(marker)).all()
        assert marker.text or (marker.points and marker.scale.x > 0)
        assert marker.scale.z > 0 and marker.pose.orientation.w == 1
        assert len(marker.colors) in (0, len(marker.points))
        assert marker.type != Marker.LINE_LIST or len(marker.points) % 2 == 0


def test_cloud_poses_markers_and_tf_agree_on_the_raised_right_hand(rig, tf_message):
    assert rig.set(publish_tf=True).successful
    rig.subscribe(tf_message, "/tf", "tf")
    (person,) = cloud = rig.ask(scene(Actor(pose="right_arm_up"))[0])
    joints = dict(zip(JOINTS, positions(person), strict=True))
    assert joints["right_wrist"][1] < joints["left_wrist"][1] - 0.5
    assert joints["right_wrist"][0] < joints["belly"][0]
    wrist = JOINTS.index("right_wrist")
    pose = rig.answer("joints", rig.stamp).poses[wrist]
    assert (as_array(pose.position) == joints["right_wrist"]).all()
    assert (points(shown(rig)["joints", cloud["id"][0, 0]])[wrist] == joints["right_wrist"]).all()

    body_id = f"{rig.namespace[1:]}_p0"
    frames = {tf.child_frame_id: tf for tf in rig.answer("tf", rig.stamp).transforms}
    limbs = [f"{s}_{j}" for s in "lr" for j in "shoulder elbow wrist hip knee ankle".split()]  # noqa: SIM905
    trunk = ["body", "waist", "belly", "torso", "head"]
    assert set(frames) == {f"{name}_{body_id}" for name in trunk + limbs}
    body, hand = frames[f"body_{body_id}"], frames[f"r_wrist_{body_id}"]
    assert (body.header.frame_id, hand.header.frame_id) == (FRAME, body.child_frame_id)
    origin = as_array(body.transform.translation)
    turn = Rotation.from_quat(as_array(body.transform.rotation, "xyzw"))
    np.testing.assert_allclose(origin, (joints["left_hip"] + joints["right_hip"]) / 2, atol=1e-5)
    assert turn.apply([1, 0, 0])[2] < -0.9  # out of the front, at the camera
    assert turn.apply([0, 0, 1])[1] < -0.9  # towards the head
    for link, at in {
        "r_wrist": joints["right_wrist"],
        "belly": joints["belly"],
        "waist": origin,
    }.items():
        offset = as_array(frames[f"{link}_{body_id}"].transform.translation)
        np.testing.assert_allclose(origin + turn.apply(offset), at, atol=1e-5)
    hand_turn = turn * Rotation.from_quat(as_array(hand.transform.rotation, "xyzw"))
    assert (hand_turn.inv() * Rotation.from_quat(orientations(person)[wrist])).magnitude() < 1e-4
    assert rig.status().values["body_ids"] == f"{cloud['id'][0, 0]}: {body_id}"

    last = rig.stamp
    rig.ask(empty_room())
    assert rig.set(publish_tf=False).successful
    assert stamp_of(rig.inbox["tf"][-1]) == last


@pytest.mark.parametrize(
    "stamp",
    [lambda _: 0, lambda frame: (7 + frame // 10) * 10**9],
    ids=["zero", "whole seconds"],
)
def test_a_wave_is_followed_on_every_topic_while_the_stamps_stand_still(rig, tf_message, stamp):
    assert rig.set(publish_tf=True).successful
    rig.subscribe(tf_message, "/tf", "tf")
    rig.inbox["tf"].clear()
    clouds = []
    for frame in range(20):
        depth, _ = scene(Actor(pose="right_arm_up")) if frame > 4 else scene()
        clouds.append(rig.ask(rig.image(depth, header=header(CLASSES, stamp(frame), FRAME))))
    assert len({cloud["id"][0, 0] for cloud in clouds}) == 1
    first, *_, last = (cloud["y"][0, JOINTS.index("right_wrist")] for cloud in clouds)
    assert first - last > 0.7
    assert rig.status(lambda status: "stamps do not advance" in status.message).level == 1
    assert "stamps do not advance" in rig.log
    rig.wait(lambda: len(rig.inbox["tf"]) == 20)
    assert [*map(stamp_of, rig.inbox["tf"])] == [*map(stamp, range(20))]
    assert len({message.transforms[0].child_frame_id for message in rig.inbox["tf"]}) == 1
    assert rig.set(publish_tf=False).successful
    for _ in range(3):
        rig.ask(scene()[0])
    rig.status(lambda status: status.level == 0)


def test_500_passers_by_leave_a_bounded_set_of_tf_frames(tmp_path, tf_message):
    # They all look alike, so a longer memory would take them for one.
    with Rig(tmp_path, {"publish_tf": True, "preset": "fast", "id_memory": 1.5}) as rig:
        rig.ready().plug().calibrate().subscribe(tf_message, "/tf", "tf")
        ids = set()
        for _ in range(500):
            rig.stamp += 3 * 10**9
            ids.add(rig.ask(scene()[0])["id"][0, 0])
        rig.wait(lambda: len(rig.inbox["tf"]) == 500)
    assert len(ids) == 500
    frames = {tf.child_frame_id for message in rig.inbox["tf"] for tf in message.transforms}
    assert len(frames) == 4 * 17  # at 3 s a person, the fifth finds the first name rested


def test_nothing_is_built_for_a_topic_without_subscribers(monkeypatch):
    built = []
    for name, output in OUTPUTS.items():

        def counting(result, name=name, build=output.build):
            built.append(name)
            return build(result)

        monkeypatch.setitem(OUTPUTS, name, output._replace(build=counting))
    stay_on_localhost()
    with closing(Peer("forestwalk", f"/unheard_{os.getpid()}")) as peer:
        publishers = Publishers(peer.node, Health(print))
        publishers.apply(BODY, OutputOptions())
        frame = Frame(scene()[0], CAMERA, 1, FRAME)
        people = PoseEstimator().detect(frame.depth, CAMERA)
        publishers.publish(frame, people)
        assert built == []
        peer.node.create_subscription(CLASSES.Image, "~/mask", lambda _: None, 1)
        assert peer.wait(lambda: publishers.publish(frame, people) or built, 30)
        assert built == ["mask"]


def test_target_frame_at_the_images_stamp_through_late_tf_and_a_loop(rig, tf_message):
    def transform(stamp, parent, child, x, z, turn):
        stamped = CLASSES.TransformStamped(header=header(CLASSES, stamp, parent))
        stamped.child_frame_id = child
        stamped.transform.translation = CLASSES.Vector3(x=float(x), z=float(z))
        stamped.transform.rotation = CLASSES.Quaternion(**dict(zip("xyzw", turn, strict=True)))
        return tf_message(transforms=[stamped])

    def drive(stamp, x):
        moving.publish(transform(stamp, "odom", "base", x, 0, [0.0, 0.0, 0.0, 1.0]))

    depth, _ = scene()
    plain = rig.ask_afresh(depth)
    moving = rig.node.create_publisher(tf_message, "/tf", RELIABLE)
    static = rig.node.create_publisher(tf_message, "/tf_static", LATCHED)
    static.publish(transform(0, "base", FRAME, 0, 1, OPTICAL_TO_BODY.as_quat().tolist()))
    assert rig.set(target_frame="odom").successful
    rig.wait(static.get_subscription_count)
    rig.inbox["skeletons"].clear()
    rig.images.publish(rig.image(depth))
    message = rig.status(lambda status: "no transform" in status.message).message
    assert f"from '{FRAME}' to 'odom'" in message and message in rig.log
    assert not rig.inbox["skeletons"]

    for jump, x in [(10**11, 4.0), (-(10**9), 7.0)]:  # on, then back as a looping bag does
        rig.stamp += jump
        if jump < 0:
            rig.images.publish(rig.image(empty_room()))
            rig.peer.idle(0.1)
        image = rig.image(depth)
        drive(rig.stamp - 10**7, x - 0.5)
        rig.images.publish(image)
        rig.peer.idle(0.05)
        drive(rig.stamp + 10**7, x + 0.5)  # the image has had to wait for this one
        assert rig.answer("skeletons", rig.stamp).header.frame_id == "odom"
        cloud = read_cloud(rig.answer("skeletons", rig.stamp))
        moved = OPTICAL_TO_BODY.apply(positions(plain)[0]) + np.array([x, 0, 1])
        np.testing.assert_allclose(positions(cloud)[0], moved, atol=1e-4)
    turns = OPTICAL_TO_BODY * Rotation.from_quat(orientations(plain)[0])
    assert (turns.inv() * Rotation.from_quat(orientations(cloud)[0])).magnitude().max() < 1e-3
    who = cloud["id"][0, 0]
    assert shown(rig)["joints", who].header.frame_id == "odom"
    assert np.abs(points(shown(rig, "walks")["walks", who]) - moved[2]).max() < 2
    assert rig.answer("mask", rig.stamp).header.frame_id == FRAME
    assert rig.set(target_frame="").successful


def test_diagnostics_give_rate_time_and_people(rig):
    rig.status()
    rig.ask(scene()[0])
    values = rig.status(lambda status: status.values["people"] == "1").values
    assert float(values["rate_hz"]) > 0
    assert 0 < float(values["frame_ms"]) <= float(values["frame_ms_max"])
    assert rig.statuses[-1][:2] == (0, "tracking")


@pytest.mark.parametrize("clip", ["ur_fall_01", "realsense_two_people_sofa"])
def test_real_rooms_give_the_python_interfaces_people(rig, shared, clip):
    tracker = Tracker(PoseEstimator())
    frames = list(open_recording(shared / f"data/rooms/{clip}.npz"))
    rig.calibrate(frames[0].camera)
    start, peopled = rig.stamp + 10**11, 0
    for frame in frames:
        rig.stamp = start + frame.stamp_ns
        cloud = rig.ask(frame.depth)
        people = tracker.update(frame.depth, frame.camera, rig.stamp / 1e9)
        assert positions(cloud).tolist() == [person.joints.tolist() for person in people]
        peopled += len(cloud) > 0
    assert peopled >= 0.8 * len(frames)
