"""Finding people in held-out synthetic rooms: python benchmarks/worlds.py --motions DIR

`plain` has the rooms of the first release's renderer, `groups` the hard cases of today's, and
`floats` compares the networks in eight bits with the same in floats, which needs torch.
"""

from functools import cache
from pathlib import Path

import numpy as np
import released
from common import print_table, run_parts
from labelled import in_floats
from scipy import ndimage

from forestwalk_ros import JOINTS, Camera, PoseEstimator, id_mask
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.synthetic.places.rooms import Room, World, random_rooms
from forestwalk_ros.synthetic.raster import Figure

QVGA = Camera(320, 240, 262.5, 262.5, 159.75, 119.75)
SEED = 987_654
FEW = (0, 3, 3, 2)  # the odds of 0 to 3 people
# Per group: its world, and the share of someone that must be visible for them to count.
GROUPS = {
    "ceiling": (World(("ceiling",), FEW), 0.5),
    "low camera": (World(("low",), FEW), 0.3),
    "far": (World(("far",), FEW), 0.5),
    "lying": (World(crowds=FEW, activities={"lying": 1}), 0.5),
    "bed": (World(crowds=FEW, activities={"bed": 1}), 0.5),
    "child": (World(crowds=FEW, children=1), 0.5),
    "wheelchair": (World(crowds=FEW, activities={"wheelchair": 1}), 0.5),
    "crowd": (World(("robot", "wall", "corner"), (0,) * 12 + (1,)), 0.5),
    "all together": (World(), 0.5),
}
FAR = 5.0  # metres from which someone counts in that group
HEADER = ["people", "found", "rooms with a false one", "overlap", "hands", "joints", "by locate"]
HEADER += ["visible joints", "by the network alone"]
RELEASED_ROOMS = """
import numpy as np
from forestwalk_ros import Camera
from forestwalk_ros.synthetic.bvh import read_motions
from forestwalk_ros.synthetic.rooms import random_rooms
from forestwalk_ros.synthetic.variety import PoseLibrary

def main(seed, count, lens, motions):
    library = PoseLibrary(read_motions(motions, held_out=True)) if motions else None
    rooms = random_rooms(np.random.default_rng(seed), count, Camera(*lens), library, True)
    return [(r.depth, r.owners, list(map(tuple, r.people)), r.up) for r in rooms]
"""


def score(estimator, rooms, least=0.5, nearest=0.0):
    """A row under HEADER. A skeleton is on whoever owns most of its pixels; found is exactly one.

    Overlap is the mean intersection over union with the true pixels, of those found. A hand is the
    person's pixels within 6 cm of a point 6 cm past the wrist, and counts if the mask has most.
    """
    found, false, overlaps, hands, hits, visible = [], [], [], [], [], []
    network = PoseEstimator(estimator.model, method="network")
    for room in rooms:
        people = estimator.detect(room.depth, room.camera)
        roughs = network.detect(room.depth, room.camera)
        mask = id_mask(people, room.depth)
        owners = [np.bincount(room.owners[mask == p.id], minlength=1).argmax() for p in people]
        false.append(0 in owners or len(set(owners)) < len(owners))
        for owner, (figure, share) in enumerate(
            zip(room.people, room.visibility(), strict=True), 1
        ):
            if share < least or figure.joints[2, 2] < nearest:
                continue
            found.append(owners.count(owner) == 1)
            if found[-1]:
                person, true = people[owners.index(owner)], room.owners == owner
                own = mask == person.id
                overlaps.append(np.count_nonzero(own & true) / np.count_nonzero(own | true))
                hands += _hands(room, figure, true, own)
                gaps = np.array([person.joints, roughs[person.id - 1].joints]) - figure.joints
                visible += (
                    (np.linalg.norm(gaps, axis=2) < 0.1).T[_seen(room, figure, true)].tolist()
                )
                if alone := estimator.locate(room.depth * true, room.camera):
                    gaps = np.array([person.joints, alone.joints]) - figure.joints
                    hits.append(np.linalg.norm(gaps, axis=2) < 0.1)
    shares = [float(np.mean(values)) for values in (found, false, overlaps, hands)]
    return [
        len(found),
        *shares,
        *np.mean(hits, axis=(0, 2)).tolist(),
        *np.mean(visible, axis=0).tolist(),
    ]


def _seen(room, figure, true):
    """Whether each joint lies within 20 cm behind a pixel of its own person."""
    pixels = np.nan_to_num(room.camera.project(figure.joints), nan=-1).T[::-1]
    skin = ndimage.map_coordinates(room.depth * true, pixels, order=0) / 1000
    return (skin > 0) & (np.abs(figure.joints[:, 2] - skin) < 0.2)


def _hands(room, figure, true, own):
    points = room.camera.rays(np.argwhere(true)[:, ::-1]) * room.depth[true][:, None] / 1000
    for side in ("left", "right"):
        elbow, wrist = (figure.joints[JOINTS.index(f"{side}_{j}")] for j in ("elbow", "wrist"))
        palm = wrist + 0.06 * (wrist - elbow) / np.linalg.norm(wrist - elbow)
        if np.count_nonzero(near := np.linalg.norm(points - palm, axis=1) < 0.06) >= 5:
            yield own[true][near].mean() > 0.5


@cache
def plain_rooms(count, motions, seed=SEED):
    lens = QVGA.width, QVGA.height, QVGA.fx, QVGA.fy, QVGA.cx, QVGA.cy
    rooms = released.call(RELEASED_ROOMS, seed, count, lens, motions and motions.resolve())
    return [Room(d, o, QVGA, [Figure(*one) for one in people], up) for d, o, people, up in rooms]


def plain(args):
    """Up to six adults within 5.8 m, from a mount 0.3 to 2.5 m high."""
    print_table(HEADER, [score(PoseEstimator(), plain_rooms(args.rooms, args.motions))])


def groups(args):
    """Each group in a third as many rooms."""
    library = PoseLibrary(read_motions(args.motions, held_out=True)) if args.motions else None
    estimator, rows = PoseEstimator(), []
    for name, (world, least) in GROUPS.items():
        count = args.rooms // (8 if name == "crowd" else 3)
        rooms = random_rooms(np.random.default_rng(SEED), count, QVGA, library, True, world)
        rows.append([name, *score(estimator, rooms, least, FAR * (name == "far"))])
    print_table(["group", *HEADER], rows)


def floats(args):
    """On the plain rooms."""
    rooms, models = plain_rooms(args.rooms, args.motions), {"8 bits": None, "floats": in_floats()}
    rows = [[name, *score(PoseEstimator(model), rooms)] for name, model in models.items()]
    print_table(["networks", *HEADER], rows)


def options(add):
    add("--motions", type=Path, help="BVH files, of which those held out are used")
    add("--rooms", type=int, default=1000)


if __name__ == "__main__":
    run_parts(__doc__, (plain, groups, floats), options)
