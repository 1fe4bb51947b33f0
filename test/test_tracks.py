"""Each rule of tracking, on observations alone."""

import pickle

import numpy as np
import pytest
from frames import cut_out
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros.core.skeleton import BODY, Joint, Skeleton
from forestwalk_ros.tracking.anatomy import Anatomy
from forestwalk_ros.tracking.clock import Clock
from forestwalk_ros.tracking.filters import JOINT_MEMORY, filter_joints
from forestwalk_ros.tracking.observation import Observation, Pose
from forestwalk_ros.tracking.track import Track
from forestwalk_ros.tracking.tracks import Tracks

SURE, UP = np.ones(15, np.float32), np.array([0.0, -1, 0])
FLOOR = np.array([*UP, 1.0])


def seen(x=0.0, y=0.0, z=0.0, **more):
    return Observation(np.array([x, y, z], float), UP, **more)


def pose(swapped=False, confidence=SURE, facing=1.0):
    """Somebody who faces -z."""
    joints = cut_out()[1].astype(float)
    return Pose(joints[BODY.mirrored] if swapped else joints, confidence, facing)


def sized(share, confidence=1.0):
    """A pose of another size, on the floor."""
    return Pose((pose().joints + UP) * share - UP, SURE * confidence)


def ids(*frames, memory=None, rate=None):
    """Of the observations in the last of the frames, each (time, observation, ...). An observation
    may come as a list with its pose. At `rate`, empty frames fill the gaps."""
    tracks, before = Tracks(BODY, memory), frames[0][0]
    for time, *sights in frames:
        for between in np.arange(before, time - 1e-6, 1 / rate)[1:] if rate else ():
            tracks.associate([], between)
        sights, found = [one if isinstance(one, list) else [one, pose()] for one in sights], []
        matches, before = tracks.associate([one for one, _ in sights], time), time
        for (one, its), track in zip(sights, matches, strict=True):
            if track := track or tracks.begin(one, time):
                tracks.update(track, one, its._replace(joints=its.joints + one.centre), time)
            found.append(track and track.id)
    return found


def followed(poses, speed=0.0):
    """The track after poses at 30 Hz, of somebody who moves along z."""
    track = Track(1, Anatomy.of(BODY), seen(), 0.0)
    for frame, one in enumerate(poses):
        here = seen(z=speed * frame / 30)
        track.update(here, one._replace(joints=one.joints + here.centre), frame / 30)
    return track


def smoothed(readings, rate=30, confidence=1.0):
    """One joint's x through the filter, from rest at 0."""
    dot = Anatomy.of(Skeleton("dot", (Joint("dot"),), BODY.size))
    joint, memory, places = np.zeros((1, 3)), np.zeros((JOINT_MEMORY, 3)), []
    for x in readings:
        seen = np.array([[x, 0.0, 0]]), np.float32([confidence]), (0.0, 0.0, 0.0)
        filter_joints(joint, memory, *seen, dot.plan, 1 / rate, dot.unit)
        places.append(joint[0, 0])
    return places


@pytest.mark.parametrize(
    ("time", "then", "expected"),
    [
        (0.03, seen(0.4), 1),
        (0.03, seen(0.6), 2),
        (1.0, seen(1.0), 1),
        (10.1, seen(), 2),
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
    assert ids((0, seen(0), seen(0.5)), (0.26, seen(0)), (0.29, seen(0.21))) == [1]


def test_a_piece_beside_somebody_is_nobody_unless_it_is_known_to_be():
    assert ids((0, seen(), seen(0.3))) == [1, None]
    assert ids((0, seen(), seen(0.3, is_distinct=True))) == [1, 2]


def stay(start, x=0.0, speed=0.0, body=None, frames=30, **more):
    """Frames at 30 Hz of somebody who ends at x."""
    places = x + speed * np.arange(1 - frames, 1) / 30
    return [(start + k / 30, [seen(at, **more), body or pose()]) for k, at in enumerate(places)]


@pytest.mark.parametrize(
    ("speed", "unseen", "x", "expected"),
    [
        (1.0, 4, 0.9, 1),
        (1.0, 4, -0.2, 1),
        (1.0, 4, 4.0, 1),
        (1.0, 4, 2.0, 1),
        (1.0, 4, -2.0, 2),
        (0.0, 4, 2.0, 2),
        (0.0, 0.4, 0.9, 2),
        (0.0, 9, 0.3, 1),
        (0.0, 11, 0.0, 2),
    ],
    ids=["pillar", "back", "walked on", "paused", "behind", "afar", "too soon", "long", "too long"],
)
def test_an_id_lasts_where_its_owner_can_be(speed, unseen, x, expected):
    assert ids(*stay(0, speed=speed), *stay(1 + unseen, x), rate=30) == [expected]


def test_how_long_an_id_lasts_is_a_setting():
    assert ids(*stay(0), *stay(4), memory=2, rate=30) == [2]
    assert ids(*stay(0), *stay(50), memory=60, rate=30) == [1]


@pytest.mark.parametrize(
    ("share", "floor", "expected"),
    [(1.02, FLOOR, 1), (0.963, None, 1), (0.963, FLOOR, 2), (0.9, None, 2), (1.1, None, 2)],
)
def test_a_stranger_in_the_same_place_is_told_by_bones_and_height(share, floor, expected):
    frames = *stay(0, floor=floor), *stay(5, body=sized(share), floor=floor)
    assert ids(*frames, rate=30) == [expected]


def test_of_two_who_hid_in_one_place_each_gets_their_own_id():
    hiding = *stay(0), *stay(2, body=sized(0.85))
    assert ids(*hiding, *stay(6), rate=30) == [1]
    assert ids(*hiding, *stay(6), *stay(8, body=sized(0.85)), rate=30) == [2]


def test_somebody_half_hidden_gets_no_id_until_it_is_clear_or_half_a_second_has_passed():
    glimpse = stay(5, body=sized(0.8, confidence=0.05), frames=3)
    assert ids(*stay(0), *glimpse, rate=30) == [0]
    assert ids(*stay(0), *glimpse, *stay(5.1, frames=2), rate=30) == [1]
    assert ids(*stay(0), *glimpse, *stay(5.1, body=sized(0.8), frames=2), rate=30) == [2]
    assert ids(*stay(0), *stay(5, body=sized(1, 0.05), frames=17), rate=30) == [1]
    assert ids(*stay(0), glimpse[0]) == [1]  # frames too far apart to wait for the next


def test_one_wrong_pose_makes_nobody_a_stranger_and_neither_does_a_false_floor():
    assert ids(*stay(0), *stay(5, body=sized(0.9), frames=1), *stay(5.03), rate=30) == [1]
    assert ids(*stay(0, floor=FLOOR), *stay(5, floor=FLOOR * (1, 1, 1, 1.11)), rate=30) == [1]


def test_somebody_who_may_be_either_of_two_gets_a_new_id():
    twins = [(frame / 30, seen(-0.3), seen(0.3)) for frame in range(30)]
    assert ids(*twins, *stay(5), rate=30) == [3]


@pytest.mark.parametrize(("share", "x"), [(1.037, 0.5), (1.06, 0.9)])
def test_a_slightly_better_build_takes_no_id_from_one_whose_place_fits_better(share, x):
    two = [(frame / 30, [seen(), sized(share)], seen(x)) for frame in range(30)]
    assert ids(*two, *stay(5), rate=30) == [3]


def test_a_copy_of_the_tracks_goes_its_own_way():
    tracks = Tracks(BODY)
    tracks.associate([], 0.0)
    tracks.update(tracks.begin(seen(), 0.0), seen(), pose(), 0.0)
    people = []
    for one in (tracks.copy(), tracks.copy(), tracks):
        (track,) = one.associate([seen()], 0.03)
        one.update(track, seen(), sized(1.1), 0.03)
        people.append(pickle.dumps(track.person()))
    assert len(set(people)) == 1


def test_only_confident_and_recent_joints_are_starts():
    confidence = np.float32([0.4, *[0.6] * 14])
    track = followed([pose(confidence=confidence)])
    assert np.isnan(track.expected_joints(0.1)[:, 0]).tolist() == [True] + [False] * 14
    assert track.expected_joints(0.3) is None


def test_after_a_gap_joints_start_afresh():
    moved = Pose(pose().joints + 0.01, SURE)
    (track := followed([pose()])).update(seen(), moved, 0.3)
    np.testing.assert_allclose(track.joints, moved.joints, atol=1e-3)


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
    shrugs = [Pose(pose().joints[[2] * 15], SURE, 0.0)] * 19  # which leave no facing behind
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


def test_a_runners_doubtful_limbs_do_not_trail():
    is_limb = [name.endswith(("elbow", "wrist", "knee", "ankle")) for name in BODY.names]
    runner = pose(confidence=np.where(is_limb, np.float32(0.4), SURE), facing=np.inf)
    track = followed([runner] * 61, speed=2.0)
    assert np.abs(track.joints - runner.joints - (0, 0, 4)).max() < 0.02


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


def test_time_goes_on_after_a_jump_back():
    assert times([100, 101, 7, 7.5]) == pytest.approx([100, 101, 101.033, 101.533], abs=0.001)


def test_whole_seconds_tell_the_rate_and_a_gap_after_a_repeated_stamp_stays_one():
    steps = np.diff(times(np.arange(5, 60) // 15))
    assert steps[:24] == pytest.approx(1 / 30) and steps[25:] == pytest.approx(1 / 15)
    assert times([0, 0, 10])[-1] == 10
