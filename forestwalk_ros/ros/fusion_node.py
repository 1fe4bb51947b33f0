"""The node that makes one set of people of several `pose_node`s' skeletons."""

import math
import statistics
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from ..core.errors import ForestwalkError, SettingError
from ..core.rig import DEFAULT_FRAME, Rig, load_rig
from ..core.rigid import moved_plane
from ..core.settings import declared, setting
from ..core.skeleton import BODY, Skeleton
from ..messages.classes import header
from ..messages.transforms import TransformError, frame_name
from ..messages.views import read_view
from ..tracking.fusion import MAX_CAMERAS, Fusion
from .camera_input import CameraInput, found_cameras
from .diagnostics import Diagnostics
from .endpoints import advertise, latched
from .fusion_plan import static_transforms
from .health import Health
from .launch_plan import READY
from .live_classes import CLASSES, tf_message_class
from .parameters import Spec, changes_to, declare
from .pose_parameters import OutputOptions, Settings
from .publishers import Publishers, check_outputs
from .spinning import spin
from .tf_listener import TransformListener

_SYNC = "synchronise the computers' clocks"
_REPORTED = "rate_hz", "frame_ms", "frame_ms_max", "people", "received", "answered"
_TICK_SECONDS, _TICKS_PER_REPORT = 0.2, 5
_LONGEST_REST = 0.04  # seconds, in which no camera fills its queue
_TF_REACH = 0.25  # seconds by which a moving camera's TF may lag: skeletons do not wait for it
_OUT_OF_STEP = 0.2  # seconds between cameras: twice what their clocks and delays may add up to


@dataclass(frozen=True)
class FusionOptions:
    """The settings that only this node has."""

    cameras_file: str | None = setting(None, "a YAML list of the cameras, perhaps with their poses")
    fixed_frame: str | None = setting(None, "a TF frame at rest with z up, in place of the file's")
    target_frame: str | None = setting(None, "the outputs' TF frame, in place of the fixed one")
    id_memory: float | None = setting(None, "how long an unseen id is kept", "SECONDS", 0, 600)
    # Just above a camera's 30 Hz, so that the frames of a single one never wait.
    max_rate: float = setting(33.0, "the most outputs per second", "HZ", 1, 1000)


PARAMETERS = (
    Spec(
        "cameras", [], "The pose_nodes' namespaces; by default the file's, or all.", read_only=True
    ),
    *(
        Spec.of(one, read_only=one.name in ("cameras_file", "fixed_frame", "id_memory"))
        for group in (FusionOptions, OutputOptions)
        for one in declared(group)
    ),
)


class FusionNode(Node):
    """Takes each camera's people as they come, and publishes everyone at up to `max_rate`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("forestwalk_fusion", **options)
        self.settings = settings = Settings(**declare(self, PARAMETERS))
        self.health = Health(lambda text: self.get_logger().warning(text))
        check_outputs(settings)
        rig = load_rig(settings.cameras_file) if settings.cameras_file else Rig(DEFAULT_FRAME, [])
        self._frame = frame_name(settings.fixed_frame) or rig.frame
        self._tf = TransformListener(self, reach=_TF_REACH)
        _publish_static(self, rig)
        self._output = Publishers(self, self.health, with_images=False)
        self._begin(BODY)
        self._cameras: dict[str, CameraInput] = {}
        names = [*filter(None, settings.cameras)] or [camera.name for camera in rig.cameras]
        self._add(names)
        self._discovers = not names
        self._ticks, self._reported_at, self._due = 0, time.monotonic(), -math.inf
        self._diagnostics = Diagnostics(self, "fusion", self._frame)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_timer(_TICK_SECONDS, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        heard = ", ".join(names) or f"every pose_node under {self.get_namespace()}"
        self.get_logger().info(f'{READY}fusing {heard} in the frame "{self._frame}"')

    def flush(self) -> float | None:
        """Publish any news if an output is due. Returns the seconds until news that remains is."""
        if self._has_news and time.monotonic() >= self._due:
            self._publish()
        # Until then messages may queue: taken together, they cost less than woken for one by one.
        time.sleep(min(max(self._due - time.monotonic(), 0), _LONGEST_REST))
        return self._due - time.monotonic() if self._has_news else None

    def close(self) -> None:
        """Delete what the viewer still shows."""
        self._output.clear_markers()

    def _publish(self) -> None:
        began = time.monotonic()
        self._has_news, self._due = False, began + 1 / self.settings.max_rate
        people, floor, frame = self._fusion.people(), self._fusion.floor, self._frame
        if target := frame_name(self.settings.target_frame):
            try:
                pose = self._tf.buffer.lookup(target, frame, self._stamp_ns)
            except TransformError as error:
                self.health.reject(f"{error}; publish it, or change target_frame")
                return
            people, frame = [person.moved(pose) for person in people], target
            floor = None if floor is None else moved_plane(floor, pose)
        people.sort(key=lambda person: person.position @ person.position)  # the nearest first
        self._output.publish_people(self._stamp_ns, frame, people, floor)
        self.health.answered(time.monotonic() - began, len(people))

    def _begin(self, skeleton: Skeleton) -> None:
        self._skeleton, self._fusion = skeleton, Fusion(skeleton, self.settings.id_memory or None)
        self._fusion.warm_up()
        self._output.apply(skeleton, self.settings)
        self._has_news, self._stamp_ns = False, 0

    def _add(self, names: list[str]) -> None:
        for name in names:
            if name not in self._cameras:
                if len(self._cameras) == MAX_CAMERAS:
                    raise SettingError(f"{name} is one camera more than the limit of {MAX_CAMERAS}")
                self._cameras[name] = CameraInput(self, name, self._on_cloud)

    def _on_cloud(self, camera: CameraInput, message: Any) -> None:
        if camera.skeleton not in (None, self._skeleton):
            raise SettingError("its model has another skeleton than the other cameras'")
        view, (stamp_ns, frame_id) = read_view(message), message.header
        try:
            pose = self._tf.buffer.lookup(self._frame, frame_id, stamp_ns)
        except TransformError as error:
            remedy = "publish it, give the camera's pose in cameras_file, or change fixed_frame"
            raise TransformError(f"{error}; {remedy}") from error
        before, stamp = self._fusion.now, stamp_ns / 1e9
        self._fusion.observe(camera.name, view, pose, stamp)
        if camera.name in self._fusion.out_of_step():
            raise SettingError(f"its stamps are {stamp - before:+.1f} s from the others'; {_SYNC}")
        if self._fusion.now == stamp:
            self._stamp_ns = stamp_ns
        if self._fusion.now < before:  # a bag looped, or a simulation was reset
            self._tf.buffer.clear()
        camera.people, self._has_news = len(view.ids), True
        self.health.heard(1, 0, time.monotonic())

    def _tick(self) -> None:
        for camera in self._cameras.values():
            camera.match()
        self._ticks += 1
        if self._ticks % _TICKS_PER_REPORT == 0:
            self._follow_skeletons()
            self._report()
            if self._discovers:
                try:
                    self._add(found_cameras(self))
                except SettingError as error:
                    self.health.fault(str(error))

    def _follow_skeletons(self) -> None:
        """Take the skeleton of most live cameras; of equals, the one in use."""
        votes = Counter({self._skeleton: 0})
        votes.update(c.skeleton or self._skeleton for c in self._cameras.values() if c.is_live)
        if (skeleton := votes.most_common(1)[0][0]) != self._skeleton:
            self._begin(skeleton)

    def _report(self) -> None:
        seconds, self._reported_at = time.monotonic() - self._reported_at, time.monotonic()
        gaps, misplaced = self._fusion.disagreement(), self._fusion.misplaced()
        leads = [camera.lead for camera in self._cameras.values() if camera.is_live]
        faults, states = [], {}
        for name, camera in self._cameras.items():
            rate, fault = camera.report(seconds)
            if (
                not fault
                and abs(lead := camera.lead - statistics.median_high(leads)) > _OUT_OF_STEP
            ):
                fault = f"is {lead:+.1f} s from the others; {_SYNC}, and check its network"
            if not fault and name in misplaced:
                fault = (
                    f"disagrees with the other cameras by {gaps[name]:.2f} m; if it was moved, "
                    "run forestwalk calibrate again"
                )
            faults += [f"{name} {fault}"] * bool(fault)
            agreement = f", {gaps[name]:.2f} m from the others" if name in gaps else ""
            states[f"camera {name}"] = fault or f"{rate:.0f} Hz, {camera.people} people{agreement}"
        if not self._cameras:
            faults = [
                f"there is no pose_node under {self.get_namespace()}; start one, or set cameras"
            ]
        self.health.suspect(". ".join(faults))
        level, message, values = self.health.report(lambda: ". ".join(faults))
        values = {key: values[key] for key in _REPORTED}
        self._diagnostics.publish(level, message, values | self._output.report | states)

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            changes = changes_to(PARAMETERS, parameters)
            settings = Settings(**vars(self.settings) | changes)
            check_outputs(settings)
        except ForestwalkError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        self._output.apply(self._skeleton, settings, changes)
        return SetParametersResult(successful=True)


def _publish_static(node: Node, rig: Rig) -> None:
    """Latch the cameras' poses on `/tf_static`, for as long as the node lives."""
    message, stamped = tf_message_class()(), header(CLASSES, 0, rig.frame)
    for child, (x, y, z, qx, qy, qz, qw) in static_transforms(rig).items():
        shift, turn = CLASSES.Vector3(x=x, y=y, z=z), CLASSES.Quaternion(x=qx, y=qy, z=qz, w=qw)
        move = CLASSES.Transform(translation=shift, rotation=turn)
        link = CLASSES.TransformStamped(header=stamped, child_frame_id=child, transform=move)
        message.transforms.append(link)
    if message.transforms:
        advertise(node, type(message), "/tf_static", latched()).publish(message)


def run(stop: threading.Event) -> int:
    """Spin a FusionNode until `stop` is set."""
    node = FusionNode()
    try:
        spin(node, stop, node.health.fault, node.flush)
        node.close()
        return 0
    finally:
        node.destroy_node()
