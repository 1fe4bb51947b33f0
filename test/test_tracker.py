"""Following people over time."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from frames import QVGA, cut_out, errors, joint

from forestwalk_ros import PoseEstimator, Tracker
from forestwalk_ros.core.frame import Frame
from forestwalk_ros.detection import grid
from forestwalk_ros.detection import people as detector
from forestwalk_ros.synthetic.people.poses import arm, leg, upright
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room, walking
from forestwalk_ros.synthetic.raster import optical_axes
from forestwalk_ros.synthetic.rotations import Y, turn


def play(tracker, scenes, rate=30, start=0.0, **room):
    """Per frame, the people and the true joints."""
    for frame, actors in enumerate(scenes):
        depth, truth = render_room(actors, QVGA, seed=frame, **room)
        yield tracker.update(depth, QVGA, start + frame / rate), truth


def ids_by_actor(frames):
    ids = {}
    for people, truth in frames:
        for person in people:
            actor = np.linalg.norm(truth[:, 1] - person.joints[1], axis=1).argmin()
            ids.setdefault(actor, set()).add(person.id)
    return sorted(map(sorted, ids.values()))


def test_ids_last_through_a_crossing():
    steps = np.linspace(-1.2, 1.2, 40)
    scenes = ([Actor(x, 2.8, 90, walking(x)), Actor(-x, 3.4, -90, walking(x), 4)] for x in steps)
    assert ids_by_actor(play(Tracker(), scenes, rate=15)) == [[1], [2]]


@pytest.mark.parametrize(("body", "expected"), [(0, {1}), (310, {2})], ids=["the same", "a child"])
def test_an_id_lasts_through_four_seconds_behind_a_pillar_which_cost_few_searches(
    body, expected, monkeypatch
):
    tracker, room = Tracker(), {"boxes": [Box(0, 2.0, 0.68, 3.0, 0.1)]}

    def ids(places, start, body=0):
        scenes = [[Actor(x, 3.6, 90, walking(x), body)] for x in places]
        frames = list(play(tracker, scenes, 15, start, **room))
        return {person.id for people, _ in frames for person in people}

    assert ids(np.arange(-1.4, -0.1, 1 / 15), 0) == {1}
    searches, empty = counted_searches(monkeypatch), render_room([], QVGA, seed=0, **room)[0]
    assert not any(tracker.update(empty, QVGA, 1.3 + frame / 30) for frame in range(120))
    assert len(searches) < 30
    assert ids(np.arange(0.3, 1.4, 1 / 15), 5.3, body) == expected


def test_how_long_an_id_lasts_is_a_setting():
    tracker = Tracker(PoseEstimator(id_memory=60))
    assert [tracker.update(waving()[0], QVGA, stamp)[0].id for stamp in (0, 50, 120)] == [1, 1, 2]


def test_a_robot_that_drives_gets_the_walkers_own_velocity_and_heading():
    tracker, misses, inside, pose = Tracker(), [], [], np.eye(4)
    for frame in range(30):
        gone = frame / 30
        depth, (truth,) = render_room(
            [Actor(gone - 0.5, 4 - gone, 90, walking(gone))], QVGA, seed=frame
        )
        pose[2, 3] = gone
        (person,) = tracker.update(depth, QVGA, gone, camera_pose=pose)
        off = truth[9:11].mean(axis=0) - person.position
        inside.append(off @ np.linalg.solve(person.covariance, off) < 7.81)
        misses.append(np.linalg.norm(person.velocity[[0, 2]] - (1, 0)))
    assert np.median(misses[10:]) < 0.15 and np.mean(inside) >= 0.9
    assert person.heading[0] > 0.9 and person.floor == pytest.approx([0, -1, 0, 1], abs=0.03)


def test_single_images_give_a_whole_person_too():
    estimator, (body, truth) = PoseEstimator(), cut_out(QVGA, pose="right_arm_up", distance=3.0)
    (found,) = estimator.detect(render_room([Actor(0, 3.0, 0, "right_arm_up")], QVGA)[0], QVGA)
    for person in (found, estimator.locate(body, QVGA)):
        assert np.linalg.norm(person.position - truth[9:11].mean(axis=0)) < 0.08
        assert not person.velocity.any() and person.heading[2] < -0.9 and person.box.size[2] > 1.7
        assert (person.posture, person.gestures) == ("standing", ("right_hand_raised",))
        assert (person.floor is not None) == (person is found)


def test_ids_last_on_a_robot_that_turns():
    tracker, frames = Tracker(), []
    for frame in range(-3, 4):  # at 5 Hz, the one stands where the other stood in the last image
        heading, pose = turn(Y, np.degrees(frame / 5)), np.eye(4)
        spots = np.array([[-0.35, 0, -3.5], [0.35, 0, -3.5]]) @ heading
        depth, truth = render_room([Actor(x, -z) for x, _, z in spots], QVGA, seed=0)
        pose[:3, :3] = heading @ optical_axes().T
        frames.append((tracker.update(depth, QVGA, frame / 5, camera_pose=pose), truth))
    assert ids_by_actor(frames) == [[1], [2]]


@pytest.mark.parametrize(
    ("stamp", "camera", "same"),
    [
        (10.1, QVGA, True),
        (10.0, QVGA, True),
        (9.999, QVGA, True),
        (9.905, QVGA, True),
        (9.8, QVGA, False),
        (3.0, QVGA, False),
        (20.0, QVGA, False),
        (10.1, replace(QVGA, fx=262.9), True),
        (10.1, replace(QVGA, fx=260.0), False),
        (10.1, replace(QVGA, roll=5.0), False),
        (10.1, replace(QVGA, distortion=(0.1, 0, 0, 0)), False),
    ],
)
def test_a_jump_in_time_or_a_new_camera_resets_the_tracks(stamp, camera, same):
    tracker, depth = Tracker(), render_room([Actor()], QVGA)[0]
    (before,), (after,) = tracker.update(depth, QVGA, 10.0), tracker.update(depth, camera, stamp)
    assert (after.id == before.id) == same and np.isfinite(after.joints).all()


@pytest.mark.parametrize("newcomer", [Actor(1.3, 3.6, body=2), Actor(0.1, 3.5, body=2)])
def test_someone_who_appears_is_found_in_that_frame_and_someone_who_leaves_is_gone(newcomer):
    first = Actor(-0.5, 2.8)
    scenes = [[]] * 2 + [[first]] * 2 + [[first, newcomer]] * 2 + [[newcomer], []]
    frames = play(Tracker(), scenes, boxes=[Box(-1.3, 3.0, 0.55, 1.8, 0.4)])
    assert [len(people) for people, _ in frames] == list(map(len, scenes))


def test_someone_far_away_of_whom_little_shows_is_found_within_three_frames():
    room = {"wall": 9.0, "boxes": [Box(0, 6.0, 1.5, 1.0, 0.3)]}
    *_, (people, _) = play(Tracker(), [[]] * 6 + [[Actor(0, 7.0)]] * 3, **room)
    assert len(people) == 1


@pytest.mark.parametrize(("z", "step", "body"), [(5.5, 0.07, 1), (6.0, 0.05, 2), (4.4, 0.05, 30)])
def test_someone_who_walks_past_a_cupboard_leaves_no_body_on_it(z, step, body):
    scenes = [[Actor(step * (k - 4), z, 90, walking(step * k), body)] for k in range(16)]
    frames = play(Tracker(), scenes, boxes=[Box(0, z + 0.2, 0.5, 1.75, 0.3)], wall=z + 1)
    offs = [np.linalg.norm(p.joints[2] - truth[0, 2]) for people, truth in frames for p in people]
    assert len(offs) > 12 and max(offs) < 0.3


def test_editing_a_person_leaves_the_tracker_as_it_was():
    trackers = [Tracker(PoseEstimator(method="rfw")) for _ in range(2)]
    for frame, depth in enumerate(waving()[:3]):
        (edited,), (kept,) = (tracker.update(depth, QVGA, frame / 30) for tracker in trackers)
        assert (edited.joints == kept.joints).all()
        edited.confidence[:] = edited.joints[:] = edited.velocity[:] = 0


def test_a_room_that_stays_as_it_was_is_searched_only_around_its_people(monkeypatch):
    searches = counted_searches(monkeypatch)
    scenes = ([Actor(x, 3.0, 90, walking(x))] for x in np.arange(-0.5, 0.5, 1 / 30))
    assert ids_by_actor(play(Tracker(), scenes)) == [[1]]
    assert 4 <= len(searches) <= 6


def counted_searches(monkeypatch):
    searches, prepare = [], detector.scene_image
    monkeypatch.setattr(detector, "scene_image", lambda *a: searches.append(1) or prepare(*a))
    return searches


@pytest.mark.parametrize("arrival", [9, 10, 11])
def test_a_restless_room_is_searched_ten_times_a_second_which_finds_a_newcomer(
    arrival, monkeypatch
):
    tracker, searches, counts = Tracker(), counted_searches(monkeypatch), []
    for frame in range(arrival + 3):
        trolley = Box(-1.6 + 0.1 * frame, 4.5, 0.8, 1.2, 0.5)
        actors = [Actor(1.0, 3.0)] * (frame >= arrival)
        depth = render_room(actors, QVGA, boxes=[trolley], seed=frame)[0]
        counts.append(len(tracker.update(depth, QVGA, frame / 30)))
    assert counts[-1] == 1 and len(searches) <= 3 + len(counts) / 3


def test_someone_behind_a_door_is_found_as_it_opens():
    tracker, door = Tracker(), [Box(0, 2.0, 1.2, 2.2, 0.05)]
    frames = [render_room([Actor(0, 3.0)], QVGA, boxes=b, seed=0)[0] for b in (door, door, [])]
    assert [len(tracker.update(d, QVGA, n / 30)) for n, d in enumerate(frames)] == [0, 0, 1]


def test_the_first_frame_equals_detect_and_later_ones_jitter_less():
    estimator = PoseEstimator()
    images = [render_room([Actor(distance=3.2)], QVGA, seed=seed)[0] for seed in range(30)]
    tracker = Tracker(estimator)
    tracked = np.array([tracker.update(d, QVGA, i / 30)[0].joints for i, d in enumerate(images)])
    single = np.array([estimator.detect(depth, QVGA)[0].joints for depth in images])
    np.testing.assert_allclose(tracked[0], single[0], atol=1e-6)
    jitter = [np.linalg.norm(np.diff(one, axis=0), axis=2).mean() for one in (tracked, single)]
    assert jitter[0] < jitter[1] / 2


@pytest.mark.parametrize("method", [None, "gfw"])
def test_a_wrong_pose_is_left_behind(method):
    scenes = [[Actor(distance=3.0, pose="t_pose")]] * 5 + [[Actor(distance=3.0)]] * 12
    *_, ((person,), truth) = play(Tracker(PoseEstimator(method=method)), scenes)
    assert errors(person, truth[0]).max() < 0.15


def test_someone_who_walks_away_has_their_left_on_the_left():
    scenes = ([Actor(0, z, 180, walking(z))] for z in np.arange(2.4, 4.0, 1 / 30))
    frames = list(play(Tracker(), scenes))[20:]
    right = [joint(p, "left_shoulder")[0] < joint(p, "right_shoulder")[0] for (p,), _ in frames]
    assert np.mean(right) > 0.9


def test_someone_who_stops_after_backing_away_faces_the_camera_again():
    distances = [*np.arange(2.4, 3.4, 1 / 15), *[3.4] * 70]
    *_, ((person,), truth) = play(Tracker(), ([Actor(0, z)] for z in distances), rate=15)
    assert errors(person, truth[0]).mean() < 0.06


@pytest.mark.parametrize(
    "argument",
    [
        {"stamp": float("nan")},
        {"stamp": "now"},
        {"camera_pose": np.eye(3)},
        {"camera_pose": 2 * np.eye(4)},
    ],
)
def test_a_bad_stamp_or_pose_is_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        Tracker().update(np.zeros((240, 320), np.uint16), QVGA, **{"stamp": 0.0} | argument)


@cache
def waving():
    legs = leg(*np.zeros((4, 2)))[None]
    lifts = np.linspace(10, 150, 40)
    arms = [arm(np.full(2, lift), np.zeros(2), np.zeros(2), np.full(2, 10.0)) for lift in lifts]
    return [render_room([Actor(0, 3.0, 0, upright(one[None], legs))], QVGA)[0] for one in arms]


@pytest.mark.parametrize(
    "stamped",
    [lambda t: 0, lambda t: 5.0, lambda t: int(t + 0.7), lambda t: np.float32(1.7e9 + 63.5 + t)],
    ids=["zero", "constant", "whole seconds", "float32"],
)
def test_stamps_that_stand_still_give_what_true_ones_do(stamped):
    true, tracker, wrists = Tracker(), Tracker(), []
    for frame, depth in enumerate(waving()):
        (expected,) = true.update(depth, QVGA, frame / 30)
        (person,) = tracker.update(depth, QVGA, stamped(frame / 30))
        assert person.id == 1 and errors(person, expected.joints).max() < 0.01
        wrists.append(joint(person, "left_wrist"))
    assert np.linalg.norm(wrists[-1] - wrists[0]) > 0.7


def test_a_focal_length_that_jitters_keeps_the_id_and_the_grid():
    tracker, cameras = Tracker(), [replace(QVGA, fx=262.5 + 1e-4 * n) for n in range(10)]
    tracker.update(waving()[0], QVGA, 0)
    built = grid._grid.cache_info().misses
    for frame, camera in enumerate(cameras, 1):
        assert [person.id for person in tracker.update(waving()[0], camera, frame / 30)] == [1]
    assert grid._grid.cache_info().misses == built


def test_two_people_whom_a_mask_labels_stay_two_however_close():
    left, right = (cut_out(QVGA, x=x, distance=3.0, yaw=90.0)[0] for x in (-0.15, 0.15))
    depth, mask = np.where(left, left, right), np.where(left, 1, 2 * (right > 0))
    tracker = Tracker()
    for frame in range(3):
        assert {person.id for person in tracker.update(depth, QVGA, frame / 30, mask=mask)} == {
            1,
            2,
        }


def test_ids_outlast_a_refused_frame_and_another_estimator_but_not_a_reset_or_a_new_fixed_frame():
    tracker, depth = Tracker(), waving()[0]
    tracker.update(depth, QVGA, 10.0)
    with pytest.raises(ValueError, match="mask"):
        tracker.update(depth, QVGA, 0.0, mask=np.zeros(3))
    tracker.estimator = PoseEstimator(method="gfw")
    (person,) = tracker.update(depth, QVGA, 10.1)
    assert person.id == 1 and person.paths.shape[1] == 25
    assert tracker.update(depth, QVGA, 10.2, camera_pose=np.eye(4))[0].id == 2
    tracker.reset()
    assert tracker.update(depth, QVGA, 10.3, camera_pose=np.eye(4))[0].id == 3


def test_a_walk_starts_from_the_last_joints_and_a_third_of_them_afresh():
    tracker, depth = Tracker(PoseEstimator(method="gfw")), waving()[0]
    (first,), (second,) = (tracker.update(depth, QVGA, stamp) for stamp in (0, 0.03))
    kept = np.linalg.norm(second.paths[:, 0] - first.joints, axis=1) < 1e-4
    assert 8 <= kept.sum() <= 10


def test_a_result_holds_the_floor_and_no_more_than_the_most_people():
    camera = replace(QVGA, fx=210.0, fy=210.0, roll=90.0)
    depth, _ = render_room([Actor(-0.5, 3.0), Actor(0.5, 3.6)], camera, camera_height=1.3)
    result = PoseEstimator(max_people=1).pipeline.for_video().process(Frame(depth, camera))
    assert result.floor == pytest.approx([*camera.up, 1.3], abs=0.03) and len(result.people) == 1
