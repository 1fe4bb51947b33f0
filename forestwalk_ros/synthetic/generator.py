"""A folder of labelled synthetic clips: seeded, in parallel, and resumable."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import joblib
import numpy as np

from .. import __version__
from ..core.camera import Camera
from ..core.errors import OutputError, SettingError
from ..core.files import PathLike, atomic_output
from ..core.progress import Progress, silent
from ..core.settings import number, whole_number
from ..core.skeleton import load_skeleton
from ..recordings.clips import write_clip
from .hands import hand_shots
from .people.bvh import read_motions
from .people.poses import Poses
from .people.stances import varied_poses
from .people.variety import PoseLibrary
from .places.mounts import Viewpoint
from .places.rooms import World, random_rooms
from .shots import body_shots

SKELETONS = ("body", "hand")
CLIP_FRAMES = 250
MAX_FRAMES = 10_000_000
_CLIP_PIXELS = CLIP_FRAMES * 640 * 480  # larger images make shorter clips, which bounds the memory
_RECIPE = "synth.json"


def write_clips(
    folder: PathLike,
    frames: int,
    *,
    skeleton: str = "body",
    motions: PathLike | None = None,
    held_out: bool = False,
    viewpoint: Viewpoint = Viewpoint(),
    empty: bool = False,
    seed: int = 0,
    jobs: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Render `frames` unrelated cut-out pictures, or rooms that are `empty`.

    Clips that the same call left are kept.
    """
    whole_number("frames", frames, 1, MAX_FRAMES)
    whole_number("seed", seed, 0, 2**63 - 1)
    whole_number("jobs", jobs, 1, 1024)
    if skeleton not in SKELETONS or (motions and skeleton != "body"):
        raise SettingError("synth renders a body, with or without motions, or a hand without")
    camera, height, pitch = viewpoint
    for name, value, *limits in (("height", height, 0.05, 20), ("pitch", pitch, -90, 90)):
        if value is not None:
            number(name, value, *limits)
    if skeleton != "body" and (empty or height or pitch is not None):
        raise SettingError("a height, a pitch and empty rooms are for the body, not for a hand")
    if empty and motions:
        raise SettingError("empty rooms take no motions")
    library = digest = None
    if motions:
        library = PoseLibrary(read_motions(Path(motions), progress, held_out))
        digest = hashlib.sha256(library.poses.arms.round(2).tobytes()).hexdigest()
    recipe = {"frames": frames, "skeleton": skeleton, "motions": digest, "seed": [seed, held_out]}
    if viewpoint != Viewpoint() or empty:
        recipe |= {"viewpoint": repr(viewpoint), "empty": empty}
    _claim(Path(folder), json.dumps(recipe | {"version": __version__}), overwrite)

    per_clip = min(_CLIP_PIXELS // (camera.width * camera.height if camera else 1), CLIP_FRAMES)
    counts = np.diff([*range(0, frames, per_clip), frames])
    paths = [Path(folder) / f"synth_{clip:05}.npz" for clip in range(len(counts))]
    missing = [clip for clip, path in enumerate(paths) if not path.exists()]

    def job(clip: int, path: Path, count: int) -> Callable[[], int]:
        rng = np.random.default_rng([seed, clip, held_out])
        if empty:
            return partial(_write_empty, path, rng, count, viewpoint)
        poses = None
        if skeleton == "body":
            poses = library.draw(rng, count) if library else varied_poses(rng, count)
        return partial(_write, path, rng, count, poses, held_out, viewpoint)

    if (jobs := min(jobs, len(missing) // 4)) > 1:
        # One picture here, or each worker would compile the kernels, and none would say so.
        with tempfile.TemporaryDirectory() as scratch:
            job(0, Path(scratch, "first.npz"), 1)()
    done = frames - int(counts[missing].sum())
    tasks = (joblib.delayed(job(clip, paths[clip], int(counts[clip])))() for clip in missing)
    try:
        with closing(joblib.Parallel(max(jobs, 1), return_as="generator")(tasks)) as finished:
            for count in finished:
                done += count
                progress("rendering", done, frames)
    finally:  # an interrupt kills the workers, which then cannot remove their own drafts
        for draft in Path(folder).glob(".synth_*.npz.*"):
            shutil.rmtree(draft, ignore_errors=True)
    return paths


def _claim(folder: Path, recipe: str, overwrite: bool) -> None:
    """Make sure that any clips in `folder` come from this recipe, so that none is mixed in."""
    note, clips = folder / _RECIPE, sorted(folder.glob(f"synth_{'[0-9]' * 5}.npz"))
    if note.is_file() and note.read_text() == recipe and not overwrite:
        return
    if (clips or note.exists()) and not overwrite:
        raise OutputError(f"{folder} holds other clips; choose another name, or pass --overwrite")
    for clip in clips:
        clip.unlink()
    with atomic_output(note, overwrite=True) as draft:
        draft.write_text(recipe)


def _camera(viewpoint: Viewpoint, rng: np.random.Generator) -> Camera:
    focal = rng.uniform(190, 320)  # 80° to 53° across
    return viewpoint.camera or Camera(320, 240, focal, focal, 159.5, 119.5)


def _write_empty(path: Path, rng: np.random.Generator, count: int, viewpoint: Viewpoint) -> int:
    camera = _camera(viewpoint, rng)
    rooms = random_rooms(rng, count, camera, world=World(crowds=(1,), viewpoint=viewpoint))
    write_clip(path, [room.depth for room in rooms], camera, np.arange(count, dtype=float))
    return count


def _write(
    path: Path,
    rng: np.random.Generator,
    count: int,
    poses: Poses | None,
    held_out: bool,
    viewpoint: Viewpoint,
) -> int:
    camera = _camera(viewpoint, rng)
    shots = (
        hand_shots(rng, count, camera)
        if poses is None
        else body_shots(rng, poses, camera, held_out, viewpoint)
    )
    depth, parts, joints = map(np.array, zip(*shots, strict=True))
    names = load_skeleton("hand" if poses is None else "body").names
    write_clip(
        path,
        depth,
        camera,
        np.arange(count, dtype=float),
        joints,
        names,
        parts=parts if parts.any() else None,
    )
    return count
