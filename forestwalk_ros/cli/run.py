"""`forestwalk run`."""

import argparse
import time

from ..core.files import bundled, check_output
from ..core.settings import declared
from ..messages.outputs import TOPICS
from ..pipeline import PoseEstimator
from ..recordings.cameras import open_cameras
from ..recordings.offline import DEFAULT_TOPICS, TABLES, process_recording
from ..recordings.results import FORMATS
from ..tracking.primary import Primary, PrimaryOptions
from .options import (
    add_estimator_options,
    add_options,
    add_rig_option,
    add_source_options,
    estimator_settings,
    given,
    rig_of,
    source_options,
)
from .progress import progress_bars
from .status import exit_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `run`."""
    add = parser.add_argument
    add("input", metavar="INPUT", help="a bag, a .npz clip or a folder of depth images")
    add("-o", "--output", required=True, help=FORMATS)
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add("--model", help="a model file (default: the bundled one)")
    add("--smooth", action="store_true", help="smooth forwards and backwards, with no lag")
    add("--target-frame", metavar="FRAME", help="move the skeletons there through the bag's TF")
    add("--fixed-frame", metavar="FRAME", help="a TF frame at rest with z up, for a moving camera")
    add_rig_option(parser)
    rows = "what a .csv has a row for (default: joints)"
    add("--rows", type=str.lower, choices=TABLES, default="joints", help=rows)
    bag = parser.add_argument_group("a bag as the output")
    topics = f"any of {', '.join(TOPICS)} (default: {', '.join(DEFAULT_TOPICS)})"
    bag.add_argument("--topics", metavar="A,B", help=topics)
    scene = "also copy the depth, its CameraInfo and TF, for a viewer"
    bag.add_argument("--scene", action="store_true", help=scene)
    add_options(bag, declared(PrimaryOptions))
    add_estimator_options(parser)
    add_source_options(parser, labels=False)


def run(args: argparse.Namespace) -> int:
    """Track the recording, write the output, and return the exit status."""
    began = time.monotonic()
    inputs = [args.input, args.calibration, args.cameras, args.model, bundled("models")]
    check_output(args.output, args.overwrite, inputs)
    cameras = open_cameras(args.input, source_options(args), rig_of(args))
    estimator = PoseEstimator(args.model, **estimator_settings(args))
    cameras.place(args.target_frame or "", args.fixed_frame or "")
    options = {name: vars(args)[name] for name in ("rows", "scene", "smooth", "overwrite")}
    options["primary"] = Primary(**given(args, PrimaryOptions), memory=args.id_memory)
    if args.topics is not None:
        options["topics"] = args.topics.replace(",", " ").split()
    with progress_bars(" frames") as progress:
        counts = process_recording(cameras, args.output, estimator, progress=progress, **options)
    if len(cameras.recordings) > 1:
        print(f"Fused {len(cameras.recordings)} cameras: {', '.join(cameras.recordings)}.")
    print(
        f"Wrote {args.output} in {time.monotonic() - began:.1f} s: {counts.frames} frames, "
        f"{counts.with_people} with people, {len(counts.ids)} ids."
    )
    if counts.more_files:
        others = ", ".join(path.name for path in counts.more_files)
        print(f"It holds the person who was seen longest. Beside it are the others: {others}")
    return exit_status(counts.fault)
