"""BVH and TRC files of true skeletons, read back by other people's libraries."""

from dataclasses import replace
from functools import cache

import bvhio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import CAMERA, START
from scipy.spatial.transform import Rotation
from trc import TRCData

from forestwalk_ros import JOINTS
from forestwalk_ros.core.errors import OutputError
from forestwalk_ros.core.person import Person
from forestwalk_ros.core.rigid import moved_plane
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.recordings import Frame
from forestwalk_ros.recordings.results.motion import write_motion
from forestwalk_ros.recordings.tracked import Seen
from forestwalk_ros.synthetic.places.studio import Studio, station, stroll

EYE = station("eye", (3.0, 0, 1.8), (0, 0, 0.8)).pose  # tilted, and faced by who looks along x
FLOOR = moved_plane(np.array([0.0, 0, 1, 0]), np.linalg.inv(EYE))
LOOP = Studio([], [stroll([(1, 0), (0, 1), (-1, 0), (0, -1)], speed=1.5)], furniture=0)
EVEN = np.arange(12) / 30


def read_bvh(path, names=JOINTS):
    """Joints (frames, J, 3) in metres with z up, and the seconds between frames."""
    root, facts = bvhio.readAsHierarchy(str(path)), bvhio.readAsBvh(str(path))
    nodes = {joint.Name: joint for joint, _, _ in root.layout()}
    frames = []
    for number in range(facts.FrameCount):
        root.loadPose(number)
        frames.append([tuple(nodes[name].PositionWorld) for name in names])
    return np.array(frames)[..., [2, 0, 1]] / 100, facts.FrameTime


def read_trc(path):
    """As `read_bvh`, with each frame's time."""
    data = TRCData()
    data.load(str(path))
    assert data["Markers"] == list(JOINTS) and data["Units"] == "m"
    assert data["NumFrames"] == len(data["Time"])
    assert np.diff(data["Time"]) == pytest.approx(1 / data["DataRate"], abs=2e-6)
    joints = np.array([data[name] for name in JOINTS]).swapaxes(0, 1)
    return joints[..., [0, 2, 1]] * (1, -1, 1), np.array(data["Time"])


@cache
def truth(time):
    return LOOP.joints(time)[0]


def person(joints, who=1):
    """In the room. The frames follow the hips alone, so the limbs' own have to be found."""
    left, up = joints[9] - joints[10], (0, 0, 1)
    turn = Rotation.from_rotvec(np.multiply(up, np.arctan2(-left[0], left[1])))
    return Person(joints, np.ones(15), np.tile(turn.as_quat(), (15, 1)), who)


def step(stamp, people, floor=FLOOR, **placement):
    frame = Frame(None, CAMERA, START + round(stamp * 1e9), **placement)
    return Seen("", frame, [one.moved(np.linalg.inv(EYE)) for one in people], floor)


def walk(times, **placement):
    return [step(time, [person(truth(time))], **placement) for time in times]


def written(path, steps, skeleton=BODY, overwrite=False):
    write_motion(path, steps, skeleton, overwrite)
    return read_bvh(path, skeleton.names) if path.suffix == ".bvh" else read_trc(path)


@pytest.mark.parametrize(("name", "error"), [("a.bvh", 0.015), ("a.trc", 1e-4)])
def test_a_walk_stands_on_the_floor_beneath_a_tilted_camera(tmp_path, name, error):
    joints, _ = written(tmp_path / name, walk(EVEN))
    assert joints == pytest.approx(np.array(list(map(truth, EVEN))) - (3, 0, 0), abs=error)


def test_a_level_frame_keeps_its_coordinates(tmp_path):
    steps = walk(EVEN, camera_pose=EYE, up=EYE[2, :3], floor=None)
    joints, _ = written(tmp_path / "a.trc", steps)
    assert joints == pytest.approx(np.array(list(map(truth, EVEN))), abs=1e-4)


def test_without_a_floor_the_feet_are_at_zero(tmp_path):
    joints, _ = written(tmp_path / "a.trc", walk(EVEN, floor=None))
    assert joints[..., 2].min() == pytest.approx(0, abs=0.05)


def test_uneven_stamps_are_resampled_at_the_camera_s_rate(tmp_path):
    jitter = np.random.default_rng(0).uniform(-0.004, 0.004, 30) * (np.arange(30) % 29 > 0)
    steps = walk(np.delete(np.arange(30) / 25 + jitter, [7, 15, 16]))
    joints, times = written(tmp_path / "a.trc", steps)
    assert times == pytest.approx(np.arange(30) / 25, abs=1e-5)
    errors = np.abs(joints + np.array([3, 0, 0]) - list(map(truth, times))).max(axis=(1, 2))
    assert np.delete(errors, [7, 15, 16]).max() < 0.01
    assert errors.max() < 0.06  # a swinging foot, in a straight line across two dropped frames
    rigid, period = written(tmp_path / "a.bvh", steps)
    assert period == pytest.approx(0.04) and rigid == pytest.approx(joints, abs=0.03)


@pytest.mark.parametrize(
    ("stamps", "most"), [([5] * 4, 4), ([1, 1.03, 0, 0.03], 40), ([-1e8, 0, 0.03, 0.06], 2100)]
)
def test_wild_stamps_lose_no_frame_and_make_no_endless_file(tmp_path, stamps, most):
    poses = [truth(time) for time in EVEN[:4]]
    steps = [step(stamp, [person(pose)]) for stamp, pose in zip(stamps, poses, strict=True)]
    joints, _ = written(tmp_path / "a.trc", steps)
    assert 4 <= len(joints) <= most
    assert joints[[0, -1]] + (3, 0, 0) == pytest.approx(np.array(poses)[[0, -1]], abs=1e-3)


def come_and_go():
    """2 is there from frame 2 to 29, but for 10 to 19; 1 from 5 to 8."""
    there = {2: [*range(2, 10), *range(20, 30)], 1: range(5, 9)}
    return [
        step(
            n / 30,
            [
                person(truth(n / 30) + np.array([0, who, 0]), who)
                for who in there
                if n in there[who]
            ],
        )
        for n in range(32)
    ]


def test_each_person_gets_a_trc_file_with_the_recording_s_time_and_their_gaps(tmp_path):
    joints, times = written(tmp_path / "a.trc", come_and_go())
    assert times * 30 == pytest.approx(np.arange(2, 30), abs=1e-3)
    assert (np.flatnonzero(np.isnan(joints).any(axis=(1, 2))) + 2).tolist() == list(range(10, 20))
    other, times = read_trc(tmp_path / "a.id1.trc")
    assert times * 30 == pytest.approx([5, 6, 7, 8], abs=1e-3)
    assert other[0] == pytest.approx(joints[3] - (0, 1, 0), abs=1e-4)


def test_bvh_files_line_up_and_have_no_gaps(tmp_path):
    joints, _ = written(tmp_path / "a.bvh", come_and_go())
    assert len(joints) == 30 and joints[0] == pytest.approx(joints[2])
    lengths = [np.linalg.norm(joints[:, a] - joints[:, b], axis=1) for a, b in BODY.bones]
    assert np.ptp(lengths, axis=1).max() < 1e-4
    other, _ = read_bvh(tmp_path / "a.id1.frame5.bvh")
    assert other == pytest.approx(joints[5:9] - (0, 1, 0), abs=0.01)


def test_other_people_s_files_are_replaced_only_when_asked(tmp_path):
    for name in ("a.id7.trc", "a.idea.trc", "b.id7.trc"):
        (tmp_path / name).write_text("precious")
    with pytest.raises(OutputError, match=r"a\.id7\.trc exists"):
        written(tmp_path / "a.trc", come_and_go())
    written(tmp_path / "a.trc", come_and_go(), overwrite=True)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"a.trc", "a.id1.trc", "a.idea.trc", "b.id7.trc"}


def test_angles_do_not_leap_as_someone_turns_round_and_tumbles(tmp_path):
    standing = person(truth(0.0))
    steps = []
    for n in range(90):
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_euler("ZY", [9 * n, 7 * n], degrees=True).as_matrix()
        steps.append(step(n / 30, [standing.moved(matrix)]))
    write_motion(tmp_path / "a.bvh", steps, BODY, False)
    rows = np.loadtxt((tmp_path / "a.bvh").read_text().splitlines()[-90:])
    assert np.abs(np.diff(rows[:, 3:], axis=0)).max() < 95


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([BODY, load_skeleton("hand"), BODY.subset(JOINTS[3:])]))
def test_any_rigid_skeleton_in_any_pose_comes_back(tmp_path_factory, seed, skeleton):
    rng, count = np.random.default_rng(seed), len(skeleton.joints)
    skeleton = replace(skeleton, finder="nearest")
    joints, lengths = rng.normal(size=(3, count, 3)), rng.choice([0, 0.1, 0.4], count)
    for joint in sum(skeleton.levels[1:], ()):
        joints[:, joint] *= lengths[joint] / np.linalg.norm(joints[:, joint], axis=1)[:, None]
        joints[:, joint] += joints[:, skeleton.parents[joint]]
    turns = Rotation.random(3 * count, seed).as_quat().reshape(3, count, 4)
    people = map(Person, joints, np.ones((3, count)), turns)
    steps = [step(n / 32, [one], camera_pose=EYE) for n, one in enumerate(people)]
    found, _ = written(tmp_path_factory.mktemp("bvh") / "a.bvh", steps, skeleton)
    assert found == pytest.approx(joints, abs=1e-3)
