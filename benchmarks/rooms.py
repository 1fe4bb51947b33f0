"""Finding people in real rooms, from ../shared/data: python benchmarks/rooms.py [PART...]

`--pictures DIR` draws every marked frame, and every other frame with a fault.
"""

from pathlib import Path

import numpy as np
import yaml
from common import SHARED, print_table, run_parts
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from forestwalk_ros import Camera, PoseEstimator, Tracker
from forestwalk_ros.core.drawing import draw_people
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.rotations import Z, turn

ON_THE_MARK, ON_A_HARD_MARK = 0.45, 0.5  # metres from a marked pixel to a chest or a belly


def real(args):
    """Found means exactly one skeleton on a marked person; any other skeleton is false."""
    marks = yaml.safe_load(Path(__file__).with_name("room_marks.yaml").read_text())
    estimator, rows = PoseEstimator(args.model), []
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
                    _draw(args.pictures / f"{path.stem}_{index:03}.png", frame, people, estimator)
            row += [float(np.mean(found)) if routes else np.nan, float(np.mean(false))]
        rows.append([path.stem, *row])
    rows.append(["mean over clips", *np.nanmean([row[1:] for row in rows], axis=0).tolist()])
    rows = [["" if cell != cell else cell for cell in row] for row in rows]
    print_table(
        ["clip", "found", "frames with a false one", "found, tracked", "false, tracked"], rows
    )


def _marked(frame, route, index):
    return _spot(frame, *(np.interp(index, route[:, 0], route[:, k]) for k in (1, 2)))


def _spot(frame, column, row):
    column, row = round(column), round(row)
    window = frame.depth[row - 4 : row + 5, column - 4 : column + 5]
    return frame.camera.rays([column, row]) * (np.median(window[window > 0]) / 1000 + 0.08)


def _gap(person, spot):
    return np.linalg.norm(person.joints[1:3] - spot, axis=1).min()


def _nearest(person, spots):
    """1 + the index of the mark that a skeleton is on, or 0."""
    return int(np.argmin([ON_THE_MARK, *(_gap(person, spot) for spot in spots)]))


def marked(args):
    """The harder rooms. Each skeleton serves one mark, and any other skeleton is extra."""
    estimator, rows = PoseEstimator(args.model), []
    for path in sorted((SHARED / "data/marked_rooms").glob("*.npz")):
        with np.load(path) as file:
            counts, marks = file["people"], file.get("marks")
        name = "the empty ones" if path.stem.startswith("empty") else path.stem
        if not rows or rows[-1][0] != name:
            rows.append([name, 0, 0, 0, 0])
        for index, frame in enumerate(Clip(path)):
            if counts[index] < 0:
                continue
            pixels = marks[index][~np.isnan(marks[index, :, 0])] if counts[index] else []
            people = estimator.detect(frame.depth, frame.camera)
            gaps = [[_gap(p, _spot(frame, *pixel)) for p in people] for pixel in pixels]
            is_near = np.reshape(gaps, (len(pixels), len(people))) < ON_A_HARD_MARK
            found = int(is_near[linear_sum_assignment(is_near, maximize=True)].sum())
            rows[-1][1:] = np.add(rows[-1][1:], [1, len(pixels), found, len(people) - found])
            if args.pictures and (counts[index] or people):
                _draw(args.pictures / f"{path.stem}_{index:03}.png", frame, people, estimator)
    rows.append(["all", *np.sum([row[1:] for row in rows], axis=0)])
    print_table(["clip", "frames", "marks", "found", "extra"], rows)


def _draw(path, frame, people, estimator):
    Image.fromarray(draw_people(frame.depth, frame.camera, people, estimator.skeleton)).save(path)


def composite(args):
    """Real labelled people, set into the real empty rooms."""
    estimator, rows = PoseEstimator(args.model), []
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


def walls(args):
    """UTD-MHAD's bodies before a plane 12 cm behind their spine; and the same turned about the
    camera's axis, as someone on the floor under a ceiling camera. Raw offsets are those that the
    same method has in free space, so that a turn cannot be aligned away."""
    estimator, rng, rows = PoseEstimator(args.model), np.random.default_rng(0), []
    for path in sorted((SHARED / "data/utd_mhad").glob("*.npz")):
        clip = Clip(path)
        for frame, labels in list(zip(clip, clip.joints, strict=True))[5::25]:
            (depth, camera), angle = frame[:2], rng.uniform(0, 360)
            alone = estimator.locate(depth, camera).joints
            wall = round(1000 * (alone[1:3, 2].mean() + 0.12))
            turned, square = _turned(depth, camera, angle)
            before, above = (np.where((d > 0) & (d < wall), d, wall) for d in (depth, turned))
            found = [
                _best(estimator.detect(before.astype(np.uint16), camera), alone),
                _best(estimator.detect(above.astype(np.uint16), square), alone, turn(Z, angle)),
            ]
            rows.append([joints - labels for joints in (alone, *found)])
    offsets = np.array(rows) - np.median(rows, axis=0)[0]
    labelled = ~np.isnan(offsets[0, 0, :, 0])
    shares = (np.linalg.norm(offsets[:, :, labelled], axis=3) < 0.1).mean(axis=(0, 2))
    found = np.isfinite(offsets[:, :, labelled]).all(axis=(2, 3)).mean(axis=0)
    print_table(
        [f"{len(rows)} frames", "found", "joints within 10 cm", "of those in free space"],
        zip(("free", "wall", "floor"), found, shares, shares / shares[0], strict=True),
    )


def _turned(depth, camera, angle):
    """The image of a square camera that sees every point turned by `angle` about z."""
    side = int(np.hypot(camera.width, camera.height) * 0.8)
    square = Camera(side, side, camera.fx, camera.fx, side / 2, side / 2)
    x, y = np.moveaxis(camera.project(square.pixel_rays() @ turn(Z, angle)), 2, 0)
    return ndimage.map_coordinates(depth, [y, x], order=0), square


def _best(people, alone, rotation=np.eye(3)):
    """The joints of whoever is nearest to `alone`, turned back; infinite for nobody."""
    candidates = [person.joints @ rotation for person in people] or [alone + np.inf]
    return min(candidates, key=lambda joints: np.abs(joints - alone).sum())


def options(add):
    add("--pictures", type=Path)
    add("--model", type=Path)


if __name__ == "__main__":
    run_parts(__doc__, (real, marked, composite, walls), options)
