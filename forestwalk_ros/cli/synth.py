"""`forestwalk synth`."""

import argparse
import shutil
from contextlib import ExitStack
from pathlib import Path

import joblib

from ..synthetic.generator import SKELETONS, write_clips
from .progress import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `synth`."""
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER", help="run again to resume")
    add("--frames", type=int, default=2000, metavar="N", help="default: %(default)s")
    add("--motions", metavar="FOLDER", help="BVH files (default: poses of our own)")
    add("--skeleton", type=str.lower, choices=SKELETONS, default="body", help="default: body")
    add(
        "--held-out",
        action="store_true",
        help="a test set: bodies and motion files that are otherwise left out, facing any way",
    )
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--jobs", type=int, default=joblib.cpu_count(), metavar="N", help="default: one per core")
    add("--overwrite", action="store_true", help="replace the clips of another run in the folder")


def run(args: argparse.Namespace) -> None:
    """Render the clips that the folder still lacks."""
    with ExitStack() as stack, progress_bars() as progress:
        stack.callback(_remove_drafts, Path(args.output))
        clips = write_clips(
            args.output,
            args.frames,
            skeleton=args.skeleton,
            motions=args.motions,
            held_out=args.held_out,
            seed=args.seed,
            jobs=args.jobs,
            overwrite=args.overwrite,
            progress=progress,
        )
    print(f"{args.output} holds {args.frames:,} labelled frames in {len(clips):,} clips")


def _remove_drafts(folder: Path) -> None:
    """An interrupt kills the workers, which then cannot remove their own."""
    for draft in folder.glob(".synth_*.npz.*"):
        shutil.rmtree(draft, ignore_errors=True)
