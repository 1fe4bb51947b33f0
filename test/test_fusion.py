"""Several cameras' people as one set."""

import pickle

import numpy as np
import pytest
from sightings import reported, walker

from forestwalk_ros import JOINTS, ForestwalkError, Fusion, Person
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.synthetic.places.studio import ring
from forestwalk_ros.synthetic.rotations import Z, turn

POSES = dict(zip("abc", (one.pose for one in ring(3)), strict=True))
A, B, C = POSES.values()
STANDING = walker(0.3, -0.2, 40)
WRIST = JOINTS.index("left_wrist")


def error(person, joints):
    return np.linalg.norm(person.joints - joints, axis=1).max()


def along_x(time, speed=1.2, y=0.0, body=0):
    return walker(speed * time - np.sign(speed) * 2, y, 180 * (speed < 0), abs(speed) * time, body)


def show(fusion, name, everyone, stamp, **how):
    people = [reported(joints, POSES[name], k, **how) for k, joints in enumerate(everyone, 1)]
    return fusion.update(name, people, POSES[name], stamp)


def test_two_cameras_with_opposite_ids_give_two_people():
    fusion, pair = Fusion(), [STANDING, walker(0.3, 0.3, 200, body=1)]
    for frame in range(5):
        first = show(fusion, "a", pair, frame / 30)
        second = show(fusion, "b", pair[::-1], frame / 30)
        for people in (first, second):
            assert [person.id for person in people] == [1, 2]
            assert max(map(error, people, pair)) < 0.005
    assert np.allclose(second[0].position, STANDING[9:11].mean(axis=0), atol=0.01)
    assert len(pickle.dumps(second[0])) < 5000


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_hidden_limb_comes_from_the_camera_that_sees_it(order):
    guess, doubts, fusion = STANDING.copy(), np.full(15, 0.9), Fusion()
    guess[WRIST, 2], doubts[WRIST] = guess[WRIST, 2] + 0.4, 0.2
    views = {"a": (guess, doubts), "b": (STANDING, 0.8)}
    for name in order:
        (person,) = show(fusion, name, [views[name][0]], 0.0, confidence=views[name][1])
    assert error(person, STANDING) < 0.01 and person.confidence[WRIST] > 0.75


def test_two_cameras_outvote_a_third_that_is_sure_and_wrong():
    wrong, fusion = STANDING.copy(), Fusion()
    wrong[WRIST, 2] += 0.5
    for name, joints in zip("abc", (wrong, STANDING, STANDING), strict=True):
        (person,) = show(fusion, name, [joints], 0.0)
    assert error(person, STANDING) < 0.03


@pytest.mark.parametrize("confused", "abc")
def test_left_and_right_follow_the_majority(confused):
    fusion = Fusion()
    for name in "abc":
        sure = 0.85 if name == confused else 0.8
        people = show(fusion, name, [STANDING], 0.0, is_swapped=name == confused, confidence=sure)
    assert error(*people, STANDING) < 0.005


def test_a_later_view_of_the_same_moment_changes_no_id():
    fusion, other = Fusion(), walker(-1.5, 1.0)
    show(fusion, "a", [], 0.0)
    (first,) = show(fusion, "b", [STANDING], 0.03)
    people = show(fusion, "a", [other], 0.03)
    assert [error(p, STANDING) < 0.01 for p in people if p.id == first.id] == [True]


def test_a_double_that_heals_leaves_the_first_id():
    fusion, ids = Fusion(), []
    for frame in range(30):
        show(fusion, "a", [STANDING], frame / 30, confidence=0.5)
        off = STANDING + np.array([max(0.9 - 0.03 * frame, 0.2), 0, 0])
        ids.append([person.id for person in show(fusion, "b", [off] * (frame > 2), frame / 30)])
    assert ids[5] == [1, 2] and ids[-1] == [1]


def test_two_people_side_by_side_stay_two_when_each_camera_sees_one():
    fusion, pair = Fusion(), [STANDING, STANDING + np.array([0.42, 0, 0])]
    for frame in range(10):
        for number, name in enumerate("ab"):
            seen = [reported(joints, POSES[name], k) for k, joints in enumerate(pair)]
            seen = seen if frame < 3 else [seen[number]]
            people = fusion.update(name, seen, POSES[name], frame / 30)
    assert len(people) == 2 and max(map(error, people, pair)) < 0.005


def test_a_huddle_is_matched_pair_by_pair():
    fusion, huddle = Fusion(), [walker(k % 5 * 0.35, k // 5 * 0.35) for k in range(25)]
    show(fusion, "a", huddle, 0.0)
    people = show(fusion, "b", huddle[::-1], 0.0)
    assert len(people) == 25 and max(map(error, people, huddle)) < 0.005


def test_all_cameras_up_to_the_limit_see_one_person():
    fusion = Fusion()
    for name in range(64):
        people = fusion.update(str(name), [reported(STANDING, A)], A, 0.0)
    assert len(people) == 1


def test_a_far_origin_changes_nothing():
    far, found = np.eye(4), []
    far[:3, 3] = 5e5, 4e6, 300
    for shift in (np.eye(4), far):
        found += Fusion().update("a", [reported(STANDING, A, floor=A[2])], shift @ A, 0.0)
    assert error(found[1], found[0].joints + far[:3, 3]) < 1e-3
    assert np.allclose(found[0].covariance, found[1].covariance)
    assert [person.posture for person in found] == ["standing"] * 2


def test_cameras_past_the_limit_wait_for_others_to_stop():
    fusion = Fusion()
    for number in range(64):
        fusion.update(str(number), [], A, 0.0)
    with pytest.raises(ForestwalkError, match="limit of 64"):
        show(fusion, "a", [STANDING], 0.0)
    fusion.update("0", [], A, 0.9)
    assert len(show(fusion, "a", [STANDING], 0.9)) == 1


@pytest.mark.parametrize("gap", [-0.5, 0.0, 1.0])
def test_a_walker_is_handed_over(gap):
    fusion, ids = Fusion(), set()
    for time in np.arange(0, 3.4, 1 / 15):
        x = (joints := along_x(time))[9:11, 0].mean()
        show(fusion, "a", [joints] * int(x < -gap / 2), time)
        people = show(fusion, "b", [joints] * int(x > gap / 2), time)
        assert len(people) <= int(abs(x) > gap / 2)
        ids |= {person.id for person in people}
    assert ids == {1} and len(people) == 1


def test_rates_delays_clocks_and_order_do_not_matter():
    rng, messages, fusion = np.random.default_rng(0), [], Fusion()
    for name, rate, delay, clock in (("a", 30, 0, 0), ("b", 15, 0.3, 0.025), ("c", 6, 0, -0.025)):
        for time in np.arange(rng.uniform(0, 0.03), 3.2, 1 / rate):
            messages.append((time + delay + rng.uniform(0, 0.08), name, time, time + clock))
    for _, name, time, stamp in sorted(messages):
        pair = [along_x(time), along_x(time, -1.0, 0.55, body=1)]
        people = show(fusion, name, pair, 1.7e9 + stamp)
        truth = [along_x(now := fusion.now - 1.7e9), along_x(now, -1.0, 0.55, body=1)]
        assert [person.id for person in people] == [1, 2]
        for person, joints in zip(people, truth, strict=True):
            assert np.linalg.norm(person.joints - joints, axis=1).mean() < 0.08
    assert people[0].velocity == pytest.approx([1.2, 0, 0], abs=0.2) and not fusion.misplaced()


@pytest.mark.parametrize(("rate", "delay"), [(2, 0), (30, 0.5)])
def test_someone_whom_only_a_slow_or_late_camera_sees_does_not_flicker(rate, delay):
    fusion, counts = Fusion(), set()
    for frame in range(60):
        if frame % (30 // rate) == 0:
            show(fusion, "b", [STANDING], frame / 30 - delay * (frame > 0))
        counts.add(len(show(fusion, "a", [], frame / 30)))
    assert counts == {1}


def test_a_camera_stops_and_comes_back_with_other_ids():
    fusion, other = Fusion(), walker(-1.5, 1.0, body=1)
    for frame in range(45):
        if not 10 <= frame < 30:
            show(fusion, "b", [STANDING, other][:: 1 if frame < 10 else -1], frame / 30)
        people = show(fusion, "a", [STANDING], frame / 30)
        assert people[0].id == 1 and error(people[0], STANDING) < 0.01
        assert len(people) == 1 or not 18 < frame < 30
    assert [person.id for person in people] == [1, 2]
    assert fusion.people(60.0) == [] and len(fusion.people()) == 2


@pytest.mark.parametrize("offset", [-1000.0, 1000.0])
def test_a_camera_on_another_clock_holds_up_nobody(offset):
    fusion, ids = Fusion(), []
    for frame in range(40):
        for name in "abc":
            people = show(fusion, name, [STANDING], frame / 30 + offset * (name == "b"))
        ids.append([person.id for person in people])
    assert len(ids[3]) == 1 and ids[3:] == [ids[3]] * 37
    assert fusion.out_of_step() == ["b"] and fusion.now == 39 / 30


@pytest.mark.parametrize("again", ["ab", "a"])
def test_a_recording_starts_again(again):
    fusion, other = Fusion(), walker(-1.5, 1.0)
    for name in "ab":
        show(fusion, name, [STANDING], 50.0)
    for frame in range(18):
        for name in again:
            people = show(fusion, name, [other], frame / 30)
    assert [person.id for person in people] == [2] and error(*people, other) < 0.01


@pytest.mark.parametrize(("degrees", "named"), [(0, []), (6, ["b"]), (25, ["b"])])
def test_a_camera_that_was_turned_is_named(degrees, named):
    rng, fusion, bumped = np.random.default_rng(0), Fusion(), B.copy()
    bumped[:3, :3] = turn(Z, degrees) @ B[:3, :3]
    for time in np.arange(0, 6, 0.1):
        joints = walker(np.cos(time) / 2, np.sin(time) / 2, np.degrees(time) + 90, time / 2)
        for name, pose in POSES.items():
            true_pose = bumped if name == "b" and time > 2 else pose
            seen = reported(joints + rng.normal(0, 0.03, (15, 3)), true_pose)
            people = fusion.update(name, [seen], pose, time)
    metres = fusion.disagreement()
    assert fusion.misplaced() == named and max(metres["a"], metres["c"]) < 0.04
    assert metres["b"] == pytest.approx(3.2 * np.radians(degrees), rel=0.25, abs=0.04)
    assert min(np.linalg.norm((p.joints - joints).mean(axis=0)) for p in people) < 0.04


def test_cameras_that_see_different_people_do_not_disagree():
    fusion, behind_b = Fusion(), STANDING - STANDING.mean(axis=0) * (1, 1, 0) + B[:3, 3] * (1, 1, 0)
    for time in np.arange(0, 3, 0.1):
        show(fusion, "a", [behind_b], time)
        assert len(show(fusion, "b", [behind_b - B[:3, 3] * (0.7, 0.7, 0)], time)) == 2
    assert fusion.disagreement() == {}


def test_the_floor_is_found_in_any_fixed_frame():
    fusion, to_fixed = Fusion(), np.linalg.inv(C)
    (person,) = fusion.update("a", [reported(STANDING, A, floor=A[2])], to_fixed @ A, 0.0)
    assert (
        np.allclose(person.floor, C[2]) and error(person, moved_points(STANDING, to_fixed)) < 0.01
    )


@pytest.mark.parametrize(
    ("people", "pose", "stamp", "cause"),
    [
        ([], 2 * A, 0.0, "no scale"),
        ([], None, 0.0, "4x4"),
        ([], A, np.nan, "stamp"),
        ([reported(STANDING * np.nan, A)], A, 0.0, "joints must be finite"),
        ([Person(np.ones((21, 3)), np.ones(21), np.ones((21, 4)))], A, 0.0, "same skeleton"),
        ([reported(STANDING, A)] * 257, A, 0.0, "up to 256"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(people, pose, stamp, cause):
    fusion = Fusion()
    show(fusion, "a", [STANDING], 0.0)
    with pytest.raises(ForestwalkError, match=cause):
        fusion.update("a", people, pose, stamp)
    assert error(*fusion.people(), STANDING) < 0.005
