"""pose_node over real DDS: 640x480 frames of one moving person at 30 Hz, markers subscribed.

python benchmarks/node.py delivery   the share of frames answered, beside a bare subscriber
python benchmarks/node.py latency    image out to skeletons in, beside a node that only echoes
python benchmarks/node.py cpu        CPU time beyond that node's, and memory, beside c49b692's
python benchmarks/node.py soak       resident memory and load over ten minutes
python benchmarks/node.py oversize   how soon an image over the size limit is out of the way
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import numpy as np
import released
from processes import usage
from rclpy.qos import QoSProfile, ReliabilityPolicy

from forestwalk_ros import Camera
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.ros.live_classes import CLASSES
from forestwalk_ros.ros.local_graph import (
    Peer,
    node_command,
    running,
    stay_on_localhost,
    use_large_images,
)
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(640, 480, 525, 525, 319.5, 239.5)
RATE = 30
_graphs = itertools.count()


@cache
def images():
    """A second of walking to one side, and one of walking back."""
    actors = [Actor(x=0.03 * i - 0.45, distance=2.4 + 0.01 * i, yaw=i - 15) for i in range(RATE)]
    depths = [render_room([actor], CAMERA, seed=i)[0] for i, actor in enumerate(actors)]
    return [depth_image(CLASSES, header(CLASSES, 0, ""), depth) for depth in depths + depths[::-1]]


class Graph(ExitStack):
    """A camera in this process, and `nodes` ("echo", "pose" or "released") in their own."""

    def __init__(self, nodes, reliability="reliable", large_images=True):
        super().__init__()
        stay_on_localhost()
        if large_images:
            use_large_images()
        namespace = f"/benchmark_{os.getpid()}_{next(_graphs)}"
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        echo = [sys.executable, Path(__file__).with_name("echo_node.py"), namespace, reliability]
        commands = {"pose": node_command("pose_node", namespace), "echo": echo}
        self.processes = {}
        for name in nodes:
            options = released.process_options() if name == "released" else {}
            started = running(commands.get(name, commands["pose"]), folder / name, **options)
            self.processes[name] = self.enter_context(started)
        self.log = folder / "pose"
        self.peer = self.enter_context(closing(Peer("camera", namespace)))
        self.sent, self.answered = {}, {name: {} for name in nodes}
        self._stamps = itertools.count(10**9, 10**9 // RATE)
        self._images = itertools.cycle(images())

        node, pose = self.peer.node, "released" if "released" in nodes else "pose"
        qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[reliability.upper()])
        self._depth = node.create_publisher(CLASSES.Image, "depth/image", qos)
        self._info = node.create_publisher(CLASSES.CameraInfo, "depth/camera_info", qos)
        for kind, topic, callback in [
            (CLASSES.Header, "echo", lambda stamped: self._note("echo", stamped)),
            (CLASSES.PointCloud2, "forestwalk/skeletons", lambda c: self._note(pose, c.header)),
            (CLASSES.MarkerArray, "forestwalk/markers", lambda _: None),
        ]:
            node.create_subscription(kind, topic, callback, 100)
        while self._depth.get_subscription_count() < len(nodes):
            self.peer.idle(0.1)
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise SystemExit(f"{name} did not start:\n{(folder / name).read_text()}")
        self.stream(2)

    def _note(self, name, stamped):
        self.answered[name][stamp_nanoseconds(stamped.stamp)] = time.perf_counter()

    def send(self, image):
        stamp = next(self._stamps)
        image.header = header(CLASSES, stamp, "camera")
        info = info_message(CLASSES, image.header, CAMERA)
        self.sent[stamp] = time.perf_counter()
        self._depth.publish(image)
        self._info.publish(info)

    def stream(self, seconds):
        """Play for so long, and return each node's round trips in milliseconds."""
        self.sent.clear()
        due = time.monotonic()
        for _ in range(round(seconds * RATE)):
            self.send(next(self._images))
            # A camera that was held up does not make up for it with a burst.
            due = max(due + 1 / RATE, time.monotonic() + 0.5 / RATE)
            self.peer.idle(due - time.monotonic())
        self.peer.idle(0.5)
        return {
            name: [1000 * (answers[key] - at) for key, at in self.sent.items() if key in answers]
            for name, answers in self.answered.items()
        }


def delivery(args):
    # Fast DDS reads its setting once in a process, so the two cases are two runs.
    setting = "default DDS settings" if args.default_dds else "large-image setting"
    for reliability in ("reliable", "best_effort"):
        with Graph(("pose", "echo"), reliability, not args.default_dds) as graph:
            trips = graph.stream(args.seconds or 60)
            print(
                f"{reliability}, {setting}: {len(graph.sent)} sent, "
                f"{len(trips['echo'])} reached a bare subscriber, {len(trips['pose'])} answered"
            )


def latency(args):
    trips = {"pose": [], "echo": []}
    for name in ("echo", "pose") * 2:
        with Graph([name], large_images=not args.default_dds) as graph:
            trips[name] += graph.stream((args.seconds or 60) / 2)[name]
    figures = {name: np.percentile(times, [50, 99]) for name, times in trips.items()}
    for name, (median, worst) in figures.items():
        print(f"{name}: median {median:.2f} ms, 99th percentile {worst:.2f} ms")
    print("ratio: {:.1f} and {:.1f}".format(*figures["pose"] / figures["echo"]))


def cpu(args):
    names, rounds = ("echo", "released", "pose"), 3
    for name in names[1:]:  # a start that compiles the kernels holds more memory
        Graph([name]).close()
    times, memory = {name: [] for name in names}, {}
    for name in names * rounds:
        with Graph([name], large_images=not args.default_dds) as graph:
            before = usage(graph.processes[name])
            answered = len(graph.stream((args.seconds or 60) / rounds)[name])
            after = usage(graph.processes[name])
        times[name].append(1000 * (after.seconds - before.seconds) / answered)
        memory[name] = after.resident
    medians = {name: np.median(times[name]) for name in names}
    for name, median in medians.items():
        print(
            f"{name}: {median:.2f} ms of CPU a frame ({min(times[name]):.2f} to "
            f"{max(times[name]):.2f}), {median * RATE / 1000:.1%} of a core, {memory[name]:.0f} MB"
        )
    then, now = (medians[name] - medians["echo"] for name in names[1:])
    print(f"beyond the echo: {now:.2f} ms, which is {now / then:.2f} of c49b692's {then:.2f} ms")


def soak(args):
    with Graph(["pose"], large_images=not args.default_dds) as graph:
        node, memory, answered, sent = graph.processes["pose"], [], 0, 0
        began, cpu_before = time.monotonic(), usage(node).seconds
        for minute in range(1, max(round((args.seconds or 600) / 60), 1) + 1):
            answered += len(graph.stream(60)["pose"])
            sent += len(graph.sent)
            memory.append(usage(node)[:2])
            print(f"minute {minute}: {memory[-1][0]:.1f} MB resident", flush=True)
        load = (usage(node).seconds - cpu_before) / (time.monotonic() - began)
    # The kernel takes back the idle pages of libraries as it likes, so the total can fall.
    resident, own = np.transpose(memory)
    print(f"after the first minute it grows by at most {resident.max() - resident[0]:.1f} MB")
    print(f"the part that no file backs stays within {np.ptp(own):.1f} MB")
    print(f"{answered} of {sent} frames answered, with {load:.0%} of one core")


def oversize(args):
    with Graph(["pose"], large_images=not args.default_dds) as graph:
        huge = depth_image(CLASSES, header(CLASSES, 0, ""), np.ones((2880, 5120), np.uint16))
        began = time.perf_counter()
        graph.send(huge)
        graph.peer.wait(lambda: "size limit" in graph.log.read_text(), 30)
        refused = time.perf_counter() - began
        answered = len(graph.stream(1)["pose"])
        print(graph.log.read_text().splitlines()[-1])
    print(f"5120x2880 refused within {1000 * refused:.0f} ms of sending, transport included")
    print(f"then {answered} of {RATE} frames answered")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (delivery, latency, cpu, soak, oversize)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("--seconds", type=float, help="how long each stream lasts")
    parser.add_argument(
        "--default-dds", action="store_true", help="without the large-image setting"
    )
    arguments = parser.parse_args()
    cases[arguments.case](arguments)
