"""`forestwalk run` and `forestwalk info`."""

import csv
import json

import av
import numpy as np
import pytest
from recorded import (
    CAMERA,
    DEPTH,
    OPTICAL,
    depth_messages,
    images,
    labelled_bag,
    tf,
    transform,
    walk,
    write_bag,
)

from forestwalk_ros import JOINTS, PoseEstimator, Tracker
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.messages.skeleton_cloud import read_cloud
from forestwalk_ros.messages.transforms import stamp_nanoseconds
from forestwalk_ros.recordings import SourceOptions
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.recordings.storage import Bag
from forestwalk_ros.synthetic.places.scenes import Actor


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


def test_arrays_equal_the_python_interface(tmp_path, bag, frames, people, monkeypatch):
    monkeypatch.setattr("forestwalk_ros.recordings.results.arrays._BATCH", 2)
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
    with av.open(str(tmp_path / f"out.{suffix}")) as video:
        shown = list(video.decode(video=0))
    colourfulness = [np.ptp(frame.to_ndarray(format="rgb24"), axis=2).max() for frame in shown]
    assert [value > 80 for value in colourfulness] == [True, True, False, True, True]
    assert shown[-1].time - shown[0].time == pytest.approx(0.16, abs=0.011)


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
        assert "the recording itself" in capsys.readouterr().err


def test_the_real_bags_run(shared, tmp_path):
    calibration = tmp_path / "spot.yaml"
    calibration.write_text("{width: 424, height: 240, k: [217, 0, 212, 0, 217, 120, 0, 0, 1]}")
    counts = []
    for bag in sorted((shared / "data/bags").glob("*.bag")):
        options = ["--calibration", calibration] * bag.name.startswith("spot")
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


def test_info_on_a_model(tmp_path, capsys):
    model = PoseEstimator().model
    model.save(tmp_path / "copy.npz")
    text, facts = info(capsys, tmp_path / "copy.npz")
    assert ", ".join(JOINTS) in text and facts["leaves"] == model.leaf_count
    assert info(capsys, "bundled")[1] == facts | {"path": "bundled"}
