"""Each rule of tracking, on observations alone."""

import numpy as np
import pytest
from frames import cut_out
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.tracking.clock import Clock
from forestwalk_ros.tracking.filters import JointFilter
from forestwalk_ros.tracking.track import Observation, Pose, Track
from forestwalk_ros.tracking.tracks import Tracks

SURE = np.ones(15, np.float32)


def seen(x=0.0, y=0.0, z=0.0, **more):
    return Observation(np.array([x, y, z]), np.array([0.0, 1, 0]), **more)


def pose(swapped=False, confidence=SURE, facing=1.0):
    """Somebody who faces -z."""
    joints = cut_out()[1].astype(float)
    return Pose(joints[BODY.mirrored] if swapped else joints, confidence, facing)


def ids(*frames):
    """Of the observations in the last of the frames, each (time, observation, ...)."""
    tracks = Tracks(BODY)
    for time, *observations in frames:
        found = []
        for one, track in zip(observations, tracks.associate(observations, time), strict=True):
            if track := track or tracks.begin(one, time):
                track.update(one, pose(), time)
            found.append(track and track.id)
    return found


def followed(poses, speed=0.0):
    """The track after poses at 30 Hz, of somebody who moves along z."""
    track = Track(1, BODY, np.zeros(3), 0.0)
    for frame, one in enumerate(poses):
        track.update(seen(z=speed * frame / 30), one, frame / 30)
    return track


def smoothed(readings, rate=30, confidence=1.0):
    """One joint's x through the filter, from rest at 0."""
    joint_filter, places = JointFilter(np.zeros((1, 3)), 0.02), []
    for x in readings:
        joint_filter.update(np.array([[x, 0.0, 0]]), np.float32([confidence]), 1 / rate)
        places.append(joint_filter.joints[0, 0])
    return places


@pytest.mark.parametrize(
    ("time", "then", "expected"),
    [
        (0.03, seen(0.4), 1),
        (0.03, seen(0.6), 2),
        (1.0, seen(1.0), 1),
        (1.6, seen(), 2),
        (0.03, seen(y=0.8), 1),
    ],
    ids=["in the gate", "past it", "which widens", "forgotten", "legs hidden"],
)
def test_who_is_the_same_person(time, then, expected):
    assert ids((0, seen()), (time, then)) == [expected]


def test_somebody_unseen_is_expected_to_have_walked_on_even_after_two_frames():
    assert ids((0, seen()), (0.1, seen(0.2)), (1.1, seen(2.0))) == [1]


def test_one_jolt_of_the_centre_is_no_walk():
    standing = [(frame / 30, seen()) for frame in range(20)]
    assert ids(*standing, (20 / 30, seen(0.1)), (1.6, seen())) == [1]


def test_ids_go_by_the_least_total_distance():
    assert ids((0, seen(0), seen(0.45)), (0.03, seen(0.25), seen(0.7))) == [1, 2]


def test_a_sure_body_gets_the_id_before_a_nearer_doubtful_one():
    assert ids((0, seen()), (0.03, seen(0.05, score=0.3), seen(-0.1))) == [None, 1]


def test_a_fresh_track_gets_a_body_before_an_old_one():
    assert ids((0, seen(0), seen(0.5)), (0.9, seen(0)), (1, seen(0.17))) == [1]


def test_a_piece_beside_somebody_is_nobody_unless_it_is_known_to_be():
    assert ids((0, seen(), seen(0.3))) == [1, None]
    assert ids((0, seen(), seen(0.3, is_distinct=True))) == [1, 2]


def test_only_confident_and_recent_joints_are_starts():
    confidence = np.float32([0.4, *[0.6] * 14])
    track = followed([pose(confidence=confidence)])
    assert np.isnan(track.expected_joints(0.1)[:, 0]).tolist() == [True] + [False] * 14
    assert track.expected_joints(0.3) is None


def test_after_a_gap_joints_start_afresh():
    moved = Pose(pose().joints + 0.01, SURE)
    assert (followed([pose()]).update(seen(), moved, 0.3) == moved.joints).all()


def test_in_turns_every_joint_goes_without_a_start_once_in_three_frames():
    starts = [followed([pose()] * count).expected_joints(0.1, True) for count in (1, 2, 3)]
    assert (np.isnan(starts).sum(axis=0) == 1).all()


def test_nobody_turns_round_between_two_frames():
    confidence = np.linspace(0.6, 1, 15, dtype=np.float32)
    track = followed([pose()] * 9 + [pose(True, confidence, facing=99.0)])
    assert track.is_turned and (track.confidence == confidence[BODY.mirrored]).all()
    np.testing.assert_allclose(track.expected_joints(0.35), pose(True).joints)


def test_a_certain_pose_overturns_a_young_facing_and_a_doubtful_one_does_not():
    assert followed([pose(), pose(True, facing=0.0)]).is_turned
    assert not followed([pose(), pose(True, facing=4.0)]).is_turned


def test_a_doubtful_pose_contradicts_less_and_still_outweighs_a_slow_drift():
    assert followed([pose()] * 9 + [pose(True, facing=1.0)] * 15).is_turned
    shrugs = [Pose(np.zeros((15, 3)), SURE, 0.0)] * 19  # which leave no facing behind
    assert not followed([*shrugs, pose(facing=0.0)], speed=0.43).is_turned


def test_a_certain_pose_wins_in_the_end_over_somebody_who_stands():
    assert not followed([pose()] * 9 + [pose(True, facing=4.0)] * 15).is_turned


def test_somebody_who_walks_goes_forward_once_their_velocity_has_settled():
    assert not followed([pose(facing=0.0)] * 5, speed=1.2).is_turned
    assert followed([pose(facing=0.0)] * 20, speed=1.2).is_turned
    assert not followed([pose(facing=0.0)] * 20, speed=0.3).is_turned


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_a_joint_at_a_metre_a_second_lags_by_less_than_a_frame(rate):
    places = np.maximum(np.arange(-10, 30), 0) / rate
    lags = places - smoothed(places, rate)
    assert max(np.abs(lags[10 + rate // 7 :])) < 1 / rate


def test_a_lone_leap_is_left_out_and_a_lasting_one_is_followed():
    places = smoothed([0, 0, 0.5, 0, 0, 0.5, 0.5, 0.5])
    assert places == pytest.approx([0, 0, 0, 0, 0, 0, 0.5, 0.5], abs=0.02)
    assert smoothed([0.5], rate=10)[0] > 0.45


def test_a_doubtful_reading_counts_less_and_leaps_sooner():
    assert smoothed([0.01], confidence=0.2)[0] < smoothed([0.01])[0] / 3
    assert smoothed([0.1], confidence=0.2)[0] == 0 < smoothed([0.1])[0]


def times(stamps):
    clock = Clock()
    return np.array([clock.advance(float(stamp)) for stamp in stamps])


@given(st.lists(st.floats(0.001, 100), max_size=30))
def test_sound_stamps_are_the_time(steps):
    stamps = 1.7e9 + np.cumsum(steps)
    assert (times(stamps) == stamps).all()


@given(st.lists(st.sampled_from([0, 0, -0.09, 0.001, 0.033, 1, 128]), max_size=60))
def test_time_always_advances(steps):
    assert (np.diff(times(np.cumsum(steps))) > 0).all()


def test_whole_seconds_tell_the_rate_and_a_gap_after_a_repeated_stamp_stays_one():
    steps = np.diff(times(np.arange(5, 60) // 15))
    assert steps[:24] == pytest.approx(1 / 30) and steps[25:] == pytest.approx(1 / 15)
    assert times([0, 0, 10])[-1] == 10
