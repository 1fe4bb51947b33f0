"""From a new process to the first skeleton, on one core: python benchmarks/start.py [PART...]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import released
from common import machine, pin_to_one_core, print_table, run_parts
from processes import usage

from forestwalk_ros import PoseEstimator
from forestwalk_ros.cli.bench import room_camera
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.synthetic.places.scenes import strolling_frames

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


def _node_start(root, depth):
    """Seconds, CPU seconds and megabytes, by the time that a node with no cache has answered."""
    from forestwalk_ros.ros import local_graph  # the second start needs no ROS
    from forestwalk_ros.ros.live_classes import CLASSES

    local_graph.stay_on_localhost()
    local_graph.use_large_images()
    namespace, clouds = f"/start_{os.getpid()}_{time.monotonic_ns()}", []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(local_graph.Peer("camera", namespace)) as peer,
    ):
        images = peer.node.create_publisher(CLASSES.Image, "depth/image", 5)
        infos = peer.node.create_publisher(CLASSES.CameraInfo, "depth/camera_info", 5)
        peer.node.create_subscription(CLASSES.PointCloud2, "forestwalk/skeletons", clouds.append, 5)
        options, log = released.process_options(root), Path(folder, "log")
        options["env"]["NUMBA_CACHE_DIR"] = folder
        command, began = local_graph.node_command("pose_node", namespace), time.monotonic()
        with local_graph.running(command, log, **options) as node:
            while not any(cloud.width for cloud in clouds):
                if node.poll() is not None:
                    raise SystemExit(log.read_text())
                if images.get_subscription_count():
                    stamped = header(CLASSES, time.time_ns(), "camera")
                    infos.publish(info_message(CLASSES, stamped, VGA))
                    images.publish(depth_image(CLASSES, stamped, depth))
                peer.idle(0.1)
            used = usage(node)
            return time.monotonic() - began, used.seconds, used.resident


def first(args):
    """The node with an empty kernel cache, beside the first release's, in turns."""
    depth, roots = strolling_frames(VGA, 1, 1)[0], (released.checkout(), released.ROOT)
    rounds = [[_node_start(root, depth) for root in roots] for _ in range(args.rounds)]
    then, now = np.median(rounds, axis=0)
    rows = [
        [name, f"{seconds:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}", f"{then[0] / seconds:.2f}×"]
        for name, (seconds, cpu, megabytes) in ((released.COMMIT, then), ("now", now))
    ]
    print_table(["first start", "s", "CPU, s", "MB", "sooner"], rows)


def _seconds(script):
    began = time.perf_counter()
    subprocess.run([sys.executable, script], check=True)
    return time.perf_counter() - began


def second(args):
    """A script, once the kernels are in the cache."""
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
        paths = [folder / f"{number}.py" for number in range(len(scripts))]
        for path, script in zip(paths, scripts.values(), strict=True):
            path.write_text(script)
        rounds = [list(map(_seconds, paths)) for _ in range(1 + 5 * args.rounds)]
    times = [statistics.median(taken[1:]) for taken in zip(*rounds, strict=True)]
    rows = [
        [name, taken, f"{taken / times[0]:.2f}×"]
        for name, taken in zip(scripts, times, strict=True)
    ]
    print_table(["second start", "s", "ratio"], rows)


if __name__ == "__main__":
    pin_to_one_core()
    print(machine(), "\n")
    run_parts(
        __doc__,
        (first, second),
        lambda add: add("--rounds", type=int, default=3, help="first starts; 5 second ones each"),
    )
