"""pose_node over real DDS: 640x480 frames of moving people at 30 Hz.

cpu       CPU time, latency and memory, beside a node that only echoes and beside c49b692's
outputs   the CPU time that each topic adds, with one person and with six
delivery  the share of frames answered, beside a bare subscriber
soak      resident memory over ten minutes' frames, sent as fast as they are answered
oversize  how soon an image over the size limit is out of the way
"""

import itertools
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import numpy as np
import released
from common import machine, print_table, run_parts
from processes import usage
from rclpy.qos import QoSProfile, ReliabilityPolicy

from forestwalk_ros import Camera
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.messages.outputs import OUTPUTS, TF
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.ros.live_classes import CLASSES, message_class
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
# Metres to the right and ahead, by the number of people.
PLACES = {
    1: [(0, 2.4)],
    6: [(-1.7, 4), (-0.8, 3.3), (-0.3, 4.4), (0.3, 3.3), (1.2, 4.4), (1.5, 3.4)],
}
# glibc gives an ordinary node's image buffers back to the kernel after every frame.
KEEP_MEMORY = dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), str(2**25))
_graphs = itertools.count()


@cache
def images(people=1):
    """A second of walking to one side, and one of walking back."""
    stride, depths = 0.03 / people**0.5, []
    for i in range(RATE):
        actors = [Actor(x + stride * (i - 15), z + 0.01 * i, i - 15) for x, z in PLACES[people]]
        depths.append(render_room(actors, CAMERA, seed=i)[0])
    return [depth_image(CLASSES, header(CLASSES, 0, ""), depth) for depth in depths + depths[::-1]]


class Graph(ExitStack):
    """A camera in this process, and in their own the `nodes`: "pose", "released", "echo" or
    "lean echo". The skeletons and `topics` are subscribed."""

    def __init__(self, nodes, topics=("markers",), reliability="reliable", people=1, **parameters):
        super().__init__()
        namespace = f"/benchmark_{os.getpid()}_{next(_graphs)}"
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        echo = [sys.executable, Path(__file__).with_name("echo_node.py"), namespace, reliability]
        self.peer = self.enter_context(closing(Peer("camera", namespace)))
        self.log, self.processes, node = folder / "pose", {}, self.peer.node
        self.sent, self.answered = {}, {name: {} for name in nodes}
        for name in nodes:
            options = released.process_options() if name == "released" else {}
            options |= {"env": os.environ | KEEP_MEMORY} if name == "lean echo" else {}
            command = echo if "echo" in name else node_command("pose_node", namespace, parameters)
            self.processes[name] = self.enter_context(running(command, folder / name, **options))
            self._hear_answers(name)
        for topic in topics:
            self.listen(topic)
        self._stamps = itertools.count(10**9, 10**9 // RATE)
        self.images = itertools.cycle(images(people))

        qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[reliability.upper()])
        self._depth = node.create_publisher(CLASSES.Image, "depth/image", qos)
        self._info = node.create_publisher(CLASSES.CameraInfo, "depth/camera_info", qos)
        while self._depth.get_subscription_count() < len(nodes):
            self.peer.idle(0.1)
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise SystemExit(f"{name} did not start:\n{(folder / name).read_text()}")
        self.stream(2)

    def listen(self, topic):
        output, name = (TF, topic) if topic == "/tf" else (OUTPUTS[topic], f"forestwalk/{topic}")
        kind = message_class(output.message_type)
        return self.peer.node.create_subscription(kind, name, lambda _: None, 100, raw=True)

    def _hear_answers(self, name):
        def note(message):
            stamp = getattr(message, "header", message).stamp
            self.answered[name][stamp_nanoseconds(stamp)] = time.perf_counter()
            self.last_answer = message

        source = CLASSES.PointCloud2, "forestwalk/skeletons"
        source = (CLASSES.Header, "echo") if "echo" in name else source
        self.peer.node.create_subscription(*source, note, 100)

    def send(self, image):
        stamp = next(self._stamps)
        image.header = header(CLASSES, stamp, "camera")
        info = info_message(CLASSES, image.header, CAMERA)
        self.sent[stamp] = time.perf_counter()
        self._depth.publish(image)
        self._info.publish(info)
        return stamp

    def wait_for(self, stamp, seconds=0.5):
        self.peer.wait(lambda: all(stamp in one for one in self.answered.values()), seconds)

    def stream(self, seconds):
        """Play for so long, and return each node's round trips in milliseconds."""
        self.sent.clear()
        due = time.monotonic()
        for _ in range(round(seconds * RATE)):
            stamp = self.send(next(self.images))
            # A camera that was held up does not make up for it with a burst.
            due = max(due + 1 / RATE, time.monotonic() + 0.5 / RATE)
            self.peer.idle(due - time.monotonic())
        self.wait_for(stamp)
        return {
            name: [1000 * (answers[key] - at) for key, at in self.sent.items() if key in answers]
            for name, answers in self.answered.items()
        }

    def cost(self, name, seconds):
        """A node's milliseconds of CPU and page faults a frame, and its round trips."""
        before = usage(self.processes[name])
        trips = self.stream(seconds)[name]
        after = usage(self.processes[name])
        spent, faults = after.seconds - before.seconds, after.faults - before.faults
        return 1000 * spent / len(trips), faults / len(trips), trips


def cpu(args):
    """The nodes take turns, with skeletons and markers subscribed."""
    titles = {
        "echo": "echoing the header",
        "lean echo": "the same, keeping its memory",
        "released": "release 0.1.0",
        "pose": "`pose_node`",
    }
    for name in ("released", "pose"):  # a start that compiles the kernels holds more memory
        Graph([name]).close()
    with ExitStack() as stack:
        graphs, turns = {name: stack.enter_context(Graph([name])) for name in titles}, []
        for _ in range(5):
            turns.append([one.cost(name, args.seconds or 3) for name, one in graphs.items()])
        memory = [round(usage(one.processes[name]).resident) for name, one in graphs.items()]
    rows, medians = [], []
    for title, own, megabytes in zip(titles.values(), zip(*turns), memory):  # noqa: B905
        times, faults, trips = zip(*own, strict=True)
        medians.append(median := np.median(times))
        spread = f"{median:.2f} ({min(times):.2f} to {max(times):.2f})"
        latency = "{:.1f}, {:.1f}".format(*np.percentile(np.concatenate(trips), [50, 99]))
        share = f"{median * RATE / 1000:.1%}"
        rows.append([title, spread, share, round(np.median(faults)), latency, megabytes])
    columns = "CPU a frame, ms", "of one core", "page faults a frame"
    print_table(["", *columns, "latency: median, 99%, ms", "MB"], rows)
    for name, echo in zip(titles, medians[:2], strict=False):
        then, now = medians[2] - echo, medians[3] - echo
        print(f"beyond the {name}: {now:.2f} ms, {now / then:.2f} of c49b692's {then:.2f} ms")


def outputs(args):
    """Each turn has the skeletons and one group of topics subscribed."""
    small = "people", "primary", "primary_status", "joints", "floor", "detections"
    alone = "markers", "walks", "/tf", "mask", "depth_without_people", "parts", "debug_image"
    groups, times = [(), small, *((name,) for name in alone)], defaultdict(list)
    for people in PLACES:
        with Graph(["pose"], (), people=people, publish_tf=True) as graph:
            for group in groups:
                subscriptions = list(map(graph.listen, group))
                graph.wait_for(graph.send(next(graph.images)), 60)
                graph.stream(0.3)
                graph.wait_for(graph.send(next(graph.images)), 60)  # it may compile first
                times[group].append(graph.cost("pose", args.seconds or 2)[0])
                for subscription in subscriptions:
                    graph.peer.node.destroy_subscription(subscription)
            resident = usage(graph.processes["pose"]).resident
            print(f"{graph.last_answer.height} of {people} found, {resident:.0f} MB at the end\n")
    base = np.array(times.pop(()))
    rows = [["`skeletons` alone", *(f"{one:.1f}" for one in base)]]
    for group, own in times.items():
        rows.append([", ".join(f"`{n}`" for n in group), *(f"{one:+.1f}" for one in own - base)])
    print_table(["CPU a frame, ms", "one person", "six"], rows)


def delivery(args):
    rows = []
    for reliability in ("reliable", "best_effort"):
        with Graph(("pose", "echo"), reliability=reliability) as graph:
            trips = graph.stream(args.seconds or 10)
            rows.append([reliability, len(graph.sent), len(trips["echo"]), len(trips["pose"])])
    print_table(["", "sent", "reach a bare subscriber", "answered"], rows)


def soak(args):
    with Graph(["pose"]) as graph:
        memory, minutes = [], max(round((args.seconds or 600) / 60), 1)
        graph.answered["pose"].clear()
        for _ in range(minutes):
            for _ in range(60 * RATE):
                graph.wait_for(graph.send(next(graph.images)))
            memory.append(usage(graph.processes["pose"])[:2])
        print(f"{len(graph.answered['pose'])} of {minutes * 60 * RATE} frames answered")
    # The kernel takes back the idle pages of libraries as it likes, so the total can fall.
    resident, own = np.transpose(memory)
    print(f"{resident[0]:.0f} MB after the first minute's, and at most {resident.max():.0f} MB")
    print(f"the part that no file backs stays within {np.ptp(own):.1f} MB\n")


def oversize(args):
    with Graph(["pose"]) as graph:
        huge = depth_image(CLASSES, header(CLASSES, 0, ""), np.ones((2880, 5120), np.uint16))
        began = time.perf_counter()
        graph.send(huge)
        graph.peer.wait(lambda: "size limit" in graph.log.read_text(), 30)
        refused = time.perf_counter() - began
        answered = len(graph.stream(1)["pose"])
    print(f"5120x2880 refused within {1000 * refused:.0f} ms of sending, transport included")
    print(f"then {answered} of {RATE} frames answered\n")


def options(add):
    add("--seconds", type=float, help="how long each stream lasts")
    add("--default-dds", action="store_true", help="without the large-image setting")


if __name__ == "__main__":
    stay_on_localhost()
    if "--default-dds" not in sys.argv:  # Fast DDS reads its setting once in a process
        use_large_images()
    print(machine())
    run_parts(__doc__, [cpu, outputs, delivery, soak, oversize], options)
