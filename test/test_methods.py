"""The fast kernels against the plain versions, on the bundled trees."""

import numpy as np
import pytest
import reference
from frames import VGA, cut_out, errors, patch_of
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros import JOINTS, PoseEstimator, part_mask
from forestwalk_ros.core.patch import to_patch
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.forest.cascade import vector_size
from forestwalk_ros.forest.mean_shift import find_modes
from forestwalk_ros.modelfile import calibration as cue
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.pose.confidence import joint_cues
from forestwalk_ros.pose.consensus import consensus
from forestwalk_ros.pose.estimate import Estimate
from forestwalk_ros.pose.methods import build_method
from forestwalk_ros.pose.refine import Refiner, extract_features, kinship, starting_pose
from forestwalk_ros.pose.settings import METHODS, VOTING, Options
from forestwalk_ros.pose.votes import Voter, _choose


@pytest.mark.parametrize("method", ["gfw", "rfw", "gfj", "rfj"])
@pytest.mark.parametrize("trees", [1, 2])
def test_walks_equal_the_papers_algorithms(method, trees):
    model, patch = load_model(), patch_of(cut_out(pose="right_arm_up", yaw=20.0)[0])
    settings = Options(method=method, trees=trees, steps=10, seed=4).resolve(model)
    walker = build_method(model, settings)
    joints, paths = reference.walk(model, settings, patch.picture, walker.draws)
    estimate = walker(patch.pixels)
    np.testing.assert_allclose(estimate.paths, paths, atol=1e-9)
    np.testing.assert_allclose(estimate.joints, joints, atol=1e-9)


def test_a_walk_starts_where_it_is_told_and_its_children_where_it_ends():
    model, patch = load_model(), patch_of(cut_out()[0])
    elbow, wrist = JOINTS.index("left_elbow"), JOINTS.index("left_wrist")
    starts = np.full((15, 3), np.nan)
    starts[elbow] = 70.0, 50.0, 64.0
    estimate = build_method(model, Options(method="gfw").resolve(model))(patch.pixels, starts)
    assert (estimate.paths[elbow, 0] == starts[elbow]).all()
    assert (estimate.paths[wrist, 0] == estimate.joints[elbow]).all()


@pytest.mark.parametrize("yaw", [20.0, 170.0])
def test_each_stage_of_refinement_equals_the_plain_version(yaw):
    model, patch = load_model(), patch_of(cut_out(pose="right_arm_up", distance=3.0, yaw=yaw)[0])
    cascade, kin = model.cascade, kinship(BODY)
    first = Voter(model.votes, "votes", 3, 200)(patch.pixels)
    pose, vector = starting_pose(first, cascade.entry), np.zeros(vector_size(15), np.uint8)
    for stage in cascade.stages:
        extract_features(patch.pixels, pose, kin, stage.offsets, vector)
        seen = reference.offsets(patch.picture, pose[:, 0, :3], kin[1], stage.offsets).ravel()
        assert (seen == vector[: len(seen)]).mean() > 0.99  # float32 rounds a few the other way
        pose = reference.applied(stage, vector, pose, kin[0])
    refined = Refiner(cascade, BODY)(patch.pixels, first)
    np.testing.assert_allclose(refined.joints, pose[:, 0, :3], atol=1e-4)
    np.testing.assert_allclose(refined.confidence, pose[:, 0, 3], atol=1e-5)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "network"])
def test_refinement_improves_every_method_of_the_forests(method, clips):
    examples = list(read_examples(clips[0], BODY))
    plain, refined = (
        np.mean([errors(estimator.locate(e.depth, e.camera), e.joints) < 0.1 for e in examples])
        for estimator in (PoseEstimator(method=method, refine=r) for r in (False, True))
    )
    assert refined > plain + 0.04


def test_the_accurate_preset_is_the_most_accurate(clips):
    examples = [example for clip in clips[:2] for example in read_examples(clip, BODY)]
    fast, balanced, accurate = (
        np.mean([errors(estimator.locate(e.depth, e.camera), e.joints) < 0.1 for e in examples])
        for estimator in (PoseEstimator(preset=name) for name in ("fast", "balanced", "accurate"))
    )
    assert fast < balanced < accurate


def test_someone_seen_from_behind_has_their_left_on_the_left():
    estimator, right = PoseEstimator(), []
    for body in range(10):
        depth, truth = cut_out(distance=3.0, yaw=155.0 + 5 * body, body=body)
        right.append(errors(estimator.locate(depth, VGA), truth).mean() < 0.07)
    assert sum(right) >= 9


@pytest.mark.parametrize("method", VOTING)
def test_votes_equal_the_plain_version(method):
    forest, patch = load_model().votes, patch_of(cut_out(pose="t_pose", distance=3.0)[0])
    tuning = forest.tunings[method]
    best = Voter(forest, method, len(forest.trees), 10_000)(patch.pixels).hypotheses[:, 0]
    for joint, votes in enumerate(reference.cast_votes(forest, method, patch.picture)):
        place, density = reference.densest_mode(
            votes[:: 1 + len(votes) // 400], tuning.bandwidth[joint]
        )
        density *= (1 + len(votes) // 400) / (127 * len(forest.trees))
        gap = np.linalg.norm(best[joint, :3] - tuning.shift[joint] - place)
        assert gap < 0.3 * tuning.bandwidth[joint], JOINTS[joint]
        assert best[joint, 3] == pytest.approx(
            density / (density + tuning.support[joint]), abs=0.04
        )


@given(st.integers(0, 2**32 - 1), st.floats(1.0, 5.0))
def test_mean_shift_ranks_two_clusters_by_weight(seed, bandwidth):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 128, 3) + np.array([[0, 0, 0], [8 * bandwidth, 0, 0]])
    points = np.repeat(centres, 40, axis=0) + rng.normal(0, bandwidth / 4, (80, 3))
    votes = np.column_stack([points, np.repeat([1.0, 3.0], 40)])
    modes = np.zeros((3, 4), np.float32)
    assert find_modes(np.ascontiguousarray(votes.T, np.float32), 80, bandwidth, modes) == 2
    place, density = reference.densest_mode(votes, bandwidth)
    assert np.linalg.norm(modes[0, :3] - place) < 0.05 * bandwidth
    assert modes[0, 3] == pytest.approx(density, rel=0.03)
    assert np.linalg.norm(modes[1, :3] - centres[0]) < 0.3 * bandwidth


@pytest.mark.parametrize("method", METHODS)
def test_the_bundled_model_serves_every_method(method):
    depth, truth = cut_out(pose="t_pose", distance=3.0)
    person = PoseEstimator(method=method).locate(depth, VGA)
    assert np.median(errors(person, truth)) < (0.1 if method == "rfj" else 0.06)
    assert ((person.confidence >= 0) & (person.confidence <= 1)).all()


def test_hypotheses_are_ranked_and_the_first_is_the_joint():
    person = PoseEstimator(method="votes").locate(cut_out()[0], VGA)
    assert person.hypotheses.shape == (15, 3, 4)
    np.testing.assert_allclose(person.hypotheses[:, 0, :3], person.joints, atol=1e-6)
    assert (np.diff(person.hypotheses[..., 3]) <= 0).all()
    assert PoseEstimator(method="gfw").locate(cut_out()[0], VGA).hypotheses.shape == (15, 1, 4)


def test_the_part_mask_covers_the_body_and_names_what_is_at_a_joint():
    depth, truth = cut_out(pose="t_pose", distance=3.0)
    mask = part_mask([PoseEstimator().locate(depth, VGA)], depth, VGA)
    assert not mask[depth == 0].any() and (mask[depth > 0] > 0).mean() > 0.98
    for name in ("head", "left_elbow", "right_knee"):
        column, row = VGA.project(truth[JOINTS.index(name)]).round().astype(int)
        assert 1 + JOINTS.index(name) in mask[row - 8 : row + 9, column - 3 : column + 4]


@pytest.mark.parametrize(("second", "chosen"), [(0.55, 40), (0.4, 10)])
def test_a_guess_near_the_start_beats_only_a_somewhat_better_one(second, chosen):
    guesses = np.array([[[10, 0, 0, 0.6], [40, 0, 0, second]]])
    assert _choose(guesses, np.array([[43.0, 0, 0]]))[0][0, 0] == chosen


def test_a_consensus_is_the_mean_of_those_who_agree_with_sides_as_the_surest_has_them():
    def estimate(left, right, confidence):
        return Estimate(np.array([[left, 0.0, 0], [right, 0, 0]]), np.float32([confidence] * 2))

    agreed = consensus([estimate(10, 50, 0.5), estimate(12, 50, 0.5), estimate(30, 50, 0.7)], None)
    assert agreed.joints[0, 0] == pytest.approx(11) and agreed.confidence[0] < 0.5
    turned = consensus([estimate(52, 12, 0.5), estimate(10, 50, 0.65)], np.array([1, 0]))
    assert turned.joints[:, 0] == pytest.approx([10.7, 50.7])


def test_the_cues_tell_a_joint_off_the_body_or_off_the_skin_and_a_stretched_bone():
    depth, truth = cut_out(pose="t_pose", distance=3.0)
    patch, parents = patch_of(depth), np.array(BODY.parents)
    joints = to_patch(truth.astype(float), patch.view)
    lengths, wrist = np.linalg.norm(joints - joints[parents], axis=1), JOINTS.index("left_wrist")

    def cues(move):
        moved = joints + np.eye(15)[:, wrist, None] * move
        return joint_cues(patch.pixels, moved, np.full(15, 0.5, np.float32), parents, lengths)

    right, above, behind = (cues(move)[wrist] for move in ((0, 0, 0), (-10, -20, 0), (0, 0, 15)))
    assert above[cue.HIDDEN] > right[cue.HIDDEN] and above[cue.EXPLAINED] < right[cue.EXPLAINED]
    assert (behind - right)[[cue.DEPTH, cue.STRETCH]].min() > 0.3


def test_more_steps_are_shorter_within_limits():
    sizes = [PoseEstimator(method="gfw", steps=steps).settings.step_size for steps in (2, 24, 500)]
    assert sizes == pytest.approx([0.128, 0.04, 0.02])


def test_running_a_model_leaves_its_trees_as_they_were(small_model):
    before = [*small_model.votes.trees, *small_model.cascade.trees]
    PoseEstimator(small_model).locate(cut_out()[0], VGA)
    after = [*small_model.votes.trees, *small_model.cascade.trees]
    assert all(one is other for one, other in zip(before, after, strict=True))
