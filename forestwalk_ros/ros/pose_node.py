"""The live node: depth images in, skeletons out."""

import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from ..core.errors import ForestwalkError
from ..core.jit import when_compiling
from ..diagnosis import Diagnosis
from ..messages import rvl
from ..pose.methods import METHODS
from ..recordings import Frame
from .depth_input import DepthInput, image_topic
from .diagnostics import WARN, Diagnostics
from .health import Health
from .launch_plan import READY
from .live_classes import tf_message_class
from .parameters import changes_to, declare
from .pose_parameters import ESTIMATOR_PARAMETERS, PARAMETERS, Settings, build_estimator
from .publishers import Publishers, check_outputs
from .spinning import spin

_TICK_SECONDS = 0.2  # also how soon a signal is noticed
_TICKS_PER_REPORT = 5
_SUCCESS, _FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PoseNode(LifecycleNode):
    """A lifecycle node around one camera's `Pipeline`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("forestwalk", **options)
        self.settings = Settings(**declare(self, PARAMETERS))
        self.health = Health(lambda text: self.get_logger().warning(text))
        self._estimator: Any = None
        self._pipeline: Any = None  # the estimator's, for a video
        self._output: Any = None
        self._input: DepthInput | None = None
        self._unchecked: Frame | None = None  # the last frame, until the diagnosis has seen it
        self._senders: set[bytes] = set()  # the publishers that were known when it came
        self._diagnosis: Any = None
        self._diagnosed: tuple | None = None
        self._ticks = 0
        self._diagnostics = Diagnostics(self, "tracking", image_topic(self, self.settings))
        self.add_on_set_parameters_callback(self._on_parameters)
        # On a steady clock, so that the node still says what is wrong while /clock is missing.
        self.create_timer(_TICK_SECONDS, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_invalid(service.callback)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        """Load the model, prepare the kernels and advertise."""
        return self._transition("configure", self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        """Subscribe."""
        return self._transition("activate", self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        """Unsubscribe, and delete the markers."""
        return self._transition("deactivate", self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        """Let go of the model and the topics."""
        return self._transition("clean up", self._release)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        """As `on_cleanup`, from any state."""
        return self._transition("shut down", self._release)

    def _transition(self, name: str, work: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            work()
        except Exception as error:  # rclpy would swallow it without a line in the log
            cause = error if isinstance(error, ForestwalkError) else traceback.format_exc()
            self.get_logger().error(f"cannot {name}: {cause}")
            return _FAILURE
        return _SUCCESS

    def _configure(self) -> None:
        self.get_logger().info("loading the model")
        _check_packages(self.settings)
        with when_compiling(self.get_logger().info):
            self._estimator = build_estimator(self.settings)
            if self.settings.image_transport != "raw":
                rvl.warm_up()
        self._pipeline = self._estimator.pipeline.for_video()
        self._output = Publishers(self, self.health)
        self._output.apply(self._estimator.skeleton, self.settings)

    def _activate(self) -> None:
        self._pipeline.reset()
        self.health.restart()
        self._input = DepthInput(self, self.settings, self.health, self._on_frame)
        self.get_logger().info(f"{READY}{self._method()}, listening to {self._input.images.topic}")

    def _deactivate(self) -> None:
        if self._input is not None:
            self._input.close()
            self._output.clear_markers()
        self._input = self._unchecked = self._diagnosed = None

    def _release(self) -> None:
        self._deactivate()
        if self._output is not None:
            self._output.close()
        self._estimator = self._pipeline = self._output = None

    def _on_frame(self, frame: Frame, began: float) -> None:
        try:
            found = self._pipeline.process(frame.for_pipeline())
        except ForestwalkError as error:
            self.health.reject(str(error))
            return
        self._output.publish(frame, found.people, found.floor)
        self.health.answered(time.monotonic() - began, len(found.people))
        self._unchecked = frame
        self._senders = self._input.images.publisher_ids if self._input else set()
        if not frame.frame_id:
            self.health.fault("the images have no frame_id, which RViz needs; set optical_frame")

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        """All that can fail comes first, so that a refused change leaves the node as it was."""
        try:
            changes = changes_to(PARAMETERS, parameters)
            settings = Settings(**vars(self.settings) | changes)
            _check_packages(settings)
            estimator = self._estimator
            if not ESTIMATOR_PARAMETERS.isdisjoint(changes):
                model = estimator.model if estimator and "model" not in changes else None
                estimator = build_estimator(settings, model, changes)
        except ForestwalkError as error:
            self.get_logger().warning(f"parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        if self._pipeline is not None:
            if _tracking_frame(settings) != _tracking_frame(self.settings):
                self._pipeline.reset()
            self._estimator = estimator
            self._pipeline = estimator.pipeline.for_video(after=self._pipeline)
            self._output.apply(estimator.skeleton, settings, changes)
        if self._input is not None:
            self._input.apply(settings)
        self.settings = settings
        return SetParametersResult(successful=True)

    def _tick(self) -> None:
        self._ticks += 1
        is_report_due = self._ticks % _TICKS_PER_REPORT == 0
        if self._input is not None:
            self._input.tick(is_thorough=is_report_due)
        if is_report_due:
            self._report()

    def _report(self) -> None:
        if self._input is None:
            self._diagnostics.publish(WARN, "not active: its lifecycle has yet to activate it", {})
            return
        frame, self._unchecked = self._unchecked, None
        if frame is not None:
            self.health.suspect(self._diagnose(frame, self._input))
        level, message, values = self.health.report(self._input.why_silent)
        values["method"] = self._method()
        values["reliability"] = "reliable" if self._input.images.reliable else "best_effort"
        values |= self._output.report
        self._diagnostics.publish(level, message, values)

    def _diagnose(self, frame: Frame, inputs: DepthInput) -> str:
        """An empty room and a wrong set-up give the same output: tell them apart."""
        # What was seen to work says nothing about a driver that has started anew. If one did
        # since the frame came, that frame may be either's.
        source = (self._estimator, frame.depth.dtype, self._senders, inputs.images.publisher_ids)
        if source != self._diagnosed:
            self._diagnosis, self._diagnosed = Diagnosis(self._estimator), source
        known = {"depth_scale": self.settings.depth_scale or None, "is_cropped": inputs.is_cropped}
        return self._diagnosis.check(frame.depth, frame.camera, up=frame.up, **known)

    def _method(self) -> str:
        settings = self._estimator.settings
        takes = METHODS[settings.method].takes
        walk = f" x {settings.steps} steps" * ("steps" in takes)
        votes = f", {settings.votes} votes" * ("votes" in takes)
        refined = "refined " * settings.refine
        return f"{refined}{settings.method}, {settings.trees} trees{walk}{votes}"


def _tracking_frame(settings: Settings) -> str:
    return settings.fixed_frame or settings.target_frame


def _check_packages(settings: Settings) -> None:
    """Fail now if a message package is missing."""
    check_outputs(settings)
    if _tracking_frame(settings):
        tf_message_class()


def _refusing_invalid(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """rclpy raises at a transition that the state does not allow, and never answers."""

    def callback(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            response.success = False
            return response

    return callback


def run(stop: threading.Event) -> int:
    """Spin a PoseNode until `stop` is set."""
    node = PoseNode()
    try:
        if node.settings.autostart and not stop.is_set():
            for trigger in (node.trigger_configure, node.trigger_activate):
                if trigger() != _SUCCESS:
                    return 1
        spin(node, stop, node.health.reject)
        node.on_shutdown(None)
        return 0
    finally:
        node.destroy_node()
