"""`forestwalk run`: several cameras, smoothing, motion capture, people's state and the scene."""

import csv
import json

import numba
import numpy as np
import pytest
from recorded import PERIOD, START, images, infos, link, tf, transform, write_bag
from test_bags import write_ros1
from test_motion import read_bvh, read_trc
from tqdm import tqdm

from forestwalk_ros import Tracker
from forestwalk_ros.cli import progress
from forestwalk_ros.cli.main import COMMANDS, main
from forestwalk_ros.core.rig import Rig, RigCamera, rig_text
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.messages.outputs import OUTPUTS, TOPICS
from forestwalk_ros.messages.people_cloud import read_people
from forestwalk_ros.pipeline import PoseEstimator
from forestwalk_ros.recordings import Frame
from forestwalk_ros.recordings.cameras import open_cameras
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.results.state import NUMBERS
from forestwalk_ros.recordings.storage import Bag
from forestwalk_ros.recordings.tracked import track_recording
from forestwalk_ros.synthetic.places.studio import Studio, station, stroll

COUNT, MINUTE = 12, 60 * 10**9
STATIONS = [station("a", (3, 1.3, 1.6), (0, 0, 0.9)), station("b", (3, -1.6, 1.4), (0, 0, 0.9))]
TOPIC = {one.name: f"/{one.name}/depth/image_raw" for one in STATIONS}
ONLY_A = "--depth-topic", TOPIC["a"]


def forestwalk(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def studio():
    acts = [stroll([(-0.5, 0.5), (1, 0.5)]), stroll([(0, -0.6), (1, -0.6)])]
    return Studio(STATIONS, acts, furniture=0)


@pytest.fixture(scope="module")
def frames(studio):
    """By camera; the second is 5 ms later."""
    return {
        one.name: [
            Frame(studio.depth(one, time / 1e9), one.camera, START + time, one.name)
            for time in range(5_000_000 * number, COUNT * PERIOD, PERIOD)
        ]
        for number, one in enumerate(STATIONS)
    }


@pytest.fixture(scope="module")
def bare(frames):
    return [
        message
        for name, own in frames.items()
        for message in infos(own, f"/{name}/depth/camera_info") + images(own, TOPIC[name])
    ]


@pytest.fixture(scope="module")
def bag(tmp_path_factory, bare):
    poses = [("/tf_static", START, tf(link("room", one.name, 0, one.pose))) for one in STATIONS]
    stamps = range(START, START + COUNT * PERIOD, PERIOD)
    door = [("/tf", t, tf(transform("/room", "/door", t, (1, 0, 0)))) for t in stamps]
    return write_bag(tmp_path_factory.mktemp("two") / "bag", bare + poses + door)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    cameras = [RigCamera(one.name, TOPIC[one.name], one.name, one.pose) for one in STATIONS]
    (path := tmp_path_factory.mktemp("rig") / "rig.yaml").write_text(rig_text(Rig("room", cameras)))
    return path


def run(source, output, *options):
    assert forestwalk("run", source, "-o", output, *options) == 0
    return np.load(output) if output.suffix == ".npz" else output


def misses(joints, truth):
    """The median error of each skeleton (N, 15, 3), against the nearest of (people, 15, 3)."""
    return np.median(np.linalg.norm(joints[:, None] - truth, axis=-1), axis=-1).min(axis=1)


@pytest.mark.parametrize("options", [[], ["--smooth"]])
def test_two_cameras_give_one_set_of_people_in_the_room(tmp_path, bag, studio, capsys, options):
    result = run(bag, tmp_path / "o.npz", *options)
    assert f"Fused 2 cameras: {TOPIC['a']}, {TOPIC['b']}" in capsys.readouterr().out
    assert (result["frame_id"], len(result["stamps"]), len({*result["id"]})) == ("room", COUNT, 2)
    last = result["frame"] == COUNT - 1
    errors = misses(result["joints"][last], studio.joints((result["stamps_ns"][-1] - START) / 1e9))
    assert len(errors) == 2 and errors.max() < 0.08


def test_the_poses_may_come_from_a_file(tmp_path, bag, bare, rig, capsys):
    loose = write_bag(tmp_path / "loose", bare)
    assert forestwalk("run", loose, "-o", tmp_path / "o.npz") == 1
    assert "--cameras" in capsys.readouterr().err
    by_file = run(loose, tmp_path / "o.npz", "--cameras", rig)
    assert by_file["joints"] == pytest.approx(run(bag, tmp_path / "tf.npz")["joints"], abs=0.02)
    for words, is_ready in (([], False), (["--cameras", rig], True)):
        capsys.readouterr()
        assert forestwalk("info", loose, "--json", *words) == 0
        facts = json.loads(capsys.readouterr().out)
        assert len(facts["cameras"]) == 2 and (facts["missing_for_running"] is None) == is_ready


def test_a_wrong_pose_or_a_clock_that_leaps_is_named(tmp_path, capsys):
    studio = Studio(STATIONS, [stroll([(0, 0), (1, 0)])], furniture=0)
    messages = []
    for one, shift in zip(STATIONS, (0, 0.3), strict=True):
        depth, pose = studio.depth(one, 0), one.pose.copy()
        pose[1, 3] += shift
        own = [Frame(depth, one.camera, START + n * 10**8, one.name) for n in range(40)]
        if shift:
            own[18:] = [frame._replace(stamp_ns=frame.stamp_ns + MINUTE) for frame in own[18:]]
        messages += infos(own[:1], f"/{one.name}/depth/camera_info") + images(own, TOPIC[one.name])
        messages += [("/tf_static", START, tf(link("room", one.name, 0, pose)))]
    messages = [(topic, START + (at - START) % MINUTE, message) for topic, at, message in messages]
    assert forestwalk("run", write_bag(tmp_path / "bag", messages), "-o", tmp_path / "o.npz") == 3
    said = capsys.readouterr().err
    assert "probably wrong" in said and "clocks had leapt apart" in said


def test_each_image_gets_the_fused_people_in_its_own_frame(bag, studio):
    (cameras := open_cameras(bag)).place()
    steps = list(track_recording(cameras, PoseEstimator()))
    assert len(steps) == 2 * COUNT
    for step, one in zip(steps[-2:], STATIONS, strict=True):
        truth = studio.joints((step.frame.stamp_ns - START) / 1e9)
        joints = np.array([person.joints for person in step.people])
        assert misses(moved_points(joints, one.pose), truth).max() < 0.08


def test_a_video_of_several_cameras_shows_the_first(tmp_path, bag):
    named = ["--depth-topic", TOPIC["b"], "--depth-topic", TOPIC["a"]]
    with pytest.importorskip("av").open(str(run(bag, tmp_path / "o.avi", *named))) as video:
        shown = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(shown) == COUNT and np.ptp(shown[-1], axis=2).max() > 80


def test_motion_files_hold_the_tracked_joints(tmp_path, bag):
    result = run(bag, tmp_path / "o.npz", "--smooth")
    joints = result["joints"][result["id"] == np.bincount(result["id"]).argmax()]
    assert read_trc(run(bag, tmp_path / "o.trc", "--smooth"))[0] == pytest.approx(joints, abs=1e-4)
    rigid, _ = read_bvh(run(bag, tmp_path / "o.bvh", "--smooth"))
    assert rigid[-len(joints) :] == pytest.approx(joints, abs=0.02)
    assert len(list(tmp_path.glob("o.id*"))) == 2


def test_no_motion_is_an_error_that_names_its_cause(tmp_path, frames, capsys):
    depth = frames["a"][0].depth.astype(np.float32)
    write_clip(tmp_path / "clip.npz", [depth], STATIONS[0].camera, [0])
    assert forestwalk("run", tmp_path / "clip.npz", "-o", tmp_path / "o.bvh") == 1
    said = capsys.readouterr().err
    assert "nobody was found" in said and "--depth-scale" in said
    assert forestwalk("bench", tmp_path / "clip.npz") == 3
    assert "--depth-scale" in capsys.readouterr().err


def test_arrays_and_the_table_of_people_hold_their_state(tmp_path, bag, frames):
    tracker, pose = Tracker(), STATIONS[0].pose
    people = [
        person.moved(pose)
        for frame in frames["a"]
        for person in tracker.update(frame.depth, frame.camera, frame.stamp, camera_pose=pose)
    ]
    options = *ONLY_A, "--target-frame", "room"
    result = run(bag, tmp_path / "o.npz", *options)
    for key in ("position", "velocity", "covariance", "heading", "score"):
        assert result[key] == pytest.approx(np.array([getattr(p, key) for p in people]), abs=0.01)
    assert result["box_size"] == pytest.approx(np.array([p.box.size for p in people]), abs=0.01)
    assert result["posture"].tolist() == [person.posture for person in people]
    assert result["gestures"].shape == (len(people), len(result["gesture_names"]))
    table = run(bag, tmp_path / "o.csv", "--rows", "people", *options)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["posture"] for row in rows] == result["posture"].tolist()
    for key, (_, columns) in NUMBERS.items():
        values = [float(row[column] or "nan") for row in rows for column in columns.split()]
        assert values == pytest.approx(result[key].ravel().tolist(), abs=1e-5, nan_ok=True)


def test_smoothing_steadies_the_joints_and_keeps_the_masks(tmp_path, bag):
    shaking, masks = [], []
    for name, options in (("plain", []), ("smooth", ["--smooth"])):
        path = run(bag, tmp_path / name, "--topics", "people,mask", *ONLY_A, *options)
        result = Bag(path, pytest.fail)
        crowds = [read_people(cloud) for _, cloud in result.messages("/forestwalk/people")]
        joints = [one.joints for crowd in crowds for one in crowd if one.id == 1]
        shaking.append(np.abs(np.diff(joints, 3, axis=0)).mean())
        masks.append([mask.data for _, mask in result.messages("/forestwalk/mask")])
    assert shaking[1] < 0.8 * shaking[0] and np.any(masks) and np.array_equal(*masks)


def test_every_topic_reaches_a_bag(tmp_path, bag):
    result = Bag(run(bag, tmp_path / "o", "--topics", ",".join(TOPICS), *ONLY_A), pytest.fail)
    for name, output in OUTPUTS.items():
        assert result.topics[f"/forestwalk/{name}"].type == output.message_type
    assert {"/tf", "/humans/bodies/tracked", "/humans/bodies/p0/posture"} < set(result.topics)
    counts = {name: topic.messages for name, topic in result.topics.items()}
    assert sum(1 for _ in result.messages(*counts)) == sum(counts.values())


@pytest.mark.parametrize("by_file", [False, True])
def test_a_bag_with_the_scene_can_be_run_again(tmp_path, bag, rig, by_file):
    options = ["--cameras", rig] * by_file
    copy = run(bag, tmp_path / "o.mcap", "--scene", "--smooth", *options)
    (again := open_cameras(copy)).place()
    (source := open_cameras(bag)).place()
    for (name, frame), (other, original) in zip(again, source, strict=True):
        assert (name, *frame[1:4]) == (other, *original[1:4])
        assert np.array_equal(frame.depth, original.depth)
        assert frame.camera_pose == pytest.approx(original.camera_pose, abs=1e-5)
    doors = [one.transforms[0].child_frame_id for _, one in again.bag.messages("/tf")]
    assert doors == ["door"] * COUNT and again.bag.topics["/tf_static"].messages == 1
    assert again.bag.topics["/forestwalk/skeletons"].messages == COUNT


def test_the_tf_of_a_ros_1_bag_is_read_and_copied(tmp_path, frames):
    pose = [("/tf_static", START, tf(link("/room", "/a", 0, STATIONS[0].pose)))]
    source = write_ros1(tmp_path / "old.bag", frames["a"][:1], more=pose)
    cameras = open_cameras(run(source, tmp_path / "o", "--scene", "--fixed-frame", "room"))
    cameras.place("room")
    assert next(iter(cameras))[1].camera_pose == pytest.approx(STATIONS[0].pose)


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("o.csv", ["--scene"], "--scene is for a bag"),
        ("o.npz", ["--rows", "people"], "--rows is for a .csv"),
        ("o", ["--topics", "mask"], "choose it with --depth-topic"),
        ("o.fbx", [], ".bvh"),
    ],
)
def test_what_an_output_cannot_hold_is_refused(tmp_path, bag, capsys, name, options, said):
    assert forestwalk("run", bag, "-o", tmp_path / name, *options) == 1
    assert said in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_compiling_is_no_part_of_the_time_left(monkeypatch):
    bars = []
    monkeypatch.setattr(progress, "_Lines", lambda **own: bars.append(tqdm(**own)) or bars[0])
    with progress.progress_bars() as report:
        report("tracking", 1, 3)
        began = bars[0].start_t
        numba.njit(lambda: 1)()
        report("tracking", 2, 3)
    assert bars[0].start_t > began


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_each_option_s_choices(capsys, command):
    with pytest.raises(SystemExit):
        forestwalk(command, "--help")
    text = capsys.readouterr().out
    choices = {
        "--preset": ["balanced"],
        "--method": ["rfw"],
        "--skeleton": ["body", "hand"],
        "--label-map": ["azure_kinect", "rep155"],
        "--labels": ["/tf", "csv", "self"],
        "--topics": TOPICS,
        "--primary": ["raised_hand"],
        "--rows": ["people"],
    }
    assert "usage" in text
    for option, names in choices.items():
        assert f"{option} " not in text or all(name in text for name in names), option
