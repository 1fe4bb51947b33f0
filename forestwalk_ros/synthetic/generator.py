"""A folder of labelled synthetic clips: seeded, in parallel, and resumable."""

import hashlib
import json
from pathlib import Path

import joblib
import numpy as np

from .. import __version__
from ..core.camera import Camera
from ..core.errors import OutputError, SettingError
from ..core.files import PathLike, atomic_output
from ..core.progress import Progress, silent
from ..core.skeleton import load_skeleton
from ..pose.settings import whole_number
from ..recordings.clips import write_clip
from .hands import hand_shots
from .people.bvh import read_motions
from .people.poses import Poses
from .people.stances import varied_poses
from .people.variety import PoseLibrary
from .shots import body_shots

SKELETONS = ("body", "hand")
CLIP_FRAMES = 250
MAX_FRAMES = 10_000_000
_RECIPE = "synth.json"


def write_clips(
    folder: PathLike,
    frames: int,
    *,
    skeleton: str = "body",
    motions: PathLike | None = None,
    held_out: bool = False,
    seed: int = 0,
    jobs: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Render `frames` unrelated cut-out pictures. Clips that the same call left are kept."""
    whole_number("frames", frames, 1, MAX_FRAMES)
    whole_number("seed", seed, 0, 2**63 - 1)
    whole_number("jobs", jobs, 1, 1024)
    if skeleton not in SKELETONS or (motions and skeleton != "body"):
        raise SettingError("synth renders a body, with or without motions, or a hand without")
    library = digest = None
    if motions:
        library = PoseLibrary(read_motions(Path(motions), progress, held_out))
        digest = hashlib.sha256(library.poses.arms.round(2).tobytes()).hexdigest()
    recipe = {"frames": frames, "skeleton": skeleton, "motions": digest, "seed": [seed, held_out]}
    _claim(Path(folder), json.dumps(recipe | {"version": __version__}), overwrite)

    counts = np.diff([*range(0, frames, CLIP_FRAMES), frames])
    paths = [Path(folder) / f"synth_{clip:05}.npz" for clip in range(len(counts))]
    missing = [clip for clip, path in enumerate(paths) if not path.exists()]

    def task(clip: int) -> tuple:
        rng, count = np.random.default_rng([seed, clip, held_out]), int(counts[clip])
        if skeleton == "hand":
            return joblib.delayed(_write)(paths[clip], rng, count, None, held_out)
        poses = library.draw(rng, count) if library else varied_poses(rng, count)
        return joblib.delayed(_write)(paths[clip], rng, count, poses, held_out)

    done = frames - int(counts[missing].sum())
    workers = joblib.Parallel(max(min(jobs, len(missing) // 4), 1), return_as="generator")
    for count in workers(map(task, missing)):
        done += count
        progress("rendering", done, frames)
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


def _write(
    path: Path, rng: np.random.Generator, count: int, poses: Poses | None, held_out: bool
) -> int:
    focal = rng.uniform(190, 320)  # 80° to 53° across
    camera = Camera(320, 240, focal, focal, 159.5, 119.5)
    shots = (
        hand_shots(rng, count, camera)
        if poses is None
        else body_shots(rng, poses, camera, held_out)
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
