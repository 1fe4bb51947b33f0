"""`forestwalk run`."""

import argparse
import sys
import time

from ..core.files import bundled, check_output
from ..messages.outputs import TOPICS
from ..pipeline import PoseEstimator
from ..recordings import open_recording
from ..recordings.offline import DEFAULT_TOPICS, process_recording
from .options import add_estimator_options, add_source_options, estimator_settings, source_options
from .progress import progress_bars

SUSPECT = 3  # the exit status when the output is complete, but the camera's set-up seems wrong


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `run`."""
    add = parser.add_argument
    add("input", metavar="INPUT", help="a bag, a .npz clip or a folder of depth images")
    formats = "a bag (no suffix, .mcap or .db3), .csv, .npz or a video (.mp4, .webm, .gif, ...)"
    add("-o", "--output", required=True, help=formats)
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add("--model", help="a model file (default: the bundled one)")
    add("--target-frame", metavar="FRAME", help="move the skeletons there through the bag's TF")
    add("--fixed-frame", metavar="FRAME", help="a TF frame at rest with z up, for a moving camera")
    topics = f"what a bag gets, of {', '.join(TOPICS)} (default: {', '.join(DEFAULT_TOPICS)})"
    add("--topics", default=",".join(DEFAULT_TOPICS), metavar="A,B", help=topics)
    add_estimator_options(parser)
    add_source_options(parser, labels=False)


def run(args: argparse.Namespace) -> int:
    """Track the recording, write the output, and return the exit status."""
    began = time.monotonic()
    inputs = [args.input, args.calibration, args.model, bundled("models")]
    check_output(args.output, args.overwrite, inputs)
    recording = open_recording(args.input, source_options(args))
    estimator = PoseEstimator(args.model, **estimator_settings(args))
    recording.place(args.target_frame or "", args.fixed_frame or "")
    options = {"topics": args.topics.replace(",", " ").split(), "overwrite": args.overwrite}
    with progress_bars(" frames") as progress:
        counts = process_recording(recording, args.output, estimator, progress=progress, **options)
    print(
        f"Wrote {args.output} in {time.monotonic() - began:.1f} s: {counts.frames} frames, "
        f"{counts.with_people} with people, {counts.people} ids."
    )
    if counts.fault:
        print(f"forestwalk: do not trust this result: {counts.fault}", file=sys.stderr)
    return SUSPECT if counts.fault else 0
