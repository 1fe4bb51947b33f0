"""Plays frames into a `pose_node` of its own over DDS, and collects the answers."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.utilities import get_rmw_implementation_identifier

from ..core.errors import ForestwalkError
from ..core.skeleton import Skeleton
from ..messages.classes import depth_image, header, info_message
from ..messages.skeleton_cloud import read_cloud
from ..recordings import Frame
from .diagnostics import OK
from .endpoints import latched
from .launch_plan import READY
from .live_classes import CLASSES
from .local_graph import Peer, node_command, running, stay_on_localhost, use_large_images

_START_SECONDS = 600  # a first start compiles the kernels, perhaps on a small board
_ANSWER_SECONDS = 30
_DESCRIPTION = "forestwalk/skeleton_description"
_LONGEST_PAUSE = 0.5  # seconds; a longer gap in the recording is cut


class Answer(NamedTuple):
    """A frame, and the people whom the node found in it."""

    frame: Frame
    people: np.ndarray  # as `read_cloud` gives them
    round_trip: float  # seconds from publishing the image to receiving the skeletons


@dataclass
class Playback:
    """All that the node said."""

    skeleton: Skeleton
    answers: list[Answer] = field(default_factory=list)
    node_seconds: float = 0.0  # per frame, by the node's own diagnostics
    fault: str = ""  # what its last diagnostics warn of


def play(frames: Iterable[Frame], parameters: Mapping[str, object] = {}) -> Playback:
    """Send the frames at the pace of their stamps, each once the one before is answered."""
    stay_on_localhost()
    use_large_images()
    namespace = f"/forestwalk_demo_{os.getpid()}"
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "node.log"
        with (
            running(node_command("pose_node", namespace, parameters), log) as process,
            closing(Peer("player", namespace)) as peer,
        ):
            return _Player(peer, process, log).play(frames)


class _Player:
    def __init__(self, peer: Peer, process: Popen, log: Path) -> None:
        self._peer, self._process, self._log = peer, process, log
        self._clouds: list[tuple[Any, float]] = []
        self._descriptions: list[Any] = []
        self._reports: list[dict[str, str]] = []
        self._fault = ""
        publish, subscribe = peer.node.create_publisher, peer.node.create_subscription
        self._images = publish(CLASSES.Image, "depth/image", 1)
        self._infos = publish(CLASSES.CameraInfo, "depth/camera_info", 1)
        subscribe(CLASSES.PointCloud2, "forestwalk/skeletons", self._on_cloud, 10)
        subscribe(CLASSES.String, _DESCRIPTION, self._descriptions.append, latched())
        subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def play(self, frames: Iterable[Frame]) -> Playback:
        # A report takes up to a second, by which time the node has found our subscriptions too.
        inputs = (self._images, self._infos)
        self._wait(lambda: READY.encode() in self._log.read_bytes(), _START_SECONDS)
        self._wait(
            lambda: all(topic.get_subscription_count() for topic in inputs),
            _ANSWER_SECONDS,
            f"runs, but {get_rmw_implementation_identifier()} does not find it: "
            "start that middleware's router if it has one, or let localhost through the firewall",
        )
        self._wait(lambda: self._descriptions and self._reports, _ANSWER_SECONDS)
        playback = Playback(Skeleton.from_dict(json.loads(self._descriptions[0].data)))
        sent = time.monotonic()
        for frame in frames:
            if playback.answers:
                pause = min(frame.stamp - playback.answers[-1].frame.stamp, _LONGEST_PAUSE)
                self._peer.idle(sent + pause - time.monotonic())
            stamped = header(CLASSES, frame.stamp_ns, frame.frame_id)
            image = depth_image(CLASSES, stamped, frame.depth)
            self._infos.publish(info_message(CLASSES, stamped, frame.camera))
            sent = time.monotonic()
            self._images.publish(image)
            self._wait(lambda: self._clouds, _ANSWER_SECONDS)
            cloud, received = self._clouds.pop()
            playback.answers.append(Answer(frame, read_cloud(cloud), received - sent))
        count = len(playback.answers)
        self._wait(lambda: int(self._reports[-1]["answered"]) >= count, _ANSWER_SECONDS)
        times = [float(report["frame_ms"]) for report in self._reports if float(report["rate_hz"])]
        playback.node_seconds, playback.fault = statistics.median(times) / 1000, self._fault
        return playback

    def _on_cloud(self, cloud: Any) -> None:
        self._clouds.append((cloud, time.monotonic()))

    def _on_diagnostics(self, array: Any) -> None:
        own = self._peer.node.get_namespace().lstrip("/") + "/"
        for status in array.status:
            if status.name.startswith(own) and status.values:
                self._reports.append({pair.key: pair.value for pair in status.values})
                self._fault = "" if status.level == OK else status.message

    def _wait(
        self, condition: Callable[[], object], seconds: float, what: str = "does not answer"
    ) -> None:
        self._peer.wait(lambda: condition() or self._process.poll() is not None, seconds)
        if not condition():
            what = what if self._process.poll() is None else "has stopped"
            log = self._log.read_text(errors="replace").strip()
            raise ForestwalkError(f"pose_node {what}. Its log:\n{log}")
