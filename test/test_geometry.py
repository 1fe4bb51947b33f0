"""Cameras, patches, orientations and skeletons."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from frames import VGA, cut_out, described, patch_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forestwalk_ros import Camera
from forestwalk_ros.core.body_parts import nearest_parts
from forestwalk_ros.core.patch import BACKGROUND, to_camera, to_patch
from forestwalk_ros.core.skeleton import BODY, Skeleton, load_skeleton
from forestwalk_ros.detection.grid import grid_for

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.floats(-0.2, 0.2), st.floats(-0.01, 0.01))
def test_rays_undo_projection(seed, radial, tangential):
    camera = replace(VGA, distortion=(radial, radial / 10, tangential, -tangential, 0))
    pixels = np.random.default_rng(seed).uniform(0, (640, 480), (20, 2))
    np.testing.assert_allclose(camera.project(2.5 * camera.rays(pixels)), pixels, atol=1e-4)


def test_distortion_follows_opencvs_formula():
    camera = Camera(100, 100, 100, 100, 0, 0, (0.1, 0, 0.01, 0.02, 0, 0.2, 0, 0))
    assert camera.project([1.0, 0, 2]) == pytest.approx([100 * (0.5 * 1.025 / 1.05 + 0.015), 0.25])


@given(seeds, st.sampled_from([0.0, -0.02, 0.05]))
def test_an_equidistant_lens_follows_its_formula_and_rays_undo_it(seed, k):
    camera = replace(
        VGA, fx=300.0, fy=300.0, distortion=(k, 0, 0, k / 50), lens_model="equidistant"
    )
    angle = np.random.default_rng(seed).uniform(0, 1.4)
    ray, radius = [np.tan(angle), 0, 1], 300 * (angle + k * angle**3 + k / 50 * angle**9)
    assert camera.project(ray) == pytest.approx([319.5 + radius, 239.5])
    assert camera.rays(camera.project(ray)) == pytest.approx(ray, abs=1e-6)


def test_a_transposed_matrix_is_refused():
    assert Camera.from_matrix(VGA.matrix, 640, 480, radial=True) == replace(VGA, radial=True)
    with pytest.raises(ValueError, match="transposed"):
        Camera.from_matrix(VGA.matrix.T, 640, 480)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fx": 0}, "focal length"),
        ({"cy": float("nan")}, "cy"),
        ({"width": 0}, "width"),
        ({"width": 9000, "height": 9000}, "limit"),
        ({"distortion": (0.1,)}, "coefficients"),
        ({"distortion": (0.1,) * 5, "lens_model": "equidistant"}, "4 coefficients"),
        ({"lens_model": "fov"}, "lens_model"),
        ({"radial": "no"}, "radial"),
    ],
)
def test_a_bad_camera_is_refused_by_name(change, words):
    with pytest.raises(ValueError, match=words):
        replace(VGA, **change)


@given(seeds)
def test_patch_coordinates_lead_back(seed):
    view = patch_of(cut_out(x=0.8)[0]).view
    points = np.random.default_rng(seed).uniform((0, -1, 1.5), (1.5, 1, 3.5), (10, 3))
    np.testing.assert_allclose(to_camera(to_patch(points, view), view), points, atol=1e-5)


def test_every_pixel_of_a_patch_is_a_point_of_the_image():
    depth = cut_out(x=0.8, pose="t_pose", distance=3.0)[0]
    patch = patch_of(depth)
    rows, columns = np.nonzero(patch.picture != BACKGROUND)
    places = np.column_stack([columns + 0.5, rows + 0.5, patch.picture[rows, columns] / 2 + 0.25])
    points = to_camera(places, patch.view)
    x, y = VGA.project(points).round().astype(int).T
    assert (np.abs(depth[y, x] / 1000 - points[:, 2]) < 0.006).mean() > 0.995
    seen = np.sum((depth / 1000 / 525) ** 2) * patch.view[2, 2]
    assert len(rows) * 0.02**2 == pytest.approx(seen, rel=0.08)


@given(st.integers(-18, 18))
def test_the_grid_is_upright_and_leads_back_to_the_image(tens):
    camera = Camera(80, 60, 100.0, 90.0, 35.0, 30.0, roll=10.0 * tens)
    grid, image = grid_for(camera, camera.up), np.arange(4800).reshape(60, 80)
    np.testing.assert_allclose(camera.up @ grid.to_source, (0, -1, 0), atol=1e-9)
    assert (grid.sample(image).take(grid.nearest_cells, mode="clip") == image).mean() > 0.93


@given(seeds)
def test_orientations_turn_with_the_body(seed):
    rotation, joints = Rotation.random(random_state=seed), cut_out(pose="right_arm_up")[1]
    before = Rotation.from_quat(described(joints).orientations)
    after = Rotation.from_quat(described(rotation.apply(joints)).orientations)
    assert (after * (rotation * before).inv()).magnitude().max() < 1e-3


@given(seeds, st.booleans())
def test_orientations_are_unit_even_for_joints_that_coincide_or_line_up(seed, on_a_line):
    joints = np.random.default_rng(seed).integers(0, 2, (15, 3)) * (0, 1, not on_a_line)
    quaternions = described(joints).orientations
    np.testing.assert_allclose(np.linalg.norm(quaternions, axis=1), 1, atol=1e-5)


def test_parts_lie_around_joints_along_bones_and_past_ends():
    joints = cut_out(pose="t_pose")[1]
    elbow, wrist = joints[[5, 7]]
    points = [elbow + share * (wrist - elbow) for share in (0.1, 0.5, 0.9, 1.5)]
    assert nearest_parts(np.array(points), joints, BODY).tolist() == [6, 23, 8, 38]


@given(st.sets(st.sampled_from(BODY.names), min_size=1))
def test_any_subset_of_a_skeleton_is_one_and_survives_its_plain_form(names):
    subset = BODY.subset(names)
    assert set(subset.names) == names and sorted(sum(subset.levels, ())) == list(range(len(names)))
    assert Skeleton.from_dict(subset.to_dict()) == subset


@pytest.mark.parametrize(
    ("joints", "words"),
    [
        ([{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}], "loop"),
        ([{"name": "a", "parent": "c"}], "'c', which is no joint"),
        ([{"name": "a"}, {"name": "a"}], "two joints"),
        ([{"name": "a", "parnet": "a"}], "parnet"),
        ([{"name": "a", "z": "a"}], "two joints"),
        ([], "1 to 80"),
    ],
)
def test_a_bad_skeleton_file_names_its_fault(tmp_path, joints, words):
    (tmp_path / "s.yaml").write_text(yaml.safe_dump({"size": 1, "joints": joints}))
    with pytest.raises(ValueError, match=words):
        load_skeleton(tmp_path / "s.yaml")
