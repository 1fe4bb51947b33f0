from dataclasses import replace

import numpy as np
import pytest
from encoders import cloud
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forestwalk_ros import Camera
from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.errors import CameraError, DepthError
from forestwalk_ros.messages.clouds import CloudDecoder

CAMERA = Camera(160, 120, 131.25, 130.5, 81.5, 58.25)


def scene(seed=0):
    depth = np.random.default_rng(seed).integers(700, 5000, (120, 160)).astype(np.uint16)
    depth[::2] = depth[30:70, 40:90] = 0
    return depth


def points(depth, camera=CAMERA, hole=np.nan):
    return np.where(depth[..., None] > 0, camera.pixel_rays() * depth[..., None] / 1000, hole)


def as_body(optical):
    return optical[..., [2, 0, 1]] * (1, -1, -1)


@pytest.mark.parametrize("hole", [np.nan, 0.0, np.inf])
@pytest.mark.parametrize("layout", [("<f4", 0, 0), (">f4", 16, 0), ("<f8", 1, 7), (">f8", 4, 64)])
def test_every_layout_gives_the_depth_and_the_camera(layout, hole):
    depth, camera = CloudDecoder().decode(cloud(points(scene(), hole=hole), *layout))
    assert np.array_equal(millimetres(depth), scene()) and camera == CAMERA


@settings(max_examples=20)
@given(st.floats(90, 400), st.floats(-20, 20), st.floats(-0.1, 0.3), st.floats(-0.005, 0.005))
def test_a_lens_is_recovered(focal, shift, radial, tangential):
    true = Camera(160, 120, focal, focal * 1.01, 80 + shift, 60, (radial, 0.02, tangential, 0.001))
    _, camera = CloudDecoder().decode(cloud(points(scene(), true)))
    assert np.abs(camera.pixel_rays() - true.pixel_rays()).max() < 0.002  # 6 mm at 3 m


def test_the_camera_stays_through_noise_and_empty_clouds_but_follows_a_change():
    decoder = CloudDecoder()
    frames = [points(scene(seed)).round(3) for seed in range(8)] + [points(0 * scene())]
    (camera,) = {decoder.decode(cloud(frame))[1] for frame in frames}
    assert camera.matrix == pytest.approx(CAMERA.matrix, abs=0.05) and not camera.distortion
    zoomed = replace(CAMERA, fx=140)
    assert decoder.decode(cloud(points(scene(), zoomed)))[1] == zoomed


def test_a_scale_applies_to_clouds_in_millimetres():
    depth, _ = CloudDecoder().decode(cloud(points(scene()) * 1000), 0.001)
    assert np.array_equal(millimetres(depth), scene())


def test_a_body_frame_is_named_and_read_on_request():
    message = cloud(as_body(points(scene())))
    with pytest.raises(CameraError, match=r"x forward.*optical_frame"):
        CloudDecoder().decode(message)
    depth, camera = CloudDecoder(body_axes=True).decode(message)
    assert np.array_equal(millimetres(depth), scene()) and camera == CAMERA


@pytest.mark.parametrize(
    ("moved", "cause"),
    [
        (lambda p: p + np.array([0, 0.5, 0]), "rays of a camera"),
        (lambda p: p @ Rotation.from_euler("x", 20, degrees=True).as_matrix(), "rays of a camera"),
        (lambda p: p * (-1, 1, 1), "rays of a camera"),
        (lambda p: p * np.nan, "too few points"),
    ],
)
def test_points_that_no_camera_saw_so_are_refused(moved, cause):
    with pytest.raises(CameraError, match=cause):
        CloudDecoder(body_axes=True).decode(cloud(moved(points(scene()))))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: vars(m).update(width=160 * 120, height=1), "unorganised"),
        (lambda m: vars(m).update(width=8000, height=6000), "size limit"),
        (lambda m: m.data.pop(), "holds 383999 bytes"),
        (lambda m: vars(m).update(point_step=24), "points of 24"),
        (lambda m: m.fields.pop(), "no field 'z'"),
        (lambda m: vars(m.fields[1]).update(datatype=3), "no field 'x' of FLOAT32"),
        (lambda m: vars(m.fields[2]).update(offset=18), "outside"),
    ],
)
def test_a_malformed_cloud_is_named(spoil, cause):
    message = cloud(points(scene()))
    spoil(message)
    with pytest.raises(DepthError, match=cause):
        CloudDecoder().decode(message)
