"""`locate` beside a textbook numba loop on the same trees: python benchmarks/locate.py"""

import numpy as np
import textbook
from common import machine, pin_to_one_core, print_table

from forestwalk_ros import Camera, PoseEstimator
from forestwalk_ros.cli.bench import side_by_side
from forestwalk_ros.synthetic.people.stances import random_poses
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

CAMERA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
FRAMES = 200
CASES = (
    ("gfw 3 × 32", {"method": "gfw", "trees": 3, "steps": 32}, textbook.walks),
    ("rfw 1 × 128", {"method": "rfw", "trees": 1, "steps": 128}, textbook.walks),
    ("gfj 1 × 8", {"method": "gfj", "trees": 1, "steps": 8}, None),
    ("votes", {"method": "votes"}, textbook.votes),
    ("parts", {"method": "parts"}, None),
    ("default", {}, None),
    ("preset fast", {"preset": "fast"}, None),
    ("preset accurate", {"preset": "accurate"}, None),
)


def frames():
    """Another person and pose in each, so that the trees are no warmer in the cache than in use."""
    rng = np.random.default_rng(1)
    for seed in range(FRAMES):
        place = rng.uniform(-0.3, 0.3), rng.uniform(2.4, 3.6), rng.normal(0, 20)
        actor = Actor(*place, random_poses(rng, 1), seed)
        depth, joints = render_room([actor], CAMERA, floor=False, wall=None, seed=seed)
        yield depth, joints[0]


def main():
    pin_to_one_core()
    images, truth = zip(*frames(), strict=True)
    jobs = {}
    for name, settings, plain in CASES:
        estimator = PoseEstimator(**settings)
        jobs[name, "ours"] = lambda depth, it=estimator: it.locate(depth, CAMERA).joints
        if plain:
            loop = plain(estimator)
            jobs[name, "textbook"] = lambda depth, it=loop: it(depth, CAMERA)
    times = side_by_side({key: (job, images) for key, job in jobs.items()})
    errors = {key: np.array([job(depth) for depth in images]) - truth for key, job in jobs.items()}
    hits = {key: float((np.linalg.norm(e, axis=2) < 0.1).mean()) for key, e in errors.items()}
    rows = []
    for name, _, plain in CASES:
        ours, other = (name, "ours"), (name, "textbook")
        beside = ["", "", ""]
        if plain:
            beside = [
                f"{1000 * times[other]:.0f}",
                hits[other],
                f"{times[other] / times[ours]:.1f}×",
            ]
        rows.append([name, f"{1000 * times[ours]:.0f}", hits[ours], *beside])
    print(f"{machine()}; one core; {FRAMES} different 640×480 frames\n")
    print_table(["method", "µs", "within 10 cm", "textbook µs", "within 10 cm", "ratio"], rows)


if __name__ == "__main__":
    main()
