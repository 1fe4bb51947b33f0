"""Tracking: python benchmarks/tracking.py [PART...]

`real`, `carrying` and `hall` read ../shared/data. `carrying` and `velocity` need `--motions`.
"""

from pathlib import Path
from time import perf_counter

import numpy as np
import walkers
from common import SHARED, machine, print_table, run_parts
from labelled import real_paths
from PIL import Image, ImageDraw
from scipy.ndimage import uniform_filter1d
from scipy.stats import chi2

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.core.drawing import draw_people, person_colour
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.detection.scene import Carry
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.places import studio
from forestwalk_ros.synthetic.places.scenes import Actor, render_room, walking
from forestwalk_ros.synthetic.raster import optical_axes
from forestwalk_ros.synthetic.rotations import Y, turn
from forestwalk_ros.tracking.observation import Observation, Pose
from forestwalk_ros.tracking.smoothing import smooth_people
from forestwalk_ros.tracking.tracks import Tracks

CAMERA = Camera(320, 240, 230.0, 230.0, 159.5, 119.5)
RATE = 30
AT_REST = 0.003  # metres a frame, of a label averaged over seven frames
LIMBS = np.array(
    [
        bone
        for bone in BODY.bones
        if BODY.names[bone[1]].endswith(("elbow", "wrist", "knee", "ankle"))
    ]
)


def _people(clip, way, estimator):
    """In each frame."""
    if way == "detect":
        return [estimator.detect(f.depth, f.camera) for f in clip]
    tracker = Tracker(estimator)
    frames = [tracker.update(f.depth, f.camera, f.stamp) for f in clip]
    return smooth_people([f.stamp for f in clip], frames) if way == "smooth" else frames


def _run(name, way, pattern, estimator=None):
    """Joints (infinite where the person is missed), confidences, labels, subjects, orientations
    and the clips' numbers."""
    estimator, rows = estimator or PoseEstimator(), []
    missed = np.full((15, 3), np.inf), np.zeros(15), np.full((15, 4), np.nan)
    for number, path in enumerate(real_paths(name, pattern)):
        clip = Clip(path)
        for people, labels in zip(_people(clip, way, estimator), clip.joints, strict=True):
            best = max(people, key=lambda person: person.confidence.sum(), default=None)
            joints, sure, frames = (
                (best.joints, best.confidence, best.orientations) if best else missed
            )
            rows.append((joints, sure, labels, path.stem[:2], frames, number))
    return map(np.array, zip(*rows, strict=True))


def _hits(joints, labels, subjects):
    errors = np.linalg.norm(aligned(joints - labels, subjects), axis=2)
    return errors[:, ~np.isnan(labels[0, :, 0])] < 0.1


def real(args):
    """Jitter is the mean move between frames of joints whose labels are at rest. A limb's spread is
    the standard deviation of its length in a clip, after the first second."""
    rows = []
    for name in ("eval", "utd_mhad"):
        for way in ("detect", "track", "smooth"):
            joints, _, labels, subjects, frames, clips = _run(name, way, args.clips)
            moves = np.linalg.norm(np.diff(labels, axis=0), axis=2)
            drift = np.linalg.norm(np.diff(uniform_filter1d(labels, 7, axis=0), axis=0), axis=2)
            with np.errstate(invalid="ignore"):
                steps = np.linalg.norm(np.diff(joints, axis=0), axis=2)
                limbs = np.linalg.norm(joints[:, LIMBS[:, 0]] - joints[:, LIMBS[:, 1]], axis=2)
            jitter = steps[(drift < AT_REST) & (moves < 0.02) & np.isfinite(steps)].mean()
            spreads = 100 * np.array(
                [np.nanstd(limbs[clips == c][RATE:], axis=0) for c in set(clips)]
            )
            is_leap = np.abs((frames[1:] * frames[:-1]).sum(axis=2)) < np.cos(np.radians(45))
            leaps = is_leap.any(axis=1)[np.diff(clips) == 0].mean()
            shares = np.isfinite(joints[:, 0, 0]).mean(), _hits(joints, labels, subjects).mean()
            spread = f"{spreads.mean():.2f}, {spreads.max():.2f}"
            rows.append([name, way, *shares, f"{jitter * 1000:.1f}", spread, f"{200 * leaps:.2f}"])
    header = ["set", "through", "found", "within 10 cm, aligned", "jitter, mm"]
    print_table([*header, "limbs' spread, cm: mean, worst", "leaps in 200 frames"], rows)


def carrying(args):
    """What it costs to carry bodies over, on EVAL and on captured walks past a driving camera."""
    walks, rows = [list(walkers.walk(args.motions, n, 1.0)) for n in range(args.walks)], []
    for preset, carries in (("balanced", False), ("balanced", True), ("fast", True)):
        estimator, hits = PoseEstimator(preset=preset), []
        if not carries:
            estimator.pipeline.settings = estimator.settings._replace(slack=Carry())
        joints, _, labels, subjects, *_ = _run("eval", "track", args.clips, estimator)
        for shots in walks:
            tracker = Tracker(estimator)
            for stamp, depth, pose, (truth,) in shots:
                people = tracker.update(depth, studio.CAMERA, stamp, camera_pose=pose)
                errors = [np.linalg.norm(p.moved(pose).joints - truth, axis=1) for p in people]
                hits.append(max((np.mean(one < 0.1) for one in errors), default=0.0))
        name = preset if carries else "the network on every frame"
        rows.append([name, _hits(joints, labels, subjects).mean(), np.mean(hits)])
    print_table(["within 10 cm", "EVAL, aligned", "walks"], rows)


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


def velocity(args):
    """Against the hips' true velocity, which swings with each step, and against its mean over a
    step. The first third of a second of a track is left out of both."""
    estimator, rows = PoseEstimator(), []
    for camera, speed in (("at rest", 0.0), ("driving at 1 m/s", 1.0)):
        misses, distances, headings = [], [], []
        for number in range(args.walks):
            tracker, shots = Tracker(estimator), list(walkers.walk(args.motions, number, speed))
            hips = np.array([shot.joints[0, 9:11].mean(axis=0) for shot in shots])
            true, age = np.gradient(hips, 1 / RATE, axis=0), 0
            mean = uniform_filter1d(true, 17, axis=0)
            for i, (stamp, depth, pose, (joints,)) in enumerate(shots):
                found = tracker.update(
                    depth, studio.CAMERA, stamp, camera_pose=pose if speed else None
                )
                found = [p.moved(pose) for p in found]
                found = [p for p in found if np.linalg.norm(p.position - hips[i]) < 0.5]
                age = age + 1 if found else 0
                for person in found[:1]:
                    off, left = hips[i] - person.position, (joints[[3, 9]] - joints[[4, 10]]).sum(0)
                    distances.append(
                        [off @ np.linalg.solve(person.covariance, off), np.linalg.norm(off)]
                    )
                    headings.append(
                        np.angle(
                            complex(left[1], -left[0]) / complex(*person.heading[:2]), deg=True
                        )
                    )
                    if age > RATE / 3:
                        misses.append(np.linalg.norm(person.velocity - [true[i], mean[i]], axis=1))
        squares, metres = np.transpose(distances)
        figures = (
            np.median(metres),
            np.mean(squares < chi2.ppf(0.95, 3)),
            f"{np.median(np.abs(headings)):.1f}",
        )
        rows.append([camera, len(squares), *np.median(misses, axis=0), *figures])
    header = ["camera", "frames", "velocity, m/s", "against a step's mean", "position, m"]
    print_table([*header, "inside the 95% ellipsoid", "heading, degrees"], rows)


def lasting(args):
    """An id is kept if its owner has no other, and given away if the second person ever has it."""
    estimator, rows = PoseEstimator(), []
    for k, case in enumerate(("pillar", "passer-by", "door", "stranger")):
        kept, given, gaps = [], [], []
        for number in range(1000 * k, 1000 * k + args.hidings):
            tracker, ids = Tracker(estimator), ([], [])
            for stamp, depth, pose, joints in walkers.hide(case, number):
                for person in tracker.update(depth, studio.CAMERA, stamp):
                    apart = np.linalg.norm(joints[:, 1] - person.moved(pose).joints[1], axis=1)
                    if apart.min() < 0.4:
                        ids[apart.argmin()].append(person.id)
            kept.append(len(set(ids[0])) == 1)
            given.append(bool(set(ids[0]) & set(ids[1])))
            gaps.append(abs(joints[0, 0, 2] - joints[1, 0, 2]))
        if case != "stranger":
            rows.append([case, len(kept), sum(kept), sum(given)])
            continue
        for low, high in ((0, 5), (5, 10), (10, 99)):
            among = [g for g, gap in zip(given, gaps, strict=True) if low <= 100 * gap < high]
            rows.append(
                [f"stranger, {low} to {high} cm taller or shorter", len(among), "", sum(among)]
            )
    print_table(["case", "videos", "id kept", "id given away"], rows)


def hall(args):
    """Draws every third frame of a real hall with its ids, to be looked at."""
    tracker, sheet = Tracker(), Image.new("RGB", (6 * 320, 6 * 240))
    for i, frame in enumerate(Clip(SHARED / "data/marked_rooms/ptb_hall_video.npz")):
        people = tracker.update(frame.depth, frame.camera, frame.stamp)
        if i % 3 == 0:
            picture = Image.fromarray(draw_people(frame.depth, frame.camera, people, BODY))
            pen = ImageDraw.Draw(picture := picture.resize((320, 240)))
            for person in people:
                place = (frame.camera.project(person.joints[:1])[0] / 2 - (5, 24)).clip(0, 305)
                pen.text(tuple(place), str(person.id), person_colour(person.id), font_size=20)
            sheet.paste(picture, (i // 3 % 6 * 320, i // 18 * 240))
    sheet.save(args.picture)
    print(f"drawn in {args.picture}\n")


def cost(args):
    """All from an observation to its `Person`, on one core."""
    joints, up = render_room([Actor()], CAMERA)[1][0].astype(float), np.array([0.0, -1, 0])
    rows, rng, sure = [], np.random.default_rng(0), np.full(15, 0.9, np.float32)
    for count in (1, 4, 10):
        poses = (
            joints
            + np.outer(range(count), (1, 0, 0))[:, None]
            + rng.normal(0, 0.01, (600, count, 15, 3))
        )
        tracks, taken = Tracks(BODY), []
        for frame, bodies in enumerate(poses):
            now, began = frame / RATE, perf_counter()
            seen = [Observation(body[2], up, floor=np.array([0.0, -1, 0, 1])) for body in bodies]
            for one, body, track in zip(seen, bodies, tracks.associate(seen, now), strict=True):
                tracks.update(track := track or tracks.begin(one, now), one, Pose(body, sure), now)
                track.person()
            taken.append(perf_counter() - began)
        rows.append([count, f"{np.median(taken) / count * 1e6:.0f}"])
    print(machine(), "\n")
    print_table(["people", "µs per person and frame"], rows)


def options(add):
    add("--motions", type=Path, help="a folder of BVH files")
    add("--walks", type=int, default=20)
    add("--hidings", type=int, default=25, help="videos of each case")
    add("--picture", type=Path, default=Path("hall.png"))
    add("--clips", default="*", help="a pattern for the real clips' names")
    add("--crossings", type=int, default=60)


if __name__ == "__main__":
    run_parts(__doc__, (real, carrying, crossings, robot, velocity, lasting, hall, cost), options)
