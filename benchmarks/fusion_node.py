"""fusion_node over real DDS, with each camera in a network namespace of its own.

restart   three pose_nodes, of which one is killed and started again: the pauses in the output
load      sources of ten people at 30 Hz: fusion_node's CPU time

It needs Linux, with unshare, nsenter and ip. No packet leaves the namespaces.
"""

import itertools
import pickle
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from common import machine, print_table, run_parts
from diagnostic_msgs.msg import DiagnosticArray
from namespaces import Computer, leave_the_network
from processes import usage
from rclpy.serialization import serialize_message
from source_node import RATE

from forestwalk_ros import Person
from forestwalk_ros.core.rig import Rig, RigCamera, rig_text
from forestwalk_ros.core.rigid import moved_plane, moved_points
from forestwalk_ros.messages.cdr import Stamped
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.messages.people_cloud import people_message
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.ros.diagnostics import OK
from forestwalk_ros.ros.live_classes import CLASSES
from forestwalk_ros.ros.local_graph import Peer, node_command, running, stay_on_localhost
from forestwalk_ros.synthetic.places.studio import Studio, ring, stroll

COMPUTERS = 8  # more sources than this share them
FRAMES = 3 * RATE
PATIENCE = 600  # seconds; a first start compiles the kernels


class Site(ExitStack):
    """fusion_node and a listener here, and a computer for each of the first eight `stations`."""

    def __init__(self, stations):
        super().__init__()
        self.folder, self._logs = Path(self.enter_context(tempfile.TemporaryDirectory())), 0
        self.computers = [self.enter_context(Computer(k)) for k in range(len(stations[:COMPUTERS]))]
        cameras = [RigCamera(name, "", name, pose) for name, _, pose in stations]
        (file := self.folder / "cameras.yaml").write_text(rig_text(Rig("room", cameras)))
        self.fusion = self.start(node_command("fusion_node", "/", {"cameras_file": file}))
        self.peer = self.enter_context(closing(Peer("listener", "/")))
        self.outputs, self.status, self.values = [], None, {}
        self.listen("skeletons", lambda cloud: self.outputs.append((time.monotonic(), cloud)))
        self.peer.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)

    def start(self, command):
        self._logs += 1
        return self.enter_context(running(command, self.folder / f"{self._logs}.log"))

    def play(self, computer, topics, every=1, clock_error=0.0, delay=0.0):
        file = self.folder / f"{self._logs}.pickle"
        file.write_bytes(pickle.dumps((topics, every, clock_error, delay)))
        source = Path(__file__).with_name("source_node.py")
        self.start([*computer.prefix, sys.executable, source, file])

    def listen(self, topic, callback=lambda _: None, kind=CLASSES.PointCloud2, raw=False):
        self.peer.node.create_subscription(
            kind, f"forestwalk_fusion/{topic}", callback, 99, raw=raw
        )

    def wait(self, condition):
        """The seconds until the status meets the condition."""
        began = time.monotonic()
        if not self.peer.wait(lambda: self.status and condition(self.status), PATIENCE):
            raise SystemExit(
                f"waited in vain: {self.status}\n{(self.folder / '1.log').read_text()}"
            )
        return time.monotonic() - began

    def _on_report(self, array):
        for status in array.status:
            if status.name.startswith("forestwalk_fusion"):
                self.status, self.values = status, {one.key: one.value for one in status.values}


def restart(args):
    """The clock of the camera that is killed is 50 ms ahead; another is 40 ms late, at 15 Hz."""
    corners = [(1.1, 0), (0, 1.1), (-1.1, 0), (0, -1.1)]
    studio = Studio(ring(3), [stroll(corners, 0.8, head_start=k) for k in (0, 3.3)], seconds=3)
    manners = {"clock_error": 0.05}, {"every": 2, "delay": 0.04}, {}
    with Site(studio.stations) as site:
        commands = []
        for station, computer, manner in zip(studio.stations, site.computers, manners, strict=True):
            stamped, name = header(CLASSES, 0, station.name), station.name
            depths = (studio.depth(station, frame / RATE) for frame in range(FRAMES))
            images = [serialize_message(depth_image(CLASSES, stamped, one)) for one in depths]
            info = serialize_message(info_message(CLASSES, stamped, station.camera))
            topics = {"camera_info": ("CameraInfo", [info]), "image": ("Image", images)}
            site.play(computer, {f"/{name}/depth/{k}": v for k, v in topics.items()}, **manner)
            commands.append([*computer.prefix, *node_command("pose_node", f"/{name}")])
        victim = site.start(commands[0])
        site.wait(lambda status: "camera_1" not in status.message)  # it compiles for all three
        for command in commands[1:]:
            site.start(command)
        site.wait(lambda status: status.level == OK)
        times, sent = [time.monotonic()], site.computers[2].bytes_sent()
        site.peer.idle(args.seconds)
        sent = (site.computers[2].bytes_sent() - sent) / args.seconds
        victim.kill()
        times.append(time.monotonic())
        named = site.wait(lambda status: "camera_1 is silent" in status.message)
        site.peer.idle(args.seconds - named)
        times.append(time.monotonic())
        site.start(commands[0])
        back = site.wait(lambda status: status.level == OK)
        site.peer.idle(args.seconds)
        times.append(time.monotonic())
        arrivals = np.array([at for at, _ in site.outputs])
        rows, phases = [], ("all three", "one killed", "started again")
        for phase, (start, end) in zip(phases, itertools.pairwise(times), strict=True):
            first, last = np.searchsorted(arrivals, (start, end))
            pause = np.diff([*arrivals[max(first - 1, 0) : last], end]).max()
            clouds = [read_cloud(cloud)["id"][:, 0] for _, cloud in site.outputs[first:last]]
            ids = " ".join(map(str, np.unique(np.concatenate(clouds))))
            both = float(np.mean([len(cloud) == 2 for cloud in clouds]))
            rows.append([phase, round(len(clouds) / (end - start)), round(1000 * pause), both, ids])
    print_table(
        ["", "outputs a second", "longest pause, ms", "share with both people", "ids"], rows
    )
    print(f"named as silent after {named:.1f} s, and OK {back:.1f} s after its new start")
    print(f"a camera at 30 Hz with two people sends {sent / 1000:.0f} kB/s\n")


def load(args):
    """Every source sees all ten people, with 2 cm of noise on each joint."""
    places = itertools.product((-2.4, -1.2, 0, 1.2, 2.4), (-2.6, 0.2))
    acts = [
        stroll([(x, y), (x, y + 1)], 0.7, head_start=0.1 * k) for k, (x, y) in enumerate(places)
    ]
    studio = Studio([], acts, furniture=0)
    truth, rows = np.array([studio.joints(frame / RATE) for frame in range(FRAMES)]), []
    for count in args.sources:
        stations = ring(count, radius=5)
        with Site(stations) as site:
            for k, computer in enumerate(site.computers):
                topics = {
                    f"/{one.name}/forestwalk/people": ("PointCloud2", _clouds(one, truth))
                    for one in stations[k::COMPUTERS]
                }
                site.play(computer, topics, delay=k / COMPUTERS / RATE)
            site.listen("people", raw=True)
            site.wait(lambda status: status.level == OK)
            plain, taken, rate, people = _measured(site, args.seconds)
            site.listen("markers", kind=CLASSES.MarkerArray, raw=True)
            marked = _measured(site, args.seconds)[0]
            figures = f"{plain:.1%}", f"{marked:.1%}", f"{taken / count / RATE:.0%}", round(rate)
            rows.append([count, *figures, people, round(usage(site.fusion).resident)])
    columns = "sources", "of one core", "with markers", "messages taken", "outputs a second"
    print_table([*columns, "people", "MB"], rows)


def _clouds(station, truth):
    rng, to_optical = np.random.default_rng([*station.name.encode()]), np.linalg.inv(station.pose)
    joints = moved_points(truth + rng.normal(0, 0.02, truth.shape), to_optical)
    stamped, floor = Stamped(0, station.name), moved_plane(np.eye(4)[2], to_optical)
    rest = np.full(15, 0.9), np.tile((0, 0, 0, 1.0), (15, 1))
    frames = ([Person(one, *rest, k, floor=floor) for k, one in enumerate(at, 1)] for at in joints)
    return [people_message(stamped, one, 15, 1) for one in frames]


def _measured(site, seconds):
    """From one report to a later one: the share of a core, and messages in and out per second."""

    def sample():
        site.status = None
        site.wait(lambda status: True)
        counts = int(site.values["received"]), len(site.outputs)
        return np.array([time.monotonic(), usage(site.fusion).seconds, *counts])

    site.peer.idle(1)
    first = sample()
    site.peer.idle(seconds)
    elapsed, *spent = sample() - first
    heights = [cloud.height for _, cloud in site.outputs[int(first[-1]) :]]
    return *(spent / elapsed), f"{np.mean(heights):.2f}"


def options(add):
    add("--seconds", type=float, default=5, help="of each measurement")
    add("--sources", type=int, nargs="+", default=[2, 8, 32], help="for load")


if __name__ == "__main__":
    stay_on_localhost()  # drops any DDS configuration that names other computers
    leave_the_network()
    print(machine())
    run_parts(__doc__, [restart, load], options)
