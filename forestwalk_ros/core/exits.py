"""How the commands and the nodes end on an error or a signal."""

import signal

INTERRUPTED = 128 + signal.SIGINT  # the exit status, as a shell gives it


def describe(error: Exception) -> str:
    """An error as a user should read it."""
    if isinstance(error, ModuleNotFoundError):
        return f"the Python package {error.name} is not installed; see docs/install.md"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)
