"""Finding people in a scene."""

from dataclasses import replace

import numpy as np
import pytest
from frames import QVGA, VGA, cut_out, errors
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from forestwalk_ros import Camera, PoseEstimator, id_mask
from forestwalk_ros.core.frame import Frame
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.detection.detector import MaskDetector
from forestwalk_ros.detection.finder import DETECTORS, find_bodies
from forestwalk_ros.detection.rough import Rough
from forestwalk_ros.detection.scene import Scene, survey
from forestwalk_ros.detection.segments import connect, gap
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.people.poses import arm, leg, upright
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room
from forestwalk_ros.synthetic.raster import optical_axes
from forestwalk_ros.synthetic.rotations import X, turn

FURNITURE = [Box(0.5, 1.2, 0.3, 0.6, 0.3), Box(-1.3, 3.0, 0.55, 1.8, 0.4)]


@pytest.fixture(scope="module")
def estimator():
    return PoseEstimator()


def test_several_people_come_nearest_first(estimator):
    actors = [Actor(-1.2, 4.0, body=1), Actor(0.0, 2.6, body=2), Actor(1.2, 3.3, body=3)]
    depth, truth = render_room(actors, VGA, seed=0)
    people = estimator.detect(depth, VGA)
    assert [person.id for person in people] == [1, 2, 3]
    assert max(errors(p, t).mean() for p, t in zip(people, truth[[1, 2, 0]], strict=True)) < 0.06
    assert len(PoseEstimator(max_people=2).detect(depth, VGA)) == 2
    (within,) = PoseEstimator(min_depth=2.9, max_depth=3.7).detect(depth, VGA)
    assert errors(within, truth[2]).mean() < 0.06


def test_furniture_gets_no_skeleton(estimator):
    depth, truth = render_room([Actor()], VGA, boxes=FURNITURE, seed=0)
    (person,) = estimator.detect(depth, VGA)
    assert errors(person, truth[0]).mean() < 0.06
    assert estimator.detect(render_room([], VGA, boxes=FURNITURE, seed=0)[0], VGA) == []


@pytest.mark.parametrize(
    ("actors", "room"),
    [
        ([Actor(-0.26, 3.0), Actor(0.26, 3.0, body=5)], {}),
        ([Actor(0, 3.0)], {"wall": 3.2}),
        ([Actor(0, 3.0)], {"boxes": [Box(0.7, 2.8, 0.8, 1.0, 0.5)]}),
        ([Actor(0, 3.0)], {"floor": False}),
        ([Actor(0, 3.0)], {"camera_height": 2.4, "pitch": 27.0}),
        ([Actor(0, 3.0)], {"camera_height": 0.3, "pitch": -11.0}),
    ],
    ids=["shoulder to shoulder", "at a wall", "at a cabinet", "no floor", "high", "low"],
)
def test_people_are_parted_from_what_they_touch(estimator, actors, room):
    depth, truth = render_room(actors, VGA, seed=0, **room)
    people = sorted(estimator.detect(depth, VGA), key=lambda person: person.joints[2, 0])
    assert max(errors(p, t).mean() for p, t in zip(people, truth, strict=True)) < 0.08


def test_someone_bent_double_is_one_body_with_their_head_and_arms(estimator):
    arms = arm(np.full(2, 100.0), np.full(2, 90.0), np.zeros(2), np.full(2, 5.0))
    legs = leg(np.array([100.0, 50.0]), np.full(2, 3.0), np.zeros(2), np.array([40.0, 10.0]))
    bent = upright(arms[None], legs[None])._replace(pelvis=turn(X, np.array([75.0])))
    depth, truth = render_room([Actor(0, 3.0, 80, bent)], VGA, seed=0)
    (person,) = estimator.detect(depth, VGA)
    assert errors(person, truth[0])[0] < 0.1 and np.median(errors(person, truth[0])) < 0.08


def test_the_mask_has_the_whole_body_with_its_feet_and_no_floor(estimator):
    depth, _ = render_room([Actor(distance=3.0, pose="t_pose")], VGA)
    body = depth != render_room([], VGA)[0]
    mask = id_mask(estimator.detect(depth, VGA), depth) == 1
    feet = np.s_[np.flatnonzero(body.any(axis=1))[-1] - 18 :]
    assert mask[body].mean() > 0.92 and body[mask].mean() > 0.98
    assert mask[feet][body[feet]].mean() > 0.6


@pytest.mark.parametrize("roll", [90.0, 180.0, -90.0, 40.0])
def test_gravity_comes_from_up_as_it_does_from_roll(estimator, roll):
    rolled = replace(VGA, fx=420.0, fy=420.0, roll=roll)
    depth, truth = render_room([Actor(distance=3.0)], rolled, seed=0)
    (person,) = estimator.detect(depth, replace(rolled, roll=0), up=9.8 * rolled.up)
    assert errors(person, truth[0]).mean() < 0.06


@pytest.mark.parametrize("roll", [35.0, -45.0])
def test_gravity_comes_from_the_floor(estimator, roll):
    rolled = replace(VGA, fx=420.0, fy=420.0, roll=roll)
    depth, truth = render_room([Actor(distance=3.0)], rolled, seed=0)
    (person,) = estimator.detect(depth, replace(rolled, roll=0))
    assert errors(person, truth[0]).mean() < 0.06


def test_a_mask_replaces_the_search(estimator):
    actors = [Actor(-0.7, 2.6), Actor(0.7, 3.4)]
    depth, truth = render_room(actors, VGA)
    near, far = (depth == render_room([actor], VGA, floor=False, wall=None)[0] for actor in actors)
    for mask in (near * 7 + far * 3, near | far, (near | far).astype(np.uint8) * 255):
        people = estimator.detect(depth, VGA, mask=mask)
        assert max(errors(p, t).mean() for p, t in zip(people, truth, strict=True)) < 0.06
    assert len(estimator.detect(depth, VGA, mask=far)) == 1
    assert estimator.detect(depth, VGA, mask=near & far) == []


def masked(depth, mask, camera=QVGA):
    return MaskDetector(BODY).find(survey(Frame(depth, camera, mask=mask), with_floor=False))


@pytest.mark.parametrize(("step", "bodies"), [(250, 1), (900, 2)])
def test_a_mask_of_one_value_is_split_at_large_steps_only(step, bodies):
    depth = np.zeros((240, 320), np.uint16)
    depth[60:180, 120:160], depth[60:180, 160:200] = 2500, 2500 + step
    assert len(masked(depth, depth > 0)) == bodies


@pytest.mark.parametrize(("columns", "bodies"), [(10, 0), (11, 1)])
def test_a_speck_of_10_cm_in_a_mask_is_nobody(columns, bodies):
    depth = np.zeros((65, 65), np.uint16)
    depth[30:36, 30 : 30 + columns] = 2500
    assert len(masked(depth, depth > 0, Camera(65, 65, 192, 192, 32, 32))) == bodies


def test_of_too_many_labels_the_largest_count():
    labels = np.arange(240)[:, None] // 24 * 10 + np.arange(320) // 32 + 1
    bodies = masked((2000 + 10 * labels).astype(np.uint16), labels)
    assert len(bodies) == 64 and min(body.cells.max() for body in bodies) > 2200


def test_the_nearest_thing_is_no_speck_and_ends_where_the_skeleton_does():
    hand, depth = load_skeleton("hand"), np.zeros((240, 320), np.uint16)
    depth[100:130, 100:] = np.linspace(500, 900, 220)  # an arm
    depth[140:170, 100:130] = 560  # beside it
    depth[20:26, 20:26] = 300
    (body,) = find_bodies(depth, QVGA, hand)
    own = depth[body.cut_out(depth) > 0]
    assert own.min() == 500 and 600 < own.max() < 500 + 600 * hand.size
    assert not body.cut_out(depth)[140:].any()


def test_a_registered_detectors_score_and_rough_pose_come_through(monkeypatch):
    depth, truth = cut_out()

    rough = Rough(np.vstack([truth, truth]).astype(float), np.ones((15, 3), np.float32))

    class Hinting(MaskDetector):
        def find(self, scene, last=None):
            return [body._replace(score=0.8, rough=rough) for body in super().find(scene)]

    monkeypatch.setitem(DETECTORS, "mask", Hinting)
    guided, plain = (
        PoseEstimator(**settings).detect(depth, VGA, mask=depth > 0)[0]
        for settings in ({"preset": "fast"}, {"method": "gfj", "refine": True})
    )
    assert guided.score == 0.8 and guided.paths[2, 0] == pytest.approx(truth[2], abs=1e-4)
    assert plain.paths[2, 0] != pytest.approx(truth[2], abs=0.01)


@pytest.mark.parametrize(
    "argument",
    [
        {"mask": np.zeros((2, 2), bool)},
        {"mask": np.zeros((480, 640))},
        {"up": (0, 0, 0)},
        {"up": "y"},
    ],
)
def test_a_bad_mask_or_direction_is_named(estimator, argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        estimator.detect(np.zeros((480, 640), np.uint16), VGA, **argument)


@pytest.mark.parametrize(("height", "pitch"), [(0.4, 0.0), (1.0, 10.0), (2.4, 40.0)])
def test_the_floor_is_found_and_is_not_the_table(height, pitch):
    table = [Box(0, 2.0, 2.0, 0.7, 1.2)]
    depth, _ = render_room([], QVGA, camera_height=height, pitch=pitch, boxes=table, seed=0)
    floor = Scene.of(depth, QVGA, QVGA.up, 1, 60_000).with_floor().floor
    assert floor == pytest.approx([*optical_axes(pitch)[:, 1], height], abs=0.04)


@given(st.integers(0, 2**32 - 1))
def test_surfaces_are_the_connected_components_of_small_steps(seed):
    metres = np.random.default_rng(seed).choice([2.0, 2.01, 3.0], (9, 12)).astype(np.float32)
    cells, flat = np.arange(metres.size).reshape(metres.shape), metres.ravel()
    a, b = np.hstack(
        [[cells[1:].ravel(), cells[:-1].ravel()], [cells[:, 1:].ravel(), cells[:, :-1].ravel()]]
    )
    near = np.abs(flat[a] - flat[b]) < gap(2.0)
    count, expected = connected_components(coo_matrix((near[near], (a[near], b[near])), (108, 108)))
    labels, found = connect(metres, 1.0)
    assert found - 1 == count == len(set(zip(labels.ravel(), expected, strict=True)))


@pytest.mark.parametrize("name", ["ur_fall_01", "realsense_two_people_sofa"])
def test_the_standing_man_in_real_rooms_has_a_skeleton(estimator, shared, name):
    frames = list(Clip(shared / "data/rooms" / f"{name}.npz"))
    found = 0
    for frame in frames:
        bellies = [
            frame.camera.project(p.joints[2]) for p in estimator.detect(frame.depth, frame.camera)
        ]
        found += any(310 < column < 490 and 120 < row < 310 for column, row in bellies)
    assert found >= 0.8 * len(frames)


def test_real_rooms_have_as_many_skeletons_as_people(estimator, shared):
    enough, too_many = [], []
    for path in sorted((shared / "data/rooms").glob("*.npz")):
        counts = np.array([len(estimator.detect(f.depth, f.camera)) for f in Clip(path)])
        people = np.load(path)["people"]
        too_many.append(np.mean((counts > people) & (people >= 0)))
        enough += [np.mean(np.minimum(counts / people, 1)[people > 0])] if people.max() > 0 else []
    assert np.mean(enough) >= 0.95 and np.mean(too_many) <= 0.01
