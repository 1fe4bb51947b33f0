"""Which of a bag's depth topics are different cameras, and which only other forms of one."""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..messages.topic_names import base_topic
from ..messages.transforms import TransformBuffer, TransformError

# Words of the drivers' topics. Images of the first kind have 16 bits or floats, and are no depth.
_NO_DEPTH = {"ir", "infra", "infrared", "amplitude", "intensity", "confidence", "thermal", "mask"}
_DERIVED = {"aligned", "registered", "filtered", "to", "in", "color", "colour", "rgb", "visual"}
_PLAIN = {"depth", "image", "raw", "rect", "rectified", "stereo", "sd", "qhd", "hd"}
_OF_CLOUDS = {"point", "points", "points2", "cloud", "pointcloud"}
_OF_STREAMS = _NO_DEPTH | _DERIVED | _PLAIN | _OF_CLOUDS
# The depth and colour lenses of one camera: up to 6 cm apart, and on an Azure Kinect 6 degrees.
_ONE_HOUSING_METRES, _ONE_HOUSING_DEGREES = 0.1, 15


class DepthTopic(NamedTuple):
    """A topic whose messages decode as depth."""

    name: str
    frame_id: str
    is_cloud: bool
    has_info: bool  # a CameraInfo beside it
    messages: int

    @property
    def device(self) -> tuple[str, ...]:
        """The parts of the name that say which camera it is, and not which of its streams."""
        parts = ("_".join(w for w in part if w not in _OF_STREAMS) for part in _words(self.name))
        return tuple(filter(None, parts))

    def says(self, words: set[str]) -> bool:
        """Whether its name has one of these words, in its last two parts."""
        return any(words.intersection(part) for part in _words(self.name)[-2:])


def one_per_camera(topics: Sequence[DepthTopic], tf: TransformBuffer) -> list[DepthTopic]:
    """Each camera's best topic, in the order of their names.

    Topics are one camera if their names say so, unless TF puts them apart.
    """
    topics = [topic for topic in topics if not topic.says(_NO_DEPTH)] or topics
    most, chosen = max(topic.messages for topic in topics), list[DepthTopic]()

    def demerits(topic: DepthTopic) -> tuple:
        is_sparse = topic.messages < 0.8 * most  # as a throttled copy is
        return topic.is_cloud, not topic.has_info, is_sparse, topic.says(_DERIVED), topic.name

    def is_another(topic: DepthTopic, other: DepthTopic) -> bool:
        is_apart = _is_apart(topic, other, tf)
        # A cloud beside images is mostly made from them, under any name.
        return bool(is_apart) or (topic.device != other.device and topic.is_cloud == other.is_cloud)

    for topic in sorted(topics, key=demerits):
        if all(is_another(topic, other) for other in chosen):
            chosen.append(topic)
    return sorted(chosen)


def in_one_place(topics: Sequence[DepthTopic], tf: TransformBuffer) -> tuple[str, str] | None:
    """Two of the topics that TF gives the same view, if there are such."""
    pairs = (pair for pair in combinations(topics, 2) if _is_apart(*pair, tf) is False)
    return next(((one.name, other.name) for one, other in pairs), None)


def _is_apart(one: DepthTopic, other: DepthTopic, tf: TransformBuffer) -> bool | None:
    """None if TF does not say."""
    try:
        between = tf.lookup(one.frame_id, other.frame_id, 0)
    except TransformError:
        return None
    is_turned = between[2, 2] < math.cos(math.radians(_ONE_HOUSING_DEGREES))
    return bool(is_turned or np.linalg.norm(between[:3, 3]) > _ONE_HOUSING_METRES)


def _words(topic: str) -> list[list[str]]:
    return [re.split("[_-]", part) for part in base_topic(topic).lower().split("/")]
