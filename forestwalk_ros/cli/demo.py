"""`forestwalk demo`: the real nodes on a recording, and an animation of what they answer."""

import argparse
import os
import statistics
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from ..core.errors import ForestwalkError, SettingError
from ..core.files import atomic_output, check_output
from ..core.rig import DEFAULT_FRAME, Rig, RigCamera
from ..core.settings import whole_number
from ..recordings import Frame, open_recording
from ..recordings.frames import OPTICAL_FRAME
from .animation import write_animation
from .options import add_estimator_options, add_source_options, estimator_settings, source_options

MOST_FRAMES = 1000  # the animation is built in memory; `forestwalk run` has no such limit
MOST_CAMERAS = 8  # each has a node of its own
_RATE = 15
_FIRST_STAMP_NS = 10**9  # to TF and RViz, a zero stamp means "the newest"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    add = parser.add_argument
    add(
        "recording",
        nargs="?",
        help="a bag, clip or folder of images (default: a synthetic bag)",
    )
    output = "the animation; the synthetic bag goes beside it (default: %(default)s)"
    add("-o", "--output", type=Path, default=Path("out/demo.gif"), help=output)
    add("--overwrite", action="store_true", help="replace an earlier demo's files")
    most = "the most frames played (default: %(default)s)"
    add("--frames", type=int, default=300, metavar="N", help=most)
    several = f"see the synthetic room with up to {MOST_CAMERAS} cameras, and fuse their people"
    add("--cameras", type=int, default=1, metavar="N", help=several)
    add("--model", type=Path, help="a model file (default: the bundled one)")
    add_source_options(parser, labels=False)
    add_estimator_options(parser)


def run(args: argparse.Namespace) -> None:
    """Play the recording into the nodes, and write the animation."""
    if find_spec("rclpy") is None:
        raise ForestwalkError("the demo needs ROS 2: source it, or run `make demo` in the checkout")
    whole_number("--frames", args.frames, 1, MOST_FRAMES)
    if whole_number("--cameras", args.cameras, 1, MOST_CAMERAS) > 1 and args.recording:
        raise SettingError("--cameras is for the synthetic room; `forestwalk run` fuses a bag")
    if args.output.suffix.lower() != ".gif":
        raise SettingError(f"the animation is a .gif file, which {args.output} is not")
    check_output(args.output, args.overwrite, [args.recording, args.model, args.calibration])
    # Zenoh needs a router, and does not keep to localhost. Importing rclpy fixes the choice.
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):
        del os.environ["RMW_IMPLEMENTATION"]
    from ..ros.player import play

    instants, rig = _room(args.cameras) if args.cameras > 1 else (_recorded(args), None)
    nodes = f"{args.cameras} pose_nodes and fusion_node" if rig else "pose_node"
    print(f"Playing into {nodes}. A first start compiles the kernels.", flush=True)
    parameters = estimator_settings(args) | {"model": args.model or "", "roll": args.roll}
    playback = play(islice(instants, args.frames), parameters, rig)

    answers = [answer for each in playback.answers.values() for answer in each]
    peopled = sum(len(answer.people) > 0 for answer in answers)
    round_trip = statistics.median(answer.round_trip for answer in answers)
    print(f"{len(answers)} frames answered, {peopled} with people.")
    if rig:
        ids = {person.id for people in playback.fused for person in people}
        print(f"Fused, they show {len(ids)} people.")
    print(f"Median time per frame: {1000 * playback.node_seconds:.2f} ms in the node", end=" ")
    print(f"with its outputs, {1000 * round_trip:.2f} ms from the image to the people.")
    if playback.fault:
        print(f"The node warns: {playback.fault}")
    poses = {one.name: one.pose for one in rig.cameras if one.pose is not None} if rig else {}
    with atomic_output(args.output, args.overwrite) as draft:
        write_animation(draft, playback, poses)
    print(f"Wrote {args.output}")


def _recorded(args: argparse.Namespace) -> Iterable[Sequence[Frame]]:
    """The user's recording, or a bag of the synthetic room."""
    if (path := args.recording) is None:
        from ..recordings.bag_writer import write_depth_bag

        path = args.output.with_name(f"{args.output.stem}_bag")
        print(f"Rendering a synthetic recording into {path}", flush=True)
        frames = (frame._replace(frame_id=OPTICAL_FRAME) for (frame,) in _room(1)[0])
        write_depth_bag(path, frames, overwrite=args.overwrite)
    recording = open_recording(path, source_options(args))
    if len(recording) > args.frames:
        print(f"Taking the first {args.frames} of {len(recording)} frames.")
    return zip(recording)


def _room(cameras: int) -> tuple[Iterator[Sequence[Frame]], Rig]:
    """The synthetic room's frames, an instant at a time, and its cameras."""
    from ..synthetic.places.living_room import SECONDS, living_room

    room = living_room(cameras)

    def instant(time: float) -> list[Frame]:
        stamp = _FIRST_STAMP_NS + round(time * 1e9)
        return [Frame(room.depth(one, time), one.camera, stamp, one.name) for one in room.stations]

    rig = Rig(DEFAULT_FRAME, [RigCamera(name, "", name, pose) for name, _, pose in room.stations])
    return (instant(number / _RATE) for number in range(round(SECONDS * _RATE))), rig
