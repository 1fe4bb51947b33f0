"""Finding people: python benchmarks/rooms.py [real] [synthetic] [composite] [--motions DIR]

`real` and `composite` read ../shared/data. `--pictures DIR` draws every real frame with a fault.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from common import SHARED, print_table, run_parts
from PIL import Image

from forestwalk_ros import Camera, PoseEstimator, Tracker, id_mask
from forestwalk_ros.core.drawing import draw_people
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.synthetic.places.rooms import random_rooms
from forestwalk_ros.synthetic.raster import blank, draw

VGA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
ON_THE_MARK = 0.45  # metres from a marked pixel to a skeleton's chest or belly
HELD_OUT_SEED = 987_654


def real(args):
    """Found means exactly one skeleton on a marked person; any other skeleton is false."""
    marks = yaml.safe_load(Path(__file__).with_name("room_marks.yaml").read_text())
    estimator, rows = PoseEstimator(), []
    for path in sorted((SHARED / "data/rooms").glob("*.npz")):
        routes, tracker, row = marks.get(path.stem, {}).get("people", []), Tracker(estimator), []
        for through in ("detect", "track"):
            found, false = [], []
            for index, frame in enumerate(Clip(path)):
                if through == "detect":
                    people = estimator.detect(frame.depth, frame.camera)
                else:
                    people = tracker.update(frame.depth, frame.camera, frame.stamp)
                spots = [_marked(frame, np.array(route), index) for route in routes]
                counts = np.bincount([_nearest(p, spots) for p in people], minlength=len(spots) + 1)
                found.append(counts[1:] == 1)
                false.append(counts[0] > 0 or (counts[1:] > 1).any())
                if args.pictures and through == "detect" and (false[-1] or not found[-1].all()):
                    picture = draw_people(frame.depth, frame.camera, people, estimator.skeleton)
                    Image.fromarray(picture).save(args.pictures / f"{path.stem}_{index:03}.png")
            row += [float(np.mean(found)) if routes else np.nan, float(np.mean(false))]
        rows.append([path.stem, *row])
    rows.append(["mean over clips", *np.nanmean([row[1:] for row in rows], axis=0).tolist()])
    rows = [["" if cell != cell else cell for cell in row] for row in rows]
    print_table(
        ["clip", "found", "frames with a false one", "found, tracked", "false, tracked"], rows
    )


def _marked(frame, route, index):
    column, row = (round(np.interp(index, route[:, 0], route[:, k])) for k in (1, 2))
    window = frame.depth[row - 4 : row + 5, column - 4 : column + 5]
    return frame.camera.rays([column, row]) * (np.median(window[window > 0]) / 1000 + 0.08)


def _nearest(person, spots):
    """1 + the index of the mark that a skeleton is on, or 0."""
    distances = [np.linalg.norm(person.joints[1:3] - spot, axis=1).min() for spot in spots]
    return int(np.argmin([ON_THE_MARK, *distances]))


def synthetic(args):
    """A skeleton is on whoever owns most of its pixels. People under half visible do not count."""
    library = PoseLibrary(read_motions(args.motions, held_out=True)) if args.motions else None
    estimator, camera = PoseEstimator(), VGA.decimated(2)
    found, false, hits = [], [], []
    for room in random_rooms(
        np.random.default_rng(HELD_OUT_SEED), args.rooms, camera, library, True
    ):
        people = estimator.detect(room.depth, camera)
        mask = id_mask(people, room.depth)
        owners = [np.bincount(room.owners[mask == p.id], minlength=1).argmax() for p in people]
        false.append(0 in owners or len(set(owners)) < len(owners))
        for owner, figure in enumerate(room.people, 1):
            if _visible(figure, room, owner) >= 0.5:
                found.append(owners.count(owner) == 1)
                if found[-1]:
                    cut_out = estimator.locate(room.depth * (room.owners == owner), camera)
                    pair = people[owners.index(owner)], cut_out
                    hits.append(
                        [np.linalg.norm(p.joints - figure.joints, axis=1) < 0.1 for p in pair]
                    )
    detect, locate = np.mean(hits, axis=(0, 2)).tolist()
    header = ["rooms", "people", "found", "rooms with a false one", "joints: detect", "locate"]
    print_table(
        header,
        [[args.rooms, len(found), float(np.mean(found)), float(np.mean(false)), detect, locate]],
    )


def _visible(figure, room, owner):
    """The share of a person's outline that is measured, against a view with no edge or cover."""
    camera = room.camera
    wide = replace(camera, width=3 * camera.width, height=3 * camera.height)
    wide = replace(wide, cx=camera.cx + camera.width, cy=camera.cy + camera.height)
    canvas = blank(wide)
    draw(canvas, figure, wide)
    return np.count_nonzero(room.owners == owner) / max(np.isfinite(canvas.metres).sum(), 1)


def composite(args):
    """Real labelled people, set into the real empty rooms."""
    estimator, rows = PoseEstimator(), []
    backdrops = [
        f for p in sorted((SHARED / "data/rooms").glob("empty_*")) for f in list(Clip(p))[::6]
    ]
    for name in ("eval", "utd_mhad"):
        offsets, subjects, count = [], [], 0
        for path in sorted((SHARED / "data" / name).glob("*.npz")):
            clip = Clip(path)
            for frame, labels in list(zip(clip, clip.joints, strict=True))[::12]:
                count += 1
                scene = _set_into(backdrops[count % len(backdrops)], frame)
                alone = estimator.locate(frame.depth, frame.camera).joints - labels
                gaps = [p.joints - labels for p in estimator.detect(scene, frame.camera)]
                gaps = [gap for gap in gaps if np.linalg.norm(np.nanmean(gap, axis=0)) < 0.64]
                offsets.append([gaps[0] if gaps else labels + np.inf, alone])
                subjects.append(path.stem[:2])
        errors = [aligned(part, np.array(subjects)) for part in np.swapaxes(offsets, 0, 1)]
        labelled = ~np.isnan(errors[1][0, :, 0])
        shares = [float((np.linalg.norm(e[:, labelled], axis=2) < 0.1).mean()) for e in errors]
        rows.append([name, count, *shares])
    print_table(["people of", "frames", "detect in a room (aligned)", "locate"], rows)


def _set_into(backdrop, frame):
    """The room as the person's camera would see it; what would hide the person is pushed behind."""
    x, y = (
        np.rint(backdrop.camera.project(frame.camera.pixel_rays())).astype(int).transpose(2, 0, 1)
    )
    height, width = backdrop.depth.shape
    room = backdrop.depth[y.clip(0, height - 1), x.clip(0, width - 1)].astype(int)
    body = frame.depth > 0
    covered = room[body & (room > 0)]
    clearance = (
        np.median(frame.depth[body]) + 400 - (np.quantile(covered, 0.05) if len(covered) else 1e9)
    )
    return np.where(body, frame.depth, (room + max(clearance, 0)) * (room > 0)).astype(np.uint16)


def options(add):
    add("--motions", type=Path, help="BVH files, of which those held out are used")
    add("--rooms", type=int, default=1000)
    add("--pictures", type=Path)


if __name__ == "__main__":
    run_parts(__doc__, (real, synthetic, composite), options)
