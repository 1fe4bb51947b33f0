"""`forestwalk calibrate`."""

import argparse
from pathlib import Path

from ..core.errors import OutputError, SettingError
from ..core.files import atomic_output, check_output
from ..core.rig import DEFAULT_FRAME, rig_text
from ..evaluation.plan_view import plan_view
from ..messages.transforms import frame_name
from ..pipeline import PoseEstimator
from ..recordings.rig_calibration import calibrate_rig
from .options import add_source_options, source_options
from .progress import progress_bars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `calibrate`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a bag of several cameras, or one for each")
    add("-o", "--output", required=True, help="a .yaml file; a plan view goes beside it as .png")
    add("--overwrite", action="store_true", help="replace the outputs if they exist")
    add("--frame", default=DEFAULT_FRAME, help="the room's TF frame (default: %(default)s)")
    add_source_options(parser, labels=False)


def run(args: argparse.Namespace) -> None:
    """Find the cameras' poses, write them, and report how well they agree."""
    output = Path(args.output)
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise OutputError(f"the output is a .yaml file, not {output}")
    if not (frame := frame_name(args.frame.strip())):
        raise SettingError("--frame needs a name")
    picture = output.with_suffix(".png")
    for path in (output, picture):
        check_output(path, args.overwrite, [*args.inputs, args.calibration])
    with progress_bars(" frames") as progress:
        options = source_options(args)
        rig, placements = calibrate_rig(args.inputs, options, PoseEstimator(), frame, progress)
    placed = {camera.name: one for camera, one in zip(rig.cameras, placements, strict=True)}
    with (
        atomic_output(output, args.overwrite) as text,
        atomic_output(picture, args.overwrite) as image,
    ):
        text.write_text(rig_text(rig), "utf8")
        plan_view(placed).save(image)

    width = max(map(len, ["camera", *placed]))
    print(f"{'camera':{width}}    x, m    y, m    z, m  error, cm  clock, ms  sees the floor")
    for name, one in placed.items():
        place = "".join(f"{metres:8.2f}" for metres in one.pose[:3, 3].round(2) + 0)
        rest = f"{100 * one.error:11.1f}{round(1000 * one.lead):+11}"
        print(f"{name:{width}}{place}{rest}  {'yes' if one.sees_floor else 'no'}")
    if not any(one.sees_floor for one in placements):
        print("No camera sees the floor, so the room is levelled on the people, less exactly.")
    print(f"Wrote {output} and {picture}.")
