"""A bag as several cameras: which topics they are, their order in time, and their poses."""

import tracemalloc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from recorded import (
    CAMERA,
    OPTICAL,
    PERIOD,
    START,
    clouds,
    images,
    infos,
    labelled_bag,
    noise_frames,
    tf,
    transform,
    write_bag,
)

from forestwalk_ros.core.errors import RecordingError, SettingError
from forestwalk_ros.core.rig import Rig, RigCamera
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.messages.topic_names import info_topic
from forestwalk_ros.recordings import SourceOptions, mcap, open_recording
from forestwalk_ros.recordings.cameras import open_cameras
from forestwalk_ros.recordings.labels import LabelledRecording

LEFT, RIGHT = "/left/depth/image_raw", "/right/depth/image_raw"
FRAMES = noise_frames(6)
LEVEL = -0.5, 0.5, -0.5, 0.5  # an optical frame that looks along x


def stream(topic, frame_id, frames=FRAMES, *, shift=0, delay=0, camera=CAMERA):
    """`shift` is added to the stamps, and `delay` to the time of recording."""
    own = [
        f._replace(frame_id=frame_id, stamp_ns=f.stamp_ns + shift, camera=camera) for f in frames
    ]
    if "points" in topic:
        messages = clouds(own, topic)
    else:
        messages = infos(own, info_topic(topic)) + images(own, topic)
    return [(name, logged + delay, message) for name, logged, message in messages]


def static(parent, **places):
    links = (transform(parent, child, 0, place, LEVEL) for child, place in places.items())
    return [("/tf_static", START, tf(*links))]


APART = static("room", left=(0, 1, 2), right=(0, -1, 2))
PAIR = stream(LEFT, "left") + stream(RIGHT, "right")


def placed(bag, *frames, rig=None, **options):
    cameras = open_cameras(bag, SourceOptions(**options), rig)
    cameras.place(*frames)
    return list(cameras)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_frames_come_in_the_order_of_their_stamps_with_their_own_camera(tmp_path, storage):
    wide = replace(CAMERA, fx=100.0)
    late = stream(RIGHT, "right", FRAMES[::2], shift=7, delay=5 * PERIOD, camera=wide)
    found = placed(write_bag(tmp_path / "bag", stream(LEFT, "left") + late + APART, storage))
    assert [name for name, _ in found] == [LEFT, RIGHT, LEFT] * 3
    assert np.diff([frame.stamp_ns for _, frame in found]).min() > 0
    for name, frame in found:
        assert frame.camera == (CAMERA if name == LEFT else wide)
        assert np.array_equal(frame.depth, FRAMES[(frame.stamp_ns - START) // PERIOD].depth)
        assert frame.camera_pose[:3, 3].tolist() == [0, 1 if name == LEFT else -1, 2]
        assert frame.target[0] == "room" and frame.up == pytest.approx([0, -1, 0])


@pytest.mark.parametrize(
    "topics",
    [
        ["/camera/camera/depth/image_rect_raw", "/camera/camera/aligned_depth_to_color/image_raw"],
        ["/camera/depth/image_raw", "/camera/depth_registered/image_raw", "/camera/ir/image_raw"],
        ["/depth/image_raw", "/depth_to_rgb/image_raw", "/ir/image_raw", "/points2"],
        ["/zed/zed_node/depth/depth_registered", "/zed/zed_node/confidence/confidence_map"],
        ["/oak/stereo/image_raw", "/oak/points", "/cropped_points"],
    ],
)
@pytest.mark.parametrize("has_tf", [False, True])
def test_the_streams_of_one_camera_are_one_camera(tmp_path, topics, has_tf):
    messages = [m for n, topic in enumerate(topics) for m in stream(topic, f"f{n}", FRAMES[:1])]
    lenses = static("link", **{f"f{n}": (0, 0.03 * n, 0) for n in range(len(topics))})
    ((name, frame),) = placed(write_bag(tmp_path / "bag", messages + lenses * has_tf))
    assert name == topics[0] and frame.camera_pose is None


def test_tf_tells_cameras_whose_names_do_not(tmp_path):
    messages = stream("/stereo/image", "left") + stream("/depth/points", "right") + APART
    assert len(open_cameras(write_bag(tmp_path / "bag", messages)).recordings) == 2


def test_a_throttled_stream_gives_way_to_a_whole_one(tmp_path):
    whole = "/left/aligned_depth_to_color/image_raw"
    bag = write_bag(tmp_path / "bag", stream(LEFT, "a", FRAMES[:2]) + stream(whole, "b"))
    assert list(open_cameras(bag).recordings) == [whole]


def test_cameras_can_be_named(tmp_path):
    bag = write_bag(tmp_path / "bag", PAIR + stream("/third/depth", "third") + APART)
    assert {name for name, _ in placed(bag, depth_topic=f"{LEFT[1:]}, {RIGHT}")} == {LEFT, RIGHT}
    assert {(n, f.camera_pose) for n, f in placed(bag, depth_topic=RIGHT)} == {(RIGHT, None)}
    with pytest.raises(RecordingError, match=r"does not connect.*/third/depth.*--cameras"):
        placed(bag)
    with pytest.raises(SettingError, match="--optical-frame is for one camera"):
        placed(bag, optical_frame="left")


def test_two_topics_in_one_frame_are_not_fused(tmp_path):
    bag = write_bag(tmp_path / "bag", stream(LEFT, "optical") + stream(RIGHT, "optical"))
    with pytest.raises(RecordingError, match=r"in one place.*--depth-topic.*--cameras"):
        placed(bag)


def test_a_camera_s_own_link_does_not_say_which_way_is_up(tmp_path):
    links = static("left_link", left=(0, 0.02, 0), right=(0, -2, 0))
    _, frame = placed(write_bag(tmp_path / "bag", PAIR + links))[0]
    assert frame.target[0] == "left_link" and frame.up is None


def test_cameras_on_a_robot_are_placed_in_odom_also_after_one_fell_silent(tmp_path, caplog):
    later = noise_frames(2, first=500)  # after 20 s, which is more than TF is kept for
    messages = stream(LEFT, "left", FRAMES + later[:1]) + stream(RIGHT, "right", FRAMES[:1] + later)
    stamps = range(START, later[0].stamp_ns - PERIOD, PERIOD)
    drive = [
        ("/tf", t, tf(transform("odom", "base", t, ((t - START) / 1e9, 0, 0)))) for t in stamps
    ]
    mounts = static("base", left=(0, 1, 1), right=(0, -1, 1)) + static("map", odom=(5, 0, 0))
    found = placed(write_bag(tmp_path / "bag", messages + drive + mounts))
    assert len(found) == 9 and f"1 of 3 images on {RIGHT} are left out" in caplog.text
    for _, frame in found:
        assert frame.camera_pose[0, 3] == pytest.approx((frame.stamp_ns - START) / 1e9)


@pytest.mark.parametrize("clock", [lambda t: t - 90 * 10**9, lambda t: 0, lambda t: 5 * 10**9])
def test_a_camera_with_a_clock_of_its_own_falls_into_step(tmp_path, clock):
    own = stream(
        RIGHT, "right", [frame._replace(stamp_ns=clock(frame.stamp_ns)) for frame in FRAMES]
    )
    own = [(topic, FRAMES[n % 6].stamp_ns, message) for n, (topic, _, message) in enumerate(own)]
    found = placed(write_bag(tmp_path / "bag", stream(LEFT, "left") + own + APART))
    expected = [(name, frame.stamp_ns) for frame in FRAMES for name in (LEFT, RIGHT)]
    assert [(name, frame.stamp_ns) for name, frame in found] == expected


def test_a_rig_chooses_the_cameras_and_overrules_tf(tmp_path, caplog):
    pose = np.eye(4)
    pose[:3, 3] = 4, 5, 6
    entries = [
        RigCamera("a", LEFT[1:], pose=pose, more={"depth_scale": 0.002}),
        RigCamera("b", optical_frame="right"),
        RigCamera("unplugged", "/gone"),
    ]
    bag = write_bag(tmp_path / "bag", PAIR + stream("/third/depth", "third") + APART)
    (_, left), (_, right), *others = placed(bag, rig=Rig("room", entries))
    assert len(others) == 10 and "'unplugged'" in caplog.text
    assert (left.camera_pose[:3, 3].tolist(), right.camera_pose[1, 3]) == ([4, 5, 6], -1)
    assert left.depth == pytest.approx(right.depth / 500)


def test_memory_is_bounded_and_each_chunk_is_unpacked_once(tmp_path, monkeypatch):
    frames = noise_frames(150)
    messages = stream(LEFT, "left", frames) + stream(RIGHT, "right", frames)
    cameras = open_cameras(write_bag(tmp_path / "bag", messages, compression="STORAGE"))
    unpack, sizes = mcap.unpack, []
    monkeypatch.setattr(mcap, "unpack", lambda *a: sizes.append(len(data := unpack(*a))) or data)
    monkeypatch.setattr(mcap, "_KEPT_CHUNKS", 2)
    tracemalloc.start()
    count, peak = sum(1 for _ in cameras), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    whole = 300 * frames[0].depth.nbytes
    assert count == 300 and sum(sizes) < 1.1 * whole and peak < 0.9 * whole


@pytest.mark.parametrize("beside", ["tf", "labels"])
def test_reading_another_topic_beside_the_depth_unpacks_no_chunk_again(
    tmp_path, monkeypatch, beside
):
    frames = noise_frames(60)
    stamps = [frame.stamp_ns for frame in frames]
    moving = [("/tf", t, tf(transform("odom", OPTICAL, t, (0, 0, 1)))) for t in stamps]
    joints = np.tile(np.random.default_rng(0).random((1, 1, 15, 3), np.float32), (60, 1, 1, 1))
    bag = labelled_bag(tmp_path / "bag", frames, joints, more=moving * (beside == "tf"))
    recording = open_recording(bag, SourceOptions(label_check=False))
    unpack, packed = mcap.unpack, []
    monkeypatch.setattr(mcap, "unpack", lambda *given: packed.append(given[0]) or unpack(*given))
    recording.place(fixed_frame="odom" * (beside == "tf"))
    assert len(list(recording if beside == "tf" else LabelledRecording(recording, BODY))) == 60
    assert len(set(packed)) > 1 and packed.count(packed[-1]) == 1
    chunks = weakref.ref(recording.bag._kept)
    del recording
    assert chunks() is None  # at once, or training on many bags would pile them up
