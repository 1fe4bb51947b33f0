"""Plays frames into nodes of its own over DDS, and collects the answers."""

import json
import os
import statistics
import tempfile
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.utilities import get_rmw_implementation_identifier

from ..core.errors import ForestwalkError
from ..core.person import Person
from ..core.rig import Rig, rig_text
from ..core.skeleton import Skeleton
from ..messages.classes import depth_image, header, info_message
from ..messages.people_cloud import read_people
from ..messages.transforms import stamp_nanoseconds
from ..recordings import Frame
from .diagnostics import OK
from .endpoints import latched
from .launch_plan import READY
from .live_classes import CLASSES
from .local_graph import Peer, node_command, running, stay_on_localhost, use_large_images

_START_SECONDS = 600  # a first start compiles the kernels, perhaps on a small board
_ANSWER_SECONDS = 30
_LONGEST_PAUSE = 0.5  # seconds; a longer gap in the recording is cut


class Answer(NamedTuple):
    """A frame, and the people whom the node found in it."""

    frame: Frame
    people: list[Person]
    steps: np.ndarray  # (N, 2, 3): the ends of each step of the walkers' paths
    round_trip: float  # seconds from publishing the image to receiving the people


@dataclass
class Playback:
    """All that the nodes said."""

    skeleton: Skeleton
    answers: dict[str, list[Answer]]  # by camera
    fused: list[list[Person]]  # for each instant, if there was a fusion_node
    node_seconds: float  # per frame, by the pose_nodes' own diagnostics
    fault: str  # what the last diagnostics warn of


def play(
    instants: Iterable[Sequence[Frame]],
    parameters: Mapping[str, object] = {},
    rig: Rig | None = None,
) -> Playback:
    """Send the frames at the pace of their stamps, each once the one before is answered.

    An instant has one frame; or with a `rig` one for each of its cameras, which are then fused.
    """
    stay_on_localhost()
    use_large_images()
    with _Player(parameters, rig) as player:
        return player.play(instants)


class _Node:
    """A node in a process of its own, and what it has published."""

    def __init__(
        self, player: "_Player", executable: str, path: str, parameters: Mapping[str, object]
    ) -> None:
        self.executable, self.name = executable, f"{player.namespace}/{path}"
        self.log = player.folder / f"{path.replace('/', '_')}.log"
        command = node_command(executable, self.name.rpartition("/")[0], parameters)
        self.process = player.enter_context(running(command, self.log))
        self.inbox: dict[str, list[tuple[Any, float]]] = {}
        self.reports: list[dict[str, str]] = []
        self.fault = ""
        self._peer = player.peer
        self.listen("people", CLASSES.PointCloud2)
        self.listen("skeleton_description", CLASSES.String, latched())
        self._peer.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, 10)

    def listen(self, topic: str, kind: type, qos: Any = 10) -> None:
        """Keep a topic's messages in `inbox`, each with the time of its arrival."""
        kept = self.inbox[topic] = []
        self._peer.node.create_subscription(
            kind, f"{self.name}/{topic}", lambda one: kept.append((one, time.monotonic())), qos
        )

    def next(self, topic: str) -> tuple[Any, float]:
        """Wait for a message, and take it out of `inbox`."""
        self.wait(lambda: self.inbox[topic])
        return self.inbox[topic].pop()

    def wait_until_ready(self) -> None:
        """A report takes up to a second, by which time the node has found our subscriptions too."""
        self.wait(lambda: READY.encode() in self.log.read_bytes(), _START_SECONDS)
        self.wait(
            lambda: self.inbox["skeleton_description"],
            what=f"runs, but {get_rmw_implementation_identifier()} does not find it: "
            "start that middleware's router if it has one, or let localhost through the firewall",
        )
        self.wait(lambda: self.reports)

    def wait(
        self, condition: Callable[[], object], seconds: float = 0, what: str = "does not answer"
    ) -> None:
        """Spin until the condition holds, or fail with the node's log."""
        self._peer.wait(
            lambda: condition() or self.process.poll() is not None, seconds or _ANSWER_SECONDS
        )
        if not condition():
            what = what if self.process.poll() is None else "has stopped"
            log = self.log.read_text(errors="replace").strip()
            raise ForestwalkError(f"{self.executable} {what}. Its log:\n{log}")

    def _on_report(self, array: Any) -> None:
        for status in array.status:
            if status.name.startswith(f"{self.name[1:]}:") and status.values:
                self.reports.append({pair.key: pair.value for pair in status.values})
                self.fault = "" if status.level == OK else status.message


class _Camera(_Node):
    """A pose_node, and the driver that it listens to."""

    def __init__(self, player: "_Player", name: str, parameters: Mapping[str, object]) -> None:
        super().__init__(player, "pose_node", f"{name}/forestwalk", parameters)
        self.answers: list[Answer] = []
        publish = player.peer.node.create_publisher
        self._images = publish(CLASSES.Image, f"{name}/depth/image", 1)
        self._infos = publish(CLASSES.CameraInfo, f"{name}/depth/camera_info", 1)

    def wait_until_ready(self) -> None:
        super().wait_until_ready()
        self.wait(lambda: all(one.get_subscription_count() for one in (self._images, self._infos)))

    def wait_for_report(self) -> None:
        """Until the diagnostics have counted every answer."""
        self.wait(lambda: int(self.reports[-1]["answered"]) >= len(self.answers))

    def ask(self, frame: Frame) -> None:
        """Send a frame, and add its answer to `answers`."""
        stamped = header(CLASSES, frame.stamp_ns, frame.frame_id)
        image = depth_image(CLASSES, stamped, frame.depth)
        self._infos.publish(info_message(CLASSES, stamped, frame.camera))
        sent = time.monotonic()
        self._images.publish(image)
        cloud, received = self.next("people")
        walks = self.next("walks")[0].markers if "walks" in self.inbox else []
        steps = np.reshape([(p.x, p.y, p.z) for walk in walks for p in walk.points], (-1, 2, 3))
        self.answers.append(Answer(frame, read_people(cloud), steps, received - sent))


class _Player(ExitStack):
    def __init__(self, parameters: Mapping[str, object], rig: Rig | None) -> None:
        super().__init__()
        self.namespace = f"/forestwalk_demo_{os.getpid()}"
        self._parameters, self._rig = parameters, rig

    def play(self, instants: Iterable[Sequence[Frame]]) -> Playback:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.peer = self.enter_context(closing(Peer("player", self.namespace)))
        cameras, fusion = self._start()
        stamps: list[int] = []
        sent = time.monotonic()
        for frames in instants:
            stamps.append(frames[0].stamp_ns)
            pause = min((stamps[-1] - stamps[-2:][0]) / 1e9, _LONGEST_PAUSE)
            self.peer.idle(sent + pause - time.monotonic())
            sent = time.monotonic()
            for camera, frame in zip(cameras.values(), frames, strict=True):
                camera.ask(frame)
        nodes = list(cameras.values())
        for camera in cameras.values():
            camera.wait_for_report()
        reports = [report for node in nodes for report in node.reports if float(report["rate_hz"])]
        return Playback(
            Skeleton.from_dict(json.loads(nodes[0].next("skeleton_description")[0].data)),
            {name: camera.answers for name, camera in cameras.items()},
            _fused(fusion, stamps) if fusion else [],
            statistics.median(float(report["frame_ms"]) for report in reports) / 1000,
            ". ".join(dict.fromkeys(node.fault for node in nodes if node.fault)),
        )

    def _start(self) -> tuple[dict[str, _Camera], _Node | None]:
        first, *others = [one.name for one in self._rig.cameras] if self._rig else ["camera"]
        cameras = {first: _Camera(self, first, self._parameters)}
        if not self._rig:
            cameras[first].listen("walks", CLASSES.MarkerArray)
        cameras[first].wait_until_ready()  # it has compiled the kernels for all
        if not self._rig:
            return cameras, None
        cameras |= {name: _Camera(self, name, self._parameters) for name in others}
        (file := self.folder / "cameras.yaml").write_text(rig_text(self._rig))
        fusion = _Node(self, "fusion_node", "forestwalk_fusion", {"cameras_file": file})
        for node in (*cameras.values(), fusion):
            node.wait_until_ready()
        fusion.wait(lambda: "nobody publishes" not in fusion.fault)
        return cameras, fusion


def _fused(fusion: _Node, stamps: list[int]) -> list[list[Person]]:
    """For each stamp, the last that the node had said by then."""
    clouds = fusion.inbox["people"]
    fusion.wait(lambda: clouds)
    said = [stamp_nanoseconds(cloud.header.stamp) for cloud, _ in clouds]
    counts = (bisect_right(said, stamp) for stamp in stamps)
    return [read_people(clouds[count - 1][0]) if count else [] for count in counts]
