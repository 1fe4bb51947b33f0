"""Posture, gestures and the depth without people: python benchmarks/acting.py [PART...]

`postures`, `gestures` and `removal` read ../shared/data.
"""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import SHARED, print_table, run_parts
from labelled import real_paths
from PIL import Image
from rooms import _set_into
from worlds import FEW, QVGA, SEED

from forestwalk_ros import PoseEstimator, Tracker, id_mask
from forestwalk_ros.core.drawing import draw_people
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.messages.removal import without_people
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.places.movements import bend, fall, sit_down
from forestwalk_ros.synthetic.places.rooms import World, random_rooms
from forestwalk_ros.synthetic.places.studio import Studio, station
from forestwalk_ros.synthetic.sensors.sensor import random_sensor

RATE = 15
ENDS = {24: ("sitting", "standing"), 25: ("standing", "sitting")}  # by UTD-MHAD's action
WAVE, SQUAT = 3, 27
ON_THE_BODY = 0.6  # metres from a label; farther readings of a cut-out body are specks of floor


def _action(path):
    return int(path.stem[-2:])


def _tracked(path, estimator):
    tracker = Tracker(estimator)
    frames = (tracker.update(frame.depth, frame.camera, frame.stamp) for frame in Clip(path))
    return [people[0] if people else None for people in frames]


def _changes(values):
    return sum(one != other for one, other in pairwise(values))


def postures(args):
    """The first and the last frame of sitting down and standing up, with no floor in view."""
    estimator, right, changes, squats = PoseEstimator(), Counter(), [], []
    for path in real_paths("utd_mhad", "*_a2[457]"):
        seen = [person and person.posture for person in _tracked(path, estimator)]
        if _action(path) == SQUAT:
            squats.append("crouching" in seen and "sitting" not in seen)
            continue
        frames = list(Clip(path))
        alone = [estimator.detect(frames[k].depth, frames[k].camera)[:1] for k in (0, -1)]
        for k, true in zip((0, -1), ENDS[_action(path)], strict=True):
            right["track"] += seen[k] == true
            right["detect"] += [person.posture for person in alone[k]] == [true]
        changes.append(_changes(seen))
    rows = [[way, f"{count} of {2 * len(changes)}"] for way, count in right.items()]
    print_table(["through", "ends right"], rows)
    print(f"Changes of posture in a clip: {changes}. Squats as crouching: {sum(squats)} of 4.\n")


def gestures(args):
    """The clips in which each gesture is reported at all."""
    estimator, found = PoseEstimator(), {}
    for path in real_paths("utd_mhad", "*"):
        people = list(filter(None, _tracked(path, estimator)))
        names = {name for person in people for name in person.gestures}
        for name in names | {"pointing" for person in people if person.pointing}:
            found.setdefault(name, Counter())[_action(path)] += 1
    rows = [
        [name, counts[WAVE], ", ".join(f"{a}: {n}" for a, n in sorted(counts.items()) if a != WAVE)]
        for name, counts in sorted(found.items())
    ]
    print_table(["gesture", "of 4 waves", "other actions: of 4 clips"], rows)


def _filmed(movement, number, args):
    """Each frame's time, and whoever is tracked at the true person's place, or None."""
    rng = np.random.default_rng([args.seed, number])
    act, end, props = movement(rng)
    distance, height = rng.uniform((2.6, 0.8), (4.0, 2.4))
    eye = station("eye", (0, -distance, height), (0, 0, 0.7), QVGA)
    body = load_bodies().draw(rng, 1, held_out=True, children=number % 10 == 9)
    room = {"size": (7.0, 8.4, 3.0), "props": props, "seconds": 3, "sensor": random_sensor(rng)}
    # Furniture keeps away from cameras, so these keep the view of the person clear.
    clearers = [station("unused", (0, -share * distance, 1), (0, 1, 1)) for share in (0, 0.3, 0.6)]
    studio = Studio([eye, *clearers], [act], bodies=body, seed=args.seed + number, **room)
    tracker, seen = Tracker(args.estimator), []
    for time in np.arange(0, end + 1, 1 / RATE):
        people = tracker.update(depth := studio.depth(eye, time), QVGA, time)
        hips = (studio.joints(time)[0, 9:11].mean(axis=0) - eye.pose[:3, 3]) @ eye.pose[:3, :3]
        near = [one for one in people if np.linalg.norm(one.position - hips) < 0.8]
        seen.append(near[0] if near else None)
    if args.pictures:
        name = f"{movement.__name__}_{number:02}_{seen[-1] and seen[-1].posture}.png"
        Image.fromarray(draw_people(depth, QVGA, people, BODY)).save(args.pictures / name)
    return seen


def falls(args):
    """Held-out bodies, a tenth of them children, in clear view in furnished rooms. The
    camera is 2.6 to 4 m away and 0.8 to 2.4 m high, and is given no `up`. A clip ends a second
    after the movement."""
    args.estimator, rows = PoseEstimator(), []
    for movement, count in (
        (fall, args.falls),
        (sit_down, args.falls // 2),
        (bend, args.falls // 2),
    ):
        ends, lying, same = Counter(), 0, 0
        for number in range(count):
            seen = _filmed(movement, number, args)
            people = list(filter(None, seen))
            ends[seen[-1].posture if seen[-1] else "unseen"] += 1
            lying += any(person.posture == "lying" for person in people)
            is_same = len({person.id for person in people}) == 1
            same += is_same and bool(seen[0] and seen[-1]) and seen[-1].posture == "lying"
        endings = ", ".join(f"{n} {posture}" for posture, n in ends.most_common())
        rows.append([movement.__name__, count, endings, lying, same])
    print_table(["", "clips", "end as", "ever lying", "end lying, with one id throughout"], rows)


def _composites(name):
    backdrops = [next(iter(Clip(p))) for p in sorted((SHARED / "data/rooms").glob("empty_*"))]
    for number, path in enumerate(real_paths(name, "*")):
        clip = Clip(path)
        for frame, labels in list(zip(clip, clip.joints, strict=True))[30::60]:
            points = frame.camera.pixel_rays() * frame.depth[..., None] / 1000
            gaps = np.nanmin(np.linalg.norm(points[:, :, None] - labels, axis=-1), axis=-1)
            frame = frame._replace(depth=frame.depth * (gaps < ON_THE_BODY))
            depth = _set_into(backdrops[number % len(backdrops)], frame)
            yield depth, (frame.depth > 0).astype(np.uint8), frame.camera


def removal(args):
    """Shares of the pixels of the people who were found, and then of everyone."""
    estimator, rows = PoseEstimator(), []
    rooms = random_rooms(np.random.default_rng(SEED), 300, QVGA, None, True, World(crowds=FEW))
    sets = {name: _composites(name) for name in ("eval", "utd_mhad")}
    for name, scenes in {**sets, "synthetic": rooms}.items():
        counts, taken, everyone = [], 0, np.zeros(2)
        for depth, owners, camera, *_ in scenes:
            people = estimator.detect(depth, camera)
            mask, remains = id_mask(people, depth), without_people(depth, camera, people, BODY) > 0
            found = {np.bincount(owners[mask == p.id], minlength=1).argmax() for p in people} - {0}
            for true in ((owners == owner) & (depth > 0) for owner in found):
                counts.append([true.sum(), (mask[true] == 0).sum(), remains[true].sum()])
            taken += np.count_nonzero((owners == 0) & (depth > 0) & ~remains)
            everyone += remains[owners > 0].sum(), (depth[owners > 0] > 0).sum()
        pixels, unmasked, left = np.transpose(counts)
        shares = [total / pixels.sum() for total in (unmasked.sum(), left.sum(), taken)]
        shares += [np.mean(left < 0.005 * pixels), everyone[0] / everyone[1]]
        rows.append([name, len(counts), *(f"{share:.2%}" for share in shares)])
    header = ["people of", "found", "outside the mask", "remain", "room taken, against them"]
    print_table([*header, "people under 0.5%", "remain, with the missed"], rows)


def options(add):
    add("--pictures", type=Path, help="a folder for the last frame of each of `falls`")
    add("--falls", type=int, default=50)
    add("--seed", type=int, default=SEED, help="of `falls`")


if __name__ == "__main__":
    run_parts(__doc__, (postures, gestures, falls, removal), options)
