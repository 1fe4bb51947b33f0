"""Tracking and confidence: python benchmarks/tracking.py [real] [confidence] [crossings] [robot]

`real` and `confidence` read ../shared/data.
"""

import numpy as np
from common import print_table, run_parts
from labelled import real_paths
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.places.scenes import Actor, render_room, walking
from forestwalk_ros.synthetic.raster import optical_axes
from forestwalk_ros.synthetic.rotations import Y, turn

CAMERA = Camera(320, 240, 230.0, 230.0, 159.5, 119.5)
RATE = 30
AT_REST = 0.003  # metres a frame, of a label averaged over seven frames


def _run(name, way, pattern):
    """Joints (infinite where the person is missed), confidences, labels and subjects."""
    estimator, rows = PoseEstimator(), []
    for path in real_paths(name, pattern):
        clip, tracker = Clip(path), Tracker(estimator)
        for frame, labels in zip(clip, clip.joints, strict=True):
            if way == "locate":
                people = [estimator.locate(frame.depth, frame.camera)]
            elif way == "detect":
                people = estimator.detect(frame.depth, frame.camera)
            else:
                people = tracker.update(frame.depth, frame.camera, frame.stamp)
            best = max(people, key=lambda person: person.confidence.sum(), default=None)
            joints = best.joints if best else np.full((15, 3), np.inf)
            rows.append((joints, best.confidence if best else np.zeros(15), labels, path.stem[:2]))
    return map(np.array, zip(*rows, strict=True))


def _hits(joints, labels, subjects):
    errors = np.linalg.norm(aligned(joints - labels, subjects), axis=2)
    return errors[:, ~np.isnan(labels[0, :, 0])] < 0.1


def real(args):
    """Jitter is the mean move between frames of joints whose labels are at rest."""
    rows = []
    for name in ("eval", "utd_mhad"):
        for way in ("locate", "detect", "track"):
            joints, _, labels, subjects = _run(name, way, args.clips)
            moves = np.linalg.norm(np.diff(labels, axis=0), axis=2)
            drift = np.linalg.norm(np.diff(uniform_filter1d(labels, 7, axis=0), axis=0), axis=2)
            with np.errstate(invalid="ignore"):
                steps = np.linalg.norm(np.diff(joints, axis=0), axis=2)
            jitter = steps[(drift < AT_REST) & (moves < 0.02) & np.isfinite(steps)].mean()
            found = float(np.isfinite(joints[:, 0, 0]).mean())
            rows.append(
                [
                    name,
                    way,
                    found,
                    float(_hits(joints, labels, subjects).mean()),
                    f"{jitter * 1000:.1f}",
                ]
            )
    print_table(["set", "through", "found", "within 10 cm, aligned", "jitter, mm"], rows)


def confidence(args):
    """Bins are a tenth wide; those with fewer than 200 joints are left out."""
    for name in ("eval", "utd_mhad"):
        joints, given, labels, subjects = _run(name, "locate", args.clips)
        hits, given = (
            _hits(joints, labels, subjects).ravel(),
            given[:, ~np.isnan(labels[0, :, 0])].ravel(),
        )
        bins = [np.minimum(given * 10, 9).astype(int) == k for k in range(10)]
        rows = [
            [int(b.sum()), float(given[b].mean()), float(hits[b].mean())]
            for b in bins
            if b.sum() >= 200
        ]
        area = (rankdata(given)[hits].mean() - (hits.sum() + 1) / 2) / (~hits).sum()
        print(f"{name}: area under the ROC curve {area:.3f}\n")
        print_table(["joints", "mean confidence", "within 10 cm, aligned"], rows)


def _switches(frames):
    """How often somebody's id changes. `frames` yields the tracked people and the true joints."""
    ids, switches = {}, 0
    for people, truth in frames:
        for person in people:
            distances = np.linalg.norm(
                truth[:, :3].mean(axis=1) - person.joints[:3].mean(axis=0), axis=1
            )
            if distances.min() < 0.35:
                switches += ids.get(distances.argmin(), person.id) != person.id
                ids[distances.argmin()] = person.id
    return switches


def crossings(args):
    """Two people walk across the view in opposite directions, one behind the other."""
    rng, switches = np.random.default_rng(0), 0

    def crossing():
        tracker, near, speeds = Tracker(), rng.uniform(2.2, 3.2), rng.uniform(0.5, 1.4, 2) * (1, -1)
        lanes, bodies = (near, near + rng.uniform(0.45, 1.2)), rng.integers(0, 270, 2)
        for frame in range(-36, 36):
            time = frame / RATE
            actors = [
                Actor(speed * time, lane, 90 * np.sign(speed), walking(speed * time), body)
                for speed, lane, body in zip(speeds, lanes, bodies, strict=True)
            ]
            depth, truth = render_room(actors, CAMERA, wall=5.5, seed=int(rng.integers(2**31)))
            yield tracker.update(depth, CAMERA, time), truth

    switches = sum(_switches(crossing()) for _ in range(args.crossings))
    print_table(["crossings", "id switches"], [[args.crossings, switches]])


def robot(args):
    """The camera drives at 1 m/s and turns at 1 rad/s past two people who stand still."""
    rows = []
    for is_given in (True, False):
        rng, switches, errors = np.random.default_rng(0), 0, []
        for _ in range(10):
            tracker, frames, rate = Tracker(), [], rng.choice([-1.0, 1.0])
            spots = np.array([[-0.5, 0, -3.9], [0.45, 0, -3.6]]) + rng.uniform(
                -0.15, 0.15, (2, 3)
            ) * (1, 0, 1)
            for frame in range(-18, 18):
                time = frame / RATE
                heading, place = (
                    turn(Y, np.degrees(rate * time)),
                    np.array([np.cos(time) - 1, 0, -np.sin(time)]) * (rate, 1, 1),
                )
                actors = [
                    Actor(x, -z, -np.degrees(rate * time)) for x, _, z in (spots - place) @ heading
                ]
                depth, truth = render_room(actors, CAMERA, wall=7.0, seed=frame + 18)
                pose = np.eye(4)
                pose[:3, :3], pose[:3, 3] = heading @ optical_axes().T, place + Y
                people = tracker.update(depth, CAMERA, time, camera_pose=pose if is_given else None)
                frames.append((people, truth))
                errors += [
                    np.linalg.norm(truth - p.joints, axis=2).mean(axis=1).min() for p in people
                ]
            switches += _switches(frames)
        rows.append(
            ["given" if is_given else "not given", switches, f"{np.mean(errors) * 100:.1f}"]
        )
    print_table(["camera_pose", "id switches in 10 drives", "mean error, cm"], rows)


def options(add):
    add("--clips", default="*", help="a pattern for the real clips' names")
    add("--crossings", type=int, default=60)


if __name__ == "__main__":
    run_parts(__doc__, (real, confidence, crossings, robot), options)
