"""Time through each interface, on one core: python benchmarks/speed.py [PART...]"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import SHARED, machine, pin_to_one_core, print_table, run_parts

from forestwalk_ros import PoseEstimator
from forestwalk_ros.cli.bench import room_camera, side_by_side, stage_times
from forestwalk_ros.messages.images import decode_depth
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.scenes import strolling_frames

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
import encoders

VGA = room_camera(640, 480)
TRIVIAL = """
import numba, numpy
@numba.njit(cache=True)
def total(values):
    return values.sum()
total(numpy.ones(3))
"""
FIRST_SKELETON = """
import numpy
from forestwalk_ros import Camera, PoseEstimator, Tracker
depth, camera = numpy.load("{0}.npy"), Camera(640, 480, 525, 525, 319.5, 239.5)
assert {1}
"""


def _table(cases):
    estimator = PoseEstimator()
    rows = [(name, stage_times(estimator, camera, images)) for name, camera, images in cases]
    print_table(["ms per frame", *rows[0][1]], [[name, *times.values()] for name, times in rows])


def sizes(args):
    cameras = (room_camera(*size) for size in ((160, 120), (640, 480), (1280, 720)))
    _table(
        (f"{camera.width}×{camera.height}, {people}", camera, strolling_frames(camera, people))
        for camera in cameras
        for people in (0, 1, 6)
    )


def crowd(args):
    _table((people, VGA, strolling_frames(VGA, people)) for people in range(7))


def real(args):
    """Their frames are taken as 30 Hz, so people and cameras move faster than they did."""
    names = "ur_fall_01", "realsense_two_people_sofa", "empty_7scenes_kitchen"
    clips = ((name, list(Clip(SHARED / f"data/rooms/{name}.npz"))) for name in names)
    _table((name, frames[0].camera, [f.depth for f in frames]) for name, frames in clips)


def encodings(args):
    images = strolling_frames(VGA, 1, 6)
    forms = {
        "16UC1": lambda depth: encoders.raw(depth, "16UC1"),
        "32FC1": lambda depth: encoders.raw(depth / np.float32(1000), "32FC1"),
        "compressedDepth, RVL": lambda depth: encoders.compressed_depth(depth, "rvl"),
        "compressedDepth, PNG": encoders.compressed_depth,
        "zstd (which is gzip)": lambda depth: encoders.zstd(encoders.raw(depth, "16UC1")),
    }
    times = side_by_side(
        {name: (decode_depth, list(map(form, images))) for name, form in forms.items()}
    )
    print_table(["640×480", "ms to decode"], list(times.items()))


def _seconds(*words):
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - began


def start(args):
    """From a new process to the first skeleton, once the kernels are in the cache."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        depth = strolling_frames(VGA, 1, 1)[0]
        np.save(folder / "room.npy", depth)
        np.save(folder / "body.npy", PoseEstimator().detect(depth, VGA)[0].evidence.cut_out(depth))
        scripts = {
            "numpy, numba and a trivial kernel": TRIVIAL,
            "locate": FIRST_SKELETON.format(
                folder / "body", "PoseEstimator().locate(depth, camera)"
            ),
            "Tracker.update": FIRST_SKELETON.format(
                folder / "room", "Tracker().update(depth, camera, 0)"
            ),
        }
        for number, script in enumerate(scripts.values()):
            (folder / f"{number}.py").write_text(script)
        rounds = [[_seconds(folder / f"{k}.py") for k in range(len(scripts))] for _ in range(8)]
    times = [statistics.median(taken[1:]) for taken in zip(*rounds, strict=True)]
    rows = [
        [name, taken, f"{taken / times[0]:.2f}×"]
        for name, taken in zip(scripts, times, strict=True)
    ]
    print_table(["second start", "s", "ratio"], rows)


def commands(args):
    """Whole processes, their start included."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for frames in (500, 5000):
            clips, model = f"{folder}/{frames}", f"{folder}/{frames}.npz"
            lines = (
                ("synth", "-o", clips, "--frames", frames, "--jobs", 1),
                ("evaluate", clips),
                ("train", clips, "-o", model, "--adapt", "--jobs", 1),
            )
            rows.append(
                [frames, *(f"{_seconds('-m', 'forestwalk_ros.cli', *w):.1f}" for w in lines)]
            )
    print_table(["frames", "synth, s", "evaluate, s", "train --adapt, s"], rows)


if __name__ == "__main__":
    pin_to_one_core()
    print(machine(), "\n")
    run_parts(__doc__, (sizes, crowd, real, encodings, start, commands))
