"""Reading bags: their formats, their topics, and what a crash leaves of them."""

import errno
import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace
from itertools import islice

import apsw
import encoders
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import (
    CAMERA,
    DEPTH,
    INFO,
    START,
    clouds,
    depth_messages,
    full_disk,
    images,
    infos,
    label_messages,
    noise_frames,
    stamped,
    write_bag,
)
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from forestwalk_ros.core.errors import OutputError, RecordingError
from forestwalk_ros.recordings import SourceOptions, find_recordings, open_recording
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.recordings.storage import typestore

FRAMES = noise_frames(60)  # over 2 MB, so that there are several chunks


def read(path, **options):
    return list(open_recording(path, SourceOptions(**options)))


def assert_same(found, expected):
    assert [frame[1:] for frame in found] == [frame[1:] for frame in expected]
    assert all(np.array_equal(a.depth, b.depth) for a, b in zip(found, expected, strict=True))


def write_ros1(path, frames, compression=None, more=()):
    store, writer = typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    connections = {}
    with writer:
        for topic, logged, message in sorted([*depth_messages(frames), *more], key=lambda e: e[1]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = typestore().cdr_to_ros1(typestore().serialize_cdr(message, kind), kind)
            writer.write(connections[topic], logged, data)
    return path


def compressed_images(frames, encode, topic):
    kind, messages = typestore().types["sensor_msgs/msg/CompressedImage"], []
    for frame in frames:
        packed = encode(frame.depth)
        message = kind(stamped(frame.stamp_ns), packed.format, np.frombuffer(packed.data, np.uint8))
        messages.append((topic, frame.stamp_ns, message))
    return messages


def split_bag(folder, parts, storage="MCAP"):
    folder.mkdir()
    for part, frame in enumerate(FRAMES[:parts]):
        bag = write_bag(folder.with_name(f"part{part}"), depth_messages([frame]), storage)
        file = next(bag.glob("part*"))
        file.rename(folder / f"{folder.name}_{part}{file.suffix}")
    return folder


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", "STORAGE"),
        *((s, c) for s in ("MCAP", "SQLITE3") for c in ("NONE", "FILE", "MESSAGE")),
    ],
)
def test_ros2_bags_as_a_folder_as_a_file_and_without_metadata(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "bag", depth_messages(FRAMES[:3]), storage, compression)
    recording = open_recording(bag)
    assert_same(list(recording), FRAMES[:3])
    assert (len(recording), recording.warnings) == (3, [])
    assert_same(read(next(bag.glob("bag*"))), FRAMES[:3])
    (bag / "metadata.yaml").unlink()
    assert_same(read(bag), FRAMES[:3])


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_bags(tmp_path, compression):
    assert_same(read(write_ros1(tmp_path / "old.bag", FRAMES[:3], compression)), FRAMES[:3])


def test_a_humble_bag_has_no_definitions(tmp_path):
    bag = write_bag(tmp_path / "bag", depth_messages(FRAMES[:3]), "SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert_same(read(bag), FRAMES[:3])


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_read_in_numeric_order_whatever_its_metadata(tmp_path, storage, caplog):
    bag = split_bag(tmp_path / "walk", 12, storage)
    assert_same(read(bag), FRAMES[:12])
    assert "metadata.yaml is missing" in caplog.text
    (bag / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {storage_identifier: '', relative_file_paths: [gone.mcap]}"
    )
    next(bag.glob("walk_3.*")).write_bytes(b"not a bag" * 500)
    assert_same(read(bag), FRAMES[:3] + FRAMES[4:12])
    assert "walk_3." in caplog.text and "gone.mcap is listed" in caplog.text


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder, messages = tmp_path_factory.mktemp("whole"), depth_messages(FRAMES)
    return {
        "mcap": write_bag(folder / "a", messages) / "a.mcap",
        "zstd chunks": write_bag(folder / "b", messages, "MCAP", "STORAGE") / "b.mcap",
        "zstd file": write_bag(folder / "c", messages, "MCAP", "FILE") / "c.mcap.zstd",
        "sqlite": write_bag(folder / "d", messages, "SQLITE3") / "d.db3",
        "ros1": write_ros1(folder / "e.bag", FRAMES),
        "ros1 lz4": write_ros1(folder / "f.bag", FRAMES, "LZ4"),
    }


@pytest.mark.parametrize("kind", ["mcap", "zstd chunks", "zstd file", "sqlite", "ros1", "ros1 lz4"])
def test_a_file_that_is_cut_off_yields_what_is_readable_and_says_so(tmp_path, whole_files, kind):
    data, file = whole_files[kind].read_bytes(), tmp_path / whole_files[kind].name
    file.write_bytes(data[: len(data) * 2 // 3])
    recording = open_recording(file)
    found = list(recording)
    assert 35 <= len(found) <= 40
    assert_same(found, FRAMES[: len(found)])
    assert "cut off" in recording.warnings[0] and file.name in recording.warnings[0]


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_gives_frames_or_a_recording_error(whole_files, draw):
    whole = draw.draw(st.sampled_from(list(whole_files.values())))
    data = bytearray(whole.read_bytes())
    at = draw.draw(st.integers(-3000, 9000))
    data[at] ^= draw.draw(st.integers(1, 255))
    file = whole.with_name(f"damaged {whole.name}")
    file.write_bytes(data[: draw.draw(st.sampled_from([None, abs(at), 200_000]))])
    try:
        assert read(file)
    except RecordingError as error:
        assert file.name in str(error)


@pytest.mark.parametrize("end", [None, -100], ids=["indexed", "without index"])
def test_a_damaged_chunk_costs_only_its_own_images(tmp_path, whole_files, caplog, end):
    data = bytearray(whole_files["zstd chunks"].read_bytes())
    second = data.index(b"\x28\xb5\x2f\xfd", 500_000)
    data[second : second + 4] = bytes(4)
    (tmp_path / "bag.mcap").write_bytes(data[:end])
    found = read(tmp_path / "bag.mcap")
    assert_same(found[:20] + found[-3:], FRAMES[:20] + FRAMES[-3:])
    assert len(found) < 40 and "bag.mcap is damaged" in caplog.text


def test_a_full_temporary_folder_is_not_damage(tmp_path):
    bag = write_bag(tmp_path / "walk", depth_messages(FRAMES[:1]), "MCAP", "FILE")
    rest = write_bag(tmp_path / "rest", depth_messages(FRAMES[1:]), "MCAP", "FILE")
    (rest / "rest.mcap.zstd").rename(bag / "walk_1.mcap.zstd")
    with full_disk(1_000_000), pytest.raises(RecordingError, match=r"cannot unpack.*set TMPDIR"):
        read(bag)
    assert len(read(bag)) == len(FRAMES)


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.EIO, "Input/output error"), RecordingError),
        (apsw.FullError("database or disk is full"), RecordingError),
        (MemoryError(), MemoryError),
    ],
)
def test_a_failing_machine_is_not_damage(whole_files, monkeypatch, error, raised):
    recording = open_recording(whole_files["sqlite"])
    messages = rosbag2.Reader.messages

    def failing(*arguments):
        yield from islice(messages(*arguments), 40)
        raise error

    monkeypatch.setattr(rosbag2.Reader, "messages", failing)
    with pytest.raises(raised):
        list(recording)


def test_messages_written_out_of_order_are_read_in_order(tmp_path):
    shuffled = FRAMES[1::2] + FRAMES[::2]
    assert_same(read(write_bag(tmp_path / "bag", depth_messages(shuffled), in_order=False)), FRAMES)


def test_the_open_chunk_of_an_active_ros1_bag(tmp_path):
    data = bytearray(write_ros1(tmp_path / "done.bag", FRAMES[:5]).read_bytes()[:-30_000])
    (header_bytes,) = struct.unpack_from("<I", data, 4096 + 13)
    struct.pack_into("<I", data, 4096 + 13 + 4 + header_bytes, 0)
    (tmp_path / "killed.bag.active").write_bytes(data)
    assert_same(read(tmp_path / "killed.bag.active"), FRAMES[:4])


def test_messages_still_in_the_write_ahead_log(tmp_path):
    bag = write_bag(tmp_path / "bag", depth_messages(FRAMES[:2]), "SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages SELECT id + 9, topic_id, timestamp, data FROM messages"
        )
        shutil.copytree(bag, tmp_path / "killed")
    assert_same(read(tmp_path / "killed"), FRAMES[:2] * 2)


def test_a_compressed_transport_finds_its_info(tmp_path):
    packed = compressed_images(FRAMES[:2], encoders.compressed_depth, f"{DEPTH}/compressedDepth")
    bag = write_bag(tmp_path / "bag", infos(FRAMES[:1]) + packed)
    assert_same(read(bag), FRAMES[:2])
    assert_same(read(bag, depth_topic=DEPTH), FRAMES[:2])


def test_jpeg_depth_is_refused(tmp_path):
    def jpeg(depth):
        return encoders.compressed(
            "16UC1; jpeg compressed ", encoders.picture(depth.astype("u1"), "JPEG")
        )

    bag = write_bag(
        tmp_path / "bag",
        infos(FRAMES[:1]) + compressed_images(FRAMES[:1], jpeg, f"{DEPTH}/compressed"),
    )
    with pytest.raises(RecordingError, match=r"depth values are lost.*raw.*compressedDepth"):
        read(bag)


def test_several_depth_topics_are_listed_and_one_can_be_chosen(tmp_path):
    other = images(FRAMES[5:7], "/rear/image") + infos(FRAMES[5:6], "/rear/camera_info")
    bag = write_bag(tmp_path / "bag", depth_messages(FRAMES[:1]) + other)
    with pytest.raises(RecordingError, match=f"--depth-topic: {DEPTH}, /rear/image"):
        read(bag)
    assert_same(read(bag, depth_topic="rear/image"), FRAMES[5:7])
    with pytest.raises(RecordingError, match=r"(?s)no images on /front.*holds.*/rear/image"):
        read(bag, depth_topic="/front")


def test_a_bag_without_depth_or_info_lists_what_it_holds(tmp_path):
    with pytest.raises(
        RecordingError, match=rf"no depth images. The bag holds:\n  {INFO} .*2 mess"
    ):
        read(write_bag(tmp_path / "a", infos(FRAMES[:2])))
    with pytest.raises(RecordingError, match=rf"no camera info.*--calibration.*holds:\n  {DEPTH}"):
        read(write_bag(tmp_path / "b", images(FRAMES[:2])))


def test_info_elsewhere_is_used_unless_it_is_another_camera_s(tmp_path):
    colour = FRAMES[0]._replace(frame_id="colour", camera=replace(CAMERA, fx=99))
    messages = images(FRAMES[:2]) + infos([colour], "/camera/color/camera_info")
    with pytest.raises(RecordingError, match="no camera info"):
        read(write_bag(tmp_path / "a", messages))
    assert_same(read(write_bag(tmp_path / "b", messages + infos(FRAMES[:1], "/info"))), FRAMES[:2])


def test_one_late_info_serves_every_image_and_bad_ones_are_passed_over(tmp_path):
    ((topic, logged, bad),) = infos(FRAMES[:1])
    messages = [*images(FRAMES[:9]), (topic, logged, replace(bad, k=np.zeros(9), p=np.zeros(12)))]
    with pytest.raises(RecordingError, match="focal length"):
        read(write_bag(tmp_path / "a", messages))
    assert_same(read(write_bag(tmp_path / "b", messages + infos(FRAMES[6:7]))), FRAMES[:9])


def test_an_info_with_only_a_projection_matrix(tmp_path):
    ((topic, logged, info),) = infos(FRAMES[:1])
    messages = [*images(FRAMES[:2]), (topic, logged, replace(info, k=np.zeros(9)))]
    assert_same(read(write_bag(tmp_path / "bag", messages)), FRAMES[:2])


def test_an_organised_cloud_is_the_depth_of_a_bag_without_images(tmp_path):
    skeletons = label_messages("skeletons", [START], np.ones((1, 3, 15, 3)))
    bag = write_bag(tmp_path / "a", clouds(FRAMES[:2]) + skeletons)
    for found, frame in zip(read(bag, roll=90), FRAMES[:2], strict=True):
        assert found[1:] == (replace(CAMERA, roll=90), *frame[2:])
        assert found.depth == pytest.approx(frame.depth / 1000)
    with pytest.raises(RecordingError, match="never radial"):
        read(bag, radial=True)
    both = write_bag(tmp_path / "b", clouds(FRAMES[:2]) + depth_messages(FRAMES[5:6]))
    assert_same(read(both), FRAMES[5:6])
    assert len(read(both, depth_topic="/camera/points")) == 2


def test_an_unorganised_cloud_is_named(tmp_path):
    ((topic, logged, cloud),) = clouds(FRAMES[:1])
    flat = replace(cloud, height=1, width=160 * 120, row_step=len(cloud.data))
    with pytest.raises(RecordingError, match="on /camera/points the cloud is unorganised"):
        read(write_bag(tmp_path / "bag", [(topic, logged, flat)]))


def test_a_change_of_resolution_whose_info_follows_the_image(tmp_path):
    frames = FRAMES[:2] + noise_frames(2, CAMERA.decimated(2), first=2)
    assert_same(read(write_bag(tmp_path / "bag", images(frames) + infos(frames))), frames)


def test_bad_images_between_good_ones_are_counted(tmp_path):
    messages = images(FRAMES[:4])
    messages[0][2].data, messages[2][2].encoding = np.zeros(10, np.uint8), "rgb8"
    recording = open_recording(write_bag(tmp_path / "bag", infos(FRAMES[:1]) + messages))
    assert_same(list(recording), FRAMES[1:4:2])
    assert (
        "2 of 4 images are left out" in recording.warnings[0]
        and "10 bytes" in recording.warnings[0]
    )


def test_images_without_stamps_take_the_recorder_s(tmp_path):
    messages = [(t, at, replace(m, header=stamped(0))) for t, at, m in depth_messages(FRAMES[:3])]
    assert_same(read(write_bag(tmp_path / "bag", messages)), FRAMES[:3])


@pytest.mark.parametrize("name", ["bag", "bag.mcap", "bag.db3"])
def test_written_bags_read_back(tmp_path, name):
    lens = replace(CAMERA, distortion=(0.5, 0.1, 0, 0, 0.01, 0.8, 0.2, 0.03))
    frames = [FRAMES[0], FRAMES[1]._replace(depth=FRAMES[1].depth / np.float32(1000), camera=lens)]
    write_depth_bag(tmp_path / name, frames)
    assert_same(read(tmp_path / name), frames)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "stamp", "cause"),
    [("bag", 3 * 10**18, r"3e\+09 s does not fit"), ("take#1.db3", START, "sqlite misreads")],
)
def test_what_a_bag_cannot_hold_is_refused(tmp_path, name, stamp, cause):
    with pytest.raises(OutputError, match=cause):
        write_depth_bag(tmp_path / name, [FRAMES[0]._replace(stamp_ns=stamp)])
    assert not any(tmp_path.iterdir())


def test_a_folder_of_recordings_is_searched(tmp_path):
    (tmp_path / "data").mkdir()
    split = split_bag(tmp_path / "walk", 2).rename(tmp_path / "data/renamed")
    for name in ("ann_1.mcap", "bob_1.mcap", "day2/bob_2"):
        write_depth_bag(tmp_path / "data" / name, [FRAMES[0]._replace(stamp_ns=START)])
    found = find_recordings([tmp_path / "data", split])
    assert [path.name for path in found] == ["ann_1.mcap", "bob_1.mcap", "bob_2", "renamed"]
    with pytest.raises(RecordingError, match="4 recordings; name one"):
        open_recording(tmp_path / "data")


def test_the_real_spot_bags_give_the_same_metres(shared, tmp_path):
    calibration = tmp_path / "spot.yaml"
    calibration.write_text("{width: 424, height: 240, k: [217, 0, 212, 0, 217, 120, 0, 0, 1]}")
    (first,), *others = (
        read(bag, calibration=calibration) for bag in (shared / "data/bags").glob("spot*")
    )
    assert len(others) == 2
    for other in others:
        assert_same(other, [first])
    assert first.frame_id == "frontleft" and np.median(first.depth) == 676


def test_the_real_realsense_bag_finds_its_depth_camera(shared):
    frames = read(next((shared / "data/bags").glob("realsense*")))
    assert len(frames) == 2 and frames[0].camera.fx == pytest.approx(390.43, abs=0.01)
    assert frames[0].depth.dtype == np.uint16 and np.median(frames[0].depth) == 1399
