"""The public interface on one body."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from frames import QVGA, VGA, cut_out, errors, joint
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, Camera, PoseEstimator, Tracker, id_mask, part_mask
from forestwalk_ros.evaluation.evaluate import evaluate
from forestwalk_ros.synthetic.places.scenes import Actor, render_room


@pytest.fixture(scope="module")
def estimator():
    return PoseEstimator()


def test_a_person_has_the_documented_fields(estimator):
    depth, truth = cut_out()
    person = estimator.locate(depth, VGA)
    assert estimator.joint_names == JOINTS and len(JOINTS) == 15
    assert (person.joints.shape, person.confidence.shape) == ((15, 3), (15,))
    np.testing.assert_allclose(np.linalg.norm(person.orientations, axis=1), 1, atol=1e-5)
    assert errors(person, truth).max() < 0.1
    assert joint(person, "left_shoulder")[0] > joint(person, "right_shoulder")[0]


@pytest.mark.parametrize("settings", [{}, {"method": "votes"}, {"method": "rfw", "refine": True}])
@pytest.mark.parametrize("distance", [1.2, 3.0])
def test_a_person_is_a_small_plain_value(settings, distance):
    estimator, depth = PoseEstimator(**settings), render_room([Actor(0, distance)], VGA, seed=0)[0]
    for person in (estimator.locate(depth, VGA), Tracker(estimator).update(depth, VGA, 0)[0]):
        assert len(pickle.dumps(person)) < 40_000
        for other in (copy.deepcopy(person), pickle.loads(pickle.dumps(copy.deepcopy(person)))):
            for name in ("joints", "confidence", "orientations", "score", "paths", "hypotheses"):
                np.testing.assert_array_equal(getattr(other, name), getattr(person, name))
            assert (id_mask([other], depth) == id_mask([person], depth)).all()
            assert (part_mask([other], depth, VGA) == part_mask([person], depth, VGA)).all()


def test_frames_of_someone_facing_the_camera_point_at_it_and_up(estimator):
    axes = Rotation.from_quat(estimator.locate(cut_out()[0], VGA).orientations).as_matrix()
    assert (axes[:, :, 0] @ (0, 0, -1) > 0.8).all() and (axes[:, :, 2] @ (0, -1, 0) > 0.8).all()


def test_the_raised_arm_is_the_persons_own_right(estimator):
    person = estimator.locate(cut_out(pose="right_arm_up", distance=3.0)[0], VGA)
    wrist, chest = joint(person, "right_wrist"), joint(person, "chest")
    assert wrist[0] < chest[0] and wrist[1] < chest[1] < joint(person, "left_wrist")[1]


@pytest.mark.parametrize(
    "form",
    [
        lambda d: d.astype(">u2"),
        np.asfortranarray,
        lambda d: np.pad(d, 3, constant_values=900)[3:-3, 3:-3],
        lambda d: np.where(d, d, 65535).astype(np.uint16),
        lambda d: (d / 1000).astype(np.float32),
        lambda d: np.where(d, d / 1000, np.nan).astype(">f8"),
        lambda d: np.where(d, d / 1000, np.resize([np.inf, -np.inf, -1, 0, 1e30], d.shape)),
    ],
)
def test_every_form_of_depth_gives_the_same_result_and_is_left_alone(estimator, form):
    depth = cut_out()[0]
    other = form(depth)
    before = other.copy()
    assert (estimator.locate(other, VGA).joints == estimator.locate(depth, VGA).joints).all()
    (found,), (expected,) = estimator.detect(other, VGA), estimator.detect(depth, VGA)
    assert (found.joints == expected.joints).all()
    np.testing.assert_array_equal(other, before)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(160, 120, 131.0, 131.0, 79.5, 59.5),
        Camera(1280, 720, 640.0, 700.0, 600.0, 380.0),
        *(replace(VGA, fx=400.0, fy=400.0, roll=roll) for roll in (90.0, -90.0, 180.0, 35.0)),
        replace(VGA, fx=250.0, fy=250.0, lens_model="equidistant"),
        replace(VGA, fx=300.0, fy=300.0, distortion=(0.2, 0.05, 0, 0), lens_model="equidistant"),
        replace(
            VGA, fx=400.0, fy=400.0, distortion=(0.7, 0.2, 0.001, -0.001, 0.01, 1.05, 0.4, 0.05)
        ),
    ],
)
def test_one_model_serves_every_camera(estimator, camera):
    depth, truth = cut_out(camera, x=0.9, distance=3.0, yaw=-15.0)
    for person in (estimator.locate(depth, camera), *estimator.detect(depth, camera)):
        assert errors(person, truth).mean() < 0.06
    assert len(estimator.detect(depth, camera)) == 1


def test_distance_along_the_ray_gives_the_same_joints_and_masks(estimator):
    depth, camera = cut_out(x=1.1, distance=2.8)[0], replace(VGA, radial=True)
    along_ray = (depth * np.linalg.norm(VGA.pixel_rays(), axis=-1) / 1000).astype(np.float32)
    for find in (
        estimator.detect,
        lambda *frame: [estimator.locate(*frame)],
        lambda *frame: Tracker(estimator).update(*frame, 0.0),
    ):
        (expected,), (person,) = find(depth, VGA), find(along_ray, camera)
        assert errors(person, expected.joints).max() < 0.03
        for mask in (id_mask([person], along_ray), part_mask([person], along_ray, camera)):
            assert (mask[depth > 0] > 0).mean() > 0.9


def test_joints_out_of_view_are_estimated_with_low_confidence(estimator):
    depth, _ = cut_out(QVGA, distance=2.5)
    depth = np.where(np.arange(240)[:, None] < 140, depth, 0).astype(np.uint16)
    person = estimator.locate(depth, QVGA)
    assert np.isfinite(person.joints).all()
    assert person.confidence[-2:].max() < 0.4 < 0.7 < person.confidence[:2].min()
    assert joint(person, "left_ankle")[1] > joint(person, "left_hip")[1] + 0.3


def test_the_seed_decides_and_results_stay_valid():
    depth = cut_out()[0]
    estimator = PoseEstimator(method="rfw", seed=1)
    first = estimator.locate(depth, VGA)
    kept = first.joints.copy()
    estimator.locate(cut_out(pose="t_pose")[0], VGA)
    assert (first.joints == kept).all() and (estimator.locate(depth, VGA).joints == kept).all()
    assert (PoseEstimator(method="rfw", seed=2).locate(depth, VGA).joints != kept).any()


@pytest.mark.parametrize("fill", [np.uint16(0), np.uint16(65535), np.float32("nan")])
def test_an_empty_frame_gives_an_empty_result(estimator, fill):
    depth = np.full((480, 640), fill)
    assert estimator.locate(depth, VGA) is None
    assert estimator.detect(depth, VGA) == Tracker(estimator).update(depth, VGA, 0.0) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (7, 3), (480, 640)])
def test_noise_of_any_size_is_survived(estimator, shape):
    depth = np.random.default_rng(0).integers(0, 65536, shape).astype(np.uint16)
    camera = Camera(shape[1], shape[0], 300.0, 300.0, shape[1] / 2, shape[0] / 2)
    person = estimator.locate(depth, camera)
    assert person is None or np.isfinite(person.joints).all()
    assert estimator.detect(depth, camera) == []


@pytest.mark.parametrize(
    ("depth", "camera", "words"),
    [
        (np.zeros((480, 640, 3), np.uint16), VGA, "shape"),
        (np.zeros((480, 640), np.uint8), VGA, "uint8"),
        ([[1, 2]], VGA, "numpy array"),
        (np.zeros((240, 320), np.uint16), VGA, "320x240.*640x480"),
        (np.zeros((480, 640), np.uint16), None, "Camera"),
    ],
)
def test_bad_input_names_its_cause(estimator, depth, camera, words):
    for call in (estimator.locate, estimator.detect):
        with pytest.raises(ValueError, match=words):
            call(depth, camera)


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "magic"},
        {"preset": "magic"},
        {"trees": 4},
        {"trees": 1.5},
        {"steps": 0},
        {"step_size": float("nan")},
        {"step_size": 50},
        {"seed": -1},
        {"votes": 0},
        {"refine": "yes"},
        {"max_people": 0},
        {"max_depth": -1},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        PoseEstimator(**setting)


def test_a_named_method_is_its_own_unless_refinement_is_asked_for():
    assert PoseEstimator().settings.refine and not PoseEstimator(refine=False).settings.refine
    assert not PoseEstimator(method="gfw").settings.refine
    assert PoseEstimator(method="RFW", refine=True).settings.refine


def test_steps_without_a_method_mean_a_walk():
    assert PoseEstimator(refine=False).settings.method == "votes"
    assert (
        PoseEstimator(steps=8).settings.method
        == PoseEstimator(step_size=0.05).settings.method
        == "gfw"
    )


def test_the_core_needs_no_ros():
    code = "import sys; from forestwalk_ros import *; assert 'rclpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "least", "refined"), [("eval", 0.78, 0.88), ("utd_mhad", 0.86, 0.93)]
)
def test_accuracy_on_real_people(shared, name, least, refined):
    estimators = {
        "default": PoseEstimator(),
        **{m: PoseEstimator(method=m) for m in ("gfw", "votes")},
    }
    scores = evaluate(estimators, [shared / "data" / name], align=True).scores()
    assert scores["gfw"].accuracy >= least and scores["default"].accuracy >= refined
    assert scores["votes"].accuracy >= scores["gfw"].accuracy - 0.03
    assert name == "eval" or scores["default"].elbows_and_wrists >= 0.85
