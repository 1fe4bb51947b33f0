"""Walks from the network's rough pose: turning the patch, the forests, and their confidence."""

import numpy as np
import pytest
from frames import QVGA, VGA, cut_out, errors, patch_of
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros import JOINTS, Camera, PoseEstimator, Tracker
from forestwalk_ros.core.errors import ModelError, SettingError
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.frame import Frame
from forestwalk_ros.core.patch import BACKGROUND, LEVELS_PER_PIXEL, PADDED, picture_of, to_patch
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.detection import people as people_detector
from forestwalk_ros.detection.carry import carried
from forestwalk_ros.detection.finder import find_bodies
from forestwalk_ros.detection.rough import SEEN, Rough
from forestwalk_ros.detection.scene import Carry, survey
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.modelfile.model import Model, load_model
from forestwalk_ros.modelfile.networks import bundled_networks
from forestwalk_ros.pose.methods import build_method, look_of
from forestwalk_ros.pose.settings import Options
from forestwalk_ros.pose.upright import changed, stood_up, warp
from forestwalk_ros.pose.walks import Walker
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.places.scenes import Actor, render_room, strolling_frames, walking
from forestwalk_ros.synthetic.rotations import X, Z, turn
from forestwalk_ros.tracking.tracks import Tracks
from forestwalk_ros.training.checkpoint import Checkpoint
from forestwalk_ros.training.forests import guided
from forestwalk_ros.training.forests.cascade_training import Boosting


def patch_and_truth(**actor):
    depth, truth = cut_out(**actor)
    patch = patch_of(depth)
    return patch.pixels, to_patch(truth.astype(float), patch.view)


def rough_at(joints):
    return Rough(np.vstack([joints, joints]), np.tile(np.float32([0.9, 0, 0.9]), (15, 1)))


@given(st.floats(-180, 180), st.floats(0.8, 1.3), st.booleans())
def test_a_warp_moves_a_surface_with_its_points(angle, scale, is_mirrored):
    pixels, (y, x) = np.full(PADDED, BACKGROUND, np.uint8), np.mgrid[40:90, 40:90] + 0.5
    z = 30 + 0.3 * x + 0.2 * y
    picture_of(pixels)[40:90, 40:90] = LEVELS_PER_PIXEL * z
    change = scale * turn(Z, angle) * (-1 if is_mirrored else 1, 1, 1)
    x, y, z = changed(np.dstack([x, y, z])[3:-3, 3:-3].reshape(-1, 3), change).T
    levels = picture_of(warp(pixels, change))[y.astype(int), x.astype(int)]
    assert (levels + 0.5) / LEVELS_PER_PIXEL == pytest.approx(z, abs=1.3)


@pytest.mark.parametrize(
    ("lean", "size", "is_unusual"),
    [(0, 1, False), (25, 1, False), (50, 1, True), (-120, 1, True), (0, 0.65, True)],
)
def test_whoever_leans_far_or_is_a_child_becomes_an_upright_adult(lean, size, is_unusual):
    pixels, joints = patch_and_truth()
    change, _, rough = stood_up(pixels, rough_at(changed(joints, size * turn(Z, lean))))
    assert (change is not None) == is_unusual
    if is_unusual:
        assert np.abs(rough.joints - joints).max() < 6


def test_someone_on_the_floor_below_a_ceiling_camera_is_posed_upright():
    lying, gaps = walking(0.0)._replace(pelvis=turn(X, -90.0)[None]), []
    for yaw in (60, 120, 180, 270):
        actors = [Actor(0, 0, yaw, lying)]
        depth, (truth,) = render_room(actors, VGA, camera_height=3.2, pitch=90, seed=0)
        ways = {}, {"method": "votes", "refine": True}
        gaps.append(
            [errors(*PoseEstimator(**how).detect(depth, VGA), truth).mean() for how in ways]
        )
    default, plain = np.mean(gaps, axis=0)
    assert default < 0.1 and default < plain / 2


def test_the_default_walks_from_the_networks_joints_and_beats_them(clips):
    examples = list(read_examples(clips[0], BODY))
    default, network = PoseEstimator(), PoseEstimator(method="network")
    assert default.settings.method == "gfw" and default.settings.guided
    depth = cut_out()[0]
    belly = default.locate(depth, VGA).paths[2]
    assert belly[0] == pytest.approx(network.locate(depth, VGA).joints[2], abs=1e-4)
    walked, rough = (
        np.mean([errors(one.locate(e.depth, e.camera), e.joints) < 0.1 for e in examples])
        for one in (default, network)
    )
    assert walked > rough + 0.04


def test_a_guided_walk_keeps_a_good_start_mends_a_poor_one_and_follows_its_parent():
    pixels, truth = patch_and_truth(pose="t_pose", distance=3.0)
    walker = Walker(load_model().guided.walks, BODY, 3, 8, 0.0256, 0, greedy=True, guided=True)
    kept, mended = (walker(pixels, truth + off) for off in (0, (0, 2.5, -2.5)))
    assert np.linalg.norm(np.diff(kept.paths, axis=1), axis=2).mean() < 0.6  # of a 1.28 step
    assert np.median(np.linalg.norm(kept.joints - truth, axis=1)) < 1.5
    assert np.median(np.linalg.norm(mended.joints - truth, axis=1)) < 2
    wrist = JOINTS.index("left_wrist")
    assert np.linalg.norm(mended.paths[wrist, 0] - truth[wrist]) < np.hypot(2.5, 2.5) - 0.3


@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_a_limb_that_is_out_of_view_or_missing_is_no_more_than_a_guess(preset):
    estimator = PoseEstimator(preset=preset)
    for body in range(6):
        depth, truth = cut_out(pose="t_pose", distance=3.0, body=body)
        pixels = dict(zip(JOINTS, VGA.project(truth).astype(int), strict=True))
        bottom, side = pixels["left_knee"][1] - 25, pixels["left_elbow"][0] - 22
        armless = depth[:bottom] * (np.arange(640) < side).astype(np.uint16)
        camera = Camera(640, int(bottom), 525.0, 525.0, 319.5, 239.5)
        confidence = dict(zip(JOINTS, estimator.locate(armless, camera).confidence, strict=True))
        gone = [n for n in JOINTS if n.endswith(("knee", "ankle", "left_elbow", "left_wrist"))]
        assert max(confidence[name] for name in gone) <= 0.5 < confidence["right_elbow"]


def test_the_default_on_real_people(shared):
    estimators, offsets = (PoseEstimator(), PoseEstimator(method="network")), []
    for path in sorted((shared / "data/eval").glob("sb*.npz")):
        clip = Clip(path)
        for frame, labels in list(zip(clip, clip.joints, strict=True))[::12]:
            offsets.append([one.locate(*frame[:2]).joints - labels for one in estimators])
    labelled, subjects = ~np.isnan(labels[:, 0]), np.zeros(len(offsets))
    default, network = (
        np.mean(np.linalg.norm(aligned(one, subjects), axis=2)[:, labelled] < 0.1)
        for one in np.swapaxes(offsets, 0, 1)
    )
    assert default > 0.9 and default > network + 0.015


@pytest.mark.parametrize(
    ("given", "method", "is_guided"),
    [
        ({"preset": "fast"}, "gfj", True),
        ({"preset": "balanced", "method": "rfw"}, "rfw", True),
        ({"steps": 12}, "gfw", True),
        ({"method": "gfw", "refine": True}, "gfw", False),
        ({"votes": 100}, "votes", False),
        ({"refine": False}, "votes", False),
        ({"preset": "accurate", "method": "parts"}, "parts", False),
    ],
)
def test_only_a_presets_refined_walk_is_guided(given, method, is_guided, small_model):
    settings = Options(**given).resolve(load_model())
    assert (settings.method, settings.guided) == (method, is_guided)
    assert not Options(**given).resolve(small_model).guided


def test_the_network_and_guided_forests_are_for_the_body_alone(small_model):
    hand = load_skeleton("hand")
    with pytest.raises(SettingError, match="body's joints"):
        PoseEstimator(Model(hand, small_model.walks), method="network")
    with pytest.raises(ModelError, match="not the body's skeleton"):
        Model(hand, small_model.walks, guided=load_model().guided)


def test_guided_forests_are_grown_saved_and_read_back(clips, small_model, tmp_path, monkeypatch):
    monkeypatch.setattr(guided, "STAGES", [one._replace(rounds=1) for one in guided.STAGES])
    monkeypatch.setattr(guided, "_TREES", 1)
    look, samples = look_of(small_model), []
    for example in (e for clip in clips[:3] for e in read_examples(clip, BODY)):
        patch = patch_of(example.depth, example.camera)
        places, beliefs = look(patch.pixels)  # with a fault of 8 cm for the forests to learn
        truth = to_patch(example.joints.astype(float), patch.view)
        samples.append((patch.pixels, truth, Rough(places + np.array([0, 0, 4]), beliefs)))
    data = guided.Started.of(samples[100:], 1 << 30, 0)
    boosting = Boosting(8, 0, 1, Checkpoint(None, 0, []))
    forests = guided.train_guided(data, boosting, lambda *progress: None)
    Model(BODY, small_model.walks, guided=forests).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    method = build_method(model, Options().resolve(model))
    gaps = [[method(p, r).joints - truth, r.joints - truth] for p, truth, r in samples[:100]]
    after, before = np.median(np.linalg.norm(gaps, axis=3), axis=(0, 2))
    assert after < 0.8 * before


def test_the_bundled_models_take_less_than_40_megabytes():
    assert sum(path.stat().st_size for path in bundled("models").glob("*.npz")) < 40e6


def counted(**settings):
    """A tracker, and the list of its body network's runs."""
    model, networks, runs = load_model(), bundled_networks(), []
    networks = networks._replace(
        body=lambda image: runs.append(0) or bundled_networks().body(image)
    )
    own = Model(BODY, model.guided.walks, networks=networks, guided=model.guided)
    return Tracker(PoseEstimator(own, **settings)), runs


def test_a_video_carries_a_body_between_the_networks_runs_and_loses_little():
    frames, (tracker, runs) = strolling_frames(QVGA, 1), counted()
    looking = Tracker(PoseEstimator())
    looking.pipeline.settings = looking.pipeline.settings._replace(slack=Carry())
    looking.reset()
    gaps = []
    for number, depth in enumerate(frames):
        (person,), (other,) = (one.update(depth, QVGA, number / 30) for one in (tracker, looking))
        gaps.append(errors(person, other.joints).mean())
    assert len(frames) / 7 <= len(runs) < 0.7 * len(frames) and np.mean(gaps) < 0.02


def test_a_carried_body_moves_with_its_cells_and_takes_no_wall_that_was_claimed_by_mistake():
    frames = [render_room([Actor(x, 3.0, 90)], QVGA, wall=4.5, seed=0)[0] for x in (0, 0.08)]
    then, now = (survey(Frame(depth, QVGA), True) for depth in frames)
    (body,), (truth,) = (find_bodies(depth, QVGA, BODY) for depth in frames)
    cells, rough = body.cells.copy(), body.rough
    cells[::5, ::5][cells[::5, ::5] == 0] = 4500
    body = body._replace(cells=cells, joints=rough.with_sides_swapped().joints.astype(np.float32))
    (cells, *_), moved, change = carried(body, then, now, np.zeros(now.metres.shape, bool))
    assert cells.max() < 3500 and change < 0.05
    assert np.count_nonzero(cells) == pytest.approx(np.count_nonzero(truth.cells), rel=0.1)
    assert moved.joints - body.joints == pytest.approx(np.tile([0.08, 0, 0], (15, 1)), abs=0.02)
    assert (moved.beliefs[:, SEEN] == rough.with_sides_swapped().beliefs[:, SEEN]).all()


def test_the_same_change_counts_less_far_away():
    changes = []
    for distance in (3.0, 7.5):
        depth = render_room([Actor(distance=distance)], QVGA, wall=9.5)[0]
        (body,), then = find_bodies(depth, QVGA, BODY), survey(Frame(depth, QVGA), True)
        body = body._replace(joints=body.rough.joints.astype(np.float32))
        depth[: round(QVGA.project(body.joints[1:2])[0, 1])] = 0  # all above the chest
        now = survey(Frame(depth, QVGA), True)
        changes.append(carried(body, then, now, np.zeros(now.metres.shape, bool))[2])
    assert 0 < changes[1] < changes[0] / 2 < 1


@pytest.mark.parametrize("doubt", ["none", "whether", "who"])
def test_whoever_is_in_doubt_gets_a_fresh_look(doubt, monkeypatch):
    (tracker, runs), depth = counted(), render_room([Actor()], QVGA, seed=0)[0]
    if doubt == "whether":
        monkeypatch.setattr(people_detector, "_logit", lambda *_: 1.0)
    if doubt == "who":
        monkeypatch.setattr(Tracks, "_identify", lambda *_: None)
    for number in range(3):
        tracker.update(depth, QVGA, number / 30)
    assert len(runs) == (1 if doubt == "none" else 3)


def test_a_hand_that_has_gone_from_its_place_ends_a_carry():
    frames = [render_room([Actor(pose="t_pose")], QVGA, seed=0)[0] for _ in range(2)]
    (body,) = find_bodies(frames[0], QVGA, BODY)
    body = body._replace(joints=body.rough.joints.astype(np.float32))
    column = round(QVGA.project(body.joints[JOINTS.index("left_wrist")][None])[0, 0])
    frames[1][:, column - 12 :] = 0
    then, now = (survey(Frame(depth, QVGA), True) for depth in frames)
    changes = [carried(body, then, one, np.zeros(now.metres.shape, bool))[2] for one in (then, now)]
    assert changes[0] < 0.01 and changes[1] == np.inf


@pytest.mark.parametrize("actors", [[Actor(pose="right_arm_up")], []], ids=["a leap", "gone"])
def test_a_sudden_change_is_not_carried_over(actors):
    tracker, runs = counted(preset="fast")
    for number in range(3):
        tracker.update(render_room([Actor()], QVGA, seed=number)[0], QVGA, number / 30)
    assert len(runs) == 1
    people = tracker.update(render_room(actors, QVGA, seed=3)[0], QVGA, 3 / 30)
    assert len(runs) > 1 and len(people) == len(actors)
