"""What pose_node takes from other nodes: the camera's pose, gravity and masks. Over real DDS."""

from dataclasses import replace

import numpy as np
import pytest
from live import CAMERA, CLASSES, FRAME, RELIABLE, Rig, positions, scene
from rclpy.serialization import deserialize_message
from recorded import depth_messages, link, tf, write_bag
from scipy.spatial.transform import Rotation

from forestwalk_ros import PoseEstimator, Tracker, id_mask
from forestwalk_ros.cli.main import main
from forestwalk_ros.messages.classes import image
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.recordings import Frame
from forestwalk_ros.recordings.storage import typestore
from forestwalk_ros.synthetic.places.scenes import Actor

PAIR = (Actor(x=-0.7), Actor(x=0.7, distance=3.0))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node"), remappings={"people_mask": "their/mask"}) as rig:
        yield rig.ready().plug().calibrate()


@pytest.fixture
def masks(rig):
    publisher = rig.node.create_publisher(CLASSES.Image, "their/mask", RELIABLE)
    assert rig.set(use_mask=True).successful
    rig.wait(publisher.get_subscription_count)
    rig.inbox["skeletons"].clear()
    yield publisher
    assert rig.set(use_mask=False).successful
    rig.node.destroy_publisher(publisher)


def as_live(message, kind):
    return deserialize_message(bytes(typestore().serialize_cdr(message, message.__msgtype__)), kind)


def test_a_fixed_frame_gives_gravity_and_keeps_an_id_through_a_leap(rig, tmp_path):
    tf_message = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs is not installed").TFMessage
    publisher = rig.node.create_publisher(tf_message, "/tf", RELIABLE)
    assert rig.set(fixed_frame="odom").successful
    rig.wait(publisher.get_subscription_count)
    level = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    tracker, frames, links, answers = Tracker(PoseEstimator()), [], [], []
    for x in (-0.9, 0.9):  # the camera is upside down, which only TF knows, and leaps sideways
        depth, joints = scene(Actor(x=x), camera=replace(CAMERA, roll=180))
        pose = np.eye(4)
        pose[:3, :3] = (level * Rotation.from_euler("z", np.pi)).as_matrix().round()
        pose[:3, 3] = 0, x, 1
        message = rig.image(depth)
        frames.append(Frame(depth, CAMERA, rig.stamp, FRAME))
        links.append(("/tf", rig.stamp, tf(link("odom", FRAME, rig.stamp, pose))))
        publisher.publish(as_live(links[-1][2], tf_message))
        answers.append(cloud := rig.ask(message))
        (person,) = tracker.update(depth, CAMERA, rig.stamp / 1e9, up=[0, 1, 0], camera_pose=pose)
        np.testing.assert_allclose(positions(cloud), [person.joints], atol=1e-4)
        assert np.linalg.norm(person.joints - joints[0], axis=1).mean() < 0.1
    assert answers[0]["id"][0, 0] == answers[1]["id"][0, 0]
    assert rig.inbox["skeletons"][-1].header.frame_id == FRAME
    assert rig.set(fixed_frame="").successful

    write_bag(tmp_path / "in", depth_messages(frames) + links)
    output = tmp_path / "out.npz"
    assert not main(["run", str(tmp_path / "in"), "-o", str(output), "--fixed-frame", "odom"])
    live = positions(np.concatenate(answers))
    np.testing.assert_allclose(np.load(output)["joints"], live, atol=1e-5)


def test_a_late_stamp_and_a_jittering_focal_length_keep_the_id_and_the_transforms(rig):
    tf_message = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs is not installed").TFMessage
    publisher = rig.node.create_publisher(tf_message, "/tf", RELIABLE)
    assert rig.set(target_frame="odom").successful
    rig.wait(publisher.get_subscription_count)
    rig.stamp += 10**11
    links = [link("odom", FRAME, rig.stamp + ahead, np.eye(4)) for ahead in (0, 10**9)]
    publisher.publish(as_live(tf(*links), tf_message))  # once: it must not be forgotten
    ids = set()
    for frame, back in enumerate([0, 0, 1, 0, 0, 95, 0, 0]):
        rig.calibrate(replace(CAMERA, fx=CAMERA.fx + frame % 2 * 1e-4))
        rig.stamp -= bool(back) * (33_333_333 + back * 10**6)
        ids.add(rig.ask(scene()[0])["id"][0, 0])
    assert rig.calibrate().set(target_frame="").successful
    assert len(ids) == 1


@pytest.mark.parametrize(("encoding", "kind"), [("mono8", np.uint8), ("16UC1", np.uint16)])
def test_a_late_and_slow_mask_decides_who_is_there(rig, masks, encoding, kind):
    depth, _ = scene(*PAIR)
    farther = (id_mask(PoseEstimator().detect(depth, CAMERA), depth) == 2).astype(kind) * 255
    before = rig.status().values
    rig.stamp += 10**11
    images = [rig.image(depth) for _ in range(4)]
    for message in images:
        rig.images.publish(message)
        rig.peer.idle(0.03)
    masks.publish(image(CLASSES, images[2].header, farther, encoding))
    stamp = stamp_nanoseconds(images[2].header.stamp)
    cloud = read_cloud(rig.answer("skeletons", stamp))
    (person,) = Tracker(PoseEstimator()).update(depth, CAMERA, stamp / 1e9, mask=farther)
    np.testing.assert_array_equal(positions(cloud), [person.joints])
    assert cloud["x"].mean() > 0.5

    masks.publish(image(CLASSES, images[3].header, 0 * farther, encoding))
    assert rig.answer("skeletons", rig.stamp).height == 0
    assert len(rig.inbox["skeletons"]) == 2
    assert rig.status().values["rejected"] == before["rejected"]


def test_a_missing_or_unusable_mask_is_named(rig, masks):
    depth, _ = scene()
    for pixels, encoding, reason in [
        (np.zeros((240, 320, 3), np.uint8), "rgb8", "'rgb8', not mono8"),
        (np.zeros((24, 32), np.uint8), "mono8", "the mask has the shape (24, 32)"),
    ]:
        message = rig.image(depth)
        masks.publish(image(CLASSES, message.header, pixels, encoding))
        rig.images.publish(message)
        rig.wait(lambda reason=reason: reason in rig.log)
    rig.images.publish(rig.image(depth))
    status = rig.status(lambda status: "no mask" in status.message)
    assert f"{rig.namespace}/their/mask: the nearest is 0.033 s off" in status.message
    assert not rig.inbox["skeletons"]
