"""Other trackers beside ours, in turns on one core.

python benchmarks/peers.py mediapipe --python PYTHON
    PYTHON is of an environment that has mediapipe 0.10.21 and scikit-image. The row of the float
    networks needs torch and onnx here.
python benchmarks/peers.py tree_walk --program PROGRAM
    PROGRAM wraps compute_upper_body_pose of strands-project/strands_perception_people, and prints
    its microseconds per frame last. Its argument is a file of float32: per frame the upper body's
    x, y, width, height and depth, then 640×480 metres.
"""

import subprocess
import tempfile
from itertools import count

import numpy as np
from common import machine, pin_to_one_core, print_table, run_parts
from labelled import in_floats, recording
from locate import CAMERA, frames

from forestwalk_ros import PoseEstimator, Tracker
from forestwalk_ros.cli.bench import side_by_side
from forestwalk_ros.synthetic.places.scenes import strolling_frames

# The fastest setting that scores 0.75 aligned on EVAL, from `accuracy.py plain`.
FASTEST = {"method": "gfj", "trees": 2, "steps": 4}
MEDIAPIPE = """
import sys, time, mediapipe, skimage
image = skimage.img_as_ubyte(skimage.transform.resize(skimage.data.astronaut(), (480, 640)))
pose = mediapipe.solutions.pose.Pose()
for turn in sys.stdin:
    for frames in (3, 15):
        began = time.perf_counter()
        assert all(pose.process(image).pose_landmarks for _ in range(frames))
    print((time.perf_counter() - began) / frames * 1e6, flush=True)
"""
ROUNDS = 31


def _compare(name, take_a_turn, jobs):
    """`take_a_turn` prints the peer's microseconds last. `jobs` are as `side_by_side` takes them.

    Others' load on the host slows the two unequally, so the quickest rounds are compared too.
    """
    rounds = [
        (float(take_a_turn().split()[-1]) / 1000, *side_by_side(jobs, 1).values())
        for _ in range(ROUNDS)
    ]
    (theirs, *medians), (best, *bests) = np.quantile(rounds, (0.5, 0.1), axis=0)
    rows = [
        [job, ours, f"{theirs / ours:.1f}×", quick, f"{best / quick:.1f}×"]
        for job, ours, quick in zip(jobs, medians, bests, strict=True)
    ]
    header = ["", "median, ms", "ratio", "quickest tenth, ms", "ratio"]
    print_table(header, [[name, theirs, "", best, ""], *rows])


def _tracking(images, camera, rate, **settings):
    """There and back, so that the tracker meets no jump."""
    tracker, stamps = Tracker(PoseEstimator(**settings)), count(0, 1 / rate)
    return lambda depth: tracker.update(depth, camera, next(stamps)), images + images[::-1]


def mediapipe(args):
    """Each recording at its own rate."""
    fall, hall, sofa = map(
        recording,
        ("rooms/ur_fall_01", "marked_rooms/ptb_hall_video", "rooms/realsense_two_people_sofa"),
    )
    estimator = PoseEstimator()
    jobs = {
        "`Tracker.update`, `ur_fall_01`, 10 Hz": _tracking(*fall),
        "the same with preset `fast`": _tracking(*fall, preset="fast"),
        "the same by default, with the networks in floats": _tracking(*fall, model=in_floats()),
        "`detect`, `ur_fall_01`": (lambda depth: estimator.detect(depth, fall[1]), fall[0]),
        "`Tracker.update`, `realsense_two_people_sofa`, 10 Hz": _tracking(*sofa),
        "`Tracker.update`, `ptb_hall_video`, 20 Hz": _tracking(*hall),
        "`Tracker.update`, a synthetic walker, 30 Hz": _tracking(
            strolling_frames(CAMERA, 1), CAMERA, 30
        ),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([args.python, "-c", MEDIAPIPE], bufsize=0, **pipes) as peer:
        _compare("MediaPipe", lambda: peer.stdin.write(b"\n") and peer.stdout.readline(), jobs)


def tree_walk(args):
    images, estimator = [], PoseEstimator(**FASTEST)
    with tempfile.NamedTemporaryFile() as file:
        for depth, joints in frames():
            (x, y), side = CAMERA.project(joints[1]), 0.6 * CAMERA.fx / joints[1, 2]
            box = x - side / 2, y - side / 2, side, side, joints[1, 2] - 0.08
            file.write(
                np.append(box, np.where(depth, depth / 1000, 8)).astype(np.float32).tobytes()
            )
            images.append(depth)
        file.flush()
        jobs = {"`locate`": (lambda depth: estimator.locate(depth, CAMERA), images)}
        _compare("C++ walk", lambda: subprocess.check_output([args.program, file.name]), jobs)


def options(add):
    add("--python")
    add("--program")


if __name__ == "__main__":
    pin_to_one_core()
    print(machine(), "\n")
    run_parts(__doc__, (mediapipe, tree_walk), options)
