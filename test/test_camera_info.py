from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from forestwalk_ros import Camera
from forestwalk_ros.core.errors import CameraError
from forestwalk_ros.messages.camera_info import camera_from_info, is_cropped
from forestwalk_ros.messages.classes import header, info_message
from forestwalk_ros.messages.topic_names import info_topic, is_rectified
from forestwalk_ros.recordings.bag_writer import classes
from forestwalk_ros.recordings.calibration import load_calibration

CAMERA = Camera(640, 480, 500, 510, 322, 238, (0.1, -0.2, 0.001, 0.002, 0.03))
INFO = info_message(classes(), header(classes(), 0, "camera"), CAMERA)
RECTIFIED = np.array([480.0, 0, 320, -24, 0, 490, 240, 0, 0, 0, 1, 0])
CALIBRATION = """image_width: 640
image_height: 480
camera_name: depth
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 322, 0, 510, 238, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, -0.2, 1e-3, 0.002, 0.03]}
"""
ECHOED = """header: {frame_id: camera}
height: 480
width: 640
distortion_model: plumb_bob
D: [0.1, -0.2, 0.001, 0.002, 0.03]
K: [500, 0, 322, 0, 510, 238, 0, 0, 1]
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""


@pytest.mark.parametrize("lens", [(), CAMERA.distortion, (0.5, 0.1, 0, 0, 0.01, 0.8, 0.2, 0.03)])
def test_a_camera_survives_its_message(lens):
    camera = replace(CAMERA, distortion=lens, roll=90)
    assert camera_from_info(info_message(classes(), INFO.header, camera), roll=90) == camera


@pytest.mark.parametrize("lens", [(0, 0, 0, 0), (0.02, -0.01, 0.003, 0.001)])
def test_a_fisheye_survives_its_message_unless_the_image_is_rectified(lens):
    camera = replace(CAMERA, distortion=lens, lens_model="equidistant", radial=True)
    info = info_message(classes(), INFO.header, camera)
    assert (info.distortion_model, len(info.d)) == ("equidistant", 4)
    assert camera_from_info(info, radial=True) == camera
    assert camera_from_info(info, rectified=True) == replace(CAMERA, distortion=())


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_p_stands_in_for_an_empty_k(value):
    info = replace(INFO, k=np.full(9, value), p=RECTIFIED)
    assert camera_from_info(info) == Camera(640, 480, 480, 490, 320, 240)


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("p", [np.c_[CAMERA.matrix.T, np.zeros(3)], RECTIFIED.reshape(3, 4).T])
def test_a_transposed_matrix_is_refused(p, rectified):
    info = replace(INFO, k=CAMERA.matrix.T.ravel(), p=p.ravel())
    with pytest.raises(CameraError, match="transposed"):
        camera_from_info(info, rectified=rectified)


def test_raw_images_follow_k_and_rectified_ones_p():
    info = replace(INFO, p=RECTIFIED)
    assert camera_from_info(info) == CAMERA
    assert camera_from_info(info, rectified=True) == Camera(640, 480, 480, 490, 320, 240)
    assert camera_from_info(replace(INFO, p=np.zeros(12)), rectified=True).fx == 500


def test_a_point_keeps_its_pixel_under_binning_and_a_region_of_interest():
    roi = SimpleNamespace(x_offset=100, y_offset=60, width=400, height=300)
    camera = camera_from_info(replace(INFO, binning_x=2, binning_y=4, roi=roi))
    point = np.array([0.3, -0.2, 2.0])
    assert (camera.width, camera.height) == (200, 75)
    assert is_cropped(replace(INFO, roi=roi)) and not is_cropped(INFO)
    assert camera.project(point) == pytest.approx((CAMERA.project(point) - (100, 60)) / (2, 4))


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_missing_focal_length_is_refused_by_name(value, rectified):
    info = replace(INFO, k=np.full(9, value), p=np.full(12, value))
    with pytest.raises(CameraError, match=r"calibration.*focal length"):
        camera_from_info(info, rectified=rectified)


def test_an_unknown_distortion_model_is_refused_unless_it_does_nothing():
    info = replace(INFO, distortion_model="double_sphere")
    with pytest.raises(CameraError, match="'double_sphere'"):
        camera_from_info(info)
    assert camera_from_info(replace(info, d=np.zeros(4))).distortion == ()


@pytest.mark.parametrize(
    ("image", "info", "rectified"),
    [
        ("/camera/depth/image_rect_raw", "/camera/depth/camera_info", True),
        ("/camera/depth/image_rect/compressedDepth", "/camera/depth/camera_info", True),
        ("/direct/depth/image_raw/zstd", "/direct/depth/camera_info", False),
        ("/depth", "/camera_info", False),
        ("depth", "camera_info", False),
    ],
)
def test_topic_names(image, info, rectified):
    assert (info_topic(image), is_rectified(image)) == (info, rectified)


@pytest.mark.parametrize(
    "text",
    [
        CALIBRATION,
        ECHOED,
        f"%YAML:1.0\n---\n{CALIBRATION}".replace("{rows", "!!opencv-matrix {rows"),
    ],
)
def test_calibration_files(tmp_path, text):
    (tmp_path / "camera.yaml").write_text(text)
    assert load_calibration(tmp_path / "camera.yaml") == (CAMERA, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is a mapping"),
        ("image_width: 640", "needs camera_matrix"),
        (CALIBRATION.replace("0, 0, 1]", "1]"), "9 numbers, not 7"),
        (CALIBRATION.replace("[500,", "[0,"), "focal length"),
    ],
)
def test_a_bad_calibration_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(CameraError, match=rf"camera\.yaml.*{cause}"):
        load_calibration(tmp_path / "camera.yaml")
