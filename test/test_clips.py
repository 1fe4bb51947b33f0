"""Clips and folders of images."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from encoders import picture
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy
from PIL import Image
from recorded import CAMERA, noise_frames

from forestwalk_ros.core.errors import CameraError, OutputError, RecordingError
from forestwalk_ros.recordings import SourceOptions, find_recordings, open_recording
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.image_folder import _stamps_in

DEPTH = np.array([frame.depth for frame in noise_frames(11)])
ARRAYS = {"depth": DEPTH, "K": CAMERA.matrix, "stamps": np.arange(11) / 10}


def png_folder(folder, names):
    for name, depth in zip(names, DEPTH, strict=False):
        if name.endswith(".npy"):
            np.save(folder / name, depth)
        else:
            (folder / name).write_bytes(picture(depth, "TIFF" if ".tif" in name else "PNG"))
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
        ({"joints": np.full((11, 15, 3), "left")}, "joints must be numbers"),
        ({"K": CAMERA.matrix.T}, "transposed"),
        ({"stamps": np.full(11, 1e300)}, "11 numbers"),
        ({"depth": np.zeros((1_000_001, 1, 1), np.uint16)}, "over the limit of 1,000,000"),
    ],
)
def test_a_bad_clip_names_its_fault(tmp_path, changes, cause):
    arrays = {key: value for key, value in (ARRAYS | changes).items() if value is not None}
    np.savez(tmp_path / "clip.npz", **arrays)
    with pytest.raises(RecordingError, match=rf"clip\.npz.*{cause}"):
        open_recording(tmp_path / "clip.npz")


def test_a_clip_that_claims_more_frames_than_it_holds(tmp_path):
    np.savez(tmp_path / "clip.npz", K=CAMERA.matrix)
    header = {"descr": "<u2", "fortran_order": False, "shape": (130_000_000, 120, 160)}
    with zipfile.ZipFile(tmp_path / "clip.npz", "a") as file, file.open("depth.npy", "w") as member:
        npy.write_array_header_1_0(member, header)
    with pytest.raises(RecordingError, match=r"claims the shape \(130000000"):
        open_recording(tmp_path / "clip.npz")


def test_any_damaged_byte_of_a_clip_gives_frames_or_a_recording_error(tmp_path):
    whole, path, refused = io.BytesIO(), tmp_path / "clip.npz", 0
    np.savez(whole, depth=np.ones((2, 60, 60), np.uint16), K=CAMERA.matrix)
    for at in [*range(190), *range(-420, 0)]:  # all the headers, zip's and numpy's
        for flipped in (1, 12, 128):
            data = bytearray(whole.getvalue())
            data[at] ^= flipped
            path.write_bytes(data)
            try:
                assert len(list(open_recording(tmp_path))) == 2
            except RecordingError as error:
                refused += 1
                assert "clip.npz" in str(error)
    assert refused > 500


def test_models_and_results_in_a_folder_are_no_clips(tmp_path):
    np.savez(tmp_path / "clip.npz", **ARRAYS)
    np.savez(tmp_path / "model.npz", format_version=1)
    np.savez(tmp_path / "poses.npz", id=[1], stamps=[0.0], joints=np.ones((1, 15, 3)))
    (tmp_path / "plots").mkdir()
    np.save(tmp_path / "plots/losses.npy", np.ones(3))
    assert find_recordings([tmp_path]) == [tmp_path / "clip.npz"]


def test_radial_depth_is_read_as_depth_along_the_axis(tmp_path):
    wall = np.linalg.norm(CAMERA.pixel_rays() * 2.0, axis=-1)[None]
    write_clip(tmp_path / "says.npz", wall, replace(CAMERA, radial=True), [0])
    write_clip(tmp_path / "told.npz", wall, CAMERA, [0])
    for name, radial in (("says.npz", False), ("says.npz", True), ("told.npz", True)):
        (frame,) = open_recording(tmp_path / name, SourceOptions(radial=radial))
        assert frame.camera == CAMERA and frame.depth == pytest.approx(2000, abs=1)


def test_a_fisheye_lens_in_a_clip_and_in_a_calibration_file(tmp_path):
    camera = replace(CAMERA, distortion=(0.1, 0, 0, 0), lens_model="equidistant")
    write_clip(tmp_path / "clip.npz", DEPTH[:1], camera, [0])
    with (png_folder(tmp_path, ["0.png"]) / "camera.yaml").open("a") as file:
        file.write("\ndistortion_model: equidistant\nd: [0.1, 0, 0, 0]")
    assert [open_recording(tmp_path / name).camera for name in ("clip.npz", "0.png")] == [
        camera
    ] * 2


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [(CAMERA.matrix.T.tolist(), "transposed"), ("[" * 3000, "nested")],
    ids=["transposed", "deep"],
)
def test_a_bad_calibration_beside_images_is_refused(tmp_path, matrix, cause):
    png_folder(tmp_path, ["0.png"])
    (tmp_path / "camera.yaml").write_text(f"width: 160\nheight: 120\nk: {matrix}")
    with pytest.raises(CameraError, match=rf"camera\.yaml.*{cause}"):
        open_recording(tmp_path)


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


@pytest.mark.parametrize(
    "name",
    [
        *("frame{}.PNG", "{}.tif", "{}.tiff", "depth_{}.npy"),
        *("take1.{}.png", "take1.{:02}.png", "take1.{:04}.png", "take1.{:06}.png", "1.{}.png"),
    ],
)
def test_numbered_images_are_read_in_numeric_order(tmp_path, name):
    png_folder(tmp_path, map(name.format, range(11)))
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


@given(
    st.sampled_from(["{:.6f}", "depth_{:.6f}", "{!r}"]),
    st.integers(0, 2 * 10**9),
    st.lists(st.integers(5, 2000), min_size=1, max_size=9),
)
def test_seconds_in_names_are_stamps(name, start, gaps):
    milliseconds = (1000 * start + np.cumsum(gaps)).tolist()
    names = [name.format(value / 1000) for value in milliseconds]
    assert _stamps_in(names) == [value * 10**6 for value in milliseconds]


def test_arrays_of_metres_among_previews_and_faulty_files(tmp_path):
    png_folder(tmp_path, [])
    for number, array in enumerate([DEPTH[0, ..., None] / 1000, DEPTH, np.array([{}])]):
        np.save(tmp_path / f"{number}.npy", array)
    for number in range(4):
        (tmp_path / f"{number}.png").write_bytes(picture(DEPTH[0].astype(np.uint8)))
    recording = open_recording(tmp_path)
    assert np.array_equal([frame.depth for frame in recording], DEPTH[:1] / 1000)
    assert "2 of 3" in recording.warnings[0] and "save a stack as a clip" in recording.warnings[0]


def test_a_tiff_of_several_pages_is_not_cut_to_its_first(tmp_path):
    first, second = map(Image.fromarray, DEPTH[:2])
    first.save(png_folder(tmp_path, []) / "all.tif", save_all=True, append_images=[second])
    with pytest.raises(RecordingError, match="several pages"):
        list(open_recording(tmp_path / "all.tif"))


@pytest.mark.parametrize("named", [".", "depth"])
def test_a_tum_sequence_has_its_own_stamps_and_unit(tmp_path, named):
    for name in ("rgb/a.png", "depth/a.png", "depth/b c.png", "depth/unlisted.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(picture(np.full((480, 640), 10_000, np.uint16)))
    rows = (
        "\ufeff# depth maps\r\n\r\n1305031102.16\tdepth/b c.png \r\n1.305031103e+09 depth/a.png\r\n"
    )
    (tmp_path / "depth.txt").write_text(rows, "utf-8")
    recording = open_recording(tmp_path / named)
    assert [(f.stamp_ns, f.depth[0, 0], f.camera.fx) for f in recording] == [
        (1305031102160000000, 2, 525),
        (1305031103000000000, 2, 525),
    ]
    assert "TUM's default" in recording.warnings[0]
    (tmp_path / "a.yml").write_text("{width: 640, height: 480, k: [517,0,318, 0,517,255, 0,0,1]}")
    frame, _ = open_recording(tmp_path / named, SourceOptions(depth_scale=0.001))
    assert (frame.depth[0, 0], frame.camera.fx) == (10_000, 517)
    (tmp_path / "depth.txt").write_text(rows + "1,5 depth/a.png", "utf-8")
    with pytest.raises(RecordingError, match=r"depth\.txt, line 5"):
        open_recording(tmp_path / named)


def test_images_need_a_calibration_and_sixteen_bits(tmp_path):
    png_folder(tmp_path, [])
    (tmp_path / "0.png").write_bytes(picture(DEPTH[0].astype(np.uint8)))
    with pytest.raises(RecordingError, match=r"0\.png.*8 bits"):
        list(open_recording(tmp_path))
    (tmp_path / "camera.yaml").unlink()
    with pytest.raises(RecordingError, match="--calibration"):
        open_recording(tmp_path)
