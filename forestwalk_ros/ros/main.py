"""The nodes' executables. Nothing slow is imported before the signal handlers are in place."""

import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module

from ..core.errors import ForestwalkError
from ..core.exits import INTERRUPTED, describe

_GRACE_SECONDS = 1.0  # for an orderly end; compiling and DDS's shutdown can both outlast it
_scratch: list[str] = []  # drafts and unpacked bags: a forced exit skips their clean-up


def pose_node() -> int:
    """Run the live node until Ctrl-C or SIGTERM."""
    return _run("pose_node", status_when_stopped=0)


def fusion_node() -> int:
    """Join the cameras' people until Ctrl-C or SIGTERM."""
    return _run("fusion_node", status_when_stopped=0)


def train_node() -> int:
    """Train one model, then end. The status is 0 only if the model was written."""
    sys.addaudithook(lambda name, path: _scratch.extend(path if name == "tempfile.mkdtemp" else ()))
    return _run("train_node", status_when_stopped=INTERRUPTED)


def _run(name: str, status_when_stopped: int) -> int:
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        # An exception raised from here could land inside numba, which garbles or drops it.
        stop.set()
        _exit_after(_GRACE_SECONDS, status_when_stopped)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        module = import_module(f"{__package__}.{name}")
        try:
            rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # bad --ros-args, or an unreadable parameter file
            raise ForestwalkError(f"ROS cannot start with these arguments: {error}") from error
        try:
            return module.run(stop)
        finally:
            rclpy.try_shutdown()
    except (ForestwalkError, OSError, ModuleNotFoundError) as error:
        print(f"{name}: {describe(error)}", file=sys.stderr)
        return 1


def _ros_arguments() -> list[str]:
    """Without a writable home, log to the console alone: ROS would refuse to start."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = os.path.expanduser(os.environ.get("ROS_LOG_DIR") or f"{home}/log")
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
    no_file = ["--ros-args", "--disable-external-lib-logs"]
    return sys.argv if os.access(folder, os.W_OK) else [*sys.argv, *no_file]


def _exit_after(seconds: float, status: int) -> None:
    def end() -> None:
        for folder in _scratch:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(status)

    timer = threading.Timer(seconds, end)
    timer.daemon = True
    timer.start()
    signal.alarm(int(seconds) + 2)  # for a hang that holds the interpreter's lock
