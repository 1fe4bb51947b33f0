"""Labels for images whose stamps do not tell when they were taken."""

import numpy as np
import pytest
from recorded import (
    CAMERA,
    FORMS,
    PERIOD,
    START,
    depth_messages,
    label_messages,
    walk,
    write_bag,
)

from forestwalk_ros import JOINTS
from forestwalk_ros.core.errors import RecordingError
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.recordings import SourceOptions, open_recording
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.labels import LabelledRecording

FRAMES, POSES = walk(count=4)
TRUE = [frame.stamp_ns for frame in FRAMES]
WHOLE_SECONDS = [stamp // 10**9 * 10**9 for stamp in TRUE]


def bag(path, stamps, form, label_stamps=TRUE, column="stamp", times=TRUE):
    """Recorded at the true times, whatever the headers say."""

    def messages(of_images, of_labels):
        frames = [one._replace(stamp_ns=at) for one, at in zip(FRAMES, of_images, strict=True)]
        labels = [] if form == "csv" else label_messages(form, of_labels, POSES)
        return depth_messages(frames) + labels

    pairs = zip(messages(stamps, label_stamps), messages(TRUE, TRUE), strict=True)
    write_bag(path, [(topic, logged, one) for (topic, _, one), (_, logged, _) in pairs])
    if form == "csv":
        rows = [
            f"{time},{name},{x},{y},{z}"
            for time, (pose,) in zip(times, POSES, strict=True)
            for name, (x, y, z) in zip(JOINTS, pose, strict=True)
        ]
        (path / "labels.csv").write_text("\n".join([f"{column},joint,x,y,z", *rows]))
    return path


def labels_of(path, **options):
    recording = open_recording(path, SourceOptions(**options))
    return np.array([poses for _, poses in LabelledRecording(recording, BODY)])


@pytest.mark.parametrize("form", FORMS)
def test_stamps_that_stand_still_cannot_be_matched_by_time(tmp_path, form):
    """Every image of a second would get the same pose."""
    with pytest.raises(RecordingError, match=r"stamps do not advance.*frame column"):
        labels_of(bag(tmp_path / "bag", WHOLE_SECONDS, form, WHOLE_SECONDS), label_check=False)


def test_labels_by_image_number_need_no_stamps(tmp_path):
    numbered = bag(tmp_path / "bag", WHOLE_SECONDS, "csv", column="frame", times=range(4))
    depth = [frame.depth for frame in FRAMES]
    write_clip(clip := tmp_path / "clip.npz", depth, CAMERA, [5] * 4, POSES[:, 0])
    for path in (numbered, clip):
        assert labels_of(path) == pytest.approx(POSES, abs=1e-5)


def test_stamps_of_zero_take_the_recorders(tmp_path):
    found = labels_of(bag(tmp_path / "bag", [0] * 4, "poses", [0] * 4))
    assert found == pytest.approx(POSES, abs=1e-5)


def test_a_driver_may_send_each_image_twice(tmp_path):
    twice = [START, START, START + 2 * PERIOD, START + 2 * PERIOD]
    found = labels_of(bag(tmp_path / "bag", twice, "poses"))
    assert found == pytest.approx(POSES[[0, 0, 2, 2]], abs=1e-5)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 3, 0, 1]])
def test_an_offset_gives_a_clip_s_frames_the_nearest_joints_or_none(tmp_path, order):
    depth, joints = [FRAMES[n].depth for n in order], POSES[order, 0]
    write_clip(tmp_path / "clip.npz", depth, CAMERA, np.divide(order, 10), joints)
    options = SourceOptions(label_offset=0.17, label_check=False)
    labelled = LabelledRecording(open_recording(tmp_path / "clip.npz", options), BODY)
    for number, (_, poses) in zip(order, labelled, strict=True):
        expected = joints[[order.index(number - 2)] if number >= 2 else []]
        np.testing.assert_allclose(poses, expected, atol=1e-6)
