"""Growing trees, and the model file."""

import numpy as np
import pytest
import reference
from frames import VGA, cut_out, patch_of
from hypothesis import given, settings
from hypothesis import strategies as st

from forestwalk_ros import PoseEstimator
from forestwalk_ros.core.errors import ModelError, OutputError
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.forest.blocks import descend_vector, in_blocks
from forestwalk_ros.forest.features import evaluate, sample_rows
from forestwalk_ros.forest.grow import Limits, grow, route
from forestwalk_ros.forest.objectives import ENTROPY, NEAR_OFFSETS, VARIANCE, Objective, gains
from forestwalk_ros.forest.tree import Tree
from forestwalk_ros.forest.walk_forests import MAX_LEAVES, WalkForests, leaf_means
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.training.forests.patches import Labelled, pack
from forestwalk_ros.training.forests.vote_trees import RESERVOIR, reservoir
from forestwalk_ros.training.forests.walk_trees import (
    JOINT_RADII,
    WAY_RADII,
    cluster_leaves,
    draw_samples,
)

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def patches():
    pictures = [patch_of(cut_out(pose=pose)[0]).picture for pose in ("stand", "t_pose")]
    joints = np.random.default_rng(0).uniform(40, 88, (15, 3))
    return pack([Labelled(picture, picture, joints) for picture in pictures], 2**20, 0)


def random_tree(rng, depth):
    """On vectors of 128 entries, with many splits of a single entry."""
    levels = [rng.random(1) < depth]
    while splits := levels[-1].sum():
        levels.append(rng.random(2 * splits) < 0.7 * (len(levels) < depth))
    is_split = np.concatenate(levels)
    probes = rng.integers(0, (3, 2, 3, 2), (is_split.sum(), 4), np.int8)
    return Tree(is_split, probes, rng.integers(-255, 256, len(probes), np.int16), {})


@settings(max_examples=30)
@given(seeds, st.integers(0, 10))
def test_trees_in_blocks_reach_the_same_leaves(seed, depth):
    rng = np.random.default_rng(seed)
    trees = [random_tree(rng, depth) for _ in range(5)]
    (blocks, roots), vector = in_blocks(trees, 64, 127), rng.integers(0, 256, 128, np.uint8)
    vector[-1] = 0
    found = descend_vector(blocks, vector, roots, max(tree.depth() for tree in trees))
    found = found - np.cumsum([0, *(tree.leaf_count for tree in trees[:-1])])
    assert found.tolist() == [reference.leaf(t, vector.reshape(2, 64), 0, 0, 0) for t in trees]


@settings(max_examples=20)
@given(seeds)
def test_features_equal_the_plain_version(patches, seed):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, (2, 128, 128, 255), (30, 4)).astype(np.int32)
    probes = rng.integers(-63, 64, (9, 4)).astype(np.int32)
    probes[:3, 2:] = probes[:3, :2]
    values = np.empty((30, 9), np.float32)
    rows = sample_rows(places, np.zeros((30, 3)))
    evaluate(patches.crops, rows, probes[:, 0::2].T.ravel(), probes[:, 1::2].T.ravel(), values)
    for (image, *place), got in zip(places.tolist(), values, strict=True):
        picture = patches.crops.picture(image)
        assert got.tolist() == [reference.feature(picture, one, *place) for one in probes]


@settings(max_examples=20)
@given(seeds, st.sampled_from([VARIANCE, ENTROPY, NEAR_OFFSETS]))
def test_gains_equal_the_impurity_removed(seed, kind):
    rng = np.random.default_rng(seed)
    places, targets = rng.integers(0, (1, 20, 20, 40), (60, 4)), rng.integers(0, 4, (60, 3))
    joints = rng.uniform(0, 20, (1, 2, 3)).astype(np.float32)
    values, cuts = (
        rng.normal(size=(60, 2)).astype(np.float32),
        rng.normal(size=6).astype(np.float32),
    )

    def spread(vectors):
        return np.sum((vectors - vectors.mean(axis=0)) ** 2) if len(vectors) else 0

    def impurity(chosen):
        if kind == VARIANCE:
            return spread(targets[chosen])
        if kind == ENTROPY:
            counts = np.unique(targets[chosen, 0], return_counts=True)[1]
            return -np.sum(counts * np.log(counts / max(chosen.sum(), 1)))
        offsets = joints[0, :, None] - (places[chosen, 1:] + 0.5) / (1, 1, 2)
        return sum(spread(one[np.linalg.norm(one, axis=1) < 10]) for one in offsets)

    rows = sample_rows(places.astype(np.int32), targets)
    scores, sizes = gains(Objective(kind, joints, 10.0), rows, values, cuts)
    for c, cut in enumerate(cuts):
        below = values[:, c % 2] < cut
        expected = impurity(below | True) - impurity(below) - impurity(~below)
        assert (scores[c], sizes[c]) == (pytest.approx(expected, abs=0.01), below.sum())


def test_a_tree_keeps_its_limits_and_sends_samples_where_the_plain_descent_does(patches):
    samples = draw_samples(patches.joints, 0, 1, 4000, np.random.default_rng(0))
    targets = samples.targets["directions"]
    grown = grow(patches.crops, samples.places, targets, Limits(100, 9, 12, 32), 0)
    grown.tree.check()
    assert grown.tree.leaf_count == 100 and grown.tree.depth() <= 9
    assert np.diff(grown.leaf_spans).min() >= 12
    means = grown.sums(targets)[~grown.tree.is_split] / np.diff(grown.leaf_spans)
    assert np.var(targets - means[grown.leaf_of_each]) < 0.6 * np.var(targets)
    assert (
        route(patches.crops, samples.places, grown.tree).leaf_of_each == grown.leaf_of_each
    ).all()
    for (image, *place), leaf in zip(
        samples.places[::40].tolist(), grown.leaf_of_each[::40], strict=True
    ):
        assert reference.leaf(grown.tree, patches.crops.picture(image), *place) == leaf


def test_points_lie_around_the_joint_or_the_way_to_it_and_differ_between_trees():
    joints = np.array([[[20.0, 64, 64], [100, 64, 64]]])
    one, other = (draw_samples(joints, 1, 0, 4000, np.random.default_rng(s)) for s in (0, 1))
    points = joints[0, 1] - one.offsets
    aside = np.linalg.norm(points - points.clip(*joints[0]), axis=1)
    near_joint = np.linalg.norm(one.offsets, axis=1) <= max(JOINT_RADII) + 1e-3
    assert (near_joint | (aside <= max(WAY_RADII) + 1e-3)).all() and near_joint.mean() > 0.6
    assert np.histogram(points[:, 0], range(15, 105, 10))[0].min() > 80
    assert (one.places != other.places).any()


def test_a_rare_place_gets_more_than_its_share_of_points_and_an_unlabelled_frame_none():
    joints = np.full((102, 2, 3), 64.0)
    joints[:, 0], joints[100, 1], joints[101, 1] = np.nan, (30, 30, 500), np.nan
    samples = draw_samples(joints, 1, 0, 11_000, np.random.default_rng(0))
    counts = np.bincount(samples.places[:, 0], minlength=102)
    assert counts[100] == pytest.approx(1000, rel=0.1) and counts[101] == 0
    assert np.isfinite(samples.offsets).all()


def test_a_leaf_holds_its_clusters_their_weights_and_so_its_mean():
    vectors = np.repeat(np.array([[30, 0, 0], [0, 30, 0], [0, 0, -30]], np.float32), 20, 0)
    clusters = cluster_leaves(vectors, np.array([[0, 60]]), 1)
    assert sorted(clusters[0, :, :3].tolist()) == [[0, 0, -30], [0, 30, 0], [30, 0, 0]]
    assert sorted(clusters[0, :, 3]) == [10, 11, 11]
    assert np.abs(leaf_means(clusters)[0, 0, :3] - vectors.mean(axis=0)).max() <= 1


def test_a_reservoir_is_a_fair_sample():
    draws = np.array([reservoir(4 * RESERVOIR) for _ in range(400)])
    assert all(len(set(draw)) == RESERVOIR for draw in draws)
    assert np.bincount(draws.ravel() // RESERVOIR) / draws.size == pytest.approx(0.25, abs=0.03)


def test_a_model_is_the_same_after_saving_and_replaces_nothing(small_model, tmp_path):
    small_model.save(path := tmp_path / "model.npz")
    assert load_model(path).skeleton == BODY and load_model(path).notes == small_model.notes
    for method in (None, "rfj", "parts"):
        before, after = (
            PoseEstimator(m, method=method).locate(cut_out()[0], VGA) for m in (small_model, path)
        )
        assert (before.joints == after.joints).all() and (
            before.confidence == after.confidence
        ).all()
    with pytest.raises(OutputError, match="exists"):
        small_model.save(path)


@pytest.fixture(scope="module")
def saved(small_model, tmp_path_factory):
    small_model.save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


@pytest.mark.parametrize(
    ("key", "damage", "words"),
    [
        ("format_version", lambda a: a + 1, "version 3"),
        ("walks.probes", lambda a: a | 64, "probes"),
        ("walks.is_split", lambda a: np.roll(a, 1), "nodes|probes"),
        ("walks.thresholds", lambda a: a + 999, "thresholds"),
        ("walks.directions", lambda a: a * 0, "weights"),
        ("walks.offsets.lengths", lambda a: a + 1, "offsets"),
        ("votes.votes", lambda a: a | 16, "joints"),
        ("votes.vote_counts", lambda a: a + 1, "votes"),
        ("tuning.votes.bandwidth", lambda a: a * np.nan, "bandwidths"),
        ("confidence.gfw", lambda a: a[1:], "confidence"),
        ("cascade.probes", lambda a: a | 32, "outside its vector"),
        ("cascade.values", lambda a: a[1:], "moves"),
        ("stages", lambda a: a + 9, "kind"),
        ("sights", lambda a: a * np.nan, "offsets"),
        ("entry", lambda a: a[1:], "offsets"),
        ("header", lambda a: "{}", "no forests"),
        ("header", lambda a: str(a).replace('"side": 128', '"side": 64'), "patch"),
    ],
)
def test_a_damaged_model_is_refused_by_name(saved, tmp_path, key, damage, words):
    arrays = dict(np.load(saved))
    np.savez(tmp_path / "bad.npz", **arrays | {key: damage(arrays[key])})
    with pytest.raises(ModelError, match=f"bad.npz is damaged.*({words})"):
        PoseEstimator(tmp_path / "bad.npz")


@settings(max_examples=25)
@given(st.floats(0, 0.97), st.booleans())
def test_a_cut_or_garbled_file_is_refused(saved, where, cut):
    data = bytearray(saved.read_bytes())
    at = int(where * len(data))
    data[at:] = b"" if cut else bytes(255 - b for b in data[at : at + 200]) + data[at + 200 :]
    saved.with_name("bad.npz").write_bytes(data)
    with pytest.raises(ModelError, match="damaged"):
        load_model(saved.with_name("bad.npz"))


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"cannot read the model .*none\.npz"):
        PoseEstimator(tmp_path / "none.npz")


def test_a_walk_tree_with_more_leaves_than_an_exit_can_name_is_refused():
    is_split = np.arange(2 * MAX_LEAVES + 1) < MAX_LEAVES
    tree = Tree(is_split, np.zeros((MAX_LEAVES, 4), np.int8), np.zeros(MAX_LEAVES, np.int16), {})
    with pytest.raises(ModelError, match="more than 32768 leaves"):
        WalkForests([tree], 1)
