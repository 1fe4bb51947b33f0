"""Clips and folders of PNG images."""

from dataclasses import replace

import numpy as np
import pytest
from encoders import picture
from recorded import CAMERA, noise_frames

from forestwalk_ros.core.errors import OutputError, RecordingError
from forestwalk_ros.recordings import SourceOptions, open_recording
from forestwalk_ros.recordings.clips import write_clip

DEPTH = np.array([frame.depth for frame in noise_frames(11)])
ARRAYS = {"depth": DEPTH, "K": CAMERA.matrix, "stamps": np.arange(11) / 10}


def png_folder(folder, names):
    for name, depth in zip(names, DEPTH, strict=False):
        (folder / name).write_bytes(picture(depth))
    (folder / "camera.yaml").write_text(f"width: 160\nheight: 120\nk: {CAMERA.matrix.tolist()}")
    return folder


def test_a_clip_keeps_its_camera_and_is_not_replaced(tmp_path):
    camera, path = replace(CAMERA, distortion=(0.1, 0, 0, 0), roll=90), tmp_path / "clip.npz"
    write_clip(path, DEPTH, camera, ARRAYS["stamps"], np.ones((11, 2, 3)), ["a", "b"])
    with pytest.raises(OutputError):
        write_clip(path, DEPTH[:1], camera, [0])
    clip = open_recording(path)
    assert np.array_equal([frame.depth for frame in clip], np.load(path)["depth"])
    assert np.array_equal(np.load(path)["depth"], DEPTH)
    assert [frame.stamp for frame in clip] == pytest.approx(ARRAYS["stamps"])
    assert (clip.camera, clip.joint_names) == (camera, ("a", "b"))


@pytest.mark.parametrize("depth", [DEPTH.astype(">u2"), np.asfortranarray(DEPTH), DEPTH / 1000])
def test_a_clip_saved_by_numpy(tmp_path, depth):
    np.savez(tmp_path / "clip.npz", depth=depth, K=CAMERA.matrix)
    frames = list(open_recording(tmp_path / "clip.npz"))
    assert np.array_equal([frame.depth for frame in frames], depth)
    assert frames[3].stamp == 0.1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"K": None}, "no 'K'; it holds depth, stamps"),
        ({"K": np.zeros((3, 3))}, "focal length"),
        ({"depth": DEPTH[0]}, r"not \(frames, height, width\)"),
        ({"depth": DEPTH.astype(np.uint8)}, "not uint8"),
        ({"stamps": [0.0]}, "11 numbers"),
        ({"joints": np.zeros((11, 15, 2))}, "joints has the shape"),
        ({"joints": np.array([{}])}, "allow_pickle"),
    ],
)
def test_a_bad_clip_names_its_fault(tmp_path, changes, cause):
    arrays = {key: value for key, value in (ARRAYS | changes).items() if value is not None}
    np.savez(tmp_path / "clip.npz", **arrays)
    with pytest.raises(RecordingError, match=rf"clip\.npz.*{cause}"):
        open_recording(tmp_path / "clip.npz")


def test_what_is_no_recording(tmp_path):
    for name, cause in (("absent", "does not exist"), (".", "holds no bag")):
        with pytest.raises(RecordingError, match=cause):
            open_recording(tmp_path / name)
    for name, cause in (
        ("a.npz", "cannot be read"),
        ("a.txt", "not a recording"),
        ("a.bag", "a.bag cannot"),
    ):
        (tmp_path / name).write_text("hello")
        with pytest.raises(RecordingError, match=cause):
            open_recording(tmp_path / name)


def test_numbered_images_are_read_in_numeric_order(tmp_path):
    png_folder(tmp_path, [f"frame{number}.PNG" for number in range(11)])
    frames = list(open_recording(tmp_path, SourceOptions(fps=10)))
    assert np.array_equal([frame.depth for frame in frames], DEPTH)
    assert (frames[10].stamp, frames[10].camera) == (1, CAMERA)


@pytest.mark.parametrize(
    "names",
    [("1305031102.16.png", "1305031102.5.png"), ("d_1305031102160.png", "d_1305031102500.png")],
)
def test_images_named_by_their_stamps(tmp_path, names):
    frames = list(open_recording(png_folder(tmp_path, names), SourceOptions(depth_scale=0.0002)))
    assert [frame.stamp_ns for frame in frames] == [1305031102160000000, 1305031102500000000]
    assert frames[1].depth == pytest.approx(DEPTH[1] / 5000)


def test_images_need_a_calibration_and_sixteen_bits(tmp_path):
    png_folder(tmp_path, [])
    (tmp_path / "0.png").write_bytes(picture(DEPTH[0].astype(np.uint8)))
    with pytest.raises(RecordingError, match=r"0\.png.*8 bits"):
        list(open_recording(tmp_path))
    (tmp_path / "camera.yaml").unlink()
    with pytest.raises(RecordingError, match="--calibration"):
        open_recording(tmp_path)
