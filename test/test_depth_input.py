"""Images and transforms that queue up together. Over real DDS, one turn of the loop at a time."""

import os
from contextlib import closing

import numpy as np
import pytest
from live import CLASSES, FRAME, PATIENCE, RELIABLE
from rclpy.duration import Duration
from rclpy.serialization import serialize_message

from forestwalk_ros import Camera
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.ros.depth_input import DepthInput
from forestwalk_ros.ros.health import Health
from forestwalk_ros.ros.local_graph import Peer, stay_on_localhost
from forestwalk_ros.ros.pose_parameters import PARAMETERS, Settings
from forestwalk_ros.ros.spinning import Spinner

SECOND = 10**9


def image(seconds):
    stamped = header(CLASSES, seconds * SECOND, FRAME)
    return serialize_message(depth_image(CLASSES, stamped, np.full((48, 64), 2000, np.uint16)))


def transform(seconds, x):
    stamped = CLASSES.TransformStamped(header=header(CLASSES, seconds * SECOND, "odom"))
    stamped.child_frame_id, stamped.transform.translation.x = FRAME, float(x)
    return serialize_message(CLASSES.TFMessage(transforms=[stamped]))


@pytest.fixture
def send():
    """Queues images and transforms, and gives the seconds and the x of the frames that result."""
    pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs is not installed")
    stay_on_localhost()
    with closing(Peer("forestwalk", f"/input_{os.getpid()}")) as peer:
        node, frames = peer.node, []
        settings = Settings(**{one.name: one.default for one in PARAMETERS})
        inputs = DepthInput(node, settings, Health(print), lambda frame, _: frames.append(frame))
        inputs.apply(Settings(**vars(settings) | {"target_frame": "odom"}))  # so /tf's turn is last
        spinner = Spinner(node)
        kinds = {
            "depth/camera_info": CLASSES.CameraInfo,
            "/tf": CLASSES.TFMessage,
            "depth/image": CLASSES.Image,
        }
        publishers = [node.create_publisher(kind, topic, RELIABLE) for topic, kind in kinds.items()]
        assert peer.wait(lambda: all(one.get_subscription_count() for one in publishers), PATIENCE)
        camera = Camera(64, 48, 50, 50, 31.5, 23.5)
        info = info_message(CLASSES, header(CLASSES, 0, FRAME), camera)

        def send(images, transforms):
            for publisher, messages in zip(publishers, ([info], transforms, images), strict=True):
                for message in messages:
                    publisher.publish(message)
                assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
            frames.clear()
            spinner.spin_once(PATIENCE)
            return [(frame.stamp_ns / SECOND, frame.target[1][0, 3]) for frame in frames]

        yield send


def test_a_late_transform_that_comes_with_the_next_image_answers_its_own(send):
    assert send([image(1)], []) == []
    assert send([image(2)], [transform(1, x=5)]) == [(1, 5)]


def test_a_loop_keeps_the_queued_transforms_from_after_it_alone(send):
    assert send([image(7)], [transform(7, x=5)]) == [(7, 5)]
    assert send([image(1)], [transform(8, x=5), transform(1, x=0)]) == [(1, 0)]
    assert send([image(2)], []) == []  # and not on the way to where the last round ended


def test_a_message_that_is_cut_short_takes_no_other_along(send, capfd):
    transforms = [transform(1, x=9)[:-20], transform(1, x=5)]
    assert send([image(0)[:-200], image(1), image(2)[:-200]], transforms) == [(1, 5)]
    assert "depth/image is cut short" in capfd.readouterr().err
