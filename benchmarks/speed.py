"""Time through each interface, on one core: python benchmarks/speed.py [PART...]"""

import sys
from pathlib import Path

import numpy as np
import released
from common import SHARED, machine, pin_to_one_core, print_table, run_parts
from labelled import recording
from locate import frames

from forestwalk_ros import PoseEstimator
from forestwalk_ros.cli.bench import room_camera, side_by_side, stage_times
from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.jit import kernel
from forestwalk_ros.core.patch import make_patch
from forestwalk_ros.forest.layout import reach_leaves
from forestwalk_ros.messages.images import decode_depth
from forestwalk_ros.pose.refine import Refiner
from forestwalk_ros.pose.votes import Voter
from forestwalk_ros.synthetic.places.scenes import strolling_frames

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
import encoders

VGA = room_camera(640, 480)
TIMES = """
import itertools, time, numpy
from forestwalk_ros import Camera, PoseEstimator, Tracker

def main(cases):
    estimator, rows = PoseEstimator(), []
    for matrix, images, rate in cases:
        camera, row = Camera.from_matrix(matrix, *images[0].shape[::-1]), []
        tracker, stamps = Tracker(estimator), itertools.count(0, 1 / rate)
        for job in (estimator.detect, lambda *frame: tracker.update(*frame, next(stamps))):
            for _ in range(2):
                began = time.process_time()
                for depth in images + images[::-1]:
                    job(depth, camera)
            row.append((time.process_time() - began) / len(images) * 500)
        rows.append(row)
    return rows
"""


def _table(cases):
    estimator = PoseEstimator()
    rows = [(name, stage_times(estimator, camera, images)) for name, camera, images in cases]
    print_table(["ms per frame", *rows[0][1]], [[name, *times.values()] for name, times in rows])


def sizes(args):
    cameras = (room_camera(*size) for size in ((160, 120), (640, 480), (1280, 720)))
    _table(
        (f"{camera.width}×{camera.height}, {people}", camera, strolling_frames(camera, people))
        for camera in cameras
        for people in (0, 1, 6)
    )


def crowd(args):
    _table((people, VGA, strolling_frames(VGA, people)) for people in range(7))


def _beside_the_first(cases):
    """Milliseconds (cases, detect and track, then and now): the median of five rounds in turns."""
    given = [(camera.matrix, images, rate) for images, camera, rate in cases]
    rounds = [
        [released.call(TIMES, given, root=root) for root in (None, released.ROOT)] for _ in range(5)
    ]
    return np.stack(np.median(rounds, axis=0), axis=-1)


def before(args):
    """Each recording at its own rate."""
    cases = {f"{n} people": (strolling_frames(VGA, n, 15), VGA, 30) for n in (0, 1, 6)}
    for name in ("rooms/ur_fall_01", "marked_rooms/ptb_hall_video"):
        cases[Path(name).name] = recording(name)
    header = [
        f"{call}, {when}" for call in ("detect", "Tracker.update") for when in ("0.1.0", "now")
    ]
    rows = _beside_the_first(cases.values()).reshape(len(cases), -1).tolist()
    print_table(
        ["ms per frame", *header], [[name, *row] for name, row in zip(cases, rows, strict=True)]
    )


def empty(args):
    """`detect` on every real room with nobody in it."""
    paths = sorted(SHARED.glob("data/*rooms/empty_*.npz"))
    cases = [recording(f"{path.parent.name}/{path.stem}") for path in paths]
    times = _beside_the_first([((images * 10)[:25], *more) for images, *more in cases])[:, 0]
    rows = zip([*(p.stem for p in paths), "mean"], [*times, times.mean(axis=0)], strict=True)
    print_table(
        ["ms per frame", "0.1.0", "now", "ratio"],
        [[name, then, now, f"{then / now:.1f}×"] for name, (then, now) in rows],
    )


def encodings(args):
    images = strolling_frames(VGA, 1, 6)
    forms = {
        "16UC1": lambda depth: encoders.raw(depth, "16UC1"),
        "32FC1": lambda depth: encoders.raw(depth / np.float32(1000), "32FC1"),
        "compressedDepth, RVL": lambda depth: encoders.compressed_depth(depth, "rvl"),
        "compressedDepth, PNG": encoders.compressed_depth,
        "zstd (which is gzip)": lambda depth: encoders.zstd(encoders.raw(depth, "16UC1")),
    }
    times = side_by_side(
        {name: (decode_depth, list(map(form, images))) for name, form in forms.items()}
    )
    print_table(["640×480", "ms to decode"], list(times.items()))


@kernel
def _chase(links, count):
    at = np.uint32(0)
    for _ in range(count):
        at = links[at]
    return at


@kernel
def _gather(values, places):
    total = 0
    for place in places:
        total += values[place]
    return total


def least(args):
    """Each stage beside the loads that it cannot do without, at this machine's rates.

    A chained load waits for the one before, and is taken as hitting the nearest cache. Free loads
    overlap; a node's is from an array as large as its forest, and a pixel's from the nearest cache.
    """
    rng, images = np.random.default_rng(0), [depth for depth, _ in frames()]
    default, walking = PoseEstimator(), PoseEstimator(method="gfw", steps=32)
    model, patches = (
        default.model,
        [make_patch(millimetres(d), VGA.lens, VGA.up, 2.56).pixels for d in images],
    )
    voter, walker = Voter(model.votes, "votes", 3, 200), walking.pipeline.poser.method
    refiner, voted = Refiner(model.cascade, model.skeleton), [(p, voter(p)) for p in patches]

    def free_loads(array):
        places = [rng.integers(0, len(array), 10_000).astype(np.uint32) for _ in range(200)]
        return (lambda some: _gather(array, some)), places

    links, plan = rng.permutation(2048).astype(np.uint32), model.cascade.plan
    times = side_by_side(
        {
            "rows": (lambda depth: depth[2::4].max(), images),
            "chained": (lambda count: _chase(links, count), [10_000] * 20),
            "pixel": free_loads(patches[0]),
            "vote node": free_loads(model.votes.layout.nodes.view(np.int64)),
            "cascade node": free_loads(plan.blocks.view(np.int64)),
            "patch": (lambda depth: make_patch(millimetres(depth), VGA.lens, VGA.up, 2.56), images),
            "gfw 3 × 32": (walker, patches),
            "votes": (voter, patches),
            "refinement": (lambda pair: refiner(*pair), voted),
        }
    )
    chained = 2 * len(model.skeleton.levels) * 32 * model.walks.depths.max()
    pixels = np.mean([len(reach_leaves(p, model.votes.layout, 3, 2)[0]) for p in patches])
    visits = round(pixels * model.votes.layout.depths.sum())
    splits = int(np.diff(plan.stages[:, 1:3]).ravel() @ plan.stages[:, 3])
    needs = {
        "patch": ("every fourth row, once", times["rows"]),
        "gfw 3 × 32": (f"{chained:,} chained loads", chained * times["chained"] / 10_000),
        "votes": (f"{visits:,} nodes", visits * (times["vote node"] + 2 * times["pixel"]) / 10_000),
        "refinement": (
            f"{splits:,} nodes",
            splits * (times["cascade node"] + 2 * times["pixel"]) / 10_000,
        ),
    }
    rows = [
        [name, what, f"{1000 * bound:.0f}", f"{1000 * times[name]:.0f}"]
        for name, (what, bound) in needs.items()
    ]
    print_table(["stage", "needs at the least", "which take, µs", "measured, µs"], rows)


if __name__ == "__main__":
    pin_to_one_core()
    print(machine(), "\n")
    run_parts(__doc__, (sizes, crowd, before, encodings, empty, least))
