"""Accuracy of single frames: python benchmarks/accuracy.py [PART...] [--motions FOLDER]

`adapt` and `hand` train models, and throw them away; the other parts score the bundled one.
 Most parts read ../shared/data, and some draw into docs/images.
"""

import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from common import IMAGES, print_table, run_parts
from labelled import TUNING, held_out, method, real, real_paths
from PIL import Image

from forestwalk_ros import PoseEstimator
from forestwalk_ros.core.drawing import depth_picture, draw_skeleton
from forestwalk_ros.core.patch import BACKGROUND, SIDE, to_patch
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.evaluation.evaluate import evaluate
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.synthetic.generator import write_clips
from forestwalk_ros.training.trainer import TrainSettings, fit

ARMS = slice(5, 9)
BUNDLED = {
    "gfw": {"method": "gfw"},
    "votes": {"method": "votes"},
    "votes, refined": {"method": "votes", "refine": True},
    "network": {"method": "network"},
    "fast": {"preset": "fast"},
    "accurate": {"preset": "accurate"},
    "default": {},
}


def _mean(hits):
    return float(np.nanmean(hits))


def _converted(joints, labels, fitting):
    """Each label as a fixed mix of our joint and its neighbours plus an offset, from `fitting`."""
    result = joints.copy()
    for joint, parent in enumerate(BODY.parents):
        kin = {parent, BODY.mirrored[joint], *np.flatnonzero(np.equal(BODY.parents, joint))} - {
            -1,
            joint,
        }
        ways = (joints[:, sorted(kin)] - joints[:, [joint]]).transpose(0, 2, 1)
        table = np.dstack([ways, np.tile(np.eye(3), (len(joints), 1, 1))])
        wanted = (labels - joints)[fitting, joint].ravel()
        result[:, joint] += (
            table @ np.linalg.lstsq(np.vstack(table[fitting]), wanted, rcond=None)[0]
        )
    return result


def bundled(args):
    rows = []
    for name, (kind, settings) in product(("eval", "utd_mhad"), BUNDLED.items()):
        data = real(name)
        joints, tuning = data.run(method(**settings))[0], np.isin(data.subjects, TUNING)
        measures = data.hits(joints, True), data.hits(joints, True)[:, ARMS], data.hits(joints)
        if name == "utd_mhad":
            measures += (data.hits(_converted(joints, data.joints, tuning)),)
        cells = [f"{_mean(m[~tuning]):.3f} ({_mean(m[tuning]):.3f})" for m in measures]
        rows.append([name, kind, *cells, ""][:6])
    print_table(
        [
            "set",
            "method",
            "aligned",
            "its elbows and wrists",
            "raw",
            "raw, converted",
        ],
        rows,
    )


def synthetic(args):
    """Low means that the hips are less than 25 cm above the knees, or the trunk is nearly level."""
    data, rows = held_out(args.motions, 4000), []
    truth = np.array([to_patch(j, p.view) for j, p in zip(data.joints, data.patches, strict=True)])
    thighs, trunk = truth[:, 11:13, 1] - truth[:, 9:11, 1], truth[:, 2] - truth[:, 1]
    low = (thighs.max(axis=1) < 12.5) | (np.abs(trunk[:, 1]) < 0.3 * np.linalg.norm(trunk, axis=1))
    across = truth[:, 3] - truth[:, 4]
    frontal = ~low & (across[:, 0] > 0.7 * np.linalg.norm(across, axis=1))
    for name, settings in BUNDLED.items():
        joints = data.run(method(**settings))[0]
        hits, swapped = (
            data.hits(joints[:, rows]).mean(axis=1) for rows in (slice(None), BODY.mirrored)
        )
        groups = hits, hits[low], hits[~low], hits[frontal], np.maximum(hits, swapped)
        rows.append([name, *map(_mean, groups)])
    header = ["all", f"low ({low.mean():.0%})", "standing", "standing, within 45° of frontal"]
    print_table(["", *header, "all, left and right not counted"], rows)

    page = Image.new("RGB", (12 * SIDE, 4 * SIDE))
    for place, frame in enumerate(
        np.argsort(hits, kind="stable")[: len(hits) // 4 : len(hits) // 48]
    ):
        patch = data.patches[frame]
        depth = np.where(patch.picture == BACKGROUND, 0, 1000 + 10 * patch.picture.astype(int))
        tile = depth_picture(depth.astype(np.uint16).repeat(2, 0).repeat(2, 1), (1.8, 2.8))
        for points, colour in (
            (truth[frame], (60, 140, 255)),
            (to_patch(joints[frame], patch.view), (255, 140, 0)),
        ):
            draw_skeleton(tile, 2 * points[:, :2], BODY, colour)
        page.paste(tile, (place % 6 * 2 * SIDE, place // 6 * 2 * SIDE))
    page.save(IMAGES / "failures.png", optimize=True)


def confidence(args):
    """Of the default: per bin its share of the joints, their mean confidence, and their hits."""
    rows = []
    for name in ("eval", "utd_mhad"):
        data, estimate = real(name), method()
        data = data.where(~np.isin(data.subjects, TUNING))
        hits = data.hits(data.run(estimate)[0], True)
        said = np.array([estimate(patch.pixels).confidence for patch in data.patches])
        said, hits = said[~np.isnan(hits)], hits[~np.isnan(hits)]
        bins = np.minimum(5 * said, 4).astype(int)
        for k in np.unique(bins):
            cells = (bins == k).mean(), said[bins == k].mean(), hits[bins == k].mean()
            rows.append([name, f"{k / 5:.1f} to {(k + 1) / 5:.1f}", *map(float, cells)])
    print_table(["", "bin", "share", "confidence", "within 10 cm"], rows)


def limbs(args):
    """Real people, cut off by the image's edge 15 cm above the knees, or with an arm erased."""
    estimator, said = PoseEstimator(), {"legs out of view": [], "an arm missing": []}
    for path in real_paths("eval", "s[bc]*") + real_paths("utd_mhad", "s[34]*"):
        for depth, camera, *_ in list(read_examples(path, BODY))[::15]:
            whole = estimator.locate(depth, camera)
            joints, is_sure = whole.joints, whole.confidence > 0.8
            bottom = int(camera.project(joints[11:13] - (0, 0.15, 0))[:, 1].min())
            if is_sure[11:].all() and (joints[11:13, 1] > joints[9:11, 1] + 0.3).all():
                person = estimator.locate(depth[:bottom], replace(camera, height=bottom))
                said["legs out of view"] += [*person.confidence[11:]]
            for shoulder, sign in ((3, 1), (4, -1)):
                arm = [shoulder + 2, shoulder + 4]
                if (
                    is_sure[arm].all()
                    and (sign * (joints[arm] - joints[shoulder]))[:, 0].min() > 0.15
                ):
                    armless = _erased(depth, camera, *joints[[shoulder, *arm]])
                    said["an arm missing"] += [*estimator.locate(armless, camera).confidence[arm]]
    rows = [[k, len(v), float(np.mean(np.greater(v, 0.5))), float(max(v))] for k, v in said.items()]
    print_table(["", "joints", "over 0.5", "the most"], rows)


def _erased(depth, camera, shoulder, elbow, wrist):
    upper = np.linspace(shoulder + 0.45 * (elbow - shoulder), elbow, 6)
    arm = np.vstack([upper, np.linspace(elbow, wrist + 0.8 * (wrist - elbow), 12)])
    points = camera.pixel_rays()[depth > 0] * depth[depth > 0, None] / 1000
    result = depth.copy()
    result[depth > 0] *= np.linalg.norm(points[:, None] - arm, axis=2).min(axis=1) > 0.11
    return result


def plain(args):
    """The plain methods' accuracy against time, which leaves out the patch."""
    cases = [
        {"method": "gfj", "trees": t, "steps": s}
        for t, s in ((1, 2), (1, 4), (2, 3), (2, 4), (3, 6))
    ]
    cases += [
        {"method": "gfw", "trees": t, "steps": s} for t, s in ((1, 8), (1, 12), (2, 12), (3, 24))
    ]
    cases += [{"method": "votes", "trees": trees} for trees in (1, 2, 3)]
    cases += [case | {"refine": True} for case in (cases[1], cases[5], cases[8], *cases[9:11])]
    rows = []
    for settings in cases:
        one, row = method(**settings), [", ".join(f"{k} {v}" for k, v in settings.items())]
        for data in (real("eval", 2), real("utd_mhad", 2)):
            joints, taken = data.run(one)
            hits = data.hits(joints, True)
            row += [_mean(hits[np.isin(data.subjects, TUNING)]), _mean(hits)]
        rows.append([*row, held_out(args.motions, 4000).accuracy(one), f"{taken:.0f}"])
    print_table(["", "EVAL sa", "EVAL", "UTD-MHAD s1, s2", "UTD-MHAD", "synthetic", "µs"], rows)


def adapt(args):
    """From 300 frames of UTD-MHAD s1 and s2, to raw labels of s3 and s4."""
    examples = [e for path in real_paths("utd_mhad", "s[12]*") for e in read_examples(path, BODY)]
    chosen = np.linspace(0, len(examples) - 1, 300).astype(int)
    began = time.perf_counter()
    model = fit([examples[i] for i in chosen], TrainSettings(adapt=True))
    print(f"adapting took {time.perf_counter() - began:.0f} s\n")
    everyone = real("utd_mhad")
    seen = everyone.where(np.isin(np.arange(len(everyone.joints)), chosen))
    data, rows = everyone.where(~np.isin(everyone.subjects, TUNING)), []
    for name, settings in (("default", {}), ("gfw", {"method": "gfw"})):
        before = data.run(plain := method(**settings))[0]
        offsets = (seen.joints - seen.run(plain)[0]).mean(axis=0)
        found = {
            "bundled": before,
            "with offsets": before + offsets,
            "adapted": data.run(method(model, **settings))[0],
        }
        rows += [
            [name, kind, _mean(data.hits(j)), _mean(data.hits(j)[:, ARMS])]
            for kind, j in found.items()
        ]
    print_table(["", "", "all joints", "elbows and wrists"], rows)


def hand(args):
    with tempfile.TemporaryDirectory() as folder:
        clips, skeleton = (
            write_clips(folder, 21_000, skeleton="hand", jobs=2),
            load_skeleton("hand"),
        )
        examples = (example for clip in clips[4:] for example in read_examples(clip, skeleton))
        model = fit(examples, TrainSettings(skeleton="hand", points=100_000, refine_poses=60_000))
        estimators = {"default": PoseEstimator(model), "gfw": PoseEstimator(model, method="gfw")}
        scores = evaluate(estimators, clips[:4]).scores()
    print_table(["", "within 2 cm"], [[name, score.accuracy] for name, score in scores.items()])


def options(add):
    add("--motions", type=Path, help="BVH files, of which those held out are used")


if __name__ == "__main__":
    run_parts(__doc__, (bundled, synthetic, confidence, limbs, plain, adapt, hand), options)
