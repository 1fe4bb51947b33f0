"""The primary person, ROS4HRI and the examples, over real DDS."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from live import CAMERA, CLASSES, FRAME, LATCHED, Rig, as_array, empty_room, scene, stamp_of

from forestwalk_ros.messages.classes import header
from forestwalk_ros.messages.people_cloud import read_people
from forestwalk_ros.ros.local_graph import running
from forestwalk_ros.synthetic.places.scenes import Actor, render_room, walking
from forestwalk_ros.synthetic.rotations import Z, turn

for package in ("tf2_msgs", "vision_msgs", "hri_msgs"):
    pytest.importorskip(f"{package}.msg", reason=f"{package} is not installed")

EXAMPLES = Path(__file__).parents[1] / "examples"
NEAR, FAR = Actor(-0.7, 2.6), Actor(0.7, 3.1, body=1)
CALLING = FAR._replace(pose="right_arm_up")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node"), {"id_memory": 1.0}) as rig:
        rig.ready().plug().listen("people", "primary", "primary_status", "detections", "floor")
        yield rig


@pytest.fixture
def rig(node):
    assert node.set(primary="nearest", primary_id=0, target_frame="").successful
    node.calibrate().ask_afresh(empty_room())
    return node


def play(rig, depth, frames=1):
    """Frames at 10 Hz, and the people of the last."""
    for _ in range(frames):
        rig.stamp += 66_666_667
        rig.ask(depth)
    return read_people(rig.answer("people", rig.stamp))


def is_primary(rig, status):
    rig.wait(lambda: rig.inbox["primary_status"][-1].data == status)


def start(rig, example, folder):
    """A context in which an example runs in the node's namespace."""
    command = [sys.executable, EXAMPLES / example, "--ros-args", "-r", f"__ns:={rig.namespace}"]
    paths = os.pathsep.join([str(EXAMPLES.parent), os.environ.get("PYTHONPATH", "")])
    return running(command, folder / "example.log", env=os.environ | {"PYTHONPATH": paths})


def test_people_detections_and_the_floor_agree(rig):
    depth, joints = scene(NEAR, CALLING)
    people = play(rig, depth, 2)
    assert [(one.posture, one.gestures) for one in people] == [
        ("standing", ()),
        ("standing", ("right_hand_raised",)),
    ]
    detections = rig.answer("detections", rig.stamp).detections
    for person, detection, true in zip(people, detections, joints, strict=True):
        place = as_array(detection.results[0].pose.pose.position)
        assert (detection.id, place) == (str(person.id), pytest.approx(person.position, abs=1e-5))
        assert place == pytest.approx(true[9:11].mean(axis=0), abs=0.12)
    floor = as_array(rig.answer("floor", rig.stamp).pose.position)
    assert floor == pytest.approx([0, 1, 0], abs=0.03)


def test_the_primary_is_chosen_while_the_node_runs_and_reported_lost(rig):
    near, far = play(rig, scene(NEAR, FAR)[0])
    assert rig.set(primary_id=far.id).successful
    play(rig, scene(NEAR, FAR)[0])
    assert rig.answer("primary", rig.stamp).pose.position.x > 0
    assert not rig.set(primary="tallest").successful
    last = rig.stamp
    for frames, status in ((3, "hidden"), (9, "lost")):
        assert [one.id for one in play(rig, scene(NEAR)[0], frames)] == [near.id]
        is_primary(rig, status)
    assert stamp_of(rig.inbox["primary"][-1]) == last
    assert rig.status().values["primary"] == f"lost: {far.id}"


def test_ros4hri_lists_a_body_and_then_serves_its_topics(rig):
    assert rig.set(publish_hri=True).successful
    rig.subscribe(CLASSES.IdsList, "/humans/bodies/tracked", "tracked")
    rig.subscribe(CLASSES.TFMessage, "/tf", "tf")
    play(rig, depth := scene(CALLING)[0])
    (body,) = rig.answer("tracked", rig.stamp).ids
    kinds = {
        "roi": CLASSES.NormalizedRegionOfInterest2D,
        "cropped": CLASSES.Image,
        "skeleton2d": CLASSES.Skeleton2D,
        "posture": CLASSES.BodyPosture,
        "gesture": CLASSES.Gesture,
    }
    for name, kind in kinds.items():  # as libhri does, once it has heard of the body
        rig.subscribe(kind, f"/humans/bodies/{body}/{name}", name)
    play(rig, depth)
    roi, crop, points, posture, gesture = (rig.answer(name, rig.stamp) for name in kinds)
    assert (posture.posture, gesture.gesture) == (posture.STANDING, gesture.RIGHT_HAND_RAISED)
    wrist = points.skeleton[points.RIGHT_WRIST]
    assert roi.xmin < wrist.x < roi.xmax and roi.ymin < wrist.y < points.skeleton[points.NECK].y
    assert crop.width == round((roi.xmax - roi.xmin) * CAMERA.width)
    assert rig.answer("tf", rig.stamp).transforms[0].child_frame_id == f"body_{body}"
    assert rig.set(publish_hri=False).successful
    rig.wait(lambda: rig.inbox["tracked"][-1].ids == [])


def test_missing_message_packages_are_named_and_cost_only_their_topics(tmp_path):
    for package in ("hri_msgs", "vision_msgs"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    with Rig(tmp_path, env=os.environ | {"PYTHONPATH": paths}) as rig:
        refusal = rig.ready().set(publish_hri=True)
        assert not refusal.successful and "hri_msgs package: apt install" in refusal.reason
        assert "no topic ~/detections, since this needs the vision_msgs package" in rig.log
        assert len(rig.plug().calibrate().ask(scene()[0])) == 1


def test_the_follower_drives_after_a_raised_hand_and_stops_without_it(rig, tmp_path):
    from geometry_msgs.msg import Twist

    mount = CLASSES.TransformStamped(header=header(CLASSES, 0, "base_link"), child_frame_id=FRAME)
    mount.transform.rotation = CLASSES.Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5)
    static = rig.node.create_publisher(CLASSES.TFMessage, "/tf_static", LATCHED)
    static.publish(CLASSES.TFMessage(transforms=[mount]))
    assert rig.set(primary="raised_hand", target_frame="base_link").successful
    rig.wait(static.get_subscription_count)
    with start(rig, "follower.py", tmp_path):
        rig.subscribe(Twist, "cmd_vel", "wheels")
        commands, log = rig.inbox["wheels"], tmp_path / "example.log"

        def play_until(condition, *actors):
            rig.wait(lambda: play(rig, scene(*actors)[0]) and condition())

        play_until(lambda: commands and "waiting" in log.read_text(), NEAR, FAR)
        assert all(command == Twist() for command in commands)
        play_until(lambda: any(command != Twist() for command in commands), NEAR, CALLING)
        drive = next(command for command in commands if command != Twist())
        assert 0.5 < drive.linear.x <= 0.6 and drive.angular.z == pytest.approx(-0.44, abs=0.08)
        play_until(lambda: "lost" in log.read_text() and commands[-1] == Twist(), NEAR)
    assert "Traceback" not in log.read_text()


def test_the_fall_alarm_sounds_once_for_someone_who_stays_down(rig, tmp_path):
    view = {"camera_height": 1.6, "pitch": 25}
    down = Actor(distance=2.8, pose=walking(0)._replace(pelvis=turn(Z, 90.0)[None]))
    standing, lying = (render_room([one], CAMERA, **view)[0] for one in (Actor(0, 2.8), down))
    with start(rig, "fall_alarm.py", tmp_path):
        rig.subscribe(CLASSES.String, "fall_alarm", "alarms")
        alarms = rig.inbox["alarms"]
        play(rig, standing, 25)
        rig.wait(lambda: play(rig, lying) and alarms)
        (person,) = play(rig, lying, 25)
    assert [alarm.data for alarm in alarms] == [f"person {person.id} is lying on the floor"]
    assert np.dot(person.floor, [*person.position, 1]) < 0.4
    assert "Traceback" not in (tmp_path / "example.log").read_text()
