"""What a track says of a person, live and smoothed, from true joints with noise."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import pytest
from frames import cut_out, described
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, Person
from forestwalk_ros.core.rigid import inverse, moved_plane, moved_points
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.tracking.observation import Observation, Pose
from forestwalk_ros.tracking.smoothing import smooth_people
from forestwalk_ros.tracking.tracks import Tracks

UP, FLOOR = np.array([0.0, -1, 0]), np.array([0.0, -1, 0, 1])
SHOULDER, ELBOW, WRIST = (JOINTS.index(f"left_{name}") for name in ("shoulder", "elbow", "wrist"))
PARENTS, CHILDREN = np.transpose(BODY.bones)
TIMES = np.arange(90) / 30
seeds = st.integers(0, 2**32 - 1)


def standing():
    return cut_out()[1].astype(float)


def follow(poses, confidence=0.95, skeleton=BODY, placement=None):
    """The person after each of the poses (N, J, 3), at 30 Hz."""
    tracks, people, seen = Tracks(skeleton), [], Observation(np.zeros(3), UP, floor=FLOOR)
    track = tracks.begin(seen, 0.0)
    confidence = np.broadcast_to(confidence, np.shape(poses)[:2]).astype(np.float32, order="C")
    for frame, (joints, sure) in enumerate(zip(poses, confidence, strict=True)):
        tracks.update(track, seen, Pose(joints, sure, np.inf), frame / 30)
        people.append(track.person(placement=placement))
    return people


def joints_of(people):
    return np.array([person.joints for person in people])


def lengths(joints):
    return np.linalg.norm(joints[..., CHILDREN, :] - joints[..., PARENTS, :], axis=-1)


def swung(degrees, axis=(0, 0, -1), pivot=SHOULDER):
    """Poses with the left arm turned about its shoulder; by default, out to the side."""
    poses = np.tile(standing(), (len(degrees), 1, 1))
    turns = Rotation.from_rotvec(np.outer(np.radians(degrees), axis))
    for j in (ELBOW, WRIST):
        poses[:, j] = poses[:, pivot] + turns.apply(poses[:, j] - poses[:, pivot])
    return poses


@cache
def walk():
    """Somebody who waves and walks at 1 m/s: the truth, and that with 2 cm of noise."""
    truth = swung(50 + 40 * np.sin(6 * TIMES)) + np.outer(TIMES, (0.6, 0, -0.8))[:, None]
    return truth, truth + np.random.default_rng(0).normal(0, 0.02, truth.shape)


def turns(people):
    """Degrees (N - 1, J) by which each joint's frame turns between frames."""
    quaternions = np.array([person.orientations for person in people], float)
    return 2 * np.degrees(np.arccos(np.abs((quaternions[1:] * quaternions[:-1]).sum(2)).clip(0, 1)))


def any_frame(seed):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.random(random_state=seed).as_matrix(), (3, -40, 5)
    return matrix


def test_the_velocity_is_the_walks_and_the_position_is_between_the_hips():
    people = follow(walk()[1])[15:]
    misses = np.linalg.norm([p.velocity - (0.6, 0, -0.8) for p in people], axis=1)
    assert np.median(misses) < 0.1
    np.testing.assert_allclose(people[-1].position, people[-1].joints[9:11].mean(axis=0))


def test_one_wild_pose_hardly_moves_the_velocity():
    poses = np.tile(standing(), (30, 1, 1))
    poses[-1] += 0.3
    assert np.linalg.norm(follow(poses)[-1].velocity) < 0.4


def test_the_covariance_grows_with_doubt():
    sure, unsure = (follow([standing()], confidence)[0].covariance for confidence in (0.99, 0.5))
    assert 0.01**2 < np.linalg.eigvalsh(sure).min() < np.linalg.eigvalsh(unsure).min() / 4


def test_bones_settle_at_their_true_lengths_and_the_joints_gain_by_it():
    truth, noisy = walk()
    joints = joints_of(follow(noisy))[30:]
    assert lengths(joints).std(axis=0).max() < 0.004
    np.testing.assert_allclose(lengths(joints[-1]), lengths(truth[0]), atol=0.012)
    assert np.abs(joints - truth[30:]).mean() < 0.8 * np.abs(noisy - truth).mean()


def test_a_bone_is_learned_from_its_confident_twin_and_its_doubtful_end_gives_way():
    poses, confidence = np.tile(standing(), (30, 1, 1)), np.full(15, 0.95)
    poses[:, WRIST] += poses[:, WRIST] - poses[:, ELBOW]
    confidence[WRIST] = 0.1
    misses = np.linalg.norm(follow(poses, confidence)[-1].joints - standing(), axis=1)
    assert misses.max() < 0.025


def test_a_hidden_arm_goes_along_with_its_shoulder_whatever_is_guessed_of_it():
    truth = standing() + np.outer(TIMES, (1, 0, 0))[:, None]
    poses, confidence = truth.copy(), np.full((90, 15), 0.95)
    poses[30:, [ELBOW, WRIST]] += np.random.default_rng(0).normal(0, 0.15, (60, 2, 3))
    confidence[30:, [ELBOW, WRIST]] = 0.05
    misses = np.linalg.norm(joints_of(follow(poses, confidence)) - truth, axis=2)
    assert misses[30:, WRIST].mean() < 0.12  # half the guesses' error


def test_frames_are_continuous_through_an_arm_overhead_and_then_as_the_manual_says():
    circling = swung(np.r_[np.linspace(0, 166, 30), 166 + 8 * np.sin(np.arange(30))])
    circling[30:, [ELBOW, WRIST], 2] += 0.03 * np.cos(np.arange(30))[:, None]
    poses = np.concatenate([circling, circling[29::-1], [standing()] * 30])
    people = follow(poses)
    assert turns(people).max() < 25 and turns([described(pose) for pose in poses]).max() > 60
    assert turns([people[-1], described(people[-1].joints)]).max() < 0.5


def test_a_forearm_that_leaps_swings_over_in_a_few_frames():
    poses = swung([0] * 10 + [170] * 10, pivot=ELBOW)
    people = follow(poses)
    assert turns(people).max() < 90
    assert np.linalg.norm(people[15].joints[WRIST] - poses[-1, WRIST]) < 0.03


@pytest.mark.parametrize("yaw", [0.0, 90.0, 200.0])
@pytest.mark.parametrize("tilt", [(0, 0, 0), (90, 0, 0), (0, 0, 90), (0, 0, 180)])
def test_the_heading_is_level_also_bent_over_lying_or_upside_down_and_the_box_holds_all(yaw, tilt):
    about_up = Rotation.from_rotvec(np.radians(yaw) * UP)
    person = described((about_up * Rotation.from_rotvec(np.radians(tilt))).apply(standing()))
    assert person.heading == pytest.approx(about_up.apply((0, 0, -1)), abs=0.15)
    axes = Rotation.from_quat(person.box.orientation).as_matrix()
    np.testing.assert_allclose(axes[:, [0, 2]].T, [person.heading, UP], atol=1e-6)
    reach = np.abs((person.joints - person.box.centre) @ axes).max(axis=0)
    assert person.box.size / 2 - reach == pytest.approx([0.12] * 3)


def numbers(person):
    turned = Rotation.from_quat(np.vstack([person.orientations, person.box.orientation]))
    parts = person.joints, person.position, person.velocity, person.covariance, person.heading
    more = *person.box[:2], turned.as_matrix(), person.floor, *person.pointing[1:]
    return np.concatenate([np.ravel(part) for part in (*parts, *more)])


@given(seeds)
def test_a_person_who_is_moved_is_the_one_whom_that_frame_sees(seed):
    poses, matrix = swung([45] * 25) + TIMES[:25, None, None] * (0.1, 0, 0), any_frame(seed)
    poses[:, WRIST] = poses[:, ELBOW] + 0.9 * (poses[:, ELBOW] - poses[:, SHOULDER])
    here, there = follow(poses)[-1], follow(poses, placement=matrix)[-1]
    np.testing.assert_allclose(numbers(here.moved(matrix)), numbers(there), atol=1e-5)
    np.testing.assert_allclose(numbers(there.moved(inverse(matrix))), numbers(here), atol=1e-5)
    height = moved_plane(FLOOR, matrix) @ (*moved_points(here.position, matrix), 1)
    assert height == pytest.approx(1 - here.position[1])


@given(seeds, st.sampled_from(["body", "hand", "head"]))
def test_nothing_is_nan_for_any_skeleton_whose_joints_coincide_or_are_all_hidden(seed, name):
    skeleton, rng = (
        BODY.subset([name]) if name == "head" else load_skeleton(name),
        np.random.default_rng(seed),
    )
    shape = 4, len(skeleton.names)
    poses = rng.integers(0, 2, (*shape, 3)) * rng.integers(0, 2, 3) * 1.0
    people = follow(poses, rng.integers(0, 2, shape) * rng.integers(2), skeleton)
    count = rng.integers(1, 5)
    for one in (
        people[-1],
        smooth_people(TIMES[:count], [[p] for p in people[:count]], skeleton)[-1][0],
    ):
        parts = one.joints, one.position, one.velocity, one.covariance, *one.box
        assert all(np.isfinite(part).all() for part in parts)
        lengths = np.linalg.norm([*one.orientations, (*one.heading, 0)], axis=1)
        np.testing.assert_allclose(lengths, 1, atol=1e-5)


def test_a_person_of_joints_alone_has_a_position_and_a_box_and_pickles_small():
    person = Person(standing(), np.ones(15), np.zeros((15, 4)), 1)
    assert person.position == pytest.approx(described(standing()).position)
    assert person.box.size[2] == pytest.approx(np.ptp(standing()[:, 1]))
    assert len(pickle.dumps(follow([standing()])[0])) < 3000


def test_smoothing_both_ways_is_rigid_and_nearer_the_truth_from_the_first_frame():
    truth, live = walk()[0], follow(walk()[1])
    smooth = [person for (person,) in smooth_people(1.7e9 + TIMES, [[one] for one in live])]
    assert np.ptp(lengths(joints_of(smooth)), axis=0).max() < 1e-9
    errors = [np.abs(joints_of(people) - truth).mean() for people in (smooth, live)]
    assert errors[0] < 0.85 * errors[1]
    assert np.linalg.norm(smooth[0].velocity - (0.6, 0, -0.8)) < 0.25
    assert smooth[-1].posture == "standing" and (smooth[-1].floor == FLOOR).all()


def test_smoothing_keeps_everyone_in_their_order_and_draws_no_line_across_a_gap():
    first = follow([standing()] * 10)
    second = [replace(person, id=2, joints=person.joints + 1) for person in first]
    frames = [[a, b] for a, b in zip(second, first, strict=True)] + [[]]
    frames += [[replace(person, id=1)] for person in second]
    smooth = smooth_people(np.r_[TIMES[:11], 5 + TIMES[:10]], frames)
    assert [[p.id for p in people] for people in smooth] == [[p.id for p in f] for f in frames]
    np.testing.assert_allclose(joints_of(chain(*smooth)), joints_of(chain(*frames)), atol=0.003)
    with pytest.raises(ValueError, match="go back"):
        smooth_people([1, 0], frames[:2])
