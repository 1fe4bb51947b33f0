"""Picks the subcommand, and turns what a user can get wrong into one line on stderr."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module

from .. import __version__
from ..core.errors import ForestwalkError
from ..core.exits import describe

# Each is a module beside this one, with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "demo": "run the live node on a recording, and draw the result",
    "run": "find skeletons in a bag, a clip or a folder of images",
    "calibrate": "find several cameras' poses from a recording of someone who walks",
    "synth": "render labelled synthetic recordings",
    "train": "train a model from labelled recordings",
    "evaluate": "measure a model's accuracy on labelled recordings",
    "info": "say what a model or a recording holds",
    "bench": "measure this machine's time per frame",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    signals: list[int] = []
    try:
        with _stopping_as_on_ctrl_c(signals):
            args = _parser(words[0] if words else None).parse_args(words)
            from ..core.jit import when_compiling  # only now, so that --help needs no numba

            with when_compiling(lambda text: print(f"forestwalk: {text}", file=sys.stderr)):
                status = args.run_command(args) or 0
            sys.stdout.flush()
    except BrokenPipeError:  # `forestwalk info ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (ForestwalkError, OSError, ModuleNotFoundError) as error:
        print(f"forestwalk: {describe(error)}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, SystemError) as error:
        if not _is_interrupt(error):
            raise
        return 128 + next(iter(signals), signal.SIGINT)
    return status


@contextmanager
def _stopping_as_on_ctrl_c(received: list[int]) -> Iterator[None]:
    """By default SIGTERM and SIGHUP end Python on the spot, and drafts stay on the disk."""

    def stop(number: int, _: object) -> None:
        received.append(number)
        if not _is_interrupt(sys.exc_info()[1]):  # or a second signal would cut the clean-up short
            raise KeyboardInterrupt

    with ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            is_default = signal.getsignal(number) == signal.SIG_DFL  # nohup's wish is kept
            if is_default and threading.current_thread() is threading.main_thread():
                restore.callback(signal.signal, number, signal.signal(number, stop))
        yield


def _is_interrupt(error: BaseException | None) -> bool:
    """A Ctrl-C that lands as a kernel returns comes out of numba wrapped in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="forestwalk", description="Skeletons from depth images.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name == chosen:  # the others' imports would only slow the start
            module = import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser
