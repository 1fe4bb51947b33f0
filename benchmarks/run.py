"""What `forestwalk run` adds to the tracker, and how it grows with the recording.

    python benchmarks/run.py [--frames 300]

The bag is uncompressed mcap, 640×480, and shows one person who walks about a room.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.recordings import Frame, open_recording
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.recordings.offline import process_recording
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
ROUNDS = 5
CHILD = """
import sys, time
from forestwalk_ros.cli.main import main
for bag in sys.argv[1:]:
    began = time.process_time()
    assert main(["run", bag, "-o", f"{bag}.npz", "--overwrite"]) == 0
print(time.process_time() - began, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def scene(count: int) -> list[Frame]:
    actors = [Actor(x=-0.9 + 0.03 * i, distance=2.4 + 0.015 * i, yaw=i - 30) for i in range(60)]
    images = [render_room([a], CAMERA, seed=i)[0] for i, a in enumerate(actors)]
    there_and_back = islice(cycle(images + images[::-1]), count)
    return [Frame(depth, CAMERA, 10**18 + i * 33_333_333) for i, depth in enumerate(there_and_back)]


def in_process(frames: list[Frame], bag: Path) -> None:
    estimator = PoseEstimator()

    def track() -> None:
        tracker = Tracker(estimator)
        for frame in frames:
            tracker.update(frame.depth, frame.camera, frame.stamp)

    def run_to(name: str) -> Callable[[], object]:
        output = bag.with_name(name)
        return lambda: process_recording(open_recording(bag), output, estimator, overwrite=True)

    jobs = {"Tracker.update": track} | {
        f"run to {n}": run_to(n) for n in ("o.npz", "o.csv", "o.mcap")
    }
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS + 1):  # in turns, so that a busy spell hits all; the first warms up
        for name, job in jobs.items():
            began = time.process_time()
            job()
            times[name].append((time.process_time() - began) / len(frames))
    medians = {name: statistics.median(values[1:]) for name, values in times.items()}
    for name, seconds in medians.items():
        ratio = seconds / medians["Tracker.update"]
        print(f"{name:<16} {seconds * 1e3:6.3f} ms a frame  {ratio:.2f}x")


def as_command(bag: Path, warm_up: Path, frames: int) -> float:
    """The command in a process of its own, timed after a first call has loaded the kernels."""
    words = [sys.executable, "-c", CHILD, str(warm_up), str(bag)]
    runs = [subprocess.check_output(words).split()[-2:] for _ in range(3)]
    seconds, peak = min((float(seconds), int(peak)) for seconds, peak in runs)
    print(f"command, {frames:>5} frames  {seconds:5.2f} s  {peak / 1024:4.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frames", type=int, default=300, help="the long bag has ten times as many"
    )
    count = parser.parse_args().frames
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"CPU time on one core, {platform.machine()}, Python {platform.python_version()}")
    frames = scene(10 * count)
    with tempfile.TemporaryDirectory() as folder:
        bags = {n: Path(folder, f"bag_{n}") for n in (1, count, 10 * count)}
        for length, bag in bags.items():
            write_depth_bag(bag, frames[:length], compress=False)
        in_process(frames[:count], bags[count])
        short, long = (as_command(bags[n], bags[1], n) for n in (count, 10 * count))
    print(f"ten times the frames take {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
