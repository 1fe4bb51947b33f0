"""`forestwalk synth`."""

import argparse
import math
import re

import joblib

from ..core.camera import Camera
from ..core.errors import SettingError
from ..core.settings import number
from ..recordings.calibration import load_calibration
from ..synthetic.generator import SKELETONS, write_clips
from ..synthetic.places.mounts import Viewpoint
from .progress import progress_bars

_SIZE_AND_ANGLE = re.compile(r"(\d+) *[x×] *(\d+)(?: *: *(\d+(?:\.\d*)?)°?)?", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `synth`."""
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER", help="run again to resume")
    add("--frames", type=int, default=2000, metavar="N", help="default: %(default)s")
    add("--motions", metavar="FOLDER", help="BVH files (default: poses of our own)")
    add("--skeleton", type=str.lower, choices=SKELETONS, default="body", help="default: body")
    test_set = "a test set: bodies and motion files that are otherwise left out, facing any way"
    add("--held-out", action="store_true", help=test_set)
    camera = "a calibration file, or a size and the degrees across, as in 640x480:58"
    add("--camera", metavar="CAMERA", help=f"{camera} (default: 320x240, 53 to 80 degrees)")
    add("--height", type=float, metavar="METRES", help="above the floor (default: any)")
    add("--pitch", type=float, metavar="DEGREES", help="downwards; 90 is overhead (default: any)")
    add("--empty", action="store_true", help="rooms with nobody in them, for train --empty")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add("--jobs", type=int, default=joblib.cpu_count(), metavar="N", help="default: one per core")
    add("--overwrite", action="store_true", help="replace the clips of another run in the folder")


def run(args: argparse.Namespace) -> None:
    """Render the clips that the folder still lacks."""
    names = ("skeleton", "motions", "held_out", "empty", "seed", "jobs", "overwrite")
    options = {name: vars(args)[name] for name in names}
    viewpoint = Viewpoint(args.camera and _camera(args.camera), args.height, args.pitch)
    with progress_bars() as progress:
        clips = write_clips(
            args.output, args.frames, viewpoint=viewpoint, progress=progress, **options
        )
    kind = "empty" if args.empty else "labelled"
    print(f"{args.output} holds {args.frames:,} {kind} frames in {len(clips):,} clips")


def _camera(text: str) -> Camera:
    if not (match := _SIZE_AND_ANGLE.fullmatch(text.strip())):
        return load_calibration(text)[0]
    if not match[3]:
        raise SettingError(f"--camera needs the degrees across too, as in {match[0]}:58")
    width, height, across = map(float, match.groups())
    focal = width / 2 / math.tan(math.radians(number("the degrees across", across, 5, 160)) / 2)
    return Camera(int(width), int(height), focal, focal, (width - 1) / 2, (height - 1) / 2)
