"""The generator: motions, bodies, sensors and clips."""

import threading

import joblib
import numpy as np
import pytest
from frames import QVGA

from forestwalk_ros.cli.main import main
from forestwalk_ros.core.errors import OutputError, RecordingError
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic import generator
from forestwalk_ros.synthetic.generator import write_clips
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.poses import joined, sided
from forestwalk_ros.synthetic.people.stances import random_poses, rare_poses
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.synthetic.places.rooms import random_rooms
from forestwalk_ros.synthetic.places.scenes import render_room, walking
from forestwalk_ros.synthetic.raster import Figure, blank, draw
from forestwalk_ros.synthetic.rotations import rotate, unit

CMU = ("{}Arm", "{}ForeArm", "{}Hand", "{}UpLeg", "{}Leg", "{}Foot"), ("Left", "Right")
MIXAMO = tuple(f"mixamorig:{name}" for name in CMU[0]), CMU[1]
DAZ = ("{}Shldr", "{}ForeArm", "{}Hand", "{}Thigh", "{}Shin", "{}Foot"), ("l", "r")
CLASSIC = ("{}Shoulder", "{}Elbow", "{}Wrist", "{}Hip", "{}Knee", "{}Ankle"), ("Left", "Right")


def write_bvh(path, naming=CMU, scale=1.0, root_tilt=0):
    """A T-pose whose left arm is raised straight up."""
    (names, sides), angles = naming, []

    def chain(joints, tip, below=""):
        text = ""
        for name, offset, turn in joints:
            place = " ".join(str(scale * value) for value in offset)
            text += f"JOINT {name}\n{{\nOFFSET {place}\nCHANNELS 3 Zrotation Yrotation Xrotation\n"
            angles.extend([turn, 0, 0])
        inner = (
            below()
            if below
            else "End Site\n{{\nOFFSET {} {} {}\n}}\n".format(*np.multiply(scale, tip))
        )
        return text + inner + "}\n" * len(joints)

    def limbs(first, offsets, tip, lift):
        text = ""
        for side, sign in zip(sides, (1, -1), strict=True):
            turns = lift * (sign > 0), 0, 0
            places = [(sign * x, y, z) for x, y, z in (*offsets, tip)]
            text += chain(
                list(
                    zip(
                        (n.format(side) for n in names[first : first + 3]),
                        places,
                        turns,
                        strict=False,
                    )
                ),
                places[3],
            )
        return text

    def top():
        arms = limbs(0, [(18, 20, 0), (28, 0, 0), (25, 0, 0)], (8, 0, 0), 90)
        return arms + chain([("Head", (0, 30, 0), 0)], (0, 15, 0))

    body = limbs(3, [(9, -5, 0), (0, -42, 0), (0, -42, 0)], (0, -4, 14), 0)
    body += chain([("Spine", (0, 20, 0), 0)], None, top)
    root = "ROOT Hips\n{\nOFFSET 0 0 0\n"
    root += "CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation\n"
    row = " ".join(map(str, [0, 90, 0, 0, 0, root_tilt, *angles]))
    path.write_text(
        f"HIERARCHY\n{root}{body}}}\nMOTION\nFrames: 2\nFrame Time: 0.0666667\n{row}\n{row}\n"
    )


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"naming": MIXAMO},
        {"naming": DAZ},
        {"naming": CLASSIC},
        {"scale": 0.01},
        {"root_tilt": 90},
    ],
)
def test_any_rig_units_and_up_axis_give_the_same_pose(tmp_path, form):
    write_bvh(tmp_path / "clip.BVH", **form)
    poses = read_motions(tmp_path)
    np.testing.assert_allclose(poses.pelvis[0], np.eye(3), atol=1e-5)
    np.testing.assert_allclose(sided(poses.arms)[0, :, 0], [[0, 1, 0], [-1, 0, 0]], atol=1e-5)
    np.testing.assert_allclose(poses.legs[0, :, :2], np.tile([0, -1, 0], (2, 2, 1)), atol=1e-5)


def test_unusable_motions_are_named(tmp_path):
    with pytest.raises(RecordingError, match=r"no \.bvh file"):
        read_motions(tmp_path)
    write_bvh(path := tmp_path / "clip.bvh")
    path.write_text(path.read_text().replace("RightHand", "RightPaw"))
    with pytest.raises(RecordingError, match=r"clip\.bvh.*right hand or wrist"):
        read_motions(tmp_path)
    path.write_text(path.read_text()[:300])
    with pytest.raises(RecordingError, match=r"clip\.bvh"):
        read_motions(tmp_path)


def test_a_posed_body_has_its_limbs_where_the_pose_says():
    poses = random_poses(np.random.default_rng(0), 20)
    joints = np.array([figure.joints for figure in load_bodies().figures(np.arange(20), poses)])
    upper_arms = rotate((poses.pelvis @ poses.chest)[:, None], sided(poses.arms)[:, :, 0])
    shins = rotate(poses.pelvis[:, None], sided(poses.legs)[:, :, 1])
    np.testing.assert_allclose(unit(joints[:, 5:7] - joints[:, 3:5]), upper_arms, atol=0.01)
    np.testing.assert_allclose(unit(joints[:, 13:] - joints[:, 11:13]), shins, atol=0.01)


def test_bodies_vary_in_stature():
    heights = np.ptp(load_bodies().vertices[..., 1], axis=1)
    assert heights.min() < 1.45 and heights.max() > 1.9 and 1.6 < np.median(heights) < 1.8


def test_rare_poses_are_drawn_more_often_than_they_were_captured():
    common = walking(0.3)
    rare = common._replace(pelvis=np.diag([-1.0, -1, 1])[None])
    drawn = PoseLibrary(joined([common] * 400 + [rare])).draw(np.random.default_rng(0), 2000)
    assert (drawn.pelvis[:, 1, 1] < -0.9).mean() > 8 / 400


def test_a_slanted_triangle_has_its_planes_depth():
    canvas, corners = blank(QVGA), np.array([[-1, -1, 2.0], [1, -1, 3.0], [0, 1, 2.5]])
    draw(canvas, Figure(corners, np.array([[0, 1, 2, 9]], np.int32), corners), QVGA)
    inside = np.isfinite(canvas.metres)
    np.testing.assert_allclose(
        canvas.metres[inside], 2.5 / (1 - QVGA.ray_planes()[0][inside] / 2), rtol=1e-5
    )
    assert inside.sum() > 15_000 and (canvas.tags[inside] == 9).all()


def test_the_sensor_adds_noise_steps_and_holes():
    depth, _ = render_room([], QVGA, floor=False, wall=4.0, seed=0)
    readings = depth[depth > 0]
    assert 0 < (depth == 0).mean() < 0.02 and abs(readings.mean() - 4000) < 10
    assert 5 < readings.std() < 40 and np.diff(np.unique(readings)).min() > 30


def test_a_rooms_owners_lie_on_their_people():
    counts = []
    for room in random_rooms(np.random.default_rng(0), 30, QVGA):
        counts.append(len(room.people))
        points = QVGA.pixel_rays() * room.depth[..., None] / 1000
        for owner, figure in enumerate(room.people, 1):
            seen = points[room.owners == owner][::20]
            gaps = np.linalg.norm(seen[:, None] - figure.vertices, axis=2).min(axis=1)
            assert len(seen) < 20 or np.median(gaps) < 0.15
    assert min(counts) == 0 and max(counts) >= 3


def test_clips_are_labelled_on_the_body(clips):
    clip, on_body = Clip(clips[0]), []
    for frame, joints in zip(clip, clip.joints, strict=True):
        x, y = np.nan_to_num(frame.camera.project(joints)).round().clip(0, (319, 239)).astype(int).T
        on_body.append((frame.depth[y, x] > 0) & (frame.depth[y, x] / 1000 < joints[:, 2]))
    assert np.mean(on_body) > 0.8 and len(np.unique(np.load(clips[0])["parts"])) > 30


def test_synth_is_seeded_resumes_and_mixes_no_runs(clips, tmp_path):
    assert main(["synth", "-o", str(tmp_path), "--frames", "260"]) == 0
    first, last = sorted(tmp_path.glob("*.npz"))
    assert (np.load(first)["depth"] == np.load(clips[0])["depth"]).all()
    made, joints = first.stat().st_mtime_ns, np.load(last)["joints"]
    last.unlink()
    write_clips(tmp_path, 260)
    assert first.stat().st_mtime_ns == made and (np.load(last)["joints"] == joints).all()
    with pytest.raises(OutputError, match="other clips"):
        write_clips(tmp_path, 10, seed=1)
    assert write_clips(tmp_path, 10, seed=1, overwrite=True) == sorted(tmp_path.glob("*.npz"))


def test_workers_write_the_same_clips_and_are_not_the_first_to_render(tmp_path, monkeypatch):
    """Only this process can say that it compiles."""
    monkeypatch.setattr(generator, "CLIP_FRAMES", 1)
    alone, renderers, write = write_clips(tmp_path / "a", 8), [], generator.write_clip

    def noted(*arrays, **more):
        renderers.append(threading.current_thread())
        write(*arrays, **more)

    monkeypatch.setattr(generator, "write_clip", noted)
    with joblib.parallel_config("threading"):
        shared = write_clips(tmp_path / "b", 8, jobs=2)
    assert [one is threading.current_thread() for one in renderers] == [True] + [False] * 8
    assert all((Clip(a).joints == Clip(b).joints).all() for a, b in zip(alone, shared, strict=True))


def test_synth_takes_a_folder_of_motions(tmp_path):
    write_bvh(tmp_path / "clip.bvh")
    (path,) = write_clips(tmp_path / "out", 60, motions=tmp_path)
    joints = Clip(path).joints
    assert (joints[:, 7:9, 1].min(axis=1) < joints[:, 0, 1] - 0.2).mean() > 0.3


def test_held_out_bodies_and_motions_are_never_trained_on(tmp_path):
    rng = np.random.default_rng(0)
    usual, held_out = (
        {shape for young in (False, True) for shape in load_bodies().draw(rng, 5000, flag, young)}
        for flag in (False, True)
    )
    assert not usual & held_out and len(usual | held_out) == len(load_bodies())
    for number in range(20):
        write_bvh(tmp_path / f"{number:02}.bvh")
    assert [len(read_motions(tmp_path, held_out=flag).head) for flag in (False, True)] == [38, 2]


def test_rare_poses_reach_the_floor_and_turn_upside_down():
    figures = load_bodies().figures(np.zeros(300, int), rare_poses(np.random.default_rng(0), 300))
    head, hip = np.array([f.standing(0, 3, 0).joints[[0, 9], 1] for f in figures]).T
    assert (
        (head < 0.4).mean() > 0.1 and (hip < 0.3).mean() > 0.1 and (head < hip - 0.4).mean() > 0.04
    )
