"""`forestwalk bench`."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.settings import whole_number
from ..detection.finder import find_bodies
from ..pipeline import PoseEstimator, Tracker
from ..recordings.cameras import open_cameras
from ..recordings.checkup import Checkup
from ..synthetic.places.scenes import strolling_frames
from .options import add_estimator_options, add_source_options, estimator_settings, source_options
from .status import exit_status

_FRAMES, _ROUNDS, _RATE = 30, 7, 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("input", nargs="?", metavar="INPUT", help="a recording (default: a synthetic room)")
    size = "of that room's images (default: 640 480)"
    add("--size", type=int, nargs=2, default=(640, 480), metavar=("W", "H"), help=size)
    add("--people", type=int, default=1, metavar="N", help="in that room, 0 to 6 (default: 1)")
    add("--model", help="a model file (default: the bundled one)")
    add("--json", action="store_true", help="print the figures as JSON")
    add_estimator_options(parser)
    add_source_options(parser, labels=False)


def run(args: argparse.Namespace) -> int:
    """Time the pipeline, print the figures, and return the exit status."""
    estimator, fault = PoseEstimator(args.model, **estimator_settings(args)), ""
    if args.input:
        recording = open_cameras(args.input, source_options(args)).first
        frames = list(islice(recording, _FRAMES))
        *_, fault = map(Checkup(recording, estimator, len(frames)).see, frames)
        camera = frames[0].camera
        images = [frame.depth for frame in frames if frame.camera == camera]
    else:
        camera = room_camera(*args.size)
        images = strolling_frames(camera, whole_number("--people", args.people, 0, 6), _FRAMES)
    people = statistics.fmean(len(estimator.detect(depth, camera)) for depth in images)
    times = stage_times(estimator, camera, images)
    if args.json:
        size = {"width": camera.width, "height": camera.height}
        print(json.dumps(size | {"people": people, "milliseconds": times}, indent=2))
        return exit_status(fault)
    print(f"{camera.width}x{camera.height}, {people:.1f} people found; milliseconds per frame:")
    for stage, taken in times.items():
        print(f"  {stage:<16}{taken:7.3f}")
    print(f"Tracking at {_RATE} Hz takes {times['Tracker.update'] * _RATE / 1000:.1%} of one core.")
    return exit_status(fault)


def room_camera(width: int, height: int) -> Camera:
    """With a Kinect's view from top to bottom."""
    focal = 525 * height / 480
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def stage_times(
    estimator: PoseEstimator, camera: Camera, images: Sequence[np.ndarray]
) -> dict[str, float]:
    """Milliseconds per frame of the two costly stages, then of the three public calls."""
    images = [*images, *images[::-1]]  # there and back, so that a tracker meets no jump
    skeleton, poser = estimator.skeleton, estimator.pipeline.poser
    find = partial(find_bodies, camera=camera, skeleton=skeleton, networks=estimator.model.networks)
    bodies = list(map(find, images))
    alone = [
        some[0].cut_out(depth) if some else np.zeros_like(depth)
        for some, depth in zip(bodies, images, strict=True)
    ]
    tracker, stamps = Tracker(estimator), count(0, 1 / _RATE)
    jobs: dict[str, tuple[Callable[[Any], object], Sequence]] = {
        "finding people": (find, images),
        "finding joints": (lambda some: poser.pose(some, [None] * len(some)), bodies),
        "locate": (lambda depth: estimator.locate(depth, camera), alone),
        "detect": (lambda depth: estimator.detect(depth, camera), images),
        "Tracker.update": (lambda depth: tracker.update(depth, camera, next(stamps)), images),
    }
    return side_by_side(jobs)


def side_by_side(
    jobs: dict[Any, tuple[Callable[[Any], object], Sequence]], rounds: int = _ROUNDS
) -> dict[Any, float]:
    """Median milliseconds per input of each job. Jobs take turns, so that drift hits all alike."""
    times: dict[Any, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):  # the first compiles
        for name, (job, inputs) in jobs.items():
            began = time.perf_counter()
            for one in inputs:
                job(one)
            times[name].append((time.perf_counter() - began) / len(inputs) * 1000)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}
