"""The experiments of Girshick et al. 2011: python benchmarks/voting.py --motions FOLDER

`papers` trains small forests, and draws docs/images/voting.png. `occlusion` uses the bundled model.
Both read ../shared/data.
"""

import tempfile
from pathlib import Path

import joblib
import numpy as np
from common import IMAGES, print_table, run_parts
from labelled import Labelled, figure, held_out, method, real

from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.patch import (
    LEVELS_PER_PIXEL,
    SIDE,
    make_patch,
    to_camera,
)
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.forest.grow import Limits
from forestwalk_ros.forest.vote_forest import FULL_WEIGHT, VoteForest
from forestwalk_ros.pose.settings import DEFAULT_VOTES, METHODS
from forestwalk_ros.pose.votes import Voter
from forestwalk_ros.synthetic.generator import write_clips
from forestwalk_ros.synthetic.shots import hiding_box
from forestwalk_ros.training.forests.patches import labelled_patches, pack
from forestwalk_ros.training.forests.vote_trees import (
    VotePlan,
    centres,
    draw_pixels,
    fill_leaves,
    grow_structure,
)
from forestwalk_ros.training.forests.vote_tuning import tune

IMAGES_TRAINED, PIXELS, TREES, TUNING_FRAMES = 15_000, 600_000, 3, 300
RAW_OFFSETS = 12  # that a Hough forest's leaf keeps per joint


def _structures(patches, objective="parts", depth=20):
    plan = VotePlan(Limits(2**17, depth, 20, 96), objective)

    def one(seed):
        count = min(PIXELS, 600 * len(patches.joints))
        pixels = draw_pixels(patches, BODY.parents, count, np.random.default_rng(seed))
        return pixels, grow_structure(patches, pixels, plan, seed)

    return patches, joblib.Parallel(-1, backend="threading")(map(joblib.delayed(one), range(TREES)))


def _forest(patches, structures, per_leaf=2):
    trees = [fill_leaves(patches, *structure, per_leaf, 0) for structure in structures]
    return VoteForest(trees, len(BODY.joints), {})


def _hough_forest(patches, structures):
    """Leaves keep a sample of their raw offsets, each with the same weight, however long."""
    trees = []
    for tree, (pixels, grown) in zip(
        _forest(patches, structures, 1).trees, structures, strict=True
    ):
        starts, ends = grown.leaf_spans.T
        rows = starts[:, None] + (ends - starts)[:, None] * np.arange(RAW_OFFSETS) // RAW_OFFSETS
        places = pixels.places[grown.order[rows.ravel()]]
        offsets = (patches.joints[places[:, 0]] - centres(places)[:, None]) * LEVELS_PER_PIXEL
        votes = np.full((*offsets.shape[:2], 5), FULL_WEIGHT // RAW_OFFSETS, np.int8)
        votes[..., 0], votes[..., 1:4] = (
            np.arange(len(BODY.joints)),
            offsets.round().clip(-127, 127),
        )
        counts = np.full(len(starts), RAW_OFFSETS * len(BODY.joints), np.uint16)
        trees.append(
            tree._replace(
                leaves={**tree.leaves, "votes": votes.reshape(-1, 5), "vote_counts": counts}
            )
        )
    return VoteForest(trees, len(BODY.joints), {})


def average_precision(errors, confidences):
    """Of one joint's hypotheses (N, H): the first within 10 cm is true, and the others false."""
    near = errors <= 0.1
    true = (near & (near.cumsum(axis=1) == 1)).ravel()[np.argsort(-confidences.ravel())]
    return (true.cumsum() / np.arange(1, len(true) + 1))[true].sum() / len(errors)


def _scores(voter, data, align):
    """The share of first hypotheses within 10 cm, and the mean average precision."""
    guesses = np.array([voter(patch.pixels).hypotheses for patch in data.patches])
    flat = np.ascontiguousarray(guesses[..., :3]).reshape(len(guesses), -1, 3)
    places = np.array(
        [to_camera(g, patch.view) for g, patch in zip(flat, data.patches, strict=True)]
    )
    offsets = places.reshape((*guesses.shape[:3], 3)) - data.joints[:, :, None]
    for subject in np.unique(data.subjects) if align else ():
        offsets[data.subjects == subject] -= offsets[data.subjects == subject, :, :1].mean(axis=0)
    errors = np.linalg.norm(offsets, axis=3)
    joints = np.flatnonzero(np.isfinite(errors[0, :, 0]))
    precisions = [average_precision(errors[:, j], guesses[:, j, :, 3]) for j in joints]
    return float((errors[:, joints, 0] <= 0.1).mean()), float(np.mean(precisions))


def papers(args):
    sets = {
        "synthetic": (held_out(args.motions, 1500), False),
        "EVAL": (real("eval", 6), True),
        "UTD-MHAD": (real("utd_mhad", 6), True),
    }
    with tempfile.TemporaryDirectory() as folder:
        clips = write_clips(folder, IMAGES_TRAINED + TUNING_FRAMES, motions=args.motions, jobs=2)
        examples = (example for clip in clips for example in read_examples(clip, BODY))
        patches = pack(labelled_patches(examples, BODY), 2**31, 0)
    tuning, training = patches.take(np.s_[:TUNING_FRAMES]), patches.take(np.s_[TUNING_FRAMES:])

    def scores(forest, kind="votes", most=DEFAULT_VOTES, thresholds=(), tuned=None):
        voter = Voter(forest, kind, TREES, most, tuned or tune(forest, kind, tuning, thresholds))
        return [value for data in sets.values() for value in _scores(voter, *data)]

    by_parts, by_offsets = _structures(training), _structures(training, "offsets")
    forest = _forest(*by_parts)
    tuned = tune(forest, "votes", tuning)
    usual = scores(forest, tuned=tuned)
    header = [f"{name}: {measure}" for name in sets for measure in ("10 cm", "mAP")]
    systems = [
        ["votes, classification objective", *usual],
        ["votes, regression objective", *scores(_forest(*by_offsets))],
        ["parts", *scores(forest, "parts")],
        ["Hough forest", *scores(_hough_forest(*by_offsets), thresholds=[SIDE])],
    ]
    print_table(["", *header], systems)
    sweeps = {
        "training images": {
            **{n: scores(_forest(*_structures(training.take(np.s_[:n])))) for n in (150, 1500)},
            IMAGES_TRAINED: usual,
        },
        "depth": {
            **{d: scores(_forest(*_structures(training, depth=d))) for d in (8, 12, 16)},
            20: usual,
        },
        "K, votes per leaf": {
            1: scores(_forest(*by_parts, 1)),
            2: usual,
            4: scores(_forest(*by_parts, 4)),
        },
        "N, votes per joint": {
            n: scores(forest, most=n, tuned=tuned) for n in (5, 20, 50, 200, 1000)
        },
    }
    page, axes = figure(2, 2)
    for plot, (name, sweep) in zip(axes, sweeps.items(), strict=True):
        print_table([name, *header], [[at, *row] for at, row in sweep.items()])
        for column, (label, values) in enumerate(
            zip(header, np.transpose(list(sweep.values())), strict=True)
        ):
            plot.plot(
                list(sweep),
                values,
                "o--" if column % 2 else "o-",
                ms=3,
                color=f"C{column // 2}",
                label=label,
            )
        plot.set(xlabel=name, xscale="linear" if name == "depth" else "log", ylim=(0, 1))
        plot.set_xticks(list(sweep), list(map(str, sweep)))
        plot.minorticks_off()
    page.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize=9
    )
    page.savefig(IMAGES / "voting.png", dpi=110)


def _behind_boxes(motions):
    """Held-out bodies that a box hides a third of, and which of their joints it hides."""
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for clip in write_clips(folder, 2000, motions=motions, held_out=True):
            for depth, camera, joints, *_ in read_examples(clip, BODY):
                box = np.zeros(depth.shape, bool)
                box[hiding_box(depth > 0, 1 / 3, rng)] = True
                patch = make_patch(millimetres(depth * ~box), camera.lens, camera.up, BODY.size)
                pixels = np.nan_to_num(camera.project(joints)).round().astype(int)
                inside = pixels.clip(0, (camera.width - 1, camera.height - 1))
                hidden = box[inside[:, 1], inside[:, 0]] | (pixels != inside).any(axis=1)
                rows += [(patch, joints, "", hidden)] if patch else []
    patches, *rest = zip(*rows, strict=True)
    joints, subjects, hidden = map(np.array, rest)
    return Labelled(list(patches), joints, subjects), hidden


def occlusion(args):
    data, hidden = _behind_boxes(args.motions)
    methods = {name: method(method=name) for name in METHODS}
    short = method(method="gfw", steps=8, step_size=0.02)
    methods["gfw from the best vote"] = lambda pixels: short(
        pixels, methods["votes"](pixels).joints
    )
    methods["votes, refined (the default)"] = method()
    rows = []
    for name, one in methods.items():
        joints, taken = data.run(one)
        hits = data.hits(joints)
        on_real = [real(source, 2).accuracy(one, True) for source in ("eval", "utd_mhad")]
        rows.append(
            [
                name,
                float(hits[~hidden].mean()),
                float(hits[hidden].mean()),
                *on_real,
                f"{taken:.0f}",
            ]
        )
    print_table(["", "visible", "hidden", "EVAL, no box", "UTD-MHAD, no box", "µs"], rows)


if __name__ == "__main__":
    run_parts(__doc__, (papers, occlusion), lambda add: add("--motions", type=Path))
