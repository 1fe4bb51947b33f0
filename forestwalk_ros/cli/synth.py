"""`forestwalk synth`."""

import argparse
import shutil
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
    test_set = "a test set: bodies and motion files that are otherwise left out, facing any way"
    add("--held-out", action="store_true", help=test_set)
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--jobs", type=int, default=joblib.cpu_count(), metavar="N", help="default: one per core")
    add("--overwrite", action="store_true", help="replace the clips of another run in the folder")


def run(args: argparse.Namespace) -> None:
    """Render the clips that the folder still lacks."""
    names = ("skeleton", "motions", "held_out", "seed", "jobs", "overwrite")
    options = {name: vars(args)[name] for name in names}
    try:
        with progress_bars() as progress:
            clips = write_clips(args.output, args.frames, progress=progress, **options)
    finally:  # an interrupt kills the workers, which then cannot remove their own drafts
        for draft in Path(args.output).glob(".synth_*.npz.*"):
            shutil.rmtree(draft, ignore_errors=True)
    print(f"{args.output} holds {args.frames:,} labelled frames in {len(clips):,} clips")
