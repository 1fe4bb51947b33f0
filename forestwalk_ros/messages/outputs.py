"""Every message that a processed frame gives, for the live node and for bags alike."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.drawing import draw_people, person_colour
from ..core.person import Person, id_mask, part_mask
from ..core.skeleton import Skeleton
from .classes import Classes, header, image
from .markers import marker_array, marker_points
from .skeleton_cloud import ORIENTATION, POSITION, cloud_message, cloud_rows
from .transforms import transform_points

_PART_COLOURS = np.array([(0, 0, 0), *map(person_colour, range(1, 256))], np.uint8)


@dataclass
class Result:
    """One processed frame. `header` and `rows` are in the target frame, if there is one."""

    classes: Classes
    skeleton: Skeleton
    stamp_ns: int
    header: Any
    image_header: Any
    depth: np.ndarray
    camera: Camera
    people: Sequence[Person]
    rows: np.ndarray  # of `cloud_rows`
    primary: int | None  # an index into `people`
    gone: Sequence[int]  # the ids that the frame before had, and this one has not
    to_target: np.ndarray | None


class Output(NamedTuple):
    """A topic's type, and the function that builds its message."""

    message_type: str
    build: Callable[[Result], Any]


OUTPUTS: dict[str, Output] = {}  # by the topic's name under the node's, in the order of sending


class Outputs:
    """Remembers what a `Result` needs of the frames before it. Call `advance` for every frame."""

    def __init__(self, classes: Classes, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self._classes = classes
        self._ids: list[int] = []
        self._primary_id: int | None = None

    def advance(
        self,
        stamp_ns: int,
        frame_id: str,
        depth: np.ndarray,
        camera: Camera,
        people: Sequence[Person],
        target: tuple[str, np.ndarray] | None = None,
    ) -> Result:
        """Take a frame's people, nearest first. `target` is a frame's name and the 4×4 into it."""
        ids = [person.id for person in people]
        gone, self._ids = [who for who in self._ids if who not in ids], ids
        if self._primary_id not in ids:
            self._primary_id = ids[0] if ids else None
        primary = None if self._primary_id is None else ids.index(self._primary_id)
        rows = cloud_rows(people, len(self.skeleton.joints))
        own = moved = header(self._classes, stamp_ns, frame_id)
        to_target = None
        if target is not None:
            moved, to_target = header(self._classes, stamp_ns, target[0]), target[1]
            _move(rows.reshape(-1, rows.shape[-1]), to_target)
        seen = (depth, camera, people, rows, primary, gone, to_target)
        return Result(self._classes, self.skeleton, stamp_ns, moved, own, *seen)


def description(classes: Classes, skeleton: Skeleton) -> Any:
    """A String of JSON that names the cloud's columns and their parents."""
    return classes.String(data=json.dumps(skeleton.to_dict()))


def output(message_type: str) -> Callable[[Callable[[Result], Any]], Callable[[Result], Any]]:
    """Register a function of the result under its own name, as a live topic and one for bags."""

    def register(build: Callable[[Result], Any]) -> Callable[[Result], Any]:
        OUTPUTS[build.__name__] = Output(message_type, build)
        return build

    return register


@output("sensor_msgs/msg/PointCloud2")
def skeletons(result: Result) -> Any:
    """Everybody: a row per person, a column per joint."""
    return cloud_message(result.classes, result.header, result.rows)


@output("geometry_msgs/msg/PoseArray")
def joints(result: Result) -> Any:
    """The primary person; empty with nobody in view."""
    classes = result.classes
    points = [] if result.primary is None else result.rows[result.primary].tolist()
    poses = [
        classes.Pose(
            position=classes.Point(x=x, y=y, z=z),
            orientation=classes.Quaternion(x=qx, y=qy, z=qz, w=qw),
        )
        for x, y, z, _, _, qx, qy, qz, qw in points
    ]
    return classes.PoseArray(header=result.header, poses=poses)


@output("visualization_msgs/msg/MarkerArray")
def markers(result: Result) -> Any:
    """Joints and bones."""
    classes, skeleton = result.classes, result.skeleton
    rows = zip(result.people, result.rows, strict=True)
    layers = {"joints": {who.id: marker_points(classes, row[:, POSITION]) for who, row in rows}}
    if ends := [joint for bone in skeleton.bones for joint in bone]:
        layers["bones"] = {who: [at[j] for j in ends] for who, at in layers["joints"].items()}
    return marker_array(classes, skeleton.size, result.header, result.gone, **layers)


@output("sensor_msgs/msg/Image")
def mask(result: Result) -> Any:
    """A person's id for each pixel; 0 for nobody."""
    pixels = id_mask(result.people, result.depth)
    return image(result.classes, result.image_header, pixels, "mono16")


@output("sensor_msgs/msg/Image")
def parts(result: Result) -> Any:
    """A colour for each pixel's body part; black for nobody."""
    labels = part_mask(result.people, result.depth, result.camera)
    return image(result.classes, result.image_header, _PART_COLOURS.take(labels, axis=0), "rgb8")


@output("sensor_msgs/msg/Image")
def debug_image(result: Result) -> Any:
    """The skeletons over the depth."""
    pixels = draw_people(result.depth, result.camera, result.people, result.skeleton)
    return image(result.classes, result.image_header, pixels, "rgb8")


@output("visualization_msgs/msg/MarkerArray")
def walks(result: Result) -> Any:
    """The path that each walker took to its joint."""
    classes, lines = result.classes, {}
    for person in result.people:
        paths = person.paths
        if result.to_target is not None:
            paths = transform_points(result.to_target, paths)
        steps = [step for path in paths for step in pairwise(marker_points(classes, path))]
        if steps:  # RViz flags an empty marker
            lines[person.id] = [end for step in steps for end in step]
    return marker_array(classes, result.skeleton.size, result.header, result.gone, walks=lines)


def _move(points: np.ndarray, matrix: np.ndarray) -> None:
    """Move cloud points (N, 9) by a 4×4 transform, in place."""
    from scipy.spatial.transform import Rotation  # slow to import, and most users never need it

    if len(points):
        points[:, POSITION] = transform_points(matrix, points[:, POSITION])
        turned = Rotation.from_matrix(matrix[:3, :3]) * Rotation.from_quat(points[:, ORIENTATION])
        points[:, ORIENTATION] = turned.as_quat()
