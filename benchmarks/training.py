"""What training gives, with and without labels: python benchmarks/training.py [PART...]

Every model is thrown away. `--keep DIR` leaves them there with their reports, and a second run
scores those again.
"""

import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from common import SHARED, print_table, run_parts

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.core.progress import silent
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.evaluate import Evaluation
from forestwalk_ros.evaluation.examples import read_frames
from forestwalk_ros.recordings import SourceOptions
from forestwalk_ros.recordings.clips import Clip, write_clip
from forestwalk_ros.synthetic.people.activities import extras
from forestwalk_ros.synthetic.people.stances import varied_poses
from forestwalk_ros.synthetic.places.backdrops import set_into
from forestwalk_ros.synthetic.places.decoys import dummy
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room, walking
from forestwalk_ros.synthetic.rotations import Y, turn
from forestwalk_ros.synthetic.sensors.sensor import Sensor
from forestwalk_ros.synthetic.solids import ROD, Solid, placed
from forestwalk_ros.training.place import read_place
from forestwalk_ros.training.trainer import TrainSettings, train

ROOM = SHARED / "data/rooms/empty_pcl_office1.npz"
MANNEQUIN, COAT = np.array([0.1, 0, -3.0]), np.array([-1.1, 0, -3.3])
FOUND = 0.5  # metres between a skeleton's chest and the true one
CAMERAS = {
    "a 20° lens": (Camera(320, 240, 907.0, 907.0, 159.5, 119.5), Sensor(), (3, 9)),
    "three times the noise": (
        Camera(320, 240, 270.0, 270.0, 159.5, 119.5),
        Sensor(noise=3 * 0.0016, raggedness=3 * 0.5),  # of the noisiest, and of the usual
        (2, 6),
    ),
}


@contextmanager
def folder(args):
    with tempfile.TemporaryDirectory() as scratch:
        path = args.keep or Path(scratch)
        path.mkdir(exist_ok=True)
        yield path


def trained(recordings, output, source=SourceOptions(), **settings):
    """The model's file. The verdict and the CPU time are printed."""
    if not output.exists():
        began = time.process_time()
        result = train(recordings, output, settings=TrainSettings(**settings), source=source)
        print(f"{result.verdict} It took {time.process_time() - began:.0f} CPU-seconds.\n")
    return output


def mannequin(args):
    """A real frame that flickers as a video does, with a mannequin and a coat on a stand in it."""
    frames, backdrop = haunted_room(args.room, 200)
    camera, bodies = backdrop.camera, real_bodies(40)
    with folder(args) as out:
        first = out / f"{args.room.stem}.npz"
        write_clip(first, frames[:100], camera, np.arange(100) / 30, overwrite=True)
        model = trained([first], out / f"mannequin_{args.room.stem}.npz", empty=True)
        estimators = {"bundled": PoseEstimator(), "trained": PoseEstimator(model)}
    rng, rows = np.random.default_rng(0), []
    beside = MANNEQUIN + np.outer(rng.choice([-0.6, 0.6], len(bodies)), (1, 0, 0))
    anywhere = rng.uniform((-0.7, 0, -3.8), (0.7, 0, -2), (4 * len(bodies), 3))
    anywhere = anywhere[np.linalg.norm(anywhere - MANNEQUIN, axis=1) > 0.6][: len(bodies)]
    for name, estimator in estimators.items():
        tracker = Tracker(estimator)
        tracked = (tracker.update(one, camera, n / 30) for n, one in enumerate(frames[100:]))
        detected = (estimator.detect(one, camera) for one in frames[100:])
        rows.append([name, *(sum(map(bool, people)) for people in (detected, tracked))])
        for spots in (anywhere, beside):
            scenes = (
                with_body(frames[100 + n % 100], backdrop, *bodies[n], spot)
                for n, spot in enumerate(spots)
            )
            rows[-1].append(sum(is_found(estimator, d, camera, chest, 0.3) for d, chest in scenes))
    counts = (f"of {len(bodies)} real bodies, found {where}" for where in ("anywhere", "beside it"))
    print_table(["model", "of 100 empty frames, with a skeleton", "tracked", *counts], rows)


def haunted_room(path, count):
    rng, real = np.random.default_rng(0), next(iter(Clip(path)))
    (backdrop,) = read_place([path], TrainSettings(holdout=0), SourceOptions(), silent).training[:1]
    backdrop = backdrop._replace(camera=real.camera, is_blind=np.False_, sensor=Sensor())
    models = (one.figure for one in extras(rng, None, True, {"luggage": 1}, 0))
    coats = (dummy(rng, figure) for figure in models)
    coat, stand = max((next(coats) for _ in range(12)), key=lambda c: len(c[0].faces) * len(c[1]))
    figures = [next(models).moved(turn(Y, -10), MANNEQUIN), coat.moved(np.eye(3), COAT)]
    solids = [Solid(MANNEQUIN[0], 0.01, MANNEQUIN[2], 0.45, 0.02, 0.45, ROD)]
    solids += placed(stand, COAT[0], COAT[2], 0)
    frames = []
    for _ in range(count):
        shifted = np.roll(real.depth, rng.choice([-1, 1]), rng.integers(2))
        depth = np.where(rng.random(shifted.shape) < 0.3, shifted, real.depth)
        frames.append(set_into(backdrop._replace(depth=depth), figures, solids, rng)[0])
    return frames, backdrop


def real_bodies(every):
    clips = map(Clip, sorted((SHARED / "data").glob("*/s[abc34]_*.npz")))
    return [one for c in clips for one in list(zip(c, c.joints, strict=True))[5::every]]


def with_body(depth, backdrop, frame, joints, spot):
    """The room with a real cut-out body whose feet are at `spot`, and where its chest then is."""
    camera, feet = backdrop.camera, np.nanmean(joints, axis=0)
    feet[1] = np.nanmax(joints[:, 1]) + 0.08
    shift = backdrop.axes @ (spot - backdrop.height * Y) - feet
    pixels = frame.camera.project(camera.pixel_rays() * (feet + shift)[2] - shift)
    columns, rows = np.rint(pixels).astype(int).transpose(2, 0, 1)
    body = np.pad(frame.depth, 1)[(rows + 1).clip(0, 241), (columns + 1).clip(0, 321)]
    moved = (body + 1000 * shift[2]).clip(0).astype(np.uint16)
    return np.where((body > 0) & ((moved < depth) | (depth == 0)), moved, depth), joints[1] + shift


def is_found(estimator, depth, camera, chest, within=FOUND):
    return any(
        np.linalg.norm(p.joints[1] - chest) < within for p in estimator.detect(depth, camera)
    )


def cameras(args):
    """A synthetic room and sensor. The people to find are rendered with it, not set into it."""
    rows = []
    for number, (name, (camera, sensor, (near, far))) in enumerate(CAMERAS.items()):
        if args.camera not in name:
            continue
        boxes = [Box(-1.2, far + 0.3, 0.9, 0.8, 0.5), Box(1.3, far + 0.2, 0.6, 1.6, 0.5)]
        room = {"camera_height": 1.2, "wall": far + 1.0, "boxes": boxes, "sensor": sensor}
        frames = [render_room([], camera, seed=seed, **room)[0] for seed in range(60)]
        with folder(args) as out:
            empty = out / f"empty_{number}.npz"
            write_clip(empty, frames, camera, np.arange(60) / 30, overwrite=True)
            model = trained([empty], out / f"camera_{number}.npz", empty=True)
            estimators = PoseEstimator(), PoseEstimator(model)
        rows.append([name, *misses(estimators, camera, near, far, room)])
    print_table(["camera", "of 400 people, bundled misses", "trained misses"], rows)


def misses(estimators, camera, near, far, room):
    rng, counts = np.random.default_rng(1), np.zeros(len(estimators), int)
    people = 0
    while people < 400:
        distance = rng.uniform(near, far)
        x = distance * rng.uniform(-0.42, 0.42) * camera.width / camera.fx
        pose = walking(rng.uniform(0, 2)) if people % 2 else varied_poses(rng, 1)
        actor = Actor(x, distance, rng.uniform(-180, 180), pose, 19 + 20 * int(rng.integers(3)))
        depth, (joints,) = render_room([actor], camera, seed=int(rng.integers(2**31)), **room)
        if (np.abs(camera.project(joints[1:3]) - (160, 120)) < (160, 120)).all():  # the trunk
            counts += [not is_found(one, depth, camera, joints[1]) for one in estimators]
            people += 1
    return counts


def self_labelled(args):
    """EVAL. Each subject is scored on its true labels, after training on the others without any."""
    kinds = {"gfw": {"method": "gfw"}, "fast": {"preset": "fast"}, "default": {}}
    by_subject(args, "self", SourceOptions(labels="self"), kinds)


def labelled(args):
    """The same, after training on the others' true labels."""
    by_subject(args, "true", SourceOptions(), {"default": {}, "accurate": {"preset": "accurate"}})


def by_subject(args, name, source, kinds):
    paths, evaluation = sorted((SHARED / "data/eval").glob("*.npz")), Evaluation(BODY)
    for subject in args.subjects.split(","):
        own = [path for path in paths if path.name.startswith(subject)]
        others = [path for path in paths if path not in own]
        with folder(args) as out:
            model = trained(others, out / f"{name}_{subject}.npz", source, adapt=True, holdout=0)
            estimators = before_and_after(model, kinds)
        for path in own:
            add(evaluation, path, estimators, args.every)
    print_changes(evaluation, kinds, "EVAL")


def add(evaluation, path, estimators, every):
    frames = islice(read_frames(Clip(path), BODY), 0, None, every)
    evaluation.add_frames(str(path), frames, estimators)


def keeping(args):
    """Adapted to the labels of three of UTD-MHAD's subjects; scored on the fourth, and on EVAL."""
    paths, kinds = sorted((SHARED / "data/utd_mhad").glob("*.npz")), {"default": {}}
    own = [path for path in paths if path.name.startswith("s4")]
    with folder(args) as out:
        others = [path for path in paths if path not in own]
        model = trained(others, out / "utd_mhad.npz", adapt=True, holdout=0)
        estimators = before_and_after(model, kinds)
    for name, scored in (("UTD-MHAD s4", own), ("EVAL", (SHARED / "data/eval").glob("*.npz"))):
        evaluation = Evaluation(BODY)
        for path in scored:
            add(evaluation, path, estimators, args.every)
        print_changes(evaluation, kinds, name)


def before_and_after(model, kinds):
    models = {"bundled": None, "trained": PoseEstimator(model).model}
    return {f"{m} {k}": PoseEstimator(models[m], **kinds[k]) for k in kinds for m in models}


def print_changes(evaluation, kinds, title):
    aligned, raw = evaluation.scores(align=True), evaluation.scores(align=False)
    names = [f"{model} {kind}" for kind in kinds for model in ("bundled", "trained")]
    rows = [[n, aligned[n].accuracy, aligned[n].elbows_and_wrists, raw[n].accuracy] for n in names]
    print_table([title, "aligned", "its elbows and wrists", "raw"], rows)


def options(add):
    add("--keep", type=Path)
    add("--room", type=Path, default=ROOM, help="for mannequin: a clip of an empty room")
    add("--camera", default="", help="for cameras: a word of the one to try")
    add("--subjects", default="sa,sb,sc", help="of EVAL, those to score")
    add("--every", type=int, default=3, help="of the labelled frames, score one in so many")


if __name__ == "__main__":
    run_parts(__doc__, (mannequin, cameras, self_labelled, keeping, labelled), options)
