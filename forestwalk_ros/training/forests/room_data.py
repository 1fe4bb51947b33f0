"""Many random rooms in memory, in the form that the people forests read."""

from typing import NamedTuple

import joblib
import numpy as np

from ...core.camera import Camera
from ...core.progress import Progress, silent
from ...core.skeleton import JOINTS
from ...detection.classify import SPACING
from ...detection.floor import above_floor
from ...detection.grid import FOCAL, grid_for
from ...detection.probing import HOLE, UNSEEN, ZOOM, scene_picture
from ...detection.scene import Region, Scene
from ...forest.features import Crops, whole_crops
from ...synthetic.people.variety import PoseLibrary
from ...synthetic.places.rooms import MAX_PEOPLE, random_rooms

_CAMERA = Camera(241, 174, FOCAL, FOCAL, 120, 86.5)  # its own grid, and so is its mirror image
_BATCH = 200


class Rooms(NamedTuple):
    pictures: np.ndarray  # from `scene_picture`
    depths: np.ndarray  # of the lattice's points, without the floor
    owners: np.ndarray  # per cell: 0, or a person from 1
    bellies: np.ndarray  # (rooms, 1 + MAX_PEOPLE, 3), by owner

    @property
    def camera(self) -> Camera:
        return _CAMERA

    @property
    def crops(self) -> Crops:
        return whole_crops(self.pictures)._replace(outside=UNSEEN, zoom=ZOOM)

    def scene(self, room: int) -> Scene:
        return _scene(self.pictures[room, 1:-1, 1:-1] % HOLE * np.uint16(10))


def render_rooms(
    count: int,
    library: PoseLibrary | None,
    seed: int,
    progress: Progress = silent,
    mirrored: bool = False,
) -> Rooms:
    """With `mirrored`, each room is followed by its mirror image."""
    starts, step = range(0, count, _BATCH), 1 + mirrored
    shapes = _render(1, None, [seed])
    rooms = Rooms(*(np.empty((count * step, *a.shape[1:]), a.dtype) for a in shapes))
    tasks = (joblib.delayed(_render)(min(_BATCH, count - at), library, [seed, at]) for at in starts)
    batches = joblib.Parallel(-1 if len(starts) > 4 else 1, return_as="generator")(tasks)
    for at, batch in zip(starts, batches, strict=True):
        for copy in range(step):
            for whole, part in zip(rooms, _mirror(batch) if copy else batch, strict=True):
                whole[step * at + copy : step * (at + _BATCH) : step] = part
        progress("rendering rooms", min(at + _BATCH, count), count)
    return rooms


def _render(count: int, library: PoseLibrary | None, seed: list[int]) -> Rooms:
    rows = []
    for room in random_rooms(np.random.default_rng(seed), count, _CAMERA, library):
        scene, bellies = _scene(room.depth), np.zeros((1 + MAX_PEOPLE, 3))
        for owner, figure in enumerate(room.people, 1):
            bellies[owner] = figure.joints[JOINTS.index("belly")]
        picture = scene_picture(scene.metres, scene.grid.in_view)
        things = above_floor(scene.metres, *scene.grid.rays, scene.floor, *Region())[0]
        rows.append((picture, things[::SPACING, ::SPACING], room.owners, bellies))
    return Rooms(*map(np.array, zip(*rows, strict=True)))


def _mirror(rooms: Rooms) -> Rooms:
    pictures, depths, owners = (images[..., ::-1] for images in rooms[:3])
    return Rooms(pictures, depths, owners, rooms.bellies * (-1, 1, 1))


def _scene(depth: np.ndarray) -> Scene:
    grid = grid_for(_CAMERA, _CAMERA.up)
    return Scene(grid, depth * np.float32(0.001), _CAMERA.up).with_floor()
