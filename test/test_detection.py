"""The geometry around the two networks, with the truth standing in for what they say."""

import numpy as np
import pytest
from frames import QVGA, VGA
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros import Camera, PoseEstimator, id_mask
from forestwalk_ros.core.errors import CameraError
from forestwalk_ros.core.frame import Frame
from forestwalk_ros.core.patch import MIDDLE, to_patch
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.detection import people
from forestwalk_ros.detection.crop import DEPTH_UNIT, SIDE, crop_image, crop_view
from forestwalk_ros.detection.decoding import claim_cells
from forestwalk_ros.detection.grid import grid_for
from forestwalk_ros.detection.lookout import Lookout
from forestwalk_ros.detection.proposals import cell_point, gather_votes, scene_image
from forestwalk_ros.detection.rough import HEAT, RIVAL_HEAT, rough_pose
from forestwalk_ros.detection.scene import Body, survey
from forestwalk_ros.modelfile.networks import bundled_networks
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.synthetic.rotations import Y

SEEDS = st.integers(0, 2**32 - 1)


def scene_of(depth, camera=QVGA, time=None):
    return survey(Frame(depth, camera), True, time=time)


@given(SEEDS)
def test_gaps_are_filled_and_no_outline_grows(seed):
    rng, grid = np.random.default_rng(seed), grid_for(QVGA, QVGA.up)
    depth, (top, left), every = (
        np.zeros((240, 320), np.uint16),
        rng.integers(5, 99, 2),
        rng.integers(2, 9),
    )
    depth[top : top + 90, left : left + 90] = 2000
    whole = grid.sample_depth(depth)
    assert (whole == grid.sample(depth)).all()
    depth[::every] = depth[:, ::every] = 0
    filled = grid.sample_depth(depth)
    assert (filled <= whole).all() and np.count_nonzero(filled) > 0.95 * np.count_nonzero(whole)


@given(SEEDS)
def test_cells_that_agree_on_a_centre_make_one_proposal(seed):
    rng, scene = np.random.default_rng(seed), scene_of(np.full((240, 320), 3000, np.uint16))
    _, small = scene_image(scene.metres, scene.grid.rays[1])
    centres = np.array([[0, 0, 3], [0.45, 0, 3], [0, 0, 3.9]]) + rng.uniform(-0.5, 0.5, 3)
    whose = np.pad(rng.integers(-1, 3, (6, 6)), ((4, 14), (4, 22)), constant_values=-1)
    whose[4, 4:7] = 0, 1, 2
    points = np.array([cell_point(small, *at, *scene.grid.corner) for at in np.ndindex(24, 32)])
    ways = centres[whose] - points.reshape(24, 32, 3) + rng.normal(0, 0.02, (24, 32, 3))
    logits = np.where(whose < 0, -9, 5 - whose)[..., None]
    found, choices = gather_votes(*map(np.float32, (logits, ways)), small, *scene.grid.corner)
    assert found[:, :3] == pytest.approx(centres, abs=0.08) and (choices == whose).all()


@pytest.mark.parametrize(("x", "distance"), [(0.3, 1.2), (-1.0, 3.0), (2.0, 8.0)])
def test_a_crops_true_mask_gives_back_the_persons_cells(x, distance):
    (depth, truth), empty = (
        render_room([Actor(x, distance)], VGA, wall=9),
        render_room([], VGA, wall=9),
    )
    scene = scene_of(depth, VGA)
    own, corner = scene.grid.sample(depth != empty[0]), scene.grid.corner
    view, image = (
        crop_view(truth[0, 2].astype(float), scene.up),
        np.empty((SIDE, SIDE, 8), np.uint8),
    )
    sources, behind = crop_image(scene.metres, scene.grid.in_view, *corner, view, image)
    mask = (
        np.where(own.ravel()[sources], 1, -1)
        .reshape(24, 4, 24, 4)
        .swapaxes(1, 2)
        .reshape(24, 24, 16)
    )
    for claimed in (np.zeros_like(own), own):
        cells, top, left, doubled = claim_cells(
            mask.astype(np.float32), sources, behind, view, scene.metres, *corner, claimed
        )
        found = np.zeros_like(own)
        found[top : top + len(cells), left : left + cells.shape[1]] = cells > 0
        assert doubled == claimed.any() and (found != own & ~claimed).sum() < 0.03 * own.sum()


@given(SEEDS)
def test_a_joint_is_read_from_its_peak_and_its_offsets(seed):
    rng = np.random.default_rng(seed)
    centre = rng.uniform((-2, -1, 2), (2, 1, 8))
    view, joints = crop_view(centre, QVGA.up), centre + rng.uniform(-0.4, 0.4, (15, 3))
    x, y, z = (to_patch(joints, view) - MIDDLE + SIDE / 2).T
    rows, columns = np.mgrid[:24, :24, :15][:2] + 0.5
    offsets = np.stack([x / 4 - columns, y / 4 - rows, (z - SIDE / 2) / DEPTH_UNIT + 0 * rows], -1)
    heat = -np.hypot(offsets[..., 0], offsets[..., 1])
    offsets[heat < -3] = 9  # only those near the peak are ever trained
    heat[0, 0] = heat.max(axis=(0, 1)) - 0.1  # a rival, in the corner
    maps = np.zeros(16), heat, offsets.reshape(24, 24, 45)
    found = rough_pose(*map(np.float32, maps))
    assert found.joints == pytest.approx(to_patch(joints, view), abs=1e-3)
    assert (found.beliefs[:, HEAT] > found.beliefs[:, RIVAL_HEAT]).all()
    assert found.beliefs[:, RIVAL_HEAT].min() > 0.05 and found.beliefs[:, :2].sum(axis=1).max() <= 1


def counting(verdict=0.0):
    """A detector whose body network's verdicts are shifted, and the list of its runs."""
    runs, networks = [], bundled_networks()

    def body(image):
        first, *maps = networks.body(image)
        runs.extend(first[:, 0, 0, 0])
        return first * 0 + verdict if verdict else first, *maps

    return people.PeopleDetector(BODY, networks._replace(body=body)), runs


def test_a_crowd_takes_hardly_more_crops_than_it_has_people():
    actors = [Actor(0.62 * k - 1.5, 3 + 0.4 * (k % 2), 40 * k, body=k) for k in range(6)]
    detector, runs = counting()
    assert len(detector.find(scene_of(render_room(actors, QVGA, seed=0)[0]))) == 6
    assert len(runs) <= 7


def test_two_who_were_followed_onto_one_person_become_one():
    depth, (detector, _) = render_room([Actor()], QVGA, seed=0)[0], counting()
    (body,) = detector.find(scene_of(depth, time=0.0))
    assert len(detector.find(scene_of(depth, time=0.03), [body, body])) == 1


def test_a_doubtful_verdict_keeps_someone_who_was_just_there_and_admits_no_stranger():
    depth, (detector, _) = render_room([Actor()], QVGA, seed=0)[0], counting(verdict=-9)
    last = counting()[0].find(scene_of(depth))
    assert detector.find(scene_of(depth, time=0.0)) == []
    detector.networks = counting(verdict=0.5)[0].networks._replace(
        scene=lambda image: [np.full((1, 24, 32, n), -9, np.float32) for n in (1, 3)]
    )
    assert len(detector.find(scene_of(depth, time=0.03), last)) == 1
    assert detector.find(scene_of(depth, time=0.3), last) == []


@pytest.mark.parametrize(("distance", "kept"), [(2.5, 1), (2.75, 0)])
def test_what_stood_behind_someone_does_not_inherit_their_benefit_of_the_doubt(distance, kept):
    first, then = (render_room([Actor(distance=z)], QVGA, seed=0)[0] for z in (2.5, distance))
    last = (detector := counting()[0]).find(scene_of(first, time=0.0))
    detector.networks = counting(verdict=0.5)[0].networks._replace(
        scene=lambda image: [np.full((1, 24, 32, n), -9, np.float32) for n in (1, 3)]
    )
    assert len(detector.find(scene_of(then, time=0.03), last)) == kept


def test_a_search_looks_neither_at_whom_it_follows_nor_soon_again_at_what_it_refused():
    depth, (detector, runs) = render_room([Actor()], QVGA, seed=0)[0], counting()
    (body,) = detector.find(scene_of(depth, time=0.0))
    detector._lookout.miss(0.0)
    assert len(detector.find(scene_of(depth, time=0.03), [body])) == 1 and len(runs) == 2

    (detector, runs), looks = counting(verdict=-20), []
    for time in np.arange(0, 1.35, 0.1).tolist():
        detector._lookout.miss(time)
        before = len(runs)
        assert not detector.find(scene_of(depth, time=time), [])
        looks.append(len(runs) > before)
    assert looks[0] and not any(looks[1:10]) and any(looks[10:])


@pytest.mark.parametrize(
    ("is_following", "logit", "is_due"), [(True, -0.5, True), (True, -4, False), (False, -4, True)]
)
def test_a_still_room_is_soon_searched_again_only_if_empty_or_after_a_close_refusal(
    is_following, logit, is_due
):
    lookout, scene = Lookout(), scene_of(render_room([], QVGA)[0])
    lookout.begin(0.0, is_following)
    lookout.refuse([0, 0, 3], 0.0, logit, 0.0)
    lookout.end(scene, nobody := scene.metres < 0, False)
    assert lookout.is_due(scene, 0.25, nobody) == is_due and lookout.is_due(scene, 1.0, nobody)


def test_a_refused_proposal_gets_a_look_once_it_moves_or_grows_and_doubtful_ones_take_turns():
    lookout, here, there = Lookout(), [0, 0, 3], [1, 0, 3]
    scene = scene_of(render_room([], QVGA)[0])
    lookout.end(scene, scene.metres < 0, False)
    lookout.refuse(here, 0.0, -4.0, 0.0)
    assert not lookout.admits(there, 0.0) and lookout.admits(there, 5.0)
    lookout.begin(0.1, True)
    assert lookout.admits(there, 0.0) and lookout.admits(here, 2.0)
    assert not lookout.admits(here, 0.5)
    lookout.begin(0.7, True)
    assert lookout.admits(here, 0.0) and lookout.turn(there) < lookout.turn(here)


def test_a_doubtful_proposal_that_had_to_wait_is_the_next_to_get_a_look(monkeypatch):
    monkeypatch.setattr("forestwalk_ros.detection.lookout._SURE", np.inf)
    monkeypatch.setattr("forestwalk_ros.detection.lookout._LONGEST_REST", 0.05)
    detector, _ = counting(verdict=-20)
    for frame, actors in enumerate([[], *[[Actor(-0.8), Actor(0.8)]] * 2]):
        detector.find(scene_of(render_room(actors, QVGA, seed=0)[0], time=frame / 10), [])
    assert sorted(round(one.centre[0]) for one in detector._lookout._refusals) == [-1, 1]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_network_that_gives_no_numbers_is_named(value):
    networks = bundled_networks()

    def body(image):
        *maps, offsets = networks.body(image)
        return *maps, offsets + np.float32(value)

    detector = people.PeopleDetector(BODY, networks._replace(body=body))
    with pytest.raises(ValueError, match="not numbers"):
        detector.find(scene_of(render_room([Actor()], QVGA)[0]))


def test_the_bundled_bodies_include_small_children_with_large_heads():
    bodies, rng = load_bodies(), np.random.default_rng(0)
    heights = np.ptp(bodies.vertices @ Y, axis=1)
    heads = (
        bodies.vertices[..., 1].max(axis=1) - bodies.heads[:, bodies.bone["Head"], 1]
    ) / heights
    adults, children = (bodies.draw(rng, 200, children=young) for young in (False, True))
    assert heights[children].min() < 1.02 and heads[children].mean() > 1.2 * heads[adults].mean()


def test_a_video_keeps_its_floor_until_the_camera_moves_or_it_is_old():
    def room(pitch, seed):
        return Frame(render_room([], QVGA, pitch=pitch, seed=seed)[0], QVGA)

    first, same, tilted = survey(room(15, 0), True, time=0.0), room(15, 1), room(16, 1)
    assert first.floor[3] and survey(same, True, time=0.03, before=first).floor is first.floor
    for frame, time in ((tilted, 0.03), (same, 0.6)):
        anew = survey(frame, True, time=time, before=first).floor
        assert anew is not first.floor and (anew == survey(frame, True).floor).all()


@given(SEEDS, st.sampled_from([0, 30, 90]), st.sampled_from([(), (-0.2, 0.05, 0, 0)]))
def test_a_window_is_cut_out_as_the_pixels_of_its_cells(seed, roll, distortion):
    camera = Camera(160, 120, 500, 400, 70, 60, distortion, roll)
    rng, depth = np.random.default_rng(seed), np.full((120, 160), 2000, np.uint16)
    scene = survey(Frame(depth, camera), False)
    window = tuple(slice(*np.sort(rng.choice(n + 1, 2, replace=False))) for n in scene.metres.shape)
    own = np.zeros(scene.metres.shape, np.uint16)
    own[window] = 2000
    expected = np.append(own, 0)[scene.grid.nearest_cells]
    assert (Body(own[window], window, scene.grid, None).cut_out(depth) == expected).all()


def test_people_are_not_cut_out_of_an_image_of_another_size():
    found = PoseEstimator().detect(render_room([Actor(1.3)], QVGA)[0], QVGA)
    with pytest.raises(CameraError, match="640x480"):
        id_mask(found, np.full((480, 640), 2500, np.uint16))
