"""The nodes' executables. Nothing slow is imported before the signal handlers are in place."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from ..cli.main import describe
from ..errors import ForestwalkError

_GRACE_SECONDS = 1.0  # for an orderly end; compiling and DDS's shutdown can both outlast it


def pose_node() -> int:
    """Run the live node until Ctrl-C or SIGTERM."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        # An exception raised from here could land inside numba, which would print and drop it.
        stop.set()
        _exit_after(_GRACE_SECONDS, 0)

    return _run("pose_node", on_signal, stop)


def train_node() -> int:
    """Train one model, then end. The status is 0 only if the model was written."""

    def on_signal(number: int, _: object) -> None:
        _handle_signals(lambda *_: None)  # launch repeats the signal; let the clean-up finish
        _exit_after(3 * _GRACE_SECONDS, 128 + number)
        raise SystemExit(128 + number)

    return _run("train_node", on_signal)


def _run(name: str, on_signal: Callable[..., None], *arguments: object) -> int:
    _handle_signals(on_signal)
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        module = import_module(f"{__package__}.{name}")
        try:
            rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # bad --ros-args, or an unreadable parameter file
            raise ForestwalkError(str(error)) from error
        try:
            return module.run(*arguments)
        finally:
            gc.unfreeze()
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


def _handle_signals(handler: Callable[..., None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _exit_after(seconds: float, status: int) -> None:
    timer = threading.Timer(seconds, os._exit, [status])
    timer.daemon = True
    timer.start()
    signal.alarm(int(seconds) + 2)  # for a hang that holds the interpreter's lock
