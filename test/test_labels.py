"""From labels in every form to training examples."""

import numpy as np
import pytest
from recorded import (
    CAMERA,
    DEPTH,
    FORMS,
    OPTICAL,
    PERIOD,
    START,
    built,
    depth_messages,
    label_messages,
    labelled_bag,
    link,
    pose,
    stamped,
    tf,
    transform,
    walk,
    write_bag,
)
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS
from forestwalk_ros.core.errors import RecordingError
from forestwalk_ros.core.person import Person
from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.messages.outputs import TF, Outputs
from forestwalk_ros.recordings import SourceOptions, open_recording
from forestwalk_ros.recordings.bag_writer import classes
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.labels.name_map import bundled_maps, load_map, map_for_names
from forestwalk_ros.recordings.labels.placeholders import placeholders
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

STAMPS = [START + index * PERIOD for index in range(30)]
STEP = np.array([0.04, 0, 0])  # of the walker, per frame


def examples(path, skeleton=BODY, **options):
    return list(read_examples(path, skeleton, SourceOptions(**options)))


def joints_of(path, skeleton=BODY, **options):
    return np.array([example.joints for example in examples(path, skeleton, **options)])


def close(expected, tolerance=1e-5):
    return pytest.approx(expected, abs=tolerance, nan_ok=True)


def overlap(first, second):
    return ((first > 0) & (second > 0)).sum() / ((first > 0) | (second > 0)).sum()


@pytest.mark.parametrize("form", FORMS)
def test_real_frames_in_a_bag_give_the_examples_of_their_clip(shared, tmp_path, form):
    for name in ("sa_07", "sc_08"):
        clip = open_recording(shared / f"data/eval/{name}.npz")
        frames = [frame._replace(frame_id=OPTICAL) for frame in clip]
        bag = labelled_bag(tmp_path / name, frames, clip.joints[:, None], form)
        from_clip, from_bag = examples(clip.path), examples(bag)
        assert len(from_clip) == len(from_bag) == len(clip)
        for frame, joints, one, other in zip(frames, clip.joints, from_clip, from_bag, strict=True):
            assert np.array_equal(one.depth, frame.depth) and np.array_equal(
                other.depth, frame.depth
            )
            np.testing.assert_array_equal(one.joints, joints)
            np.testing.assert_array_equal(other.joints, joints)
            assert (one.camera, one.subject, one.stamp) == (
                other.camera,
                other.subject,
                other.stamp,
            )


@pytest.mark.parametrize("form", FORMS)
def test_each_label_gets_its_own_body_out_of_the_room(tmp_path, form):
    actors = [Actor(x=-0.9, distance=2.5), Actor(x=0.2, distance=3.2), Actor(x=1.4, distance=3.6)]
    depth, joints = render_room(actors, CAMERA)
    frames = [walk()[0][0]._replace(depth=depth)]
    found = examples(labelled_bag(tmp_path / "bag", frames, joints[None, [2, 0]], form))
    assert len(found) == 2
    for example, person in zip(found, (2, 0), strict=True):
        alone = render_room([actors[person]], CAMERA, floor=False, wall=None)[0]
        assert example.joints == close(joints[person])
        assert overlap(example.depth, alone) > 0.85


def test_people_who_touch_are_told_apart_by_their_labels(tmp_path):
    actors = [Actor(x=-0.3, distance=2.5), Actor(x=0.3, distance=2.5)]
    depth, joints = render_room(actors, CAMERA)
    found = examples(
        labelled_bag(tmp_path / "bag", [walk()[0][0]._replace(depth=depth)], joints[None])
    )
    for example, actor in zip(found, actors, strict=True):
        visible = render_room([actor], CAMERA, floor=False, wall=None)[0] == depth
        assert overlap(example.depth, visible) > 0.85


def test_a_labelled_person_out_of_view_is_left_out(tmp_path, caplog):
    frames, joints = walk()
    both = np.concatenate([joints, joints + np.array([9, 0, 0])], axis=1)
    assert joints_of(labelled_bag(tmp_path / "bag", frames, both)) == close(joints[:, 0])
    assert "30 of 60 labelled poses have no body" in caplog.text


@pytest.mark.parametrize("form", FORMS)
def test_late_labels_at_another_rate_are_interpolated_but_not_across_a_gap(tmp_path, form):
    frames, joints = walk()
    times = np.array([time for time in np.arange(-0.7, 31, 1.5) if not 10 < time < 18])
    moved = joints[0] + times[:, None, None, None] * STEP
    stamps = [START + round(time * PERIOD) for time in times]
    bag = labelled_bag(tmp_path / "bag", frames, moved, form, stamps, delay=3 * 10**9)
    assert joints_of(bag) == close(joints[[*range(10), *range(19, 30)], 0])


@pytest.mark.parametrize("form", FORMS)
def test_labels_in_the_world_reach_a_moving_camera_through_tf(tmp_path, form):
    frames, joints = walk()
    mount, base = np.eye(4), np.tile(np.eye(4), (30, 1, 1))
    mount[:3] = [[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 1]]
    base[:, :3, :3] = Rotation.from_rotvec(np.outer(np.arange(30), [0, 0, 0.01])).as_matrix()
    base[:, 0, 3] = np.arange(30) / 50
    in_world = np.array([moved_points(j, b @ mount) for b, j in zip(base, joints, strict=True)])
    tree = [
        ("/tf", at, tf(link("world", "base", at, b))) for at, b in zip(STAMPS, base, strict=True)
    ]
    with pytest.raises(RecordingError, match=r"no transform.*'optical'.*/tf_static"):
        examples(labelled_bag(tmp_path / "a", frames, in_world, form, frame_id="world", more=tree))
    tree.append(("/tf_static", STAMPS[-1] + 10**10, tf(link("base", OPTICAL, 0, mount))))
    bag = labelled_bag(tmp_path / "b", frames, in_world, form, frame_id="world", more=tree)
    assert joints_of(bag) == close(joints[:, 0])


@pytest.mark.parametrize("form", [*FORMS, "clip"])
@pytest.mark.parametrize(
    "lost", [(0, 0, 0), (-1, -1, -1), (9999, 9999, 9999), (0, 0, -1), (0, 0, 3)]
)
def test_placeholders_count_as_unlabelled(tmp_path, caplog, form, lost):
    frames, joints = walk(alone=True)
    labels, expected = joints.copy(), joints[:, 0].copy()
    labels[::4, 0, 7:9], expected[::4, 7:9] = lost, np.nan
    if lost != (0, 0, 3):  # which is on the body, and so shows only in a pair
        labels[1, 0, 7], expected[1, 7] = lost, np.nan
    if form == "clip":
        depth = [frame.depth for frame in frames]
        write_clip(path := tmp_path / "clip.npz", depth, CAMERA, np.arange(30), labels[:, 0])
    else:
        path = labelled_bag(tmp_path / "bag", frames, labels, form)
    assert joints_of(path) == close(expected)
    assert "placeholders" in caplog.text and "left_wrist, right_wrist" in caplog.text


@pytest.mark.parametrize("form", FORMS)
def test_nothing_is_interpolated_towards_a_placeholder(tmp_path, form):
    frames, joints = walk(alone=True)
    times = np.arange(-0.1, 30)
    labels, expected = joints[0] + times[:, None, None, None] * STEP, joints[:, 0].copy()
    labels[10, 0, 7], expected[9:11, 7] = 0, np.nan
    stamps = [START + round(time * PERIOD) for time in times]
    assert joints_of(labelled_bag(tmp_path / "bag", frames, labels, form, stamps)) == close(
        expected
    )


def test_a_placeholder_is_not_averaged_into_a_joint():
    points = [("", "left_ear", (0, 0, 0)), ("", "right_ear", (0.1, -0.6, 1.5))]
    (pose,) = bundled_maps()["mediapipe"].assemble(points, JOINTS).values()
    assert placeholders(pose, BODY).tolist() == [name == "head" for name in JOINTS]


@pytest.mark.parametrize("has_belly", [False, True])
def test_the_waist_of_ros4hri_is_not_our_belly(tmp_path, has_belly):
    frames, joints = walk(alone=True)
    names = ["head", "torso", "belly", *(f"{n[0]}_{n.partition('_')[2]}" for n in JOINTS[3:])]
    messages, expected = [], joints[:, 0].copy()
    for stamp, (person,) in zip(STAMPS, joints, strict=True):
        places = dict(zip(names, person, strict=True)) | {"r_head": person[1]}
        places["waist"] = places["body"] = person[9:11].mean(axis=0)
        if not has_belly:
            del places["belly"]
            expected[:, 2] = np.nan
        links = (transform(OPTICAL, f"{name}_abcde", stamp, at) for name, at in places.items())
        messages.append(("/tf", stamp, tf(*links)))
    bag = write_bag(tmp_path / "bag", depth_messages(frames) + messages)
    assert joints_of(bag) == close(expected)


def test_the_tf_that_the_node_publishes_serves_as_labels(tmp_path):
    frames, joints = walk(alone=True)
    outputs, messages = Outputs(classes(), BODY), depth_messages(frames)
    for stamp, (points,) in zip(STAMPS, joints, strict=True):
        person = Person(points, np.ones(15), np.tile([0.0, 0, 0, 1], (15, 1)), 1)
        result = outputs.advance(stamp, OPTICAL, None, None, [person])
        messages.append(("/tf", stamp, built(TF, result)))
    assert joints_of(write_bag(tmp_path / "bag", messages)) == close(joints[:, 0])


def test_a_pose_array_that_changes_person_is_not_interpolated(tmp_path):
    frames, joints = walk()
    labels = joints[:4].copy()
    labels[2:] += [2, 0, 0]
    stamps = [START, START + PERIOD, START + 3 * PERIOD, START + 4 * PERIOD]
    assert len(examples(labelled_bag(tmp_path / "bag", frames[:3], labels, stamps=stamps))) == 2


def test_markers_in_our_order_may_lack_joints_and_stamps(tmp_path):
    frames, joints = walk()
    messages = []
    for stamp, (person,) in zip(STAMPS, joints, strict=True):
        markers = [
            classes().Marker(header=stamped(0), id=j, type=2, pose=pose(at * (j != 5)))
            for j, at in enumerate(person[:13])
        ]
        messages.append(("/markers", stamp, classes().MarkerArray(markers=markers)))
    expected = joints[:, 0].copy()
    expected[:, [5, 13, 14]] = np.nan
    assert joints_of(write_bag(tmp_path / "bag", depth_messages(frames) + messages)) == close(
        expected
    )


def test_the_azure_kinect_s_markers_are_known_with_only_our_joints(tmp_path):
    frames, joints = walk()
    messages = label_messages("markers", STAMPS, joints)
    for *_, message in messages:
        message.markers = [m for m in message.markers if np.isfinite(m.pose.position.x)]
    assert joints_of(write_bag(tmp_path / "bag", depth_messages(frames) + messages)) == close(
        joints[:, 0]
    )


def test_openni_tracker_s_swapped_sides_are_put_right(tmp_path):
    frames, joints = walk()
    bag = labelled_bag(tmp_path / "bag", frames, joints[:, :, BODY.mirrored], "tf")
    assert joints_of(bag) == close(joints[:, 0])


def test_a_map_names_motion_capture_frames_among_a_robot_s(tmp_path):
    frames, joints = walk()
    messages = [("/tf_static", START, tf(transform(OPTICAL, "head_camera", 0, (0, 0, 1))))]
    for stamp, (person,) in zip(STAMPS, joints, strict=True):
        places = {"HEAD": person[0], "RWRA": person[8] + 0.02, "RWRB": person[8] - 0.02}
        messages.append(
            (
                "/tf",
                stamp,
                tf(*(transform(OPTICAL, f"ann/{n}", stamp, p) for n, p in places.items())),
            )
        )
    bag = write_bag(tmp_path / "bag", depth_messages(frames) + messages)
    with pytest.raises(RecordingError, match=rf"(?s)has no labels.*holds.*{DEPTH}.*/tf "):
        examples(bag)
    (tmp_path / "map.yaml").write_text("Head: HEAD\nright wrist: [RWRA, RWRB]\n")
    found = joints_of(
        bag, BODY.subset(["head", "chest", "right_wrist"]), label_map=tmp_path / "map.yaml"
    )
    assert found[:, [0, 2]] == close(joints[:, 0, [0, 8]]) and np.isnan(found[:, 1]).all()


def test_several_sources_are_listed_and_one_can_be_chosen(tmp_path):
    frames, joints = walk()
    more = label_messages("tf", STAMPS, joints + 0.01)
    bag = labelled_bag(tmp_path / "bag", frames, joints, "poses", more=more)
    with pytest.raises(RecordingError, match="--labels: /poses, /tf"):
        examples(bag)
    assert joints_of(bag, labels="poses") == close(joints[:, 0])
    assert joints_of(bag, labels="/tf") == close(joints[:, 0] + 0.01)


def test_an_unknown_order_is_never_guessed(tmp_path):
    frames, _ = walk()
    with pytest.raises(RecordingError, match=r"25 labels.*kinect_v2 or openpose"):
        examples(labelled_bag(tmp_path / "bag", frames[:1], np.ones((1, 1, 25, 3))))


def test_a_clip_s_joint_names_say_which_is_which(tmp_path):
    frames, joints = walk(alone=True)
    path, depth = tmp_path / "ann_walk.npz", [frame.depth for frame in frames]
    write_clip(path, depth, CAMERA, np.arange(30) / 25, joints[:, 0, ::-1], JOINTS[::-1])
    assert joints_of(path) == close(joints[:, 0])
    assert examples(path)[0].subject == "ann"


def test_a_clip_s_head_top_is_not_taken_for_its_head(tmp_path):
    frames, joints = walk(alone=True)
    path, depth = tmp_path / "clip.npz", [frame.depth for frame in frames]
    labels = np.concatenate([joints[:, 0, :1] - [0, 0.12, 0], joints[:, 0]], axis=1)
    write_clip(path, depth, CAMERA, np.arange(30) / 25, labels, ["head_top", *JOINTS])
    assert joints_of(path) == close(joints[:, 0])


def test_body_parts_come_with_the_examples_of_their_own_skeleton(tmp_path):
    frames, joints = walk(alone=True)
    path, depth = tmp_path / "clip.npz", np.array([frame.depth for frame in frames])
    write_clip(path, depth, CAMERA, np.arange(30) / 25, joints[:, 0], JOINTS, parts=depth % 31)
    assert np.array_equal([example.parts for example in examples(path)], depth % 31)
    assert examples(path, BODY.subset(JOINTS[:9]))[0].parts is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda j: j * 1000, r"millimetres: pass --label-scale 0\.001"),
        (lambda j: j * 100, r"centimetres: pass --label-scale 0\.01"),
        (lambda j: j * [-1, 1, 1], r"\(-x, y, z\).*mirrored"),
        (lambda j: j[..., [2, 0, 1]] * [1, -1, -1], r"\(-y, -z, x\).*another frame"),
        (lambda j: j + np.array([0, 0, -1.0]), "another frame.*TF"),
    ],
)
def test_labels_that_miss_the_body_stop_with_the_likely_cause(tmp_path, change, cause):
    frames, joints = walk()
    with pytest.raises(RecordingError, match=f"miss the body.*{cause}"):
        examples(labelled_bag(tmp_path / "bag", frames, change(joints)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("seconds", "advice"), [(0.2, "-0.20"), (-3600, "3600.000")])
def test_a_clock_offset_is_measured_and_the_advice_cures_it(tmp_path, form, seconds, advice):
    frames, joints = walk()
    shift = round(seconds * 1e9)
    bag = labelled_bag(
        tmp_path / "bag", frames, joints, form, [s + shift for s in STAMPS], delay=-shift
    )
    with pytest.raises(RecordingError, match=f"clock has an offset.*--label-offset {advice}"):
        examples(bag)
    assert joints_of(bag, label_offset=float(advice)) == close(joints[:, 0])


def test_the_advice_on_units_cures_them(tmp_path):
    frames, joints = walk()
    bag = labelled_bag(tmp_path / "bag", frames, joints * 1000)
    assert joints_of(bag, label_scale=0.001) == close(joints[:, 0])


def test_swapped_sides_stop_a_real_squat_and_are_doubted_in_standing(shared, tmp_path, caplog):
    for action in ("27", "01"):
        clip = dict(np.load(shared / f"data/utd_mhad/s1_a{action}.npz"))
        np.savez(tmp_path / f"{action}.npz", **clip | {"joints": clip["joints"][:, BODY.mirrored]})
    with pytest.raises(RecordingError, match="left and right are swapped"):
        examples(tmp_path / "27.npz")
    assert examples(tmp_path / "27.npz", label_check=False) and not caplog.text
    assert examples(tmp_path / "01.npz") and "back to the camera" in caplog.text


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("azure_kinect", {"head": 26, "left_wrist": 7, "right_wrist": 14, "right_ankle": 24}),
        ("kinect_v2", {"chest": 20, "left_wrist": 6, "right_wrist": 10, "right_ankle": 18}),
        ("openpose", {"head": 17.5, "left_wrist": 7, "right_wrist": 4, "right_ankle": 11}),
        ("mediapipe", {"chest": 11.5, "left_wrist": 15, "right_wrist": 16, "right_ankle": 28}),
    ],
)
def test_bundled_maps_follow_their_sources_numbers(name, numbers):
    name_map = bundled_maps()[name]
    points = [("", number, (number, 0, 0)) for number in range(33)]
    assert name_map.assemble(points, list(numbers))[""][:, 0].tolist() == list(numbers.values())


@pytest.mark.parametrize("name", bundled_maps())
def test_a_bundled_map_is_recognised_by_its_names(name):
    name_map = bundled_maps()[name]
    labels = name_map.order or [label for labels in name_map.joints.values() for label in labels]
    assert map_for_names([f"{label}_7" for label in labels], JOINTS) is name_map
    assert set(JOINTS) - {"belly"} <= set(name_map.joints) <= set(JOINTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- head", "mapping"),
        ("nose: NOSE", "'nose' is not one of our"),
        ("head: 1.5", "name or a number"),
        ("head: true", "name or a number"),
        ("head: 1\nchest: 2\nhead: 3", "line 3: 'head' is given twice"),
        ("left_wrist: 1\nLeftWrist: 2", "'left_wrist' and 'LeftWrist' are the same"),
    ],
)
def test_a_bad_map_names_its_fault(tmp_path, text, cause):
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(RecordingError, match=cause):
        load_map(tmp_path / "map.yaml", JOINTS)


def test_a_map_s_numbers_are_decimal_and_all_else_is_a_name(tmp_path):
    (tmp_path / "map.yaml").write_text("head: 2024-13-45\nchest: 010\nbelly: no")
    joints = load_map(tmp_path / "map.yaml", JOINTS).joints
    assert joints == {"head": ["20241345"], "chest": [10], "belly": ["no"]}


def test_a_map_may_be_written_from_their_names_to_ours(tmp_path):
    (tmp_path / "map.yaml").write_text("head: head\nLWR: left_wrist\n3: chest\n")
    assert load_map(tmp_path / "map.yaml", JOINTS).joints == {
        "head": ["head"],
        "left_wrist": ["lwr"],
        "chest": [3],
    }
