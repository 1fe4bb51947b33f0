"""Several cameras: python benchmarks/fusion.py --motions MOTIONS [PART...]

Held-out bodies and motion capture (the CMU database as BVH files) in furnished synthetic rooms.
With --cache, what each camera's tracker found is kept; empty that folder when the tracker changes.
"""

import pickle
from functools import cache
from pathlib import Path
from time import process_time

import numpy as np
from common import machine, print_table, run_parts
from scipy.spatial.transform import Rotation

from forestwalk_ros import Fusion, PoseEstimator, Tracker
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.people.bvh import RATE, read_motions
from forestwalk_ros.synthetic.places.studio import (
    Stance,
    Studio,
    between_poses,
    captured_gait,
    ring,
    station,
    stroll,
)
from forestwalk_ros.tracking.extrinsics.calibration import calibrate
from forestwalk_ros.tracking.views import View

# All are among the files that `synthetic.split` holds out of training.
WALKS = "07_02", "08_10", "12_03", "16_16", "27_01", "35_06", "39_12", "104_29", "136_21"
PASTIMES = "14_19", "18_08", "32_10", "62_02", "79_27", "79_88", "80_12", "143_35", "15_06"


@cache
def _motion(folder, name):
    return read_motions(Path(folder) / f"{name}.bvh")


def _walk(args, rng, corners, speed, head_start=0.0):
    gait = captured_gait(_motion(args.motions, rng.choice(WALKS)))
    return stroll(corners, speed, gait, head_start)


def _pastime(args, rng, x, y):
    poses, heading = _motion(args.motions, rng.choice(PASTIMES)), rng.uniform(0, 360)
    last = len(poses.head) - 1
    return lambda t: Stance(x, y, heading, between_poses(poses, abs(t * RATE % (2 * last) - last)))


def _askew(rng, stations):
    """As somebody would hang them."""
    places = [one.pose[:3, 3] + rng.uniform(-0.3, 0.3, 3) for one in stations]
    targets = np.array([0, 0, 0.8]) + rng.uniform(-0.25, 0.25, (len(stations), 3))
    return list(map(station, [one.name for one in stations], places, targets))


@cache
def _estimator():
    return PoseEstimator()


def _film(args, name, seed, stations, acts, seconds, up=None, filmed=None, **room):
    """Per frame: its time, the true joints, and each camera's view."""
    path = args.cache and Path(args.cache) / f"{name}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    bodies = load_bodies().draw(np.random.default_rng(seed), len(acts), held_out=True)
    studio = Studio(stations, acts, bodies=bodies, seconds=seconds, seed=seed, **room)
    stations = filmed or stations
    trackers, frames = [Tracker(_estimator()) for _ in stations], []
    for time in np.arange(0, seconds, 1 / RATE):
        views = [
            View.of(tracker.update(studio.depth(one, time), one.camera, time, up=up))
            for one, tracker in zip(stations, trackers, strict=True)
        ]
        frames.append((time, studio.joints(time), views))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(frames))
    return frames


def _party(args, number, seconds=12):
    """Two people walk about and two are busy on the spot, never within 0.55 m of each other."""
    rng, times = np.random.default_rng([0, number]), np.arange(0, seconds, 0.15)
    stations, acts, paths = _askew(rng, ring(3)), [], []
    while len(acts) < 4:
        if len(acts) < 2:
            act = _walk(args, rng, rng.uniform(-1.9, 1.9, (4, 2)), rng.uniform(0.7, 1.2))
        else:
            act = _pastime(args, rng, *rng.uniform(-1.9, 1.9, 2))
        path = np.array([act(time)[:3] for time in times])
        is_smooth = np.abs((np.diff(path[:, 2]) + 180) % 360 - 180).max() < 40
        gaps = [np.linalg.norm((path - other)[:, :2], axis=1).min() for other in paths]
        if is_smooth and np.hypot(*path.T[:2]).max() < 2.4 and min(gaps, default=1) > 0.55:
            acts.append(act), paths.append(path)
    return stations, _film(args, f"party_{number}", number, stations, acts, seconds)


def _hand_over(args, number):
    """From one view into the next. They overlap by up to 0.5 m, or leave a gap of up to 1 m.
    The second camera is on either side of the way, and every other time somebody stands by."""
    rng = np.random.default_rng([1, number])
    aside, side, speed = 2.1 + rng.uniform(-0.5, 1) / 2, rng.choice([-1, 1]), rng.uniform(0.8, 1.4)
    stations = [
        station("first", (-aside, -2.8, 1.9), (-aside, 0, 0.9)),
        station("second", (aside, 2.8 * side, 1.9), (aside, 0, 0.9)),
    ]
    slant = rng.uniform(-0.6, 0.6)
    acts = [_walk(args, rng, [(-2.3, -slant), (2.3, slant)], speed)]
    acts += [_pastime(args, rng, rng.uniform(0.8, 2), -1.3 * side)] * (number % 2)
    name, size = f"hand_over_{number}", (9.0, 7.0, 3.0)
    return stations, _film(args, name, number, stations, acts, 4.5 / speed, size=size)


def _crossing(args, number, seconds=2.6):
    """Two people whose ways meet at 60° to 180°, and who miss each other by 0.45 to 0.7 m."""
    rng = np.random.default_rng([2, number])
    angles = rng.uniform(0, 2 * np.pi) + np.array([0, np.radians(rng.uniform(60, 180))])
    speeds, middle = rng.uniform(0.7, 1.4, 2), rng.uniform(-0.7, 0.7, 2)
    velocities = speeds[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    east, north = velocities[0] - velocities[1]
    miss = np.array([-north, east]) / np.hypot(east, north) * rng.uniform(0.45, 0.7)
    acts = [
        _walk(args, rng, [place - velocity * seconds / 2, place], speed)
        for place, velocity, speed in zip([middle, middle + miss], velocities, speeds, strict=True)
    ]
    stations = _askew(rng, ring(3))
    return stations, _film(args, f"crossing_{number}", number, stations, acts, seconds)


def _wandering(args, number):
    """30 s of one walker before four cameras on the walls and one on the ceiling, and a function
    that films it. In odd rooms a second person walks around them or is busy on the spot."""
    rng = np.random.default_rng([3, number, 1 + number % 2])
    stations = [*_askew(rng, ring(4)), station("ceiling", (0.1, -0.1, 3.3), rng.normal(0, 0.2, 3))]
    eight = np.array([(0, 0), (1.4, 1), (1.4, -1), (0, 0), (-1.4, 1), (-1.4, -1)])
    corners = np.vstack([eight, eight[:, ::-1]]) + rng.uniform(-0.25, 0.25, (12, 2))
    acts = [_walk(args, rng, corners, rng.uniform(0.8, 1.1))]
    around = [(2.2, 0), (1.7, 1.7), (0, 2.2), (-1.7, 1.7), (-2.2, 0), (0, -2.2)]
    if number % 2:
        acts.append(
            _walk(args, rng, around, 0.7) if number % 4 == 1 else _pastime(args, rng, 2.1, 0)
        )

    filmed = {}

    def film(which, up):
        """A camera is filmed only once with a way up: all rigs find nearly the same."""
        name = f"wandering_{number}" + ("" if up is None else f"_{which}_level")
        if name not in filmed:
            cameras = stations if up is None else [stations[which]]
            filmed[name] = _film(args, name, number, stations, acts, 30, up, cameras)
        return [(time, views[which if up is None else 0]) for time, _, views in filmed[name]]

    return stations, film


def _fused(stations, frames, is_ragged=False):
    """Per frame: the true joints, and the fused people. If `is_ragged`, the second camera is a
    frame late, and the third has half the rate and a clock that is 50 ms behind."""
    fusion = Fusion()
    for number, (_, truth, _) in enumerate(frames):
        for k, one in enumerate(stations):
            fault = k * is_ragged
            time, _, views = frames[max(number - (fault == 1), 0)]
            if fault < 2 or number % 2 == 0:
                fusion.observe(one.name, views[k], one.pose, time - 0.05 * (fault == 2))
        yield truth, fusion.people()


def _whose(truth, skeletons):
    """For each skeleton the true person whose trunk is nearest; -1 if none is within 0.6 m."""
    trunks = np.reshape(skeletons, (-1, 1, 15, 3))[:, :, :3].mean(axis=2)
    distances = np.linalg.norm(trunks - truth[:, :3].mean(axis=1), axis=2)
    return np.where(distances.min(axis=1) < 0.6, distances.argmin(axis=1), -1)


def _hits(truth, skeletons):
    """Per true person, the share of joints within 10 cm; NaN for one who was not found."""
    hits = np.full(len(truth), np.nan)
    for joints, who in zip(skeletons, _whose(truth, skeletons), strict=True):
        if who >= 0:
            hits[who] = np.fmax(
                hits[who], np.mean(np.linalg.norm(joints - truth[who], axis=1) < 0.1)
            )
    return hits


def _id_changes(stations, frames):
    """How often somebody came to have another id than before."""
    ids, changes = {}, 0
    for truth, people in _fused(stations, frames):
        whose = _whose(truth, [person.joints for person in people])
        for who in set(whose) - {-1}:
            own = [person.id for person, one in zip(people, whose, strict=True) if one == who]
            if ids.setdefault(who, own[0]) not in own:
                ids[who], changes = own[0], changes + 1
    return changes


def _alone(camera, pose, frames):
    """Per frame: the true joints, and one camera's skeletons."""
    return [
        (t, moved_points(views[camera].joints.reshape(-1, 15, 3), pose)) for _, t, views in frames
    ]


def joints(args):
    """Three cameras, four people. The best camera is chosen afterwards, for each room."""
    runs, rows, changes = {"the best camera": [], "fused": [], "fused, ragged": []}, [], 0
    for number in range(args.rooms):
        stations, frames = _party(args, number)
        singles = [_alone(k, one.pose, frames) for k, one in enumerate(stations)]
        runs["the best camera"] += max(singles, key=lambda run: np.nansum([_hits(*f) for f in run]))
        for name in ("fused", "fused, ragged"):
            fused = _fused(stations, frames, is_ragged=name != "fused")
            runs[name] += [(truth, [one.joints for one in people]) for truth, people in fused]
        changes += _id_changes(stations, frames)
    for name, run in runs.items():
        hits = np.array([_hits(*frame) for frame in run])
        counts = np.array([np.bincount(_whose(*frame) + 1, minlength=5) for frame in run])
        shares = np.isfinite(hits).mean(), np.nan_to_num(hits).mean(), np.nanmean(hits)
        faults = (counts[:, 1:] > 1).any(axis=1).mean(), (counts[:, 0] > 0).mean()
        rows.append([name, *map(float, shares + faults)])
    header = ["", "people found", "joints within 10 cm", "of those found"]
    print_table([*header, "frames with a double", "with a false person"], rows)
    print(f"{len(run)} frames; {changes} id changes when fused\n")


def ids(args):
    """Clips in which anybody's id changes."""
    rows = []
    for name, scene in (("hand-overs", _hand_over), ("crossings", _crossing)):
        changed = [number for number in range(args.clips) if _id_changes(*scene(args, number))]
        rows.append([name, args.clips, len(changed), changed])
    print_table(["", "clips", "with an id change", "which"], rows)


RIGS = {
    "two, at right angles": (0, 1),
    "two, opposed": (0, 2),
    "one and the ceiling": (1, 4),
    "three": (1, 2, 3),
    "two opposed and the ceiling": (1, 3, 4),
    "four": (0, 1, 2, 3),
    "three and the ceiling": (0, 1, 2, 4),
}


def _pose_errors(found, true):
    """The worst camera's metres and degrees, once the whole rig is turned about the vertical and
    shifted along the floor onto the true one; and the same in the first camera's frame."""

    def worst(poses):
        turns = Rotation.from_matrix(poses[:, :3, :3] @ true[:, :3, :3].transpose(0, 2, 1))
        shifts = np.linalg.norm((poses - true)[:, :3, 3], axis=1)
        return [100 * shifts.max(), np.degrees(turns.magnitude()).max()]

    turn = Rotation.from_matrix(true[:, :3, :3] @ found[:, :3, :3].transpose(0, 2, 1)).mean()
    onto = np.eye(4)
    onto[:3, :3] = Rotation.from_rotvec(turn.as_rotvec() * (0, 0, 1)).as_matrix()
    onto[:2, 3] = (true - onto @ found)[:, :2, 3].mean(axis=0)
    return worst(onto @ found) + worst(true[0] @ np.linalg.inv(found[0]) @ found)


def _spoilt(film, rig, leads, bias):
    """The film of a rig whose clocks are ahead by `leads`, with joints moved along their rays."""

    def spoilt(camera, up):
        for time, view in film(rig[camera], up):
            joints = view.joints.reshape(-1, 15, 3)
            joints = joints * (1 + bias / np.linalg.norm(joints, axis=2, keepdims=True))
            yield time + leads[rig[camera]], view._replace(joints=joints)

    return spoilt


def calibration(args):
    """The worst camera of any room. The cameras' clocks are up to 50 ms apart."""
    errors = {(name, people): [] for name in RIGS for people in (1, 2)}
    for number in range(args.rooms):
        stations, film = _wandering(args, number)
        leads = np.random.default_rng(number).uniform(-0.025, 0.025, len(stations))
        for name, rig in RIGS.items():
            found = calibrate([stations[k].name for k in rig], _spoilt(film, rig, leads, args.bias))
            poses = np.array([one.pose for one in found]), np.array([stations[k].pose for k in rig])
            errors[name, 1 + number % 2].append(_pose_errors(*poses))
    rows = [
        [*key, *(f"{e:.2f}" for e in np.max(own, axis=0))] for key, own in errors.items() if own
    ]
    print_table(["cameras", "people", "cm", "degrees", "from the first: cm", "degrees"], rows)


def speed(args):
    """Ten people whom every camera sees at 30 Hz, fused 30 times a second, without ROS."""
    acts = [
        stroll([(-2, y), (2, y)], 0.5 + y / 9, head_start=y % 1.5) for y in np.arange(-3, 3, 0.6)
    ]
    studio, rng, rows = Studio([], acts, furniture=0), np.random.default_rng(0), []
    truths = [(time, studio.joints(time)) for time in np.arange(0, 2, 1 / 30)]
    for count in (2, 8, 32):
        fusion, spent, stations = Fusion(), np.zeros(2), ring(count)
        fusion.warm_up()
        for time, truth in truths:
            noisy = (truth + rng.normal(0, 0.02, truth.shape), rng.uniform(0.5, 1, (10, 15)))
            views = [
                (
                    one,
                    View(moved_points(noisy[0], np.linalg.inv(one.pose)), noisy[1], np.arange(10)),
                )
                for one in stations
            ]
            start = process_time()
            for one, view in views:
                fusion.observe(one.name, view, one.pose, time)
            middle = process_time()
            assert len(fusion.people()) == 10
            spent += middle - start, process_time() - middle
        observe, people = spent / len(truths) * 1e6
        rows.append([count, round(observe / count), round(people), f"{spent.sum() / 2:.1%}"])
    print(machine())
    print_table(["cameras", "observe, µs", "people, µs", "of a core"], rows)


def options(add):
    add("--motions", help="the folder of BVH files")
    add("--cache", help="a folder for what the trackers found")
    add("--rooms", type=int, default=4)
    add(
        "--bias",
        type=float,
        default=0.0,
        help="metres added to calibration's joints, along the ray",
    )
    add("--clips", type=int, default=50)


if __name__ == "__main__":
    run_parts(__doc__, (joints, ids, calibration, speed), options)
