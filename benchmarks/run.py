"""What `forestwalk run` adds to the tracker, and how it grows with the recording.

    python benchmarks/run.py [--frames 300] [--rounds 5]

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
from itertools import cycle, islice, product
from pathlib import Path

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.messages.classes import header
from forestwalk_ros.recordings import Frame
from forestwalk_ros.recordings.bag_writer import classes, new_bag, write_depth_bag
from forestwalk_ros.recordings.cameras import open_cameras
from forestwalk_ros.recordings.offline import process_recording
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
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


def in_process(frames: list[Frame], bag: Path, rounds: int) -> None:
    estimator = PoseEstimator()

    def track() -> None:
        tracker = Tracker(estimator)
        for frame in frames:
            tracker.update(frame.depth, frame.camera, frame.stamp)

    def run_to(name: str, source: Path = bag, **options: object) -> Callable[[], object]:
        def job() -> None:
            (cameras := open_cameras(source)).place()
            process_recording(cameras, bag.with_name(name), estimator, overwrite=True, **options)

        return job

    pair = two_cameras(frames[: len(frames) // 2], bag.with_name("pair"))
    jobs = {
        "Tracker.update": track,
        **{name: run_to(f"o{name}") for name in (".npz", ".csv", ".bvh", ".trc", ".mcap", ".mp4")},
        ".csv --rows people": run_to("o.csv", rows="people"),
        ".mcap --topics people": run_to("o.mcap", topics=["people"]),
        ".mcap --scene": run_to("o.mcap", scene=True),
        ".npz --smooth": run_to("o.npz", smooth=True),
        ".npz of two cameras": run_to("o.npz", pair),
    }
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):  # in turns, so that a busy spell hits all; the first warms up
        for name, job in jobs.items():
            began = time.process_time()
            job()
            times[name].append((time.process_time() - began) / len(frames))
    medians = {name: statistics.median(values[1:]) for name, values in times.items()}
    for name, seconds in medians.items():
        ratio = seconds / medians["Tracker.update"]
        print(f"{name:<24} {seconds * 1e3:6.3f} ms an image  {ratio:.2f}x")


def two_cameras(frames: list[Frame], path: Path) -> Path:
    """The same images twice, from places that TF just tells apart."""
    own, links = classes(), []
    with new_bag(path) as bag:
        for name, x in (("a", 0.0), ("b", 0.101)):
            level = own.Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5)
            pose = own.Transform(translation=own.Vector3(x=x, z=1.0), rotation=level)
            at = header(own, 0, "room")
            links.append(own.TransformStamped(header=at, child_frame_id=name, transform=pose))
        bag.write("/tf_static", frames[0].stamp_ns, own.TFMessage(transforms=links))
        for frame, name in product(frames, "ab"):
            bag.write_frame(f"/{name}/depth", frame.stamp_ns, frame._replace(frame_id=name))
    return path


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
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    count = args.frames
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"CPU time on one core, {platform.machine()}, Python {platform.python_version()}")
    frames = scene(10 * count)
    with tempfile.TemporaryDirectory() as folder:
        bags = {n: Path(folder, f"bag_{n}") for n in (1, count, 10 * count)}
        for length, bag in bags.items():
            write_depth_bag(bag, frames[:length], compress=False)
        in_process(frames[:count], bags[count], args.rounds)
        short, long = (as_command(bags[n], bags[1], n) for n in (count, 10 * count))
    print(f"ten times the frames take {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
