"""A ROS graph of one's own on this computer: for the demo, the tests and the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ..core.files import bundled

_STOP_SECONDS = 5
_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # renamed in Kilted


def stay_on_localhost() -> None:
    """Keep the discovery of this process and of its children on this computer."""
    # A DDS configuration of the user's own could name other computers, as these first two do.
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *_PROFILES):
        os.environ.pop(name, None)
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def use_large_images() -> None:
    """Give this process and its children the Fast DDS setting under which large images arrive."""
    os.environ.update(dict.fromkeys(_PROFILES, str(bundled("config/fastdds_large_images.xml"))))


def node_command(
    executable: str,
    namespace: str,
    parameters: Mapping[str, object] = {},
    remappings: Mapping[str, str] = {},
) -> list[str]:
    """The command line that starts one of our nodes with this interpreter."""
    command = [sys.executable, "-m", __package__, executable, "--ros-args"]
    for name, value in {"__ns": namespace, **remappings}.items():
        command += ["-r", f"{name}:={value}"]
    for name, setting in parameters.items():
        as_yaml = json.dumps(setting, default=os.fspath, ensure_ascii=False)
        command += ["-p", f"{name}:={as_yaml}"]
    return command


@contextmanager
def running(command: Sequence[str], log: Path, **options: Any) -> Iterator[subprocess.Popen]:
    """A child process, with its output in `log`, that ends with the block."""
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Peer:
    """A node in this process that spins only while it waits for something."""

    def __init__(self, name: str, namespace: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            name, namespace=namespace, context=self._context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Spin until the condition holds; False if it has not after `seconds`."""
        deadline = time.monotonic() + seconds
        while not condition():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(min(left, 0.05))
        return True

    def idle(self, seconds: float) -> None:
        """Spin for this long."""
        self.wait(lambda: False, seconds)

    def close(self) -> None:
        """Leave the graph."""
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
