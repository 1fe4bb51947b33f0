"""A real place with synthetic people in it, as records for the networks and bodies for forests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.depth import millimetres
from ...core.files import atomic_output
from ...core.progress import Progress
from ...detection.grid import grid_for
from ...evaluation.examples import Example
from ...evaluation.fixed_sets import AREA
from ...synthetic.places.backdrops import Backdrop, peopled
from ...synthetic.places.rooms import Room
from .rooms import HEIGHT, ROOM, WIDTH, render_shards, store
from .samples import Rooms

_WINDOWS = 4  # along each side of a view that is wider than a record


def render_place(
    folder: Path, count: int, backdrops: Sequence[Backdrop], seed: int, progress: Progress
) -> list[np.ndarray]:
    """Shards of ROOM records, from the files in `folder`. Missing ones are rendered first."""
    write = partial(_write, backdrops)
    paths = render_shards(folder / "place.npy", write, count, None, seed, progress)
    return [np.load(path) for path in paths]


def bodies_of(shards: Sequence[np.ndarray], rng: np.random.Generator) -> Iterator[Example]:
    """Everyone who is seen well, cut out."""
    rooms, areas = Rooms(shards), np.concatenate([shard["areas"] for shard in shards])
    for number, person in np.argwhere(areas > AREA):
        seen = rooms.show(number, rng)
        depth = millimetres(seen.metres * (seen.owners == person + 1))
        yield Example(
            depth, seen.camera, seen.joints[person].astype(np.float32), "synthetic", "", 0.0
        )


def _write(
    backdrops: Sequence[Backdrop], path: Path, count: int, _: None, rng: np.random.Generator
) -> None:
    records = np.zeros(count, ROOM)
    for record, room in zip(records, peopled(rng, count, backdrops), strict=True):
        store(_window(room, rng), record)
    with atomic_output(path) as draft:
        np.save(draft, records)


def _window(room: Room, rng: np.random.Generator) -> Room:
    """On its grid, and no larger than a record."""
    grid = grid_for(room.camera, room.camera.up)
    whole = grid.camera
    width, height = min(whole.width, WIDTH), min(whole.height, HEIGHT)
    spare = np.array([whole.width - width, whole.height - height])
    left, top = (spare * rng.integers(_WINDOWS, size=2) // (_WINDOWS - 1)).tolist()
    camera = replace(whole, width=width, height=height, cx=whole.cx - left, cy=whole.cy - top)
    depth, owners = (
        (image * grid.in_view)[top : top + height, left : left + width]
        for image in (grid.sample_depth(room.depth), grid.sample(room.owners))
    )
    people = [figure.moved(grid.to_source.T, np.zeros(3)) for figure in room.people]
    return Room(depth, owners, camera, people, room.up @ grid.to_source)
