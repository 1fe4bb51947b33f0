"""`forestwalk demo`: the real node on a recording, and an animation of what it answers."""

import argparse
import os
import statistics
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from ..core.drawing import depth_picture, draw_skeleton, person_colour
from ..core.errors import ForestwalkError, SettingError
from ..core.files import atomic_output, check_output
from ..core.skeleton import Skeleton
from ..recordings import Frame, open_recording
from .options import add_estimator_options, add_source_options, estimator_settings, source_options

if TYPE_CHECKING:
    from ..ros.player import Answer, Playback

MOST_FRAMES = 1000  # the animation is built in memory; `forestwalk run` has no such limit
_LONG_SIDE = 480
_FIRST_STAMP_NS = 10**9  # to TF and RViz, a zero stamp means "the newest"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    add = parser.add_argument
    add("recording", nargs="?", help="a bag, clip or PNG folder (default: a synthetic bag)")
    output = "the animation; the synthetic bag goes beside it (default: %(default)s)"
    add("-o", "--output", type=Path, default=Path("out/demo.gif"), help=output)
    add("--overwrite", action="store_true", help="replace an earlier demo's files")
    most = "the most frames played (default: %(default)s)"
    add("--frames", type=int, default=300, metavar="N", help=most)
    add("--model", type=Path, help="a model file (default: the bundled one)")
    add_source_options(parser, labels=False)
    add_estimator_options(parser)


def run(args: argparse.Namespace) -> None:
    """Play the recording into a node, and write the animation."""
    if find_spec("rclpy") is None:
        raise ForestwalkError("the demo needs ROS 2: source it, or run `make demo` in the checkout")
    if not 1 <= args.frames <= MOST_FRAMES:
        raise SettingError(f"--frames is from 1 to {MOST_FRAMES}, not {args.frames}")
    if args.output.suffix.lower() != ".gif":
        raise SettingError(f"the animation is a .gif file, which {args.output} is not")
    check_output(args.output, args.overwrite, [args.recording, args.model, args.calibration])
    # Zenoh needs a router, and does not keep to localhost. Importing rclpy fixes the choice.
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        del os.environ["RMW_IMPLEMENTATION"]
    from ..ros.player import play

    path = args.recording
    if path is None:
        path = args.output.with_name(f"{args.output.stem}_bag")
        print(f"Rendering a synthetic recording into {path}", flush=True)
        _write_synthetic_bag(path, args.overwrite)
    recording = open_recording(path, source_options(args))
    count = min(len(recording), args.frames)
    print(f"Playing {count} of {len(recording)} frames into pose_node.", end=" ")
    print("Its first start compiles the kernels.", flush=True)
    parameters = estimator_settings(args) | {"model": args.model or "", "roll": args.roll}
    playback = play(islice(recording, count), parameters)

    answers = playback.answers
    peopled = sum(len(answer.people) > 0 for answer in answers)
    round_trip = statistics.median(answer.round_trip for answer in answers)
    print(f"{len(answers)} frames answered, {peopled} with people.")
    print(f"Median time per frame: {1000 * playback.node_seconds:.2f} ms in the node,", end=" ")
    print(f"{1000 * round_trip:.2f} ms from sending the image to receiving the skeletons.")
    if playback.fault:
        print(f"The node warns: {playback.fault}")
    with atomic_output(args.output, args.overwrite) as draft:
        _write_animation(draft, playback)
    print(f"Wrote {args.output}")


def _write_synthetic_bag(path: Path, overwrite: bool) -> None:
    from ..recordings.bag_writer import write_depth_bag
    from ..synthetic.places.scenes import demo_frames

    frames = (
        Frame(depth, camera, _FIRST_STAMP_NS + round(stamp * 1e9))
        for stamp, depth, camera, _ in demo_frames()
    )
    write_depth_bag(path, frames, overwrite=overwrite)


def _write_animation(path: Path, playback: "Playback") -> None:
    caption = f"pose_node: {1000 * playback.node_seconds:.2f} ms per frame"
    span = _span(playback.answers)
    first, *others = (_picture(one, playback.skeleton, span, caption) for one in playback.answers)
    gaps = np.diff([answer.frame.stamp for answer in playback.answers]) if others else [1]
    milliseconds = 10 * round(100 * float(np.clip(np.median(gaps), 0.02, 0.5)))  # a GIF's unit
    first.save(path, "GIF", save_all=True, append_images=others, duration=milliseconds, loop=0)


def _span(answers: "list[Answer]") -> tuple[float, float] | None:
    """The depths from light to dark: one scale for all frames, around the people."""
    depths = np.concatenate([answer.people["z"].ravel() for answer in answers])
    if not len(depths):
        return None
    near, far = np.percentile(depths, [2, 98])
    return 0.8 * near, 1.4 * far


def _picture(
    answer: "Answer", skeleton: Skeleton, span: tuple[float, float] | None, caption: str
) -> Image.Image:
    camera = answer.frame.camera
    scale = _LONG_SIDE / max(camera.width, camera.height)
    size = (max(round(camera.width * scale), 1), max(round(camera.height * scale), 1))
    # Coarse greys hide the sensor's noise, which would triple the size of the file.
    picture = depth_picture(answer.frame.depth, span).point(lambda grey: grey // 8 * 8)
    picture = picture.resize(size, getattr(Image, "Resampling", Image).NEAREST)  # Pillow 9.0 too
    for person in answer.people:
        joints = np.column_stack([person["x"], person["y"], person["z"]])
        pixels = (camera.project(joints) + 0.5) * scale - 0.5
        draw_skeleton(picture, pixels, skeleton, person_colour(int(person["id"][0])))
    picture = picture.rotate(-camera.roll, expand=True)
    pen = ImageDraw.Draw(picture)
    pen.rectangle([0, 0, picture.width, 18], (0, 0, 0))
    pen.text((6, 3), caption, (255, 255, 255))
    return picture.quantize(64)
