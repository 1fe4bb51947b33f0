"""The first release, as a baseline: its own rooms, and its own times."""

import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMIT = "c49b692"


@cache
def checkout():
    """A copy of that commit under out/, which keeps its compiled kernels."""
    folder = ROOT / "out" / COMMIT
    if not (folder / "setup.py").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    return folder


def process_options(root=None):
    """The arguments of Popen under which Python imports that commit's package, or `root`'s."""
    root = root or checkout()
    return {"cwd": root, "env": os.environ | {"PYTHONPATH": str(root)}}


def call(source, *arguments, root=None):
    """The result of the function `main` that `source` defines, run with that commit's package, or
    with the one in the folder `root`."""
    script = f"""{source}
import pickle, sys
sys.stdout.buffer.write(pickle.dumps(main(*pickle.load(sys.stdin.buffer))))"""
    command, given = [sys.executable, "-c", script], pickle.dumps(arguments)
    return pickle.loads(subprocess.check_output(command, input=given, **process_options(root)))
