"""Posture, gestures and the primary person, mostly on true joints."""

from collections import namedtuple
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, Person, PoseEstimator, Tracker
from forestwalk_ros.core.errors import SettingError
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.people.poses import arm, leg, upright
from forestwalk_ros.synthetic.places.movements import bend, fall, sit_down
from forestwalk_ros.synthetic.places.studio import Studio
from forestwalk_ros.synthetic.rotations import X, Y, Z, turn
from forestwalk_ros.tracking.anatomy import Anatomy
from forestwalk_ros.tracking.description import Figure
from forestwalk_ros.tracking.observation import Observation
from forestwalk_ros.tracking.posture import POSTURES
from forestwalk_ros.tracking.primary import Primary

FLOOR, SURE = np.array([0.0, 1, 0, 0]), np.ones(15)
ADULT, CHILD = 0, 310
HANGING, RAISED, AHEAD = (10, 0, 10, 15), (150, 20, -70, 20), (55, 90, 0, 5)
LEGS = [j for j, name in enumerate(JOINTS) if name.endswith(("knee", "ankle"))]
# The lean of the trunk, the hips' and the knees' flexion, and the height above the floor.
STANCES = {
    "standing": [(0, 0, 3, 0), (30, 35, 10, 0), (0, 0, 3, 0.5)],
    "sitting": [(0, 88, 88, 0), (-25, 50, 40, 0), (20, 110, 85, 0), (-5, 85, 3, 0)],
    "crouching": [(35, 135, 130, 0), (35, 95, 95, 0), (0, 0, 100, 0)],
    "lying": [(-90, 0, 3, 0), (90, 0, 3, 0), (-90, 45, 90, 0), (-90, 0, 3, 0.55), (-90, 0, 85, 0)],
    "other": [(85, 90, 8, 0), (110, 120, 20, 0), (85, 85, 95, 0), (180, 0, 3, 0.2)],
}


@cache
def posed(lean=0, flex=0, knee=3, lift=0, left=HANGING, right=HANGING, body=ADULT):
    """Joints with y up, of someone who faces z."""
    legs = leg(*(np.full((1, 2), angle, float) for angle in (flex, 4, 8, knee)))
    pose = upright(arm(*np.array([left, right], float).T)[None], legs)
    pose = pose._replace(pelvis=turn(X, float(lean))[None])
    return next(load_bodies().figures(np.array([body]), pose)).standing(0, 0, 0).joints + lift * Y


anatomy_of, Reading = cache(Anatomy.of), namedtuple("Reading", "posture gestures pointing")


def read(joints, confidence=SURE, floor=FLOOR, skeleton=BODY, up=Y, figure=None, time=0.0):
    figure = figure or Figure(anatomy_of(skeleton))
    seen = Observation(np.zeros(3), np.array(up, float), floor=floor)
    figure.update(np.array(joints, float), np.array(confidence, np.float32), seen, time)
    person = figure.person(1, 1.0)
    return Reading(person.posture, person.gestures, person.pointing)


def watch(frames, rate=30, noise=0.0, up=Y, floor=FLOOR):
    figure, rng = Figure(anatomy_of(BODY)), np.random.default_rng(0)
    return [
        read(joints + rng.normal(0, noise, (15, 3)), SURE, floor, BODY, up, figure, number / rate)
        for number, joints in enumerate(frames)
    ]


def runs(values):
    return [value for value, _ in groupby(values)]


def doubting(*joints):
    return np.where(np.isin(np.arange(15), joints), 0.05, 1)


@pytest.mark.parametrize("body", [ADULT, CHILD])
@pytest.mark.parametrize("floor", [FLOOR, None], ids=["floor", "no floor"])
def test_each_stance_has_its_posture(body, floor):
    for posture, stances in STANCES.items():
        for stance in stances:
            assert read(posed(*stance, body=body), floor=floor).posture == posture, stance


@given(arrays(float, 3, elements=st.floats(-3, 3)), arrays(float, 3, elements=st.floats(-9, 9)))
def test_a_reading_follows_gravity_and_not_the_frame(vector, shift):
    rotation = Rotation.from_rotvec(vector).as_matrix()
    up = rotation @ Y
    for joints in (posed(0, 88, 88, right=AHEAD), posed(-90), posed(left=RAISED)):
        for floor in (np.r_[up, -up @ shift], None):
            moved = read(joints @ rotation.T + shift, floor=floor, up=up)
            plain = read(joints)
            assert moved[:2] == plain[:2]
            if plain.pointing and floor is not None:
                spot = rotation @ plain.pointing.on_floor + shift
                np.testing.assert_allclose(moved.pointing.on_floor, spot, atol=1e-6)


def test_with_hidden_legs_the_height_above_the_floor_decides():
    standing, sitting = posed(), posed(0, 88, 88)
    for true, guess, posture in ((standing, sitting, "standing"), (sitting, standing, "sitting")):
        joints = true.copy()
        joints[LEGS] = guess[LEGS] - guess[9] + true[9]
        joints[LEGS, 1] = np.maximum(joints[LEGS, 1], -0.1)
        assert read(joints, doubting(*LEGS)).posture == posture


def test_a_trunk_on_the_floor_lies_whatever_the_legs_seem_to_do():
    joints = posed(-90).copy()
    joints[LEGS] = joints[9] + posed()[9] - posed()[LEGS]  # straight up
    assert read(joints).posture == "lying"
    assert read(posed(0, 88, 88) / 4).posture == "lying"  # a heap, where no pose was found


def test_a_table_that_was_taken_for_the_floor_is_ignored():
    assert read(posed(), floor=FLOOR - (0, 0, 0, 0.75)).posture == "standing"


def test_feet_drawn_under_a_high_stool_are_no_crouch():
    assert read(posed(5, 80, 120, 0.35)).posture == "sitting"


def test_a_skeleton_gives_what_its_joints_can():
    def of(names, joints, floor=FLOOR):
        rows = [JOINTS.index(name) for name in JOINTS if name in names]
        return read(joints[rows], SURE[rows], floor, BODY.subset(names))[:2]

    upper, arms = JOINTS[:11], JOINTS[3:9]
    assert of(upper, posed(0, 88, 88, left=RAISED)) == ("sitting", ("left_hand_raised",))
    assert of(upper, posed()) == ("standing", ())
    assert of(upper, posed(), None) == ("other", ())
    assert of(arms, posed(right=RAISED)) == ("other", ("right_hand_raised",))
    assert of(arms[1::2], posed(right=RAISED)) == ("other", ("right_hand_raised",))
    hand = load_skeleton("hand")
    count = len(hand.names)
    assert read(np.eye(count, 3), np.ones(count), skeleton=hand) == ("other", (), None)


@given(arrays(float, (4, 15, 3), elements=st.sampled_from([0, 0.3, -1, 1e6])))
def test_any_joints_give_a_finite_reading(frames):
    for posture, _, ray in watch(frames, rate=2):
        assert posture in POSTURES
        assert ray is None or np.isfinite([ray.origin, ray.direction]).all()


@pytest.mark.parametrize("rate", [5, 30])
def test_a_glitch_changes_nothing_and_a_new_posture_shows_within_half_a_second(rate):
    glitch = [posed(-90, right=RAISED)] * (rate // 5)
    frames = [posed()] * rate + glitch + [posed()] * rate + [posed(0, 88, 88)] * (rate // 2 + 1)
    seen = runs(reading[:2] for reading in watch(frames, rate))
    assert seen == [("standing", ()), ("sitting", ())]


def test_nothing_flickers_at_a_threshold():
    lifts = [posed(right=(lift, 0, -90, 170 - lift)) for lift in range(30, 100, 2)]
    edge = next(joints for joints in lifts if read(joints).gestures)
    assert len(runs(r.gestures for r in watch([edge] * 150, noise=0.01))) <= 3
    dips = [posed(dip / 2, 1.5 * dip, 2 * dip) for dip in range(10, 60, 2)]
    edge = next(joints for joints in dips if read(joints).posture != "standing")
    assert len(runs(r.posture for r in watch([edge] * 150, noise=0.01)[5:])) <= 3


@pytest.mark.parametrize("movement", [fall, sit_down, bend])
def test_falls_end_as_lying_and_what_is_like_them_never_does(movement):
    for seed in range(6):
        act, end, _ = movement(np.random.default_rng(seed))
        studio = Studio([], [act], bodies=[(ADULT, CHILD)[seed % 2]], furniture=0)
        frames = [studio.joints(time)[0] for time in np.arange(0.4, end + 0.7, 0.1)]
        floor = np.r_[Z, 0] if seed < 3 else None
        seen = [reading.posture for reading in watch(frames, 10, 0.02, Z, floor)]
        assert seen[0] == "standing"
        assert seen[-1] == "lying" if movement is fall else "lying" not in seen


def test_real_people_stand_up_and_sit_down(shared):
    estimator, right = PoseEstimator(), []
    for path in sorted(shared.glob("data/utd_mhad/*_a2[45].npz")):
        tracker = Tracker(estimator)
        seen = [tracker.update(one.depth, one.camera, one.stamp) for one in Clip(path)]
        ends = ["sitting", "standing"][:: 1 if path.stem.endswith("24") else -1]
        for people, true in zip((seen[0], seen[-1]), ends, strict=True):
            right.append([person.posture for person in people] == [true])
    assert len(right) == 16 and sum(right) >= 15


@pytest.mark.parametrize("body", [ADULT, CHILD])
def test_a_raised_hand_is_up_seen_and_clear_of_the_head(body):
    assert read(posed(left=RAISED, body=body)).gestures == ("left_hand_raised",)
    both = posed(left=RAISED, right=RAISED, body=body)
    assert read(both).gestures == ("left_hand_raised", "right_hand_raised")
    assert read(posed(-90, left=RAISED, right=RAISED, body=body)).gestures == ()
    assert read(both, doubting(7)).gestures == read(both).gestures  # it has left the image
    assert read(both, doubting(5, 7)).gestures == ("right_hand_raised",)
    both = both.copy()
    both[7] = both[0] + (0.07, 0.05, 0)
    both[5] = both[7] - (0, 0.2, 0)
    assert read(both).gestures == ("right_hand_raised",)


def swinging(seconds, hertz=1.5, lift=80, heading=0, twist=-90, width=30):
    phases = 2 * np.pi * hertz * np.arange(15 * seconds) / 15
    return [posed(right=(lift, heading, twist, round(85 + width * np.sin(p)))) for p in phases]


def test_a_wave_takes_three_swings_and_ends_with_them():
    frames = swinging(2) + [posed(right=(80, 0, -90, 85))] * 15
    seen = ["waving" in reading.gestures for reading in watch(frames, 15, 0.01)]
    assert runs(seen) == [False, True, False] and 6 < seen.index(True) < 18
    assert watch([*swinging(2), *[posed()] * 5], 15)[-1].gestures == ()


@pytest.mark.parametrize(
    "unlike", [{"hertz": 0.3}, {"width": 4}, {"heading": 90, "twist": 0}, {"lift": 10, "twist": 90}]
)
def test_slow_small_forward_and_low_swings_are_no_wave(unlike):
    assert not any("waving" in reading.gestures for reading in watch(swinging(4, **unlike), 15))


def test_a_pointing_arm_meets_the_floor_along_its_ray():
    joints = posed(right=AHEAD)
    side, origin, direction, spot = read(joints).pointing
    shoulder, wrist = joints[[4, 8]]
    assert side == "right" and np.allclose(origin, wrist)
    np.testing.assert_allclose(direction * np.linalg.norm(wrist - shoulder), wrist - shoulder)
    np.testing.assert_allclose(np.cross(spot - shoulder, direction), 0, atol=1e-9)
    assert spot[1] == pytest.approx(0) and 1.5 < spot[2] < 2.6
    assert read(joints, floor=None).pointing.on_floor is None
    for level in (89, 100):
        assert read(posed(left=(level, 0, 0, 3))).pointing[::3] == ("left", None)


def test_arms_that_do_not_point():
    bent, level = (55, 90, 0, 80), (88, 0, 0, 5)
    for joints in (posed(), posed(right=bent), posed(left=level, right=level), posed(-90)):
        assert read(joints).pointing is None
    assert read(posed(right=AHEAD), doubting(8)).pointing is None
    assert read(posed(15, 100, 88, right=(50, 90, 0, 10))).pointing is None  # on the knee
    sweep = [posed(), *(posed(right=(70, heading, 0, 5)) for heading in range(0, 120, 6))]
    assert not any(reading.pointing for reading in watch(sweep))
    assert watch(sweep + sweep[-1:] * 20)[-1].pointing


def crowd(*ids, raising=None):
    nobody = Person(np.zeros((15, 3)), SURE, np.zeros((15, 4)))
    return [
        replace(nobody, id=who, gestures=("left_hand_raised",) * (who == raising)) for who in ids
    ]


def follow(primary, *frames):
    found = [(primary.update(people, stamp), primary.status) for stamp, people in frames]
    return [(person and person.id, status) for person, status in found]


def test_the_nearest_is_waited_for_and_lost_before_another_is_taken():
    frames = (0, []), (1, crowd(1, 2)), (2, crowd(2, 1)), (3, crowd(2)), (4, crowd(2, 1))
    assert follow(Primary(memory=2), *frames, (5, crowd(2)), (7, crowd(2)), (8, crowd(2))) == [
        *[(None, "waiting"), (1, "tracked"), (1, "tracked"), (None, "hidden"), (1, "tracked")],
        *[(None, "hidden"), (None, "lost"), (2, "tracked")],
    ]


def test_a_raised_hand_chooses_but_does_not_take_over():
    primary = Primary("raised_hand", memory=2)
    frames = (0, crowd(1, 2)), (1, crowd(1, 2, raising=2)), (2, crowd(1, 2, raising=1))
    assert follow(primary, *frames) == [(None, "waiting"), (2, "tracked"), (2, "tracked")]
    frames = (3, crowd(1, raising=1)), (5, crowd(1)), (6, crowd(1)), (7, crowd(1, raising=1))
    assert follow(primary, *frames) == [(None, "hidden"), *[(None, "lost")] * 2, (1, "tracked")]


def test_an_id_is_never_replaced_and_a_looping_bag_loses_it():
    frames = (5, crowd(1)), (6, crowd(1, 7)), (0, crowd(8)), (1, crowd(8, raising=8))
    seen = follow(Primary(primary_id=7), *frames)
    assert seen == [(None, "waiting"), (7, "tracked"), (None, "lost"), (None, "lost")]


def test_someone_is_lost_also_while_the_stamps_stand_still():
    assert follow(Primary(memory=1), (0, crowd(1)), *[(0, [])] * 40)[-1] == (None, "lost")


@pytest.mark.parametrize("bad", [{"primary": "tallest"}, {"primary_id": 0}, {"memory": -1}])
def test_a_bad_choice_is_refused_by_name(bad):
    with pytest.raises(SettingError, match=f"^{next(iter(bad))} must be"):
        Primary(**bad)
