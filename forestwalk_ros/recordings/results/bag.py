"""Results as the node's topics."""

import posixpath
from collections.abc import Collection, Iterator
from pathlib import Path

from ...messages.outputs import Result, description, messages
from ..bag_writer import check_stamp, new_bag
from .scene import SceneCopy

NAMESPACE = "/forestwalk"
_USUAL_PERIOD_NS = 33_333_333
# Of zstd, each three times as quick as its default: on masks with no loss, and on a real camera's
# depth for twice the size, which is still a third less than the camera sent.
_MASK_LEVEL, _SCENE_LEVEL = 1, -3


def write_topics(
    path: Path,
    results: Iterator[Result],
    topics: Collection[str],
    overwrite: bool,
    scene: SceneCopy | None = None,
) -> None:
    """Each result's message on each of `topics`, named as in `TOPICS`."""
    with new_bag(
        path, overwrite, compress=True, level=_SCENE_LEVEL if scene else _MASK_LEVEL
    ) as bag:
        logged: int | None = None
        for result in results:
            check_stamp(stamp := result.stamp_ns)
            if logged is None:
                logged, message = max(stamp, 0), description(result.classes, result.skeleton)
                bag.write(f"{NAMESPACE}/skeleton_description", logged, message, latched=True)
            else:  # players go by this time, and would send frames of one stamp in a burst
                logged = stamp if stamp > logged else logged + _USUAL_PERIOD_NS
            if scene:
                scene.write(bag, logged)
            for topic, message in messages(result, topics):
                bag.write(posixpath.join(NAMESPACE, topic), logged, message)
