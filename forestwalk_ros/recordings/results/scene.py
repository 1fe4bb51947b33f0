"""The depth, its CameraInfo and TF in the bag of results, so that a viewer has the scene."""

from collections import Counter
from typing import Any

from ...core.orientation import quaternion
from ...messages.classes import header
from ...messages.topic_names import base_topic, info_topic
from ...messages.transforms import frame_name
from ..bag_writer import DEPTH_TOPIC, BagWriter, classes
from ..cameras import BagCameras, Cameras
from ..frames import Frame
from ..replay import Replay, tf_topics

_TF_LEAD_NS = 100_000_000  # a viewer cannot place an image before TF has passed its stamp


class SceneCopy:
    """Takes the frames as they are read, and writes them when their result is written."""

    def __init__(self, cameras: Cameras) -> None:
        self._source = cameras if isinstance(cameras, BagCameras) else None
        self._frames: list[tuple[str, Frame]] = []
        self._topics = {name: base_topic(name) or DEPTH_TOPIC for name in cameras.recordings}
        self._static: dict[str, Any] = {}  # by the child frame, until it is written
        self._mounted: set[str] = set()
        if source := self._source:
            infos = Counter(map(info_topic, source.bags))
            for name, recording in source.bags.items():
                if recording.is_cloud or infos[info_topic(name)] > 1:
                    self._topics[name] += "/image"
            for _, message in source.bag.messages(*tf_topics(source.bag, static=True)):
                self._static |= {one.child_frame_id: one for one in self._cleaned(message)}
            for name, (parent, pose) in source.mounts.items():
                self._mounted.add(child := source.describe(name).frame_id)
                self._static[child] = _transform(parent, child, pose)
            source.bag.keep_chunks()
            self._replay = Replay(source.bag.messages(*tf_topics(source.bag, static=False)))

    def add(self, name: str, frame: Frame) -> None:
        """Keep a camera's frame for the next `write`."""
        self._frames.append((name, frame))

    def write(self, bag: BagWriter, logged_ns: int) -> None:
        """All that has been read since the last call, at this time of recording."""
        if self._static:  # in one message, since a latched topic keeps only its last
            message = classes().TFMessage(transforms=list(self._static.values()))
            bag.write("/tf_static", logged_ns, message, latched=True)
            self._static = {}
        if self._source:
            for message in self._replay.until(self._source.logged_ns + _TF_LEAD_NS):
                bag.write("/tf", logged_ns, classes().TFMessage(transforms=self._cleaned(message)))
        for name, frame in self._frames:
            bag.write_frame(self._topics[name], logged_ns, frame)
        self._frames.clear()

    def _cleaned(self, message: Any) -> list[Any]:
        """Its transforms, less ROS 1's leading slashes and those that the rig replaces."""
        for one in message.transforms:
            one.header.frame_id = frame_name(one.header.frame_id)
            one.child_frame_id = frame_name(one.child_frame_id)
        return [one for one in message.transforms if one.child_frame_id not in self._mounted]


def _transform(parent: str, child: str, pose: Any) -> Any:
    own = classes()
    turn = quaternion(*map(tuple, pose[:3, :3].T.tolist()))
    move = own.Transform(
        translation=own.Vector3(**dict(zip("xyz", pose[:3, 3].tolist(), strict=True))),
        rotation=own.Quaternion(**dict(zip("xyzw", turn, strict=True))),
    )
    return own.TransformStamped(header=header(own, 0, parent), child_frame_id=child, transform=move)
