"""`forestwalk run` and `forestwalk info`."""

import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from recorded import (
    CAMERA,
    DEPTH,
    OPTICAL,
    START,
    depth_messages,
    full_disk,
    images,
    infos,
    labelled_bag,
    tf,
    transform,
    walk,
    write_bag,
)

from forestwalk_ros import JOINTS, Camera, PoseEstimator, Tracker
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.drawing import draw_people, person_colour
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.recordings import SourceOptions
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.storage import Bag
from forestwalk_ros.synthetic.places.scenes import Actor, render_room


def forestwalk(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def frames():
    """Two people, but for one frame with nobody."""
    frames = list(walk(others=(Actor(x=-1.1, distance=2.4),), count=5)[0])
    frames[2] = frames[2]._replace(depth=np.zeros_like(frames[2].depth))
    return frames


@pytest.fixture(scope="module")
def bag(tmp_path_factory, frames):
    shift = ("/tf_static", 0, tf(transform("map", OPTICAL, 0, (1, 2, 3))))
    return write_bag(tmp_path_factory.mktemp("run") / "bag", [*depth_messages(frames), shift])


@pytest.fixture(scope="module")
def people(frames):
    """(frame number, person) for everyone that the Python interface finds."""
    tracker = Tracker(PoseEstimator())
    found = [
        (n, p) for n, f in enumerate(frames) for p in tracker.update(f.depth, f.camera, f.stamp)
    ]
    assert [number for number, _ in found] == [0, 0, 1, 1, 3, 3, 4, 4]
    return found


def test_arrays_equal_the_python_interface(tmp_path, bag, frames, people):
    assert forestwalk("run", bag, "-o", tmp_path / "out.npz") == 0
    arrays = np.load(tmp_path / "out.npz")
    assert arrays["stamps_ns"].tolist() == [frame.stamp_ns for frame in frames]
    assert arrays["frame"].tolist() == [number for number, _ in people]
    assert (tuple(arrays["joint_names"]), arrays["frame_id"]) == (JOINTS, OPTICAL)
    for key in ("id", "joints", "confidence", "orientations"):
        assert np.array_equal(arrays[key], [getattr(person, key) for _, person in people])
    assert [path.name for path in tmp_path.iterdir()] == ["out.npz"]


@pytest.mark.parametrize("name", ["out", "out.mcap", "out.db3"])
def test_a_bag_holds_the_node_s_topics_with_the_original_stamps(
    tmp_path, bag, frames, people, name
):
    assert forestwalk("run", bag, "-o", tmp_path / name) == 0
    result = Bag(tmp_path / name, pytest.fail)
    counts = {
        topic.removeprefix("/forestwalk/"): entry.messages for topic, entry in result.topics.items()
    }
    assert counts == {
        "skeletons": 5,
        "joints": 5,
        "markers": 5,
        "mask": 5,
        "skeleton_description": 1,
    }
    logged, clouds = zip(*result.messages("/forestwalk/skeletons"), strict=True)
    stamps = [stamp_nanoseconds(cloud.header.stamp) for cloud in clouds]
    assert list(logged) == stamps == [frame.stamp_ns for frame in frames]
    points = np.concatenate([read_cloud(cloud)[["x", "y", "z"]] for cloud in clouds]).tolist()
    assert np.array_equal(points, [person.joints for _, person in people])


def test_a_table_reads_back_as_labels(tmp_path, bag, people):
    assert forestwalk("run", bag, "-o", tmp_path / "out.CSV") == 0
    options = SourceOptions(labels=tmp_path / "out.CSV", label_check=False)
    joints = [example.joints for example in read_examples(bag, BODY, options)]
    assert np.array(joints) == pytest.approx(np.array([p.joints for _, p in people]), abs=1e-6)


def test_a_table_that_is_taken_for_labels_unasked_is_pointed_out(tmp_path, frames, caplog):
    write_depth_bag(tmp_path / "walk", frames)
    assert forestwalk("run", tmp_path / "walk", "-o", tmp_path / "walk.csv") == 0
    assert forestwalk("evaluate", tmp_path / "walk", "--no-label-check") == 0
    assert "walk.csv, look like the output of forestwalk run" in caplog.text


def test_a_frame_s_name_is_no_formula(tmp_path, bag):
    assert forestwalk("run", bag, "-o", tmp_path / "out.csv", "--optical-frame", "=1+1") == 0
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert {row["frame_id"] for row in rows} == {"'=1+1"}


@pytest.mark.parametrize("suffix", ["mp4", "webm", "avi", "gif"])
def test_a_video_shows_the_skeletons_at_the_recording_s_pace(tmp_path, bag, suffix):
    assert forestwalk("run", bag, "-o", tmp_path / f"out.{suffix}") == 0
    with pytest.importorskip("av").open(str(tmp_path / f"out.{suffix}")) as video:
        shown = list(video.decode(video=0))
    colourfulness = [np.ptp(frame.to_ndarray(format="rgb24"), axis=2).max() for frame in shown]
    assert [value > 80 for value in colourfulness] == [True, True, False, True, True]
    assert shown[-1].time - shown[0].time == pytest.approx(0.16, abs=0.011)


@pytest.mark.parametrize(("suffix", "levels"), [("mp4", 4), ("gif", 0)])
def test_a_video_has_the_debug_image_s_greys_and_colours(tmp_path, frames, suffix, levels):
    camera = replace(CAMERA, width=CAMERA.width - (suffix == "mp4"))  # an odd side is stretched
    depth = frames[0].depth[:, : camera.width]
    write_clip(tmp_path / "clip.npz", [depth], camera, [0])
    assert forestwalk("run", tmp_path / "clip.npz", "-o", tmp_path / f"out.{suffix}") == 0
    with pytest.importorskip("av").open(str(tmp_path / f"out.{suffix}")) as video:
        shown = next(video.decode(video=0)).to_ndarray(format="rgb24")[:, : camera.width]
    people = Tracker().update(depth, camera, 0.0)
    drawn = draw_people(depth, camera, people, BODY)
    assert np.median(np.abs(shown.astype(int) - drawn)) <= levels and len(people) == 2
    for colour in (person_colour(person.id) for person in people):
        seen = shown[(drawn == colour).all(axis=2)].mean(axis=0)  # thin lines pale in 4:2:0
        assert np.corrcoef(seen, colour)[0, 1] > 0.97


def test_a_target_frame_comes_from_the_bag_s_tf(tmp_path, bag, people, capsys):
    assert forestwalk("run", bag, "-o", tmp_path / "map.npz", "--target-frame", "map") == 0
    expected = np.array([person.joints for _, person in people]) + np.array([1, 2, 3])
    assert np.load(tmp_path / "map.npz")["joints"] == pytest.approx(expected, abs=1e-5)
    assert forestwalk("run", bag, "-o", tmp_path / "odom.npz", "--target-frame", "odom") == 1
    assert "no frame 'odom'" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["map.npz"]


@pytest.mark.parametrize("name", ["out", "out.mcap", "out.npz", "out.csv", "out.mp4"])
def test_nothing_is_replaced_unasked(tmp_path, bag, capsys, name):
    assert forestwalk("run", bag, "-o", tmp_path / name) == 0
    before = (tmp_path / name).stat().st_ino
    assert forestwalk("run", bag, "-o", tmp_path / name) == 1
    assert "--overwrite" in capsys.readouterr().err and (tmp_path / name).stat().st_ino == before
    assert forestwalk("run", bag, "-o", tmp_path / name, "--overwrite") == 0
    assert (tmp_path / name).stat().st_ino != before


def test_the_recording_itself_is_never_the_output(bag, capsys):
    for source, output in (
        (bag, bag),
        (bag / "bag.mcap", bag),
        (bag, bag / "bag.mcap"),
        (bag, bag / "new.mcap"),
    ):
        assert forestwalk("run", source, "-o", output, "--overwrite") == 1
        assert "the input" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--model", "--calibration"])
def test_no_other_input_is_the_output(tmp_path, bag, capsys, option):
    (mine := tmp_path / "mine.npz").write_text("precious")
    assert forestwalk("run", bag, option, mine, "-o", mine, "--overwrite") == 1
    assert "the input" in capsys.readouterr().err and mine.read_text() == "precious"


@pytest.mark.parametrize("name", ["out", "o.mcap", "o.db3", "o.npz", "o.csv", "o.mp4", "o.gif"])
def test_a_full_disk_is_a_plain_error_and_leaves_nothing(tmp_path, bag, people, capsys, name):
    with full_disk(1500):
        status = forestwalk("run", bag, "-o", tmp_path / name)
    assert status == 1 and f"cannot write {tmp_path / name}" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("stamp", "name"), [(3e9, "out"), (-3e9, "out.db3"), (1e11, "out.npz")])
def test_a_stamp_that_the_output_cannot_hold(tmp_path, frames, capsys, stamp, name):
    write_clip(tmp_path / "clip.npz", [frames[0].depth], CAMERA, [stamp])
    assert forestwalk("run", tmp_path / "clip.npz", "-o", tmp_path / name) == 1
    assert f"a stamp of {stamp:g} s" in capsys.readouterr().err


STOPPED_RUN = """
import os, signal, sys
from forestwalk_ros.cli.main import main
from forestwalk_ros.recordings import offline
def on_frame(*_, **__):
    assert os.listdir(os.environ["TMPDIR"]) and os.listdir("out")
    try:
        signal.raise_signal(int(sys.argv[1]))
    finally:
        signal.raise_signal(int(sys.argv[1]))
        print("cleaned up")
offline.Checkup.see = on_frame
sys.exit(main(["run", "bag", "-o", "out/poses.npz"]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft_and_no_unpacked_bag(tmp_path, frames, number):
    write_bag(tmp_path / "bag", depth_messages(frames), compression="FILE")
    (tmp_path / "tmp").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", STOPPED_RUN, str(int(number))],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (128 + number, "cleaned up\n"), done.stderr
    assert not [*tmp_path.glob("tmp/*"), *tmp_path.glob("out/*")]


def test_a_stopped_synth_removes_its_workers_drafts(tmp_path, monkeypatch):
    def killed(_):
        (tmp_path / ".synth_00003.npz.x1").mkdir()
        (tmp_path / "synth_00000.npz").touch()
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("joblib.Parallel", lambda *_, **__: killed)
    assert forestwalk("synth", "-o", tmp_path) == 128 + signal.SIGTERM
    assert [name for name in os.listdir(tmp_path) if ".npz" in name] == ["synth_00000.npz"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def moving_camera(frames, period_ns):
    """TF of a camera that drives along x at 1 m/s, until 1.5 s after the last frame."""
    stamps = range(START, frames[-1].stamp_ns + 1_500_000_000, period_ns)
    return [
        ("/tf", t, tf(transform("odom", OPTICAL, t, ((t - START) / 1e9, 0, 0)))) for t in stamps
    ]


def test_frames_without_tf_are_left_out_and_counted(tmp_path, frames, caplog):
    late = moving_camera(frames, 10**7)[13:]  # from 130 ms on, which reaches 100 ms back
    bag = write_bag(tmp_path / "bag", depth_messages(frames) + late)
    assert forestwalk("run", bag, "-o", tmp_path / "out.npz", "--fixed-frame", "odom") == 0
    assert np.load(tmp_path / "out.npz")["stamps_ns"].tolist() == [f.stamp_ns for f in frames[1:]]
    assert "1 of 5 images are left out; the first because there is no transform" in caplog.text


def test_tf_at_five_kilohertz_loses_no_frame(tmp_path, frames):
    bag = write_bag(tmp_path / "bag", depth_messages(frames) + moving_camera(frames, 200_000))
    slow = write_bag(tmp_path / "slow", depth_messages(frames) + moving_camera(frames, 10**8))
    for one in (bag, slow):
        assert forestwalk("run", one, "-o", f"{one}.npz", "--target-frame", "odom") == 0
    fast, slow = np.load(f"{bag}.npz"), np.load(f"{slow}.npz")
    assert len(fast["stamps"]) == 5 and fast["joints"] == pytest.approx(slow["joints"], abs=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [lambda t: 0, lambda t: 5 * 10**9, lambda t: t // 10**9 * 10**9],
    ids=["zero", "constant", "whole seconds"],
)
def test_stamps_that_do_not_advance_lose_no_frame_and_freeze_nobody(tmp_path, spoil):
    frames, joints = (part[:12] for part in walk())
    spoilt = depth_messages([frame._replace(stamp_ns=spoil(frame.stamp_ns)) for frame in frames])
    messages = [
        (topic, logged, message)
        for (topic, _, message), (_, logged, _) in zip(spoilt, depth_messages(frames), strict=True)
    ]
    bag = write_bag(tmp_path / "bag", messages + moving_camera(frames, 10**8))
    for name in ("o.npz", "o.csv", "o.mcap", "o.db3", "o.mp4", "o.gif"):
        assert forestwalk("run", bag, "-o", tmp_path / name, "--target-frame", "odom") == 0
    arrays = np.load(tmp_path / "o.npz")
    assert arrays["frame"].tolist() == list(range(12)) and set(arrays["id"]) == {1}
    moved = np.median(arrays["joints"][-1] - arrays["joints"][0], axis=0)[0]
    assert moved == pytest.approx(2 * (joints[-1] - joints[0])[0, 0, 0], abs=0.1)  # and the camera
    assert len((tmp_path / "o.csv").read_text().splitlines()) == 1 + 12 * 15
    for name in ("o.mcap", "o.db3"):
        logged = [at for at, _ in Bag(tmp_path / name, pytest.fail).messages("/forestwalk/joints")]
        assert len(logged) == 12 and np.diff(logged).min() > 0.03e9
    for name in ("o.mp4", "o.gif"):
        with pytest.importorskip("av").open(str(tmp_path / name)) as video:
            assert len(list(video.decode(video=0))) == 12


def test_a_stamp_a_little_back_keeps_the_ids(tmp_path):
    depth, stamps = [frame.depth for frame in walk()[0][:5]], [1, 1.04, 1.039, 1.12, 1.16]
    write_clip(tmp_path / "clip.npz", depth, CAMERA, stamps)
    assert forestwalk("run", tmp_path / "clip.npz", "-o", tmp_path / "out.npz") == 0
    assert np.load(tmp_path / "out.npz")["id"].tolist() == [1] * 5


ROOM = Camera(320, 240, 210.0, 210.0, 159.5, 119.5)


@pytest.mark.parametrize(
    ("spoil", "roll", "camera", "cause", "cure"),
    [
        (np.float32, 0, ROOM, "depth_scale", ["--depth-scale", 0.001]),
        (lambda depth: depth * 5, 0, ROOM, "depth_scale", ["--depth-scale", 0.0002]),
        (np.copy, 90, ROOM, "set roll to 90", ["--roll", 90]),
        (np.copy, 0, replace(ROOM, fx=105, fy=105, cx=80, cy=60), "calibration is suspect", []),
    ],
)
def test_run_and_info_name_a_fault_in_the_set_up(
    tmp_path, capsys, spoil, roll, camera, cause, cure
):
    depth = spoil(render_room([Actor(distance=3.0)], replace(ROOM, roll=roll))[0])
    clip, out = tmp_path / "clip.npz", ["-o", tmp_path / "out.npz", "--overwrite"]
    write_clip(clip, [0 * depth, depth, 0 * depth], camera, [0, 0.1, 0.2])
    assert forestwalk("run", clip, *out) == 3
    said = capsys.readouterr().err
    assert cause in said and all(flag in said for flag in cure[:1])
    text, facts = info(capsys, clip)
    assert cause in facts["missing_for_running"] and text.count("ready") == text.count("not ready")
    if cure:
        assert forestwalk("run", clip, *out, *cure) == 0
        assert "1 with people" in capsys.readouterr().out
        assert info(capsys, clip, *cure)[1]["missing_for_running"] is None


def test_a_region_of_interest_is_no_suspect_calibration(tmp_path, frames):
    frame = frames[0]._replace(depth=frames[0].depth[:, :100])
    ((topic, logged, whole),) = infos([frame])
    cropped = replace(whole, roi=replace(whole.roi, width=100, height=120))
    bag = write_bag(tmp_path / "bag", [(topic, logged, cropped), *images([frame])])
    assert forestwalk("run", bag, "-o", tmp_path / "a.npz") == 0
    (file := tmp_path / "camera.yaml").write_text(
        f"{{width: 160, height: 120, k: {CAMERA.matrix.tolist()}, roi: {{width: 100}}}}"
    )
    assert forestwalk("run", bag, "-o", tmp_path / "b.npz", "--calibration", file) == 0


def test_radial_depth_gives_the_joints_of_true_depth(tmp_path):
    depth = render_room([Actor(x=1.1, distance=2.8)], ROOM)[0]
    radial = depth * np.linalg.norm(ROOM.pixel_rays(), axis=-1) / 1000
    write_depth_bag(tmp_path / "bag", [(radial, ROOM, START)])
    assert forestwalk("run", tmp_path / "bag", "-o", tmp_path / "out.npz", "--radial") == 0
    (person,) = Tracker(PoseEstimator()).update(depth, ROOM, 0)
    assert np.load(tmp_path / "out.npz")["joints"][0] == pytest.approx(person.joints, abs=0.03)


def test_the_real_bags_run(shared, tmp_path):
    calibration = tmp_path / "spot.yaml"
    calibration.write_text("{width: 424, height: 240, k: [217, 0, 212, 0, 217, 120, 0, 0, 1]}")
    counts = []
    for bag in sorted((shared / "data/bags").glob("*.bag")):
        options = ["--calibration", calibration, "--roll", 90] * bag.name.startswith("spot")
        assert forestwalk("run", bag, "-o", tmp_path / f"{bag.stem}.npz", *options) == 0
        counts.append(len(np.load(tmp_path / f"{bag.stem}.npz")["stamps"]))
    assert counts == [2, 1, 1, 1]


def info(capsys, *words):
    assert forestwalk("info", *words) == 0
    text = capsys.readouterr().out
    assert forestwalk("info", "--json", *words) == 0
    return text, json.loads(capsys.readouterr().out)


def test_info_on_a_bag_that_is_ready(tmp_path, capsys):
    frames, joints = walk()
    joints = np.where(np.arange(15)[:, None] == 2, np.nan, joints)
    text, facts = info(capsys, labelled_bag(tmp_path / "bag", frames, joints, "markers"))
    assert f"30 images at 25 Hz on {DEPTH}" in text and "azure_kinect" in text
    assert facts["missing_for_running"] is facts["missing_for_training"] is None
    assert (facts["labelled_images"], facts["unlabelled_joints"]) == (30, ["belly"])
    assert facts["camera"]["fx"] == CAMERA.fx and facts["labels_on_body"] > 0.9


def test_info_says_what_is_missing(tmp_path, bag, frames, capsys):
    text, facts = info(capsys, write_bag(tmp_path / "bare", images(frames)))
    assert "no camera info" in facts["missing_for_running"] and DEPTH in text
    text, facts = info(capsys, bag)
    assert facts["missing_for_running"] is None and "not ready: it has no labels" in text
    write_depth_bag(tmp_path / "cut.mcap", frames, compress=False)
    (tmp_path / "cut.mcap").write_bytes((tmp_path / "cut.mcap").read_bytes()[:100_000])
    text, facts = info(capsys, tmp_path / "cut.mcap")
    assert facts["images"] == 2 and "cut off" in text


def test_a_model_or_a_result_is_named_when_it_is_given_for_a_recording(tmp_path, bag, capsys):
    result = tmp_path / "poses.npz"
    assert forestwalk("run", bag, "-o", result) == 0
    for path, said in ((result, "is a result of"), (bundled("models/body.npz"), "is a model")):
        assert forestwalk("run", path, "-o", tmp_path / "out.csv") == 1
        assert said in capsys.readouterr().err


def test_info_on_a_model(tmp_path, capsys):
    model = PoseEstimator().model
    model.save(tmp_path / "copy.npz")
    text, facts = info(capsys, tmp_path / "copy.npz")
    assert ", ".join(JOINTS) in text and facts["leaves"] == model.leaf_count
    assert info(capsys, "bundled")[1] == facts | {"path": "bundled"}
