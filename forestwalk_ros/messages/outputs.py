"""Every message that a processed frame gives, for the live node and for bags alike."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.drawing import draw_people, person_colour
from ..core.person import Person, id_mask, part_mask
from ..core.skeleton import Skeleton
from .classes import Classes, header, image
from .markers import MarkerLayer
from .skeleton_cloud import ORIENTATION, POSITION, cloud_fields, cloud_message, cloud_rows
from .transforms import transform_points

# Each is a method of `Outputs`, and the name of its topic under the node's.
TOPICS = {
    "skeletons": "sensor_msgs/msg/PointCloud2",
    "joints": "geometry_msgs/msg/PoseArray",
    "markers": "visualization_msgs/msg/MarkerArray",
    "mask": "sensor_msgs/msg/Image",
    "parts": "sensor_msgs/msg/Image",
    "debug_image": "sensor_msgs/msg/Image",
    "walks": "visualization_msgs/msg/MarkerArray",
}
_PART_COLOURS = np.array([(0, 0, 0), *map(person_colour, range(1, 256))], np.uint8)


@dataclass
class Result:
    """One processed frame. `header` and `rows` are in the target frame, if there is one."""

    header: Any
    image_header: Any
    depth: np.ndarray
    camera: Camera
    people: Sequence[Person]
    rows: np.ndarray
    primary: int | None  # an index into `people`
    to_target: np.ndarray | None


class Outputs:
    """Call `advance` for every frame, then whichever builders somebody listens to."""

    def __init__(self, classes: Classes, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self._classes = classes
        self._fields = cloud_fields(classes)
        self._markers = MarkerLayer(classes, skeleton)
        self._walks = MarkerLayer(classes, skeleton)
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
        if self._primary_id not in ids:
            self._primary_id = ids[0] if ids else None
        primary = None if self._primary_id is None else ids.index(self._primary_id)
        rows = cloud_rows(people, len(self.skeleton.joints))
        image_header = header(self._classes, stamp_ns, frame_id)
        result = Result(image_header, image_header, depth, camera, people, rows, primary, None)
        if target is not None:
            result.header = header(self._classes, stamp_ns, target[0])
            result.to_target = target[1]
            _move(rows.reshape(-1, rows.shape[-1]), result.to_target)
        return result

    def description(self) -> Any:
        """A String of JSON that names the cloud's columns and their parents."""
        return self._classes.String(data=json.dumps(self.skeleton.to_dict()))

    def skeletons(self, result: Result) -> Any:
        """Everybody, as a PointCloud2."""
        return cloud_message(self._classes, result.header, self._fields, result.rows)

    def joints(self, result: Result) -> Any:
        """The primary person, as a PoseArray; empty with nobody in view."""
        classes, poses = self._classes, []
        if result.primary is not None:
            poses = [
                classes.Pose(
                    position=classes.Point(x=x, y=y, z=z),
                    orientation=classes.Quaternion(x=qx, y=qy, z=qz, w=qw),
                )
                for x, y, z, _, _, qx, qy, qz, qw in result.rows[result.primary].tolist()
            ]
        return classes.PoseArray(header=result.header, poses=poses)

    def markers(self, result: Result) -> Any:
        """Joints and bones."""
        joints = zip(result.people, result.rows[..., POSITION], strict=True)
        return self._markers.skeletons(result.header, {person.id: at for person, at in joints})

    def walks(self, result: Result) -> Any:
        """The path that each walker took to its joint."""
        paths = {person.id: person.paths for person in result.people}
        if result.to_target is not None:
            paths = {who: transform_points(result.to_target, path) for who, path in paths.items()}
        return self._walks.walks(result.header, paths)

    def mask(self, result: Result) -> Any:
        """A person's id for each pixel; 0 for nobody."""
        pixels = id_mask(result.people, result.depth)
        return image(self._classes, result.image_header, pixels, "mono16")

    def parts(self, result: Result) -> Any:
        """A colour for each pixel's body part; black for nobody."""
        parts = part_mask(result.people, result.depth, result.camera)
        return image(self._classes, result.image_header, _PART_COLOURS.take(parts, axis=0), "rgb8")

    def debug_image(self, result: Result) -> Any:
        """The skeletons over the depth."""
        pixels = draw_people(result.depth, result.camera, result.people, self.skeleton)
        return image(self._classes, result.image_header, pixels, "rgb8")


def _move(points: np.ndarray, matrix: np.ndarray) -> None:
    """Move cloud points (N, 9) by a 4×4 transform, in place."""
    from scipy.spatial.transform import Rotation  # slow to import, and most users never need it

    if len(points):
        points[:, POSITION] = transform_points(matrix, points[:, POSITION])
        turned = Rotation.from_matrix(matrix[:3, :3]) * Rotation.from_quat(points[:, ORIENTATION])
        points[:, ORIENTATION] = turned.as_quat()
