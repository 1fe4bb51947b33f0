"""Following people over time."""

from dataclasses import replace

import numpy as np
import pytest
from frames import QVGA, errors, joint

from forestwalk_ros import PoseEstimator, Tracker
from forestwalk_ros.detection import search
from forestwalk_ros.detection.scene import Region
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room, walking
from forestwalk_ros.synthetic.raster import optical_axes
from forestwalk_ros.synthetic.rotations import Y, turn
from forestwalk_ros.tracking.filters import JointFilter


def play(tracker, scenes, rate=30, **room):
    """Per frame, the people and the true joints."""
    for frame, actors in enumerate(scenes):
        depth, truth = render_room(actors, QVGA, seed=frame, **room)
        yield tracker.update(depth, QVGA, frame / rate), truth


def smoothed(readings, rate=30, confidence=1.0):
    """One joint's x through the filter, from rest at 0."""
    joint_filter, places = JointFilter(np.zeros((1, 3)), 0.02), []
    for x in readings:
        joint_filter.update(np.array([[x, 0.0, 0]]), np.float32([confidence]), 1 / rate)
        places.append(joint_filter.joints[0, 0])
    return places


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


def test_an_id_lasts_through_a_second_behind_a_pillar():
    scenes = ([Actor(x, 3.6, 90, walking(x))] for x in np.arange(-1.6, 1.6, 1 / 15))
    frames = list(play(Tracker(), scenes, rate=15, boxes=[Box(0, 2.0, 0.68, 3.0, 0.1)]))
    assert sum(not people for people, _ in frames) >= 14 and ids_by_actor(frames) == [[1]]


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
        (3.0, QVGA, False),
        (20.0, QVGA, False),
        (10.1, replace(QVGA, fx=260.0), False),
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


def test_a_room_that_stays_as_it_was_is_searched_only_around_its_people(monkeypatch):
    regions, propose = [], search.propose
    monkeypatch.setattr(search, "propose", lambda *a: regions.append(a[1]) or propose(*a))
    scenes = ([Actor(x, 3.0, 90, walking(x))] for x in np.arange(-0.5, 0.5, 1 / 30))
    assert ids_by_actor(play(Tracker(), scenes)) == [[1]]
    assert len(regions) == 30 and 4 <= regions.count(Region()) <= 6


def test_the_first_frame_equals_detect_and_later_ones_jitter_less():
    estimator = PoseEstimator()
    images = [render_room([Actor(distance=3.2)], QVGA, seed=seed)[0] for seed in range(30)]
    tracker = Tracker(estimator)
    tracked = np.array([tracker.update(d, QVGA, i / 30)[0].joints for i, d in enumerate(images)])
    single = np.array([estimator.detect(depth, QVGA)[0].joints for depth in images])
    np.testing.assert_allclose(tracked[0], single[0], atol=1e-6)
    jitter = [np.linalg.norm(np.diff(one, axis=0), axis=2).mean() for one in (tracked, single)]
    assert jitter[0] < jitter[1] / 2


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_a_joint_at_a_metre_a_second_lags_by_less_than_a_frame(rate):
    places = np.maximum(np.arange(-10, 30), 0) / rate
    lags = places - smoothed(places, rate)
    assert max(np.abs(lags[10 + rate // 7 :])) < 1 / rate


def test_a_lone_leap_is_left_out_and_a_lasting_one_is_followed():
    places = smoothed([0, 0, 0.5, 0, 0, 0.5, 0.5, 0.5])
    assert places == pytest.approx([0, 0, 0, 0, 0, 0, 0.5, 0.5], abs=0.02)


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
