"""The experiments of Jung et al. 2015 on EVAL: python benchmarks/walks.py

As in the paper, each subject is scored on raw labels by a model trained on the other two. It reads
../shared/data, and draws docs/images/walks.png. docs/walks.md has the results.
"""

from functools import cache

import numpy as np
from common import IMAGES, print_table, run_parts
from labelled import figure, method, real, real_paths

from forestwalk_ros import JOINTS
from forestwalk_ros.core.patch import to_camera, to_patch
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.training.trainer import TrainSettings, fit

SUBJECTS = ("sa", "sb", "sc")
ANEW = TrainSettings(points=300_000, refine_poses=60_000)
# About as many leaves as by default, in under half the time.
PLAIN = TrainSettings(points=400_000, leaf_size=10, features=48, vote_trees=0, refine_poses=0)
GFW = {"method": "gfw", "trees": 3, "steps": 32}
STEPS, STEP_SIZES = (8, 16, 32, 64, 128), (0.02, 0.05, 0.1, 0.2)
# Method, trees, steps; the paper's accuracy and frames a second.
TABLE_1 = (("gfj", 1, 8, 0.907, 2680), ("rfw", 1, 128, 0.927, 1262), ("gfw", 3, 32, 0.937, 325))


@cache
def _without(subject, training):
    paths = (path for path in real_paths("eval") if not path.name.startswith(subject))
    return fit((example for path in paths for example in read_examples(path, BODY)), training)


def _rows(model):
    """Where a model has each of the body's joints; those that EVAL lacks are never scored."""
    return [model.skeleton.names.index(n) if n in model.skeleton.names else 0 for n in JOINTS]


def _scored(training=PLAIN, every=8, align=False, **settings):
    """Hits by frame and joint, and frames a second."""
    hits, times, data = [], [], real("eval")
    for subject in SUBJECTS:
        model = _without(subject, training)
        own = data.where((data.subjects == subject) & (np.arange(len(data.joints)) % every == 0))
        joints, taken = own.run(method(model, **settings))
        hits.append(own.hits(joints[:, _rows(model)], align))
        times.append(taken)
    return np.vstack(hits), 1e6 / np.mean(times)


def _accuracy(**settings):
    hits, rate = _scored(**settings)
    return float(np.nanmean(hits)), rate


def paper(args):
    """Its table 1, and its figures 4 and 5."""
    rows = []
    for name, trees, steps, theirs, _ in TABLE_1:
        hits = _scored(every=1, method=name, trees=trees, steps=steps)[0]
        each = (float(np.nanmean(hits[real("eval").subjects == one])) for one in SUBJECTS)
        rows.append([f"{name} {trees} × {steps}", *each, float(np.nanmean(hits)), theirs])
    print_table(["Table 1", *SUBJECTS, "all", "the paper's"], rows)
    page, axes = figure(2, 2)
    for plot, name in zip(axes, ("rfw", "gfw"), strict=False):
        for size in STEP_SIZES:
            curve = [_accuracy(method=name, steps=n, step_size=size)[0] for n in STEPS]
            plot.plot(STEPS, curve, "o-", ms=3, label=f"{size * 100:g} cm")
        plot.set(title=f"{name}, 3 trees", xlabel="steps", xscale="log", ylim=(0.5, 0.9))
        plot.set_xticks(STEPS, map(str, STEPS))
        plot.minorticks_off()
    for name in ("gfw", "rfw", "gfj", "rfj"):
        curve = [_accuracy(method=name, trees=trees)[0] for trees in (1, 2, 3)]
        axes[2].plot((1, 2, 3), curve, "o-", ms=3, label=name)
        accuracies, rates = zip(
            *(_accuracy(method=name, steps=n) for n in (2, 4, *STEPS)), strict=True
        )
        axes[3].plot(rates, accuracies, "o-", ms=3, label=name)
    axes[2].set(xlabel="trees", xticks=(1, 2, 3))
    axes[3].plot([row[4] for row in TABLE_1], [row[3] for row in TABLE_1], "k*", label="paper")
    axes[3].set(xlabel="frames a second, without the patch", xscale="log", ylim=(0.5, 1))
    for plot in axes:
        plot.set_ylabel("within 10 cm")
        plot.legend(fontsize=8)
    page.savefig(IMAGES / "walks.png", dpi=110)


def _walked(others=SUBJECTS, start=lambda truth, parents: None, **settings):
    """Every frame's joints by `GFW`. Each subject gets the model without the one in `others`."""
    data, found = real("eval"), []
    for subject, other in zip(SUBJECTS, others, strict=True):
        model, own = _without(other, PLAIN), data.where(data.subjects == subject)
        walker, parents = method(model, **GFW, **settings), np.array(model.skeleton.parents)
        known, rows = [JOINTS.index(name) for name in model.skeleton.names], _rows(model)
        for patch, truth in zip(own.patches, own.joints, strict=True):
            joints = walker(patch.pixels, start(to_patch(truth[known], patch.view), parents)).joints
            found.append(to_camera(joints, patch.view)[rows])
    return np.array(found)


def _at_parents(truth, parents):
    return np.where(parents[:, None] < 0, np.nan, truth[parents])


def gap(args):
    """What `GFW` would score with one kind of error taken away, by joint; and by sequence."""
    data, found = real("eval"), _walked()
    hits = data.hits(found)
    cases = {
        "as it is": hits,
        "the paper's steps of 10 cm": data.hits(_walked(step_size=0.1)),
        "left and right not counted": np.maximum(hits, data.hits(found[:, BODY.mirrored])),
        "started at the true parent": data.hits(_walked(start=_at_parents)),
        "started at the true joint": data.hits(_walked(start=lambda truth, parents: truth)),
        "aligned": data.hits(found, align=True),
        "depth not counted": data.hits(np.dstack([found[..., :2], data.joints[..., 2:]])),
        "within 15 cm": data.hits(data.joints + (found - data.joints) / 1.5),
        "a subject that it was trained on": data.hits(_walked(np.roll(SUBJECTS, 1).tolist())),
    }
    kinds = ("head", "chest", "shoulder", "elbow", "wrist", "knee", "ankle")
    columns = [[j for j, name in enumerate(JOINTS) if name.endswith(kind)] for kind in kinds]
    rows = [
        [name, *(float(one[:, c].mean()) for c in columns), float(np.nanmean(one))]
        for name, one in cases.items()
    ]
    print_table(["", *kinds, "all"], rows)
    ends = np.cumsum([len(np.load(path)["stamps"]) for path in real_paths("eval")])
    shares = np.reshape([np.nanmean(one) for one in np.split(hits, ends[:-1])], (3, -1))
    rows = [[subject, *own.tolist()] for subject, own in zip(SUBJECTS, shares, strict=True)]
    print_table(["sequence", *"12345678"], rows)


def jumps(args):
    """With the bundled model: the share of walkers that are farther from their joint than its
    trees' points were, after so many jumps."""
    data, counts, rows = real("eval", 8), (4, 12, 32, 128), []
    truth = [to_patch(joints, p.view) for joints, p in zip(data.joints, data.patches, strict=True)]
    for name in ("gfj", "rfj"):
        walker = method(method=name, steps=counts[-1])
        places = np.array([walker(patch.pixels).paths[:, counts] for patch in data.patches])
        away = np.linalg.norm(places - np.array(truth)[:, :, None], axis=3)
        rows.append([name, *(away[np.isfinite(away[..., 0])] > 17).mean(axis=0).tolist()])
    print_table(["over 34 cm off after", *map(str, counts)], rows)


def best(args):
    rows = []
    for name, training in (("trained anew", ANEW), ("--adapt", TrainSettings(adapt=True))):
        for preset in ("balanced", "accurate"):
            hits = (_scored(training, 1, align, preset=preset)[0] for align in (False, True))
            rows.append([name, preset, *(float(np.nanmean(one)) for one in hits)])
    print_table(["", "preset", "raw", "aligned"], rows)


def ceiling(args):
    """The score of a perfect estimator that put joints where the other two subjects' labels do.

    A subject's convention is the median offset of their labels from the bundled model's joints.
    The labels' own noise is taken from how much their limbs' lengths vary.
    """
    data, rng = real("eval"), np.random.default_rng(0)
    offsets = data.joints - data.run(method())[0]
    known = np.isfinite(offsets[0, :, 0])
    own = [data.subjects == subject for subject in SUBJECTS]
    habits = np.array([np.median(offsets[rows][:, known], axis=0) for rows in own])
    gaps = habits - (habits.sum(axis=0) - habits) / 2
    bones = [(a, b) for a, b in BODY.bones if known[a] and known[b] and b >= 5]
    spreads = [
        np.linalg.norm(data.joints[r, a] - data.joints[r, b], axis=1).std()
        for r in own
        for a, b in bones
    ]
    noise = np.mean(spreads) / np.sqrt(2)
    samples = rng.normal(0, noise, (2000, *gaps.shape))
    shares = [
        float((np.linalg.norm(e, axis=-1) <= 0.1).mean()) for e in (gaps, gaps + samples, samples)
    ]
    header = [
        "largest gap, cm",
        "noise per axis, cm",
        "conventions alone",
        "with noise",
        "noise alone",
    ]
    print_table(
        header, [[f"{np.linalg.norm(gaps, axis=2).max() * 100:.1f}", f"{noise * 100:.1f}", *shares]]
    )


if __name__ == "__main__":
    run_parts(__doc__, (paper, gap, jumps, best, ceiling))
