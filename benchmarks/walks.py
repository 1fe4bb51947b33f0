"""The experiments of Jung et al. 2015 on EVAL: python benchmarks/walks.py

As in the paper, each subject is scored on raw labels by a model trained on the other two. It reads
../shared/data, and draws docs/images/walks.png.
"""

from functools import cache

import numpy as np
from common import IMAGES, print_table, run_parts
from labelled import figure, method, real, real_paths

from forestwalk_ros import JOINTS
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.training.trainer import TrainSettings, fit

SUBJECTS = ("sa", "sb", "sc")
ANEW = TrainSettings(points=300_000, refine_poses=60_000)
STEPS, STEP_SIZES = (8, 16, 32, 64, 128, 256), (0.02, 0.05, 0.1, 0.2)
# Method, trees, steps; the paper's accuracy and frames a second.
TABLE_1 = (("gfj", 1, 8, 0.907, 2680), ("rfw", 1, 128, 0.927, 1262), ("gfw", 3, 32, 0.937, 325))


@cache
def _without(subject, training):
    paths = (path for path in real_paths("eval") if not path.name.startswith(subject))
    return fit((example for path in paths for example in read_examples(path, BODY)), training)


def _scored(training=ANEW, every=4, align=False, **settings):
    """Hits by frame and joint, and frames a second."""
    hits, times = [], []
    for subject in SUBJECTS:
        model, data = _without(subject, training), real("eval", every)
        one, data = method(model, **settings), data.where(data.subjects == subject)
        rows = [model.skeleton.names.index(n) if n in model.skeleton.names else 0 for n in JOINTS]
        joints, taken = data.run(one)
        hits.append(data.hits(joints[:, rows], align))
        times.append(taken)
    return np.vstack(hits), 1e6 / np.mean(times)


def _accuracy(**settings):
    hits, rate = _scored(**settings)
    return float(np.nanmean(hits)), rate


def paper(args):
    page, axes = figure(3, 2)
    for plot, name in zip(axes, ("rfw", "gfw"), strict=False):
        for size in STEP_SIZES:
            curve = [_accuracy(method=name, steps=n, step_size=size)[0] for n in STEPS]
            plot.plot(STEPS, curve, "o-", ms=3, label=f"{size * 100:g} cm")
        plot.set(title=f"{name}, 3 trees", xlabel="steps", xscale="log")
        plot.set_xticks(STEPS, map(str, STEPS))
        plot.minorticks_off()
    for name in ("gfw", "rfw", "gfj", "rfj"):
        axes[2].plot(
            (1, 2, 3),
            [_accuracy(method=name, trees=t)[0] for t in (1, 2, 3)],
            "o-",
            ms=3,
            label=name,
        )
        accuracies, rates = zip(
            *(_accuracy(method=name, steps=n) for n in (2, 4, *STEPS[:-1])), strict=True
        )
        axes[3].plot(rates, accuracies, "o-", ms=3, label=name)
    axes[2].set(xlabel="trees", xticks=(1, 2, 3))
    axes[3].plot([row[4] for row in TABLE_1], [row[3] for row in TABLE_1], "k*", label="paper")
    axes[3].set(xlabel="frames a second, without the patch", xscale="log", ylim=(0.5, 1))
    labelled = np.flatnonzero(np.isfinite(real("eval", 4).joints[0, :, 0]))
    for plot, align in zip(axes[4:], (False, True), strict=True):
        for name, settings in (("gfw", {"method": "gfw"}), ("default", {})):
            plot.plot(
                _scored(align=align, **settings)[0][:, labelled].mean(axis=0), "o", label=name
            )
        names = [JOINTS[j].replace("left_", "l ").replace("right_", "r ") for j in labelled]
        plot.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
        plot.set(title="aligned" if align else "raw", ylim=(0, 1))
    for plot in axes:
        plot.set_ylabel("within 10 cm")
        plot.legend(fontsize=8)
    page.savefig(IMAGES / "walks.png", dpi=110)
    rows = [
        [
            f"{name} {trees} × {steps}",
            _accuracy(every=1, method=name, trees=trees, steps=steps)[0],
            theirs,
        ]
        for name, trees, steps, theirs, _ in TABLE_1
    ]
    print_table(["Table 1", "ours", "the paper's"], rows)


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
    run_parts(__doc__, (paper, best, ceiling))
