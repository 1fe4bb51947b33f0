"""Every message that a processed frame gives, for the live node and for bags alike."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.depth import Window
from ..core.drawing import draw_people, person_colour
from ..core.person import Person, id_mask, part_mask
from ..core.rigid import moved_plane
from ..core.skeleton import Skeleton
from ..tracking.primary import Primary, PrimaryOptions
from . import humans
from .body_frames import BodyNames, body_transforms
from .cdr import Stamped
from .classes import Classes, depth_image, header, image, info_message
from .markers import marker_array, namespaces, skeleton_layers, walk_layers
from .people_cloud import people_message
from .poses import detection, floor_pose, person_pose, pose_array, pose_stamped
from .removal import bounds, without_people
from .skeleton_cloud import ORIENTATION, POSITION, cloud_message, cloud_rows

_PART_COLOURS = np.array([(0, 0, 0), *map(person_colour, range(1, 256))], np.uint8)
HUMANS = "humans"  # one name for all of ROS4HRI's topics
BODIES, TRACKED_TOPIC = "/humans/bodies", "/humans/bodies/tracked"
_POSE_COLUMNS = np.r_[POSITION, ORIENTATION]
_UNCHOSEN = PrimaryOptions()


@dataclass
class Result:
    """One processed frame. `people` are in the image's frame, and `header`, `placed`, `rows` and
    `floor` in the target frame, if there is one. Fused people have no `depth` and no `camera`."""

    classes: Classes
    skeleton: Skeleton
    header: Stamped
    image_frame_id: str
    depth: Any
    camera: Any
    people: Sequence[Person]
    before: Sequence[Person]  # the people of the frame before
    to_target: np.ndarray | None
    floor: np.ndarray | None
    primary: int | None  # an index into `people`
    primary_status: str
    featured: int | None  # the index of the person on `joints`
    names: BodyNames
    prefix: str  # of those

    @property
    def stamp_ns(self) -> int:
        """That of the image."""
        return self.header.stamp_ns

    @cached_property
    def image_header(self) -> Any:
        """The Header, of `classes`, of what stays in the image's frame."""
        return header(self.classes, self.stamp_ns, self.image_frame_id)

    @cached_property
    def body_ids(self) -> dict[int, str]:
        """By a person's id, their name in TF and ROS4HRI. Asking for it lends the names."""
        numbers = self.names.assign([person.id for person in self.people], self.stamp_ns)
        return {who: f"{self.prefix}{number}" for who, number in numbers.items()}

    @cached_property
    def placed(self) -> Sequence[Person]:
        """The people in the frame of `header`."""
        matrix = self.to_target
        return self.people if matrix is None else [one.moved(matrix) for one in self.people]

    @cached_property
    def rows(self) -> np.ndarray:
        """Their `cloud_rows`."""
        return cloud_rows(self.placed, len(self.skeleton.joints))


class Output(NamedTuple):
    """A topic's type, and the function that builds its message: one of the result's `classes`,
    serialised bytes, or None if a frame has none."""

    message_type: str
    build: Callable[..., Any]
    needs_image: bool = False


OUTPUTS: dict[str, Output] = {}  # by the topic's name under the node's, in the order of sending
BODY_OUTPUTS: dict[str, Output] = {}  # by the name under BODIES/<id>; of a result and a person


class Outputs:
    """Remembers what a `Result` needs of the frames before it. Call `advance` for every frame.

    `skeleton` and `primary` may be replaced between frames. Bodies are named `prefix` and a number.
    """

    def __init__(
        self,
        classes: Classes,
        skeleton: Skeleton,
        primary: Primary | None = None,
        prefix: str = "p",
    ) -> None:
        self.skeleton, self.primary = skeleton, primary or Primary()
        self._classes, self._prefix, self._names = classes, prefix, BodyNames()
        self._before: Sequence[Person] = ()
        self._nearest: int | None = None

    def advance(
        self,
        stamp_ns: int,
        frame_id: str,
        depth: np.ndarray | None,
        camera: Camera | None,
        people: Sequence[Person],
        target: tuple[str, np.ndarray] | None = None,
        floor: np.ndarray | None = None,
    ) -> Result:
        """Take a frame's people, nearest first. `target` is a frame's name and the 4×4 into it."""
        before, self._before = self._before, people
        ids = [person.id for person in people]
        chosen = self.primary.update(people, stamp_ns / 1e9)
        primary = featured = None if chosen is None else ids.index(chosen.id)
        if self._nearest not in ids:
            self._nearest = ids[0] if ids else None
        if self.primary.options == _UNCHOSEN and self._nearest is not None:
            featured = ids.index(self._nearest)  # `joints` does not wait for someone hidden
        target_frame, to_target = target or (frame_id, None)
        if to_target is not None and floor is not None:
            floor = moved_plane(floor, to_target)
        return Result(
            self._classes, self.skeleton, Stamped(int(stamp_ns), target_frame), frame_id,
            depth, camera, people, before, to_target, floor,
            primary, self.primary.status, featured, self._names, self._prefix,
        )  # fmt: skip


def description(classes: Classes, skeleton: Skeleton) -> Any:
    """A String of JSON that names the cloud's columns and their parents."""
    return classes.String(data=json.dumps(skeleton.to_dict()))


def messages(result: Result, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    """The topics and the messages that a frame has for some of `TOPICS`.

    A topic is under the node's name, unless it starts with a slash. A message that is
    serialised already comes as its type and its bytes.
    """
    chosen = {name: OUTPUTS[name] for name in names if name != HUMANS}
    if "depth_without_people" in names:  # of no use without it
        chosen = {"camera_info": OUTPUTS["camera_info"], **chosen}
    if HUMANS in names:
        chosen |= {"/tf": TF, **human_outputs(result)}
    for topic, (kind, build, needs_image) in chosen.items():
        if (result.depth is not None or not needs_image) and (message := build(result)) is not None:
            yield topic, (kind, message) if isinstance(message, bytes) else message


def human_outputs(result: Result) -> dict[str, Output]:
    """ROS4HRI's topics for the bodies of this frame, by their full names."""
    topics = {TRACKED_TOPIC: TRACKED}
    for person in result.people:
        if body_id := result.body_ids.get(person.id):
            for name, one in BODY_OUTPUTS.items():
                build = partial(one.build, person=person)
                topics[f"{BODIES}/{body_id}/{name}"] = one._replace(build=build)
    return topics


def output(
    message_type: str, needs_image: bool = False, group: dict[str, Output] = OUTPUTS
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function of the result under its own name, as a live topic and one for bags."""

    def register(build: Callable[..., Any]) -> Callable[..., Any]:
        group[build.__name__] = Output(message_type, build, needs_image)
        return build

    return register


@output("sensor_msgs/msg/PointCloud2")
def skeletons(result: Result) -> Any:
    """Everybody: a row per person, a column per joint."""
    return cloud_message(result.header, result.rows)


@output("sensor_msgs/msg/PointCloud2")
def people(result: Result) -> Any:
    """Everybody: a point per person, with all that is known of them."""
    chosen = None if result.primary is None else result.people[result.primary].id
    count = len(result.skeleton.joints)
    return people_message(result.header, result.placed, count, chosen)


@output("geometry_msgs/msg/PoseStamped")
def primary(result: Result) -> Any:
    """The primary person, while they are seen: Nav2's following server times out on silence."""
    if result.primary is None:
        return None
    return pose_stamped(result.header, person_pose(result.placed[result.primary]))


@output("std_msgs/msg/String")
def primary_status(result: Result) -> Any:
    """As `Primary.status`."""
    return result.classes.String(data=result.primary_status)


@output("vision_msgs/msg/Detection3DArray")
def detections(result: Result) -> Any:
    """Everybody's box, position and score."""
    stamped = header(result.classes, *result.header)
    found = [detection(result.classes, stamped, person) for person in result.placed]
    return result.classes.Detection3DArray(header=stamped, detections=found)


@output("geometry_msgs/msg/PoseArray")
def joints(result: Result) -> Any:
    """One person's joints; empty while there is no such person."""
    chosen = result.rows[:0] if result.featured is None else result.rows[result.featured]
    return pose_array(result.header, chosen.take(_POSE_COLUMNS, axis=-1))


@output("geometry_msgs/msg/PoseStamped")
def floor(result: Result) -> Any:
    """The floor, in frames that have one."""
    return None if result.floor is None else pose_stamped(result.header, floor_pose(result.floor))


@output("visualization_msgs/msg/MarkerArray")
def markers(result: Result) -> Any:
    """Joints, bones, a label, the velocity and a pointing arm's ray."""
    skeleton = result.skeleton
    before = [(name, one.id) for one in result.before for name in namespaces(skeleton, one)]
    layers = partial(skeleton_layers, skeleton)
    return marker_array(result.header, skeleton.size, result.placed, layers, before)


@output("sensor_msgs/msg/CameraInfo", needs_image=True)
def camera_info(result: Result) -> Any:
    """The camera of the images that follow, where image_transport looks for it."""
    return info_message(result.classes, result.image_header, result.camera)


@output("sensor_msgs/msg/Image", needs_image=True)
def depth_without_people(result: Result) -> Any:
    """The depth, with no readings on people."""
    pixels = without_people(result.depth, result.camera, result.people, result.skeleton)
    return depth_image(result.classes, result.image_header, pixels)


@output("sensor_msgs/msg/Image", needs_image=True)
def mask(result: Result) -> Any:
    """A person's id for each pixel; 0 for nobody."""
    pixels = id_mask(result.people, result.depth)
    return image(result.classes, result.image_header, pixels, "mono16")


@output("sensor_msgs/msg/Image", needs_image=True)
def parts(result: Result) -> Any:
    """A colour for each pixel's body part; black for nobody."""
    labels = part_mask(result.people, result.depth, result.camera)
    pixels, window = np.zeros((*labels.shape, 3), np.uint8), bounds(labels)
    pixels[window] = _PART_COLOURS.take(labels[window], axis=0)
    return image(result.classes, result.image_header, pixels, "rgb8")


@output("sensor_msgs/msg/Image", needs_image=True)
def debug_image(result: Result) -> Any:
    """The skeletons over the depth."""
    pixels = draw_people(result.depth, result.camera, result.people, result.skeleton)
    return image(result.classes, result.image_header, pixels, "rgb8")


@output("visualization_msgs/msg/MarkerArray", needs_image=True)
def walks(result: Result) -> Any:
    """The path that each walker took to its joint."""
    before, size = [("walks", one.id) for one in result.before], result.skeleton.size
    return marker_array(result.header, size, result.placed, walk_layers, before)


TOPICS = (*OUTPUTS, HUMANS)


def _body_frames(result: Result) -> Any:
    names, everyone = result.body_ids, zip(result.people, result.rows, strict=True)
    rows = {names[person.id]: row for person, row in everyone if person.id in names}
    return body_transforms(result.header, result.skeleton, rows) if rows else None


def _tracked(result: Result) -> Any:
    return result.classes.IdsList(header=result.image_header, ids=list(result.body_ids.values()))


TF = Output("tf2_msgs/msg/TFMessage", _body_frames)
TRACKED = Output("hri_msgs/msg/IdsList", _tracked)


def _window(result: Result, person: Person) -> Window:
    return bounds(id_mask([person], result.depth))


@output("hri_msgs/msg/NormalizedRegionOfInterest2D", True, BODY_OUTPUTS)
def roi(result: Result, person: Person) -> Any:
    """The bounds of the person's pixels."""
    seen = result.camera, _window(result, person), person.score
    return humans.region(result.classes, result.image_header, *seen)


@output("sensor_msgs/msg/Image", True, BODY_OUTPUTS)
def cropped(result: Result, person: Person) -> Any:
    """The depth within those."""
    pixels = result.depth[_window(result, person)]
    return depth_image(result.classes, result.image_header, pixels) if pixels.size else None


@output("hri_msgs/msg/Skeleton2D", True, BODY_OUTPUTS)
def skeleton2d(result: Result, person: Person) -> Any:
    """The joints in the image."""
    seen = result.camera, result.skeleton, person
    return humans.skeleton_2d(result.classes, result.image_header, *seen)


@output("hri_msgs/msg/BodyPosture", False, BODY_OUTPUTS)
def posture(result: Result, person: Person) -> Any:
    """The person's posture."""
    return humans.posture(result.classes, result.image_header, person)


@output("hri_msgs/msg/Gesture", False, BODY_OUTPUTS)
def gesture(result: Result, person: Person) -> Any:
    """The foremost of their gestures."""
    return humans.gesture(result.classes, result.image_header, person)
