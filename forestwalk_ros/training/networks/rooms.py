"""Synthetic rooms on disk, as the networks' grid sees them. Rendering resumes shard by shard."""

from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np

from ...core.camera import Camera
from ...core.files import atomic_output
from ...core.progress import Progress, silent
from ...core.skeleton import JOINTS
from ...detection.grid import FOCAL, grid_for
from ...synthetic.people.activities import ACTIVITIES
from ...synthetic.people.variety import PoseLibrary
from ...synthetic.places.rooms import MAX_PEOPLE, Room, World, random_rooms

WIDTH, HEIGHT = 256, 192  # cells; a wider lens is learned a window at a time
# A cell is 12 bits of log depth and 4 of its owner's number, so that all rooms fit into memory.
OWNER_BITS = 4
_NEAREST, _STEP = 0.15, np.log(25 / 0.15) / 4094
METRES = np.append(0, _NEAREST * np.exp(_STEP * np.arange(4095))).astype(np.float32)  # by code
ROOM = np.dtype(
    [
        ("cells", np.uint16, (HEIGHT, WIDTH)),
        ("size", np.int32, 2),  # the columns and rows that are in view
        ("principal", np.float32, 2),  # cx and cy
        ("up", np.float32, 3),
        # By person, in the optical frame. Unused rows have an area of 0.
        ("joints", np.float32, (MAX_PEOPLE, len(JOINTS), 3)),
        ("centres", np.float32, (MAX_PEOPLE, 3)),  # of the part that is seen
        ("areas", np.float32, MAX_PEOPLE),  # square metres that are seen
        ("visibility", np.float32, MAX_PEOPLE),
    ],
    align=True,
)
_SHARD, PER_CAMERA = 1000, 100
# Those who are hardest to find and to pose come more often than in life.
_WORLD = World(activities=ACTIVITIES | {"lying": 9, "bed": 8, "falling": 3}, children=0.14)


def render_rooms(
    folder: Path, count: int, library: PoseLibrary | None, seed: int, progress: Progress = silent
) -> list[np.ndarray]:
    """Shards of ROOM records, from the files in `folder`. Missing ones are rendered first."""
    paths = render_shards(folder / "rooms.npy", _write_rooms, count, library, seed, progress)
    return [np.load(path) for path in paths]


def render_shards(
    like: Path,
    write: Callable[[Path, int, PoseLibrary | None, np.random.Generator], None],
    count: int,
    library: PoseLibrary | None,
    seed: int,
    progress: Progress,
) -> list[Path]:
    """Files named after `like` that hold `count` pictures in all. `write` makes a missing one."""
    sizes = [min(_SHARD, count - at) for at in range(0, count, _SHARD)]
    paths = [like.with_stem(f"{like.stem}-{seed}-{n}-{size}") for n, size in enumerate(sizes)]
    jobs = [
        joblib.delayed(write)(path, size, library, np.random.default_rng([seed, number]))
        for number, (path, size) in enumerate(zip(paths, sizes, strict=True))
        if not path.exists()
    ]
    workers = joblib.Parallel(-1 if len(jobs) > 1 else 1, return_as="generator")
    for done, _ in enumerate(workers(jobs), 1):
        progress(f"rendering {like.stem}", done, len(jobs))
    return paths


def depth_codes(millimetres: np.ndarray) -> np.ndarray:
    """uint16 indices into METRES."""
    levels = np.log(np.maximum(millimetres, 1) / np.float32(1000 * _NEAREST)) / np.float32(_STEP)
    return (levels + 1.5).clip(0, len(METRES) - 2).astype(np.uint16)


def _write_rooms(
    path: Path, count: int, library: PoseLibrary | None, rng: np.random.Generator
) -> None:
    records = np.zeros(count, ROOM)
    for start in range(0, count, PER_CAMERA):
        batch = records[start : start + PER_CAMERA]
        rooms = random_rooms(rng, len(batch), _random_camera(rng), library, world=_WORLD)
        for record, room in zip(batch, rooms, strict=True):
            store(room, record)
    with atomic_output(path) as draft:
        np.save(draft, records)


def _random_camera(rng: np.random.Generator) -> Camera:
    """Of a lens from 40°, or a window of one up to 120°, with coarse or fine pixels."""
    u, draw = rng.uniform, rng.random()
    focal = FOCAL * (u(0.5, 0.9) if rng.random() < 0.15 else u(1, 1.1))
    share = u(0.55, 1) if draw < 0.2 else u(0.88, 1)
    width, height = (int((side - 1) * share * focal / FOCAL) for side in (WIDTH, HEIGHT))
    aside = focal * u(-1, 1, 2) * (1.05, 0.7) * u(0.3, 1, 2) * (draw > 0.8)
    return Camera(width, height, focal, focal, width / 2 + aside[0], height / 2 + aside[1])


def store(room: Room, record: np.void) -> None:
    """Fill a ROOM record, whose cells must be no fewer than the room's grid has."""
    grid = grid_for(room.camera, room.camera.up)
    codes = depth_codes(room.depth)
    cells = grid.sample_depth(codes << OWNER_BITS | room.owners * (codes > 0)) * grid.in_view
    camera = grid.camera
    record["cells"][: camera.height, : camera.width] = cells
    record["size"], record["principal"] = (camera.width, camera.height), (camera.cx, camera.cy)
    record["up"], record["visibility"][: len(room.people)] = room.up, room.visibility()
    rows, columns = np.nonzero(owners := cells % 2**OWNER_BITS)
    owners, metres = owners[rows, columns], METRES[cells[rows, columns] >> OWNER_BITS]
    for index, figure in enumerate(room.people):
        record["joints"][index] = figure.joints
        if (own := owners == index + 1).any():
            # Pixels that melt into the background must not drag the centre along.
            z = metres[own].clip(figure.vertices[:, 2].min(), figure.vertices[:, 2].max())
            x, y = grid.rays[0][columns[own]] * z, grid.rays[1][rows[own]] * z
            record["centres"][index] = np.average([x, y, z], axis=1, weights=z * z)
            record["areas"][index] = z @ z / FOCAL**2
