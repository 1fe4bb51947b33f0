"""A real node in a process of its own, and a peer that plays its camera and its listeners."""

import itertools
import os
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="rclpy is not installed")

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import ListParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy

from forestwalk_ros import Camera
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.messages.outputs import OUTPUTS
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.ros.endpoints import latched
from forestwalk_ros.ros.live_classes import CLASSES, message_class
from forestwalk_ros.ros.local_graph import Peer, node_command, running, stay_on_localhost
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)
FRAME = "test_optical_frame"
RELIABLE = QoSProfile(depth=100)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = latched()
PATIENCE = 30  # seconds; only a failing test waits this long
COMPILING = 400

_numbers = itertools.count()


@cache
def scene(*actors, camera=CAMERA):
    """Depth and true joints; by default one person at 2.5 m."""
    depth, joints = render_room(list(actors or [Actor()]), camera)
    depth.flags.writeable = False
    return depth, joints


def empty_room():
    return render_room([], CAMERA)[0]


def positions(people):
    return np.stack([people[axis] for axis in "xyz"], axis=-1)


def orientations(people):
    return np.stack([people[f"q{axis}"] for axis in "xyzw"], axis=-1)


def as_array(vector, fields="xyz"):
    return np.array([getattr(vector, name) for name in fields])


class Rig(ExitStack):
    """Use as a context. FORESTWALK_EXECUTABLES names a folder of installed nodes to run instead."""

    name = "forestwalk"

    def __init__(self, folder, parameters={}, remappings={}, executable="pose_node", **options):  # noqa: B006
        super().__init__()
        stay_on_localhost()
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self._log = folder / f"{self.namespace[1:]}.log"
        remappings = {"depth/image": "camera/depth/image_raw", **remappings}
        command = node_command(executable, self.namespace, parameters, remappings)
        if installed := os.environ.get("FORESTWALK_EXECUTABLES"):
            command[:4] = [f"{installed}/{executable}"]
            options.setdefault("cwd", folder)
        self.process = self.enter_context(running(command, self._log, **options))
        self.peer = self.enter_context(closing(Peer("peer", self.namespace)))
        self.node = self.peer.node
        self.inbox = defaultdict(list)
        self.statuses = []
        self.stamp = 100 * 10**9
        self.images = self.infos = None
        self._subscriptions = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    @property
    def log(self):
        return self._log.read_text()

    def wait(self, condition, seconds=PATIENCE):
        self.peer.wait(lambda: condition() or self.process.poll() is not None, seconds)
        assert condition(), f"waited in vain; the node's log:\n{self.log}"

    def ready(self):
        """Wait until the node is active and its skeletons reach us."""
        self.wait(lambda: "ready: " in self.log, COMPILING)
        self.listen("skeletons")
        return self

    def listen(self, *names):
        """Subscribe to outputs, and wait until the node knows of it."""
        for name in set(names) - set(self._subscriptions):
            kind = message_class(OUTPUTS[name].message_type)
            self.subscribe(kind, f"{self.name}/{name}", name)

    def subscribe(self, kind, topic, name, qos=RELIABLE):
        if name in self._subscriptions:
            self.node.destroy_subscription(self._subscriptions[name])
        self._subscriptions[name] = self.node.create_subscription(
            kind, topic, lambda message: self.inbox[name].append(message), qos
        )
        topic = self.node.resolve_topic_name(topic)
        self.wait(lambda: self.node.count_publishers(topic))
        self._settle()

    def _settle(self):
        """Wait until the node has discovered all that we have: it answers a client made later."""
        client = self.node.create_client(ListParameters, f"{self.name}/list_parameters")
        self.wait(client.service_is_ready, COMPILING)
        self.wait(lambda: self.peer.wait(client.call_async(ListParameters.Request()).done, 1))
        self.node.destroy_client(client)

    def plug(self, qos=RELIABLE, info_qos=None, kind=CLASSES.Image, suffix="", info="camera_info"):
        """Start the camera's driver anew."""
        self.unplug()
        self.images = self.node.create_publisher(kind, f"camera/depth/image_raw{suffix}", qos)
        self.infos = self.node.create_publisher(
            CLASSES.CameraInfo, f"camera/depth/{info}", info_qos or qos
        )
        self.wait(lambda: self._is_matched(self.images) and self._is_matched(self.infos))
        self._settle()
        return self

    def _is_matched(self, publisher):
        found = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
        alike = [s for s in found if s.qos_profile.reliability == publisher.qos_profile.reliability]
        return alike and publisher.get_subscription_count()

    def unplug(self):
        for publisher in filter(None, (self.images, self.infos)):
            self.node.destroy_publisher(publisher)
        self.images = self.infos = None

    def calibrate(self, camera=CAMERA, **fields):
        """Send a CameraInfo, with a stamp that no image has."""
        info = info_message(CLASSES, header(CLASSES, 0, FRAME), camera)
        for name, value in fields.items():
            setattr(info, name, value)
        self.infos.publish(info)
        self.peer.idle(0.05)
        return self

    def header(self, frame=FRAME):
        """The next frame's header, at 30 Hz."""
        self.stamp += 33_333_333
        return header(CLASSES, self.stamp, frame)

    def image(self, depth, **fields):
        message = depth_image(CLASSES, self.header(), depth)
        for name, value in fields.items():
            setattr(message, name, value)
        return message

    def answer(self, name, stamp):
        """The message on an output that answers the image with this stamp."""

        def found():
            return [message for message in self.inbox[name] if stamp_of(message) == stamp]

        self.wait(found)
        return found()[-1]

    def ask(self, image):
        """Send a message or an array, and return the people in its answer."""
        message = self.image(image) if isinstance(image, np.ndarray) else image
        self.inbox["skeletons"].clear()
        self.images.publish(message)
        return read_cloud(self.answer("skeletons", stamp_nanoseconds(message.header.stamp)))

    def ask_afresh(self, image):
        """As `ask`, after a jump in time, so that no earlier frame has a say."""
        self.stamp += 100 * 10**9
        if not isinstance(image, np.ndarray):
            image.header = self.header(image.header.frame_id)
        return self.ask(image)

    def status(self, condition=lambda status: True):
        """The next status on /diagnostics that meets the condition, with `values` as a dict."""
        self.statuses.clear()
        self.wait(lambda: any(map(condition, self.statuses)))
        return next(filter(condition, self.statuses))

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, f"{self.name}/{service}")
        self.wait(client.service_is_ready, COMPILING)
        self._settle()
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done, COMPILING)
        self.node.destroy_client(client)
        return future.result()

    def set(self, **values):
        parameters = [Parameter(k, value=value).to_parameter_msg() for k, value in values.items()]
        service = "set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result

    def _on_diagnostics(self, array):
        for status in array.status:
            if status.name.startswith(self.namespace[1:] + "/"):
                values = {pair.key: pair.value for pair in status.values}
                self.statuses.append(Status(status.level[0], status.message, values, array.header))


class Status(NamedTuple):
    level: int
    message: str
    values: dict
    header: object


def stamp_of(message):
    for holder in (message, *getattr(message, "markers", ()), *getattr(message, "transforms", ())):
        if hasattr(holder, "header"):
            return stamp_nanoseconds(holder.header.stamp)
    return None
