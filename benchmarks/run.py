"""What the commands add to the tracker, in CPU time on one core: python benchmarks/run.py [PART...]

The synthetic recording is 640×480 at 30 Hz, and shows one person who walks about a room. A real
one from ../shared is timed beside it, if it is there.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
from common import SHARED, machine, pin_to_one_core, print_table, run_parts
from PIL import Image

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.messages.classes import header
from forestwalk_ros.recordings import Frame, open_recording
from forestwalk_ros.recordings.bag_writer import classes, new_bag, write_depth_bag
from forestwalk_ros.recordings.cameras import open_cameras
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.offline import process_recording
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.synthetic.places.studio import Studio, ring, stroll

CAMERA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
REAL = SHARED / "data/rooms/ur_fall_01.npz"
FRAMES, ROUNDS = 150, 3
OUTPUTS = {  # the file's suffix, and the options
    **{f"`{suffix}`": (suffix, {}) for suffix in (".npz", ".csv", ".bvh", ".trc")},
    "`.npz --smooth`": (".npz", {"smooth": True}),
    "`.mcap --topics people`": (".mcap", {"topics": ["people"]}),
    "`.mcap`, mask included": (".mcap", {}),
    "`.mcap --scene`": (".mcap", {"scene": True}),
    "`.mp4`": (".mp4", {}),
}
# A child's ru_maxrss starts from its parent's, and VmHWM does not.
COMMAND = """
import sys
from forestwalk_ros.cli.main import main
assert main(sys.argv[1:]) == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@cache
def _walk():
    actors = [Actor(x=-0.9 + 0.03 * i, distance=2.4 + 0.015 * i, yaw=i - 30) for i in range(60)]
    images = (render_room([actor], CAMERA, seed=i)[0] for i, actor in enumerate(actors))
    return [Frame(depth, CAMERA, i * 33_333_333) for i, depth in enumerate(images)]


def _there_and_back(frames, count):
    """So many frames, at the same rate."""
    period = frames[1].stamp_ns - frames[0].stamp_ns
    looped = enumerate(islice(cycle(frames + frames[::-1]), count))
    return [frame._replace(stamp_ns=10**18 + i * period) for i, frame in looped]


def _bag(path, frames, compress=False):
    write_depth_bag(path, frames, compress=compress)
    return path


def _clip(path, frames):
    depth, stamps = zip(*((frame.depth, frame.stamp) for frame in frames), strict=True)
    write_clip(path, depth, frames[0].camera, stamps)
    return path


def _images(folder, frames, suffix):
    folder.mkdir()
    camera = frames[0].camera
    (folder / "camera.yaml").write_text(
        f"width: {camera.width}\nheight: {camera.height}\nk: {camera.matrix.ravel().tolist()}"
    )
    for frame in frames:
        path = folder / f"{frame.stamp_ns}{suffix}"
        if suffix == ".png":
            Image.fromarray(frame.depth).save(path, compress_level=1)
        else:
            np.save(path, frame.depth)
    return folder


def _two_cameras(path, frames):
    """The first half of the images twice, from places that TF just tells apart."""
    own, links = classes(), []
    with new_bag(path) as bag:
        for name, x in (("a", 0.0), ("b", 0.101)):
            level = own.Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5)
            pose = own.Transform(translation=own.Vector3(x=x, z=1.0), rotation=level)
            at = header(own, 0, "room")
            links.append(own.TransformStamped(header=at, child_frame_id=name, transform=pose))
        bag.write("/tf_static", frames[0].stamp_ns, own.TFMessage(transforms=links))
        for frame, name in product(frames[: len(frames) // 2], "ab"):
            bag.write_frame(f"/{name}/depth", frame.stamp_ns, frame._replace(frame_id=name))
    return path


def _track(frames, estimator):
    tracker = Tracker(estimator)
    for frame in frames:
        tracker.update(frame.depth, frame.camera, frame.stamp)


def _run(source, suffix, options, estimator):
    (cameras := open_cameras(source)).place()
    output = source.with_name(f"output{suffix}")
    process_recording(cameras, output, estimator, overwrite=True, **options)


def _beside_the_tracker(corner, jobs_for):
    """`jobs_for(folder, frames)` names the jobs. They take turns, and the first round warms up."""
    sources = {"synthetic": _walk()} | ({REAL.stem: open_recording(REAL)} if REAL.exists() else {})
    estimator, rows = PoseEstimator(), {}
    for source in sources.values():
        frames = _there_and_back(list(source), FRAMES)
        with tempfile.TemporaryDirectory() as folder:
            jobs = {"`Tracker.update` alone": partial(_track, frames)}
            jobs |= jobs_for(Path(folder), frames)
            times = {name: [] for name in jobs}
            for _, (name, job) in product(range(1 + ROUNDS), jobs.items()):
                began = time.process_time()
                job(estimator)
                times[name].append((time.process_time() - began) / FRAMES * 1000)
        medians = [statistics.median(taken[1:]) for taken in times.values()]
        for name, median in zip(jobs, medians, strict=True):
            rows.setdefault(name, [name]).extend([f"{median:.2f}", f"{median / medians[0]:.1f}×"])
    columns = [title for name in sources for title in (f"{name}, ms an image", "ratio")]
    print_table([corner, *columns], rows.values())


def outputs(args):
    """From an uncompressed mcap."""

    def jobs(folder, frames):
        bag = _bag(folder / "bag", frames)
        return {name: partial(_run, bag, *output) for name, output in OUTPUTS.items()}

    _beside_the_tracker("`run` to", jobs)


def inputs(args):
    """To `.npz`."""

    def jobs(folder, frames):
        sources = {
            "an mcap with zstd": _bag(folder / "zstd", frames, compress=True),
            "a `.db3`": _bag(folder / "bag.db3", frames),
            "a bag of two cameras": _two_cameras(folder / "pair", frames),
            "a clip": _clip(folder / "clip.npz", frames),
            "`.npy` images": _images(folder / "npy", frames, ".npy"),
            "PNG images": _images(folder / "png", frames, ".png"),
        }
        return {name: partial(_run, path, ".npz", {}) for name, path in sources.items()}

    _beside_the_tracker("`run` from", jobs)


def _cost(*words):
    before = sum(os.times()[2:4])
    command = [sys.executable, "-c", COMMAND, *map(str, words)]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return f"{sum(os.times()[2:4]) - before:.1f} s, {int(printed.split()[-1]) / 1024:.0f} MB"


@cache
def _two_views():
    """Ten seconds of a figure of eight, at 320×240 and 15 Hz."""
    studio = Studio(ring(2), [stroll([(0, 0), (1, 1), (1, -1), (0, 0), (-1, 1), (-1, -1)], 1.2)])
    instants = [
        [Frame(studio.depth(one, n / 15), one.camera, n * 10**9 // 15) for one in studio.stations]
        for n in range(150)
    ]
    return [list(frames) for frames in zip(*instants, strict=True)]


def commands(args):
    """Whole processes, their start included. A first round, on few frames, compiles."""
    rows = {}
    for count in (150, 300, 3000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            bag = _bag(folder / "bag", _there_and_back(_walk(), count), compress=True)
            views = [
                _bag(folder / f"view_{n}", _there_and_back(frames, count // 2))
                for n, frames in enumerate(_two_views())
            ]
            lines = {
                "`run` to `.npz`": ("run", bag, "-o", folder / "poses.npz"),
                "`info`": ("info", bag),
                "`calibrate`": ("calibrate", *views, "-o", folder / "cameras.yaml"),
                "`synth`": ("synth", "-o", folder / "clips", "--frames", count, "--jobs", 1),
                "`evaluate`": ("evaluate", folder / "clips"),
            }
            for title, words in lines.items():
                rows.setdefault(title, []).append(_cost(*words))
    table = [[title, *costs[1:]] for title, costs in rows.items()]
    print_table(["", "300 frames", "3,000 frames"], table)


if __name__ == "__main__":
    pin_to_one_core()
    print(machine(), "\n")
    run_parts(__doc__, (outputs, inputs, commands))
