"""Growing one tree beside scikit-learn's DecisionTreeRegressor: python benchmarks/growing.py

scikit-learn gets the same samples as a matrix of features, computed beforehand and not timed,
and draws as many candidates per node from it as we do. Our time includes computing features.
"""

import tempfile
import time

import numpy as np
from common import machine, pin_to_one_core, print_table
from sklearn.tree import DecisionTreeRegressor

from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.forest.features import evaluate, random_probes, sample_rows
from forestwalk_ros.forest.grow import Limits, grow, route
from forestwalk_ros.synthetic.generator import write_clips
from forestwalk_ros.training.forests.patches import labelled_patches, pack
from forestwalk_ros.training.forests.walk_trees import DIRECTION_UNIT, draw_samples

FRAMES, POINTS, POOL = 5000, 150_000, 2000
LIMITS = Limits(leaves=32768, depth=15, leaf_size=20, features=96)


def main():
    pin_to_one_core()
    with tempfile.TemporaryDirectory() as folder:
        examples = (e for path in write_clips(folder, FRAMES) for e in read_examples(path, BODY))
        patches = pack(labelled_patches(examples, BODY), 2**30, 0)
    parts = patches.take(np.s_[: FRAMES * 4 // 5]), patches.take(np.s_[FRAMES * 4 // 5 :])
    rng, probes, rows = np.random.default_rng(0), random_probes(POOL), []
    for name in ("head", "left_wrist"):
        joint = BODY.names.index(name)
        sets = []
        for part, count in zip(parts, (POINTS, POINTS // 5), strict=True):
            samples = draw_samples(part.joints, joint, BODY.parents[joint], count, rng)
            targets = samples.targets["directions"] / DIRECTION_UNIT
            matrix = np.empty((count, POOL), np.float32)
            evaluate(part.crops, sample_rows(samples.places, targets), *probes, matrix)
            sets.append((part.crops, samples.places, targets, np.asfortranarray(matrix)))
        (crops, places, targets, matrix), (test_crops, test_places, truth, test_matrix) = sets

        grow(crops, places[:100], targets[:100], LIMITS, 0)
        for who, features in (("scikit-learn", 96), ("ours", 96), ("ours", 192)):
            began = time.process_time()
            if who == "ours":
                grown = grow(crops, places, targets, LIMITS._replace(features=features), 0)
                means = grown.sums(targets)[~grown.tree.is_split] / np.diff(grown.leaf_spans)
                taken = time.process_time() - began
                guess = means[route(test_crops, test_places, grown.tree).leaf_of_each]
            else:
                peer = DecisionTreeRegressor(
                    max_depth=LIMITS.depth,
                    min_samples_leaf=LIMITS.leaf_size,
                    max_features=features,
                    random_state=0,
                ).fit(matrix, targets)
                taken, guess = time.process_time() - began, peer.predict(test_matrix)
            error = float(np.sum((guess - truth) ** 2, axis=1).mean())
            rows.append([name, who, features, f"{taken:.1f}", error])
    print(f"{machine()}; one core; {POINTS:,} points; {LIMITS}\n")
    print_table(["joint", "grown by", "candidates per node", "s", "test error"], rows)


if __name__ == "__main__":
    main()
