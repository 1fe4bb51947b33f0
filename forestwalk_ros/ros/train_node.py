"""The offline node: `forestwalk train`, with ROS parameters and its progress on `/diagnostics`."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from ..core.errors import ForestwalkError
from ..core.exits import INTERRUPTED, describe
from ..training.trainer import train
from .diagnostics import ERROR, OK, Diagnostics
from .parameters import declare
from .train_parameters import PARAMETERS, train_arguments

_DISCOVERY_SECONDS = 4  # discovery has taken up to 3.5 s
_LOG_SECONDS = 10  # between two lines of progress


class TrainNode(Node):
    """Trains in the calling thread, and reports from another."""

    def __init__(self) -> None:
        super().__init__("forestwalk_train")
        self._values = declare(self, PARAMETERS)
        self._diagnostics = Diagnostics(self, "training", self._values["output"])
        self._status: dict[str, object] = {"stage": "starting"}
        self._started = time.monotonic()
        self._stage_began = (self._started, 0)  # and how much was done by then, on a resume
        self.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def train(self, stop: threading.Event) -> bool:
        """Whether the model was written. Raises KeyboardInterrupt once `stop` is set."""
        try:
            with _logging_to(self), _spinning(self):

                def progress(stage: str, done: int, total: int) -> None:
                    if stop.is_set():
                        raise KeyboardInterrupt
                    self._note(stage, done, total)

                result = train(**train_arguments(self._values), progress=progress)
        except (ForestwalkError, OSError, ModuleNotFoundError) as error:
            self.get_logger().error(describe(error))
            self._finish(ERROR, describe(error), {"stage": "failed"})
            return False
        self.get_logger().info(f"wrote {result.output} and {result.report}. {result.verdict}")
        self._finish(OK, result.verdict, {"stage": "done", "report": result.report})
        return True

    def _note(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._status["stage"]:
            self._stage_began = now, done
        began, done_before = self._stage_began
        status: dict[str, object] = {"stage": stage, "done": done, "total": total}
        if done > done_before:
            status["seconds_left"] = round((now - began) * (total - done) / (done - done_before))
        self._status = status
        self.get_logger().info(f"{stage}: {done} of {total}", throttle_duration_sec=_LOG_SECONDS)

    def _report(self) -> None:
        status = self._status
        self._diagnostics.publish(OK, str(status["stage"]), status)

    def _finish(self, level: bytes, message: str, values: dict[str, object]) -> None:
        # A run can be over before DDS has found those who listen.
        publisher, deadline = self._diagnostics.publisher, self._started + _DISCOVERY_SECONDS
        while not publisher.get_subscription_count() and time.monotonic() < deadline:
            time.sleep(0.1)
        self._diagnostics.publish(level, message, values)
        publisher.wait_for_all_acked(Duration(seconds=1))


@contextmanager
def _spinning(node: Node) -> Iterator[None]:
    executor, stop = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not stop.is_set():
            executor.spin_once(0.1)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def _logging_to(node: Node) -> Iterator[None]:
    """Put the readers' warnings, such as of a bag that was cut off, in the node's log."""

    def forward(record: logging.LogRecord) -> bool:
        node.get_logger().warning(record.getMessage())
        return False

    logger = logging.getLogger("forestwalk_ros")
    logger.addFilter(forward)
    try:
        yield
    finally:
        logger.removeFilter(forward)


def run(stop: threading.Event) -> int:
    """Train one model."""
    node = TrainNode()
    try:
        return 0 if node.train(stop) else 1
    except KeyboardInterrupt:
        node.get_logger().info("stopped; the same parameters resume the training")
        return INTERRUPTED
    finally:
        node.destroy_node()
