"""Training without labels: on an empty place, and on people whom the bundled model labels."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from recorded import START, depth_messages, write_bag
from test_cameras import static, stream

from forestwalk_ros import Camera, PoseEstimator
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.errors import RecordingError
from forestwalk_ros.core.progress import silent
from forestwalk_ros.evaluation import fixed_sets
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.recordings import Frame, SourceOptions, find_recordings
from forestwalk_ros.recordings.clips import Clip, write_clip
from forestwalk_ros.synthetic.places.backdrops import peopled
from forestwalk_ros.synthetic.places.scenes import Actor, Box, render_room, walking
from forestwalk_ros.synthetic.sensors.measured import measured_sensor
from forestwalk_ros.synthetic.sensors.sensor import Sensor
from forestwalk_ros.training import self_labels, verdicts
from forestwalk_ros.training.place import read_place
from forestwalk_ros.training.trainer import TrainSettings, train

CAMERA = Camera(200, 160, 195.0, 195.0, 99.5, 79.5)
NARROW = Camera(160, 120, 454.0, 454.0, 79.5, 59.5)
COARSE = Camera(120, 160, 110.0, 110.0, 59.5, 79.5, roll=90)
MANNEQUIN = Actor(0.6, 3.0, body=2)


def clip(path, crowds, camera=CAMERA, **room):
    depths = [render_room(one, camera, seed=seed, **room)[0] for seed, one in enumerate(crowds)]
    write_clip(path, depths, camera, np.arange(len(depths)) / 10)
    return path


def place_of(path, **settings):
    return read_place([path], TrainSettings(empty=True, **settings), SourceOptions(), silent)


def test_a_bag_without_labels_is_told_both_ways_to_train(tmp_path, capsys):
    depth = render_room([], CAMERA)[0]
    write_bag(tmp_path / "bag", depth_messages([Frame(depth, CAMERA, START)]))
    for data in (tmp_path / "bag", clip(tmp_path / "clip.npz", [[]])):
        assert main(["train", str(data), "-o", str(tmp_path / "m.npz")]) == 1
        error = capsys.readouterr().err
        assert "has no labels" in error and "--empty" in error and "--adapt --labels self" in error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train --empty", "'.[networks]'"),
        ("train --empty --labels self", "takes no --labels"),
        ("train --labels self", "needs --adapt"),
        ("train --adapt --height 2", "only with empty"),
        ("train --adapt --fixed-frame odom", "only with --empty or --labels self"),
        ("evaluate --labels self", "no accuracy"),
    ],
)
def test_what_cannot_work_is_named(words, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    output = ["-o", str(tmp_path / "m.npz")] * words.startswith("train")
    assert main([*words.split(), str(clip(tmp_path / "a.npz", [[]])), *output]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("sensor", [Sensor(0.0008, 0.0028), Sensor(0.005, 0.0015, holes=2.0)])
def test_a_cameras_noise_is_read_off_its_frames(sensor):
    room = {"boxes": [Box(0.5, 3, 1, 1, 1)], "sensor": sensor, "pitch": 15}
    found = measured_sensor([render_room([], CAMERA, seed=seed, **room)[0] for seed in range(3)])
    assert found.noise == pytest.approx(sensor.noise, rel=0.45)
    assert found.quantum == pytest.approx(sensor.quantum, rel=0.1)
    assert sensor.holes - 1 < found.holes < sensor.holes  # those at edges count too


@pytest.mark.parametrize(
    ("camera", "height", "pitch", "wall", "told"),
    [
        (CAMERA, 2.2, 30, 6, {}),
        (COARSE, 1.3, 10, 6, {}),
        (CAMERA, 4.0, 90, 6, {}),
        (CAMERA, 2.6, 90, 6, {"pitch": 90}),
        (NARROW, 1.2, 0, 9, {}),
        (NARROW, 2.0, 5, 4, {"height": 2.0, "pitch": 5}),
    ],
)
def test_people_stand_on_the_real_floor(camera, height, pitch, wall, told, tmp_path):
    room = {"camera_height": height, "pitch": pitch, "wall": wall}
    backdrops = place_of(clip(tmp_path / "a.npz", [[]] * 3, camera, **room), **told).training
    assert backdrops[0].height == pytest.approx(height, abs=0.08)
    assert -backdrops[0].axes[2, 1] == pytest.approx(np.sin(np.radians(pitch)), abs=0.03)
    rooms = list(peopled(np.random.default_rng(0), 10, backdrops))
    soles = [(one.vertices @ room.up).min() + height for room in rooms for one in room.people]
    assert np.median(soles) == pytest.approx(0, abs=0.08)
    assert sum((room.visibility() > 0.2).sum() for room in rooms) >= 4


def test_real_furniture_hides_people_and_nobody_stands_in_it(tmp_path):
    counter = Box(0, 2.5, 6, 0.8, 0.5)
    (backdrop,) = place_of(clip(tmp_path / "a.npz", [[]], boxes=[counter])).training
    real, behind = backdrop.depth, 0
    for room in peopled(np.random.default_rng(0), 30, [backdrop]):
        assert (room.depth <= real)[real > 0].all()
        for number, figure in enumerate(room.people, 1):
            ankles, own = backdrop.in_world(figure.joints[13:]), room.owners == number
            if own.any() and (ankles[:, 2] < -3).all():
                behind += 1
                assert not (own & (real > 0) & (real < 2700)).any()
            knees = backdrop.in_world(figure.joints[11:13])
            assert not (
                (np.abs(knees[:, 2] + 2.5) < 0.05) & (np.abs(knees[:, 1] - 0.5) < 0.2)
            ).any()
    assert behind > 3


def test_whoever_started_the_recording_is_not_learned_as_furniture(tmp_path, caplog):
    leaving = [[MANNEQUIN, Actor(-0.6, 2.6 + 0.4 * step)] for step in range(3)]
    place = place_of(clip(tmp_path / "a.npz", leaving + [[MANNEQUIN]] * 10))
    assert (len(place.training), len(place.held_out)) == (8, 2) and "passes through" in caplog.text
    assert all(len(backdrop.suspects) == 1 for backdrop in place.training)
    with pytest.raises(RecordingError, match=r"not empty.*--labels self"):
        place_of(clip(tmp_path / "b.npz", [[Actor(0.4 * x, 3.5)] for x in range(-3, 4)]))


def test_an_empty_place_teaches_what_to_ignore_and_resumes(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from forestwalk_ros.training.networks import descent, tuning

    monkeypatch.setattr(descent, "_SAVE_EVERY", 10)
    monkeypatch.setattr(tuning, "_CALIBRATION", 16)
    monkeypatch.setattr(verdicts, "PICTURES", 10)
    monkeypatch.setattr(fixed_sets, "ROOMS", 10)
    told, output = [], tmp_path / "m.npz"
    clip(tmp_path / "hall.npz", [[MANNEQUIN]] * 10)
    settings = TrainSettings(empty=True, network_steps=40, points=3000, refine_poses=0, jobs=1)

    def interrupt(stage, done, total):
        told.append((stage, done))
        if told[-1] == ("training body", 10):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train([tmp_path], output, settings=settings, progress=interrupt)
    assert find_recordings([tmp_path]) == [tmp_path / "hall.npz"]
    told.clear()
    result = train([tmp_path], output, settings=settings, progress=interrupt)
    assert next(one for one in told if one[0].startswith("training")) == ("training body", 11)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "hall.npz",
        "m.npz",
        "m.report.html",
    ]
    assert "in 0 of 2 frames, and bundled model in 2" in result.verdict
    depth = render_room([MANNEQUIN, Actor(-0.7, 3.0, 90)], CAMERA, seed=99)[0]
    assert len(PoseEstimator().detect(depth, CAMERA)) == 2
    (person,) = PoseEstimator(output).detect(depth, CAMERA)
    assert person.position[0] == pytest.approx(-0.7, abs=0.15)


def stroll(body, count=30):
    return [[Actor(0.02 * n - 0.3, 3.0, 70, walking(0.1 * n), body)] for n in range(count)]


def test_a_models_labels_are_the_joints_that_it_is_sure_of(tmp_path):
    crowds, boxes = stroll(0, 12), [Box(0, 2.0, 3, 0.85, 0.2)]  # which hides the legs
    path = clip(tmp_path / "a.npz", crowds, boxes=boxes)
    scenes = self_labels.self_labelled(path, SourceOptions(), TrainSettings(), silent)
    examples = [example for _, examples in scenes for example in examples]
    truth = [render_room(crowds[round(10 * one.stamp)], CAMERA)[1][0] for one in examples]
    errors = np.linalg.norm([one.joints for one in examples] - np.array(truth), axis=2)
    assert len(examples) > 4 and np.isnan(errors[:, 13:]).mean() > 0.8
    assert np.mean(errors[np.isfinite(errors)] < 0.1) > 0.85


def test_plain_walks_learn_from_a_models_labels_which_are_called_so(tmp_path, capsys):
    for body, name in enumerate(("ann", "bob")):
        clip(tmp_path / f"{name}_1.npz", stroll(body))
    quick = ["--adapt", "--labels", "Self", "--refine-poses", "0", "--augment", "300"]
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "m.npz"), *quick]) == 0
    said, page = capsys.readouterr().out, (tmp_path / "m.report.html").read_text()
    assert "model-labelled" in said and "model-labelled" in page
    assert "accura" not in (said + page).lower() and "better" not in said
    assert load_model(tmp_path / "m.npz").notes["labels"] == "model-labelled"
    before, after = map(float, re.search(r"gfw from (\S+) to ([\d.]+\d)", said).groups())
    assert after > before and "of whom by their names it saw no recording" in said


def test_each_camera_of_a_bag_is_learned_from(tmp_path):
    def bag(name, crowd):
        messages = static("room", left=(0, 0.5, 1), right=(0, -0.5, 1))
        for side, x in (("left", 0.5), ("right", -0.5)):
            depths = (render_room([Actor(x, 3)] * crowd, CAMERA, seed=n)[0] for n in range(8))
            frames = [Frame(depth, CAMERA, START + n * 10**8) for n, depth in enumerate(depths)]
            messages += stream(f"/{side}/depth/image_raw", side, frames, camera=CAMERA)
        return write_bag(tmp_path / name, messages)

    assert len(place_of(bag("empty", 0)).facts) == 2
    scenes = self_labels.self_labelled(bag("ann", 1), SourceOptions(), TrainSettings(), silent)
    chests = [one.joints[1, 0] for _, examples in scenes for one in examples]
    assert np.abs(chests) == pytest.approx(0.5, abs=0.1) and min(chests) < 0 < max(chests)


def test_synth_renders_for_a_mount(tmp_path, capsys):
    mount = ["--camera", "200x150:70", "--height", "3.2", "--pitch", "60", "--frames", "12"]
    assert main(["synth", "-o", str(tmp_path / "people"), *mount]) == 0
    people = Clip(tmp_path / "people/synth_00000.npz")
    assert replace(people.camera, fx=1, fy=1) == Camera(200, 150, 1, 1, 99.5, 74.5)
    assert people.camera.fx == pytest.approx(142.8, abs=0.1)
    lowest = (3.2 + people.joints @ (0, -0.5, -(0.75**0.5))).min(axis=1)
    assert np.median(lowest) == pytest.approx(0.1, abs=0.08)
    assert main(["synth", "-o", str(tmp_path / "rooms"), "--empty", *mount]) == 0
    rooms = place_of(tmp_path / "rooms/synth_00000.npz", pitch=60).training
    assert np.median([one.height for one in rooms]) == pytest.approx(3.2, abs=0.1)
    for words, cause in (
        (["-o", str(tmp_path / "people"), *mount, "--height", "2"], "other clips"),
        (["-o", str(tmp_path / "up"), *mount, "--pitch", "-60"], "nobody on the floor"),
        (["-o", str(tmp_path / "cm"), *mount, "--height", "320"], "height must be"),
        (["-o", str(tmp_path / "size"), "--camera", "640x480"], "as in 640x480:58"),
    ):
        assert main(["synth", *words]) == 1 and cause in capsys.readouterr().err
