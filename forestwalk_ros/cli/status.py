"""How a command ends whose output is complete."""

import sys

SUSPECT = 3  # the exit status when the camera's set-up seems wrong


def exit_status(fault: str) -> int:
    """Name any fault in the set-up, and return the exit status."""
    if fault:
        print(f"forestwalk: do not trust this result: {fault}", file=sys.stderr)
    return SUSPECT if fault else 0
