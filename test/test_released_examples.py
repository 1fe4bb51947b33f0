"""Every example in the manual of release 0.1.0 still works, or is listed with why it is not run."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from frames import VGA, cut_out, errors
from PIL import Image
from recorded import labelled_bag, walk
from test_bvh import bvh

from forestwalk_ros import JOINTS, Camera, PoseEstimator, Tracker, id_mask, part_mask
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.recordings import SourceOptions, find_recordings, open_recording
from forestwalk_ros.recordings.bags import BagRecording
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.labels import LabelledRecording
from forestwalk_ros.recordings.labels.name_map import load_map
from forestwalk_ros.ros import launch_plan as plan
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "test/fixtures"
PAGES = yaml.safe_load((FIXTURES / "released_examples.yaml").read_bytes())
EXAMPLES = {text for entries in PAGES.values() for entry in entries for text in entry.values()}
NOT_RUN = {
    r"(rosdep|pip|colcon|source|python3 -m venv|python -m colcon) |--symlink-install": (
        "an install, which CI runs as today's manual gives it"
    ),
    r"make (test|lint)$|\.ci/run|TESTS=|ROS_PREFIX=": "CI itself, which runs this file with them",
    r"python benchmarks/|--default-dds|g\+\+ ": "a benchmark: it takes minutes, or the real data",
    r"ros2 (bag|topic|run tf2_ros|launch$)": "a tool of ROS 2's that the wheels lack",
    r"make clean-kernels": "deleted, since the kernels' cache now follows their sources",
}
RUN = set()

FRAMES = 6
# Sizes alone. They follow an example's own options, and the last of an option counts.
SMALL = shlex.split("--points 500 --features 8 --augment 0 --refine-poses 12 --jobs 1")
# The commands that a page's options belong to.
COMMANDS = {
    "docs/accuracy.md": ["train"],
    "docs/evaluation.md": ["evaluate"],
    "docs/labels.md": ["info", "train", "evaluate"],
    "docs/model.md": ["synth"],
    "docs/recordings.md": ["run"],
    "docs/skeleton.md": ["train"],
    "docs/training.md": ["train"],
}


def matching(pattern):
    return sorted(text for text in EXAMPLES if re.match(pattern, text, re.DOTALL))


def runs(pattern):
    """Give a test each example that starts so, as `text`."""
    texts = matching(pattern)
    assert texts, pattern
    RUN.update(texts)
    return pytest.mark.parametrize("text", texts, ids=lambda text: " ".join(text.split())[:70])


def test_every_example_is_either_run_or_listed_with_its_reason():
    assert all(map(matching, NOT_RUN))
    listed = {text for pattern in NOT_RUN for text in matching(pattern)}
    assert listed == EXAMPLES - RUN


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples name. The model was written by the release."""
    folder, (frames, joints) = tmp_path_factory.mktemp("examples"), walk()
    (folder / "data").mkdir()
    for index, name in enumerate(["data/ann_1", "data/bob_1", "walk"]):
        part = slice(index * FRAMES, (index + 1) * FRAMES)
        labelled_bag(folder / name, frames[part], joints[part], "markers")
    for name in ("my_bag", "path", "BAG"):
        (folder / name).symlink_to(folder / "walk")
    (folder / "FOLDER").symlink_to(folder / "data")
    for name in ("my.npz", "my_model.npz"):
        shutil.copy(FIXTURES / "format_1/anew.npz", folder / name)
    for name in ("my_bvh_folder", "folder"):
        (folder / name).mkdir()
        for number in range(40):  # so that some are held out
            (folder / name / f"{number}.bvh").write_text(bvh())
    return folder


@pytest.fixture(autouse=True)
def among_the_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work", symlinks=True))


@pytest.fixture
def forestwalk(capsys):
    """Runs a command line, with any more words, and gives what it printed."""

    def run(text, *more):
        name, *words = shlex.split(text)
        try:
            status = main([*words, *more])
        except SystemExit as ended:  # --help, or an unknown option
            status = ended.code
        printed = capsys.readouterr()
        assert (name, status) == ("forestwalk", 0), printed.err
        return printed.out

    return run


def output_of(text):
    return Path(re.search(r" -o (\S+)", text)[1])


# Python


@pytest.fixture(scope="module")
def room():
    depth, (joints,) = render_room([Actor()], VGA)
    return depth, joints


def executed(text, **names):
    exec(text, names)
    return names


@runs(r"from forestwalk_ros import Camera, Tracker\n")
def test_the_readme_prints_a_person(text, room, capsys):
    person = executed(text, depth=room[0], stamp=1.0)["person"]
    assert capsys.readouterr().out.startswith("1 [[") and errors(person, room[1]).mean() < 0.1


@runs(r"from forestwalk_ros import JOINTS, Camera")
def test_locate_detect_and_update(text, room):
    body_depth, joints = cut_out()
    names = executed(text, depth=room[0], body_depth=body_depth, stamp=1.0)
    assert errors(names["person"], joints).mean() < 0.1
    assert np.linalg.norm(names["wrist"] - room[1][JOINTS.index("right_wrist")]) < 0.15


@runs(r"PoseEstimator\(")
def test_settings(text):
    accurate, walking = (eval(line) for line in text.splitlines())
    assert errors(accurate.locate(cut_out()[0], VGA), cut_out()[1]).mean() < 0.1
    assert (walking.settings.method, walking.settings.steps) == ("rfw", 128)
    assert np.isfinite(walking.locate(cut_out()[0], VGA).joints).all()


@runs(r"tracker\.warm_up|Camera\.from_matrix|id_mask|part_mask")
def test_calls(text, room):
    depth, tracker = room[0], Tracker()
    names = {"Camera": Camera, "K": VGA.matrix, "width": 640, "height": 480, "camera": VGA}
    names |= {"id_mask": id_mask, "part_mask": part_mask, "tracker": tracker, "depth": depth}
    result = eval(text, names | {"people": tracker.update(depth, VGA, 1.0)})
    if "mask" in text:
        column, row = VGA.project(room[1])[JOINTS.index("belly")].astype(int)
        assert result.shape == depth.shape and result[row, column] and not result[0, 0]
    elif "Camera" in text:
        assert result == VGA
    else:
        assert [person.id for person in tracker.update(depth, VGA, 1.03)] == [1]


@runs(r"from forestwalk_ros import PoseEstimator, Tracker\n")
def test_a_recording_from_python(text):
    (person,) = executed(text)["people"]
    assert person.id == 1 and errors(person, walk()[1][3 * FRAMES - 1, 0]).mean() < 0.1


@runs(r"result = numpy")
def test_a_result_from_python(text, forestwalk):
    forestwalk("forestwalk run data/ann_1 -o poses.npz")
    names, (frames, joints) = executed(text, numpy=np), walk()
    assert names["times"] == pytest.approx([frame.stamp for frame in frames[:FRAMES]], abs=1e-6)
    assert np.linalg.norm(names["joints"] - joints[:FRAMES, 0], axis=-1).mean() < 0.1


@runs(r"forestwalk_ros\.recordings\.clips\.write_clip")
def test_a_clip_from_python(text, room):
    import forestwalk_ros

    eval(text, {"forestwalk_ros": forestwalk_ros})("clip.npz", [room[0]], VGA, [2.0])
    (frame,) = open_recording("clip.npz")
    assert (frame.depth == room[0]).all() and (frame.camera, frame.stamp) == (VGA, 2.0)


# Files


@runs(r"head: HEAD")
def test_a_name_map(text):
    Path("map.yaml").write_text(text)
    joints = load_map(Path("map.yaml"), JOINTS).joints
    assert joints == {"head": ["head"], "chest": [3], "right_wrist": ["rwra", "rwrb"]}


@runs(r"stamp,")
def test_label_tables(text, room):
    write_clip("clip.npz", [room[0]], VGA, [1700000000.25])
    Path("clip.csv").write_text(text)
    recording = open_recording("clip.npz", SourceOptions(label_check=False))
    ((_, (pose,)),) = LabelledRecording(recording, BODY)
    expected = np.full((len(JOINTS), 3), np.nan)
    expected[JOINTS.index("head")] = 0.1, -0.6, 2.5
    if "left_wrist" in text:
        expected[JOINTS.index("left_wrist")] = 0.3, 0.2, 2.4
    assert pose == pytest.approx(expected, nan_ok=True)


@runs(r"image_width:")
def test_a_calibration(text, room):
    Path("images").mkdir()
    Path("images/camera.yaml").write_text(text)
    Image.fromarray(room[0]).save("images/1305031102.160407.png")
    (frame,) = open_recording("images")
    assert (frame.camera, frame.stamp_ns) == (VGA, 1305031102_160407000)


@runs(r"name: arm")
def test_a_skeleton(text):
    Path("arm.yaml").write_text(text)
    arm = load_skeleton("arm.yaml")
    assert (arm.names, arm.parents) == (("shoulder", "elbow", "wrist"), (-1, 0, 1))
    assert (arm.name, arm.size, arm.finder) == ("arm", 1.2, "nearest")


# Commands


@runs(r"forestwalk \w+( --help)?$")
def test_a_command_that_is_named_exists(text, forestwalk):
    name = text.removesuffix(" --help")
    assert forestwalk(name, "--help").startswith(f"usage: {name} ")


@runs(r"--(?!symlink-install|default-dds)")
def test_an_option_that_is_named_belongs_to_the_commands_of_its_page(text, forestwalk):
    pages = [page for page, entries in PAGES.items() if {"inline": text} in entries]
    commands = {command for page in pages for command in COMMANDS[page]}
    if text == "--json":  # the page on recordings gives it for info alone
        commands = commands - {"run"} | {"info"}
    for command in commands:
        listed = forestwalk(f"forestwalk {command} --help")
        assert text.split()[0] in re.findall(r"--[\w-]+", listed)


@runs(r"forestwalk info \w")
def test_info(text, forestwalk):
    expected = f"joints +{', '.join(JOINTS)}\n" if "bundled" in text else "running +ready\n"
    assert re.search(expected, forestwalk(text))


@runs(r"\$ forestwalk info")
def test_info_prints_the_lines_shown(text, forestwalk):
    command, *shown = text.removeprefix("$ ").splitlines()
    printed = iter(forestwalk(command).splitlines())
    assert all(line in printed for line in shown if line != "...")  # in their order


@runs(r"forestwalk run \w")
def test_run(text, forestwalk):
    assert f"{FRAMES} frames, {FRAMES} with people, 1 ids" in forestwalk(text)
    if (output := output_of(text)).suffix == ".csv":
        header, *rows = output.read_text().splitlines()
        assert header == "stamp,frame_id,id,joint,x,y,z,confidence,qx,qy,qz,qw"
        assert len(rows) == FRAMES * len(JOINTS)
    elif output.suffix == ".mp4":
        with pytest.importorskip("av").open(str(output)) as video:
            assert len(list(video.decode(video=0))) == FRAMES
    else:
        names = ("skeletons", "joints", "markers", "mask", "skeleton_description")
        topics = BagRecording(output, SourceOptions()).bag.topics
        assert set(topics) == {f"/forestwalk/{name}" for name in names}


@runs(r"forestwalk bench \S")
def test_bench(text, forestwalk, monkeypatch):
    monkeypatch.setattr("forestwalk_ros.cli.bench._FRAMES", 2)
    if "--json" in text:
        assert json.loads(forestwalk(text))["milliseconds"]["Tracker.update"] > 0
    else:
        assert forestwalk(text).startswith("848x480, 2.0 people found")


@runs(r"forestwalk evaluate (data|--align)")
def test_evaluate(text, forestwalk):
    trains = "--leave-one-subject-out" in text
    figures = json.loads(forestwalk(text, "--json", *SMALL * trains))
    models = [figures, *figures["other_models"]]
    assert len(models) == 1 + (trains or "--model" in text)
    assert figures["aligned"] == ("--align" in text) and figures["bodies"] == 2 * FRAMES
    assert set(figures["per_subject"]) == {"ann", "bob"}
    assert all(one["accuracy"] > 0.7 for one in models if one["model"] != "my.npz")
    assert Path("report.html").exists() == ("--report" in text)


@runs(r"forestwalk evaluate --leave-one-subject-out$")
def test_leaving_one_subject_out_trains_anew(text, forestwalk):
    figures = json.loads(forestwalk(text, "data", "--json", "--trees", "1", *SMALL))
    assert figures["model"] == "trained model" and set(figures["per_subject"]) == {"ann", "bob"}


@runs(r"forestwalk train data .*--adapt")
def test_adapting(text, forestwalk):
    if "--overwrite" not in text:
        output_of(text).unlink()
    forestwalk(text, *SMALL)
    with np.load(output_of(text)) as model:
        notes = json.loads(model["header"].item())["notes"]
    assert notes["adapt"] and notes["frames"] == FRAMES * (2 if "--holdout 0" in text else 1)
    assert "<html" in Path("my.report.html").read_text()


@runs(r"forestwalk train data .*--scheduler")
def test_training_on_a_cluster(text, forestwalk):
    distributed = pytest.importorskip("distributed")
    output_of(text).unlink()
    here = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **here) as cluster:
        command = re.sub(r"--scheduler \S+", f"--scheduler {cluster.scheduler_address}", text)
        forestwalk(command, "--trees", "1", *SMALL)
        assert cluster.workers[0].state.executed_count >= len(JOINTS)
    assert load_model(output_of(text)).skeleton == BODY


@runs(r"forestwalk synth -o")
def test_synth(text, forestwalk):
    forestwalk(text, "--frames", "3", "--jobs", "1")
    (clip,) = map(open_recording, find_recordings([output_of(text)]))
    assert clip.joints.shape == (3, len(JOINTS), 3)


@runs(r"forestwalk (synth|train) --skeleton")
def test_another_skeleton(text, forestwalk):
    hand = load_skeleton("hand")
    if "synth" in text:
        forestwalk(text, "-o", "hands", "--frames", "3", "--jobs", "1")
        assert open_recording("hands").joint_names == hand.names
    else:
        shutil.copy(ROOT / "config/skeletons/hand.yaml", "FILE.yaml")
        forestwalk("forestwalk synth --skeleton hand -o hands --frames 6 --jobs 1")
        forestwalk(text, "hands", "-o", "hand.npz", "--trees", "1", *SMALL)
        assert load_model("hand.npz").skeleton == hand


# make, without its set-up of a virtual environment


def recipe(text):
    """The commands of a line of `make`."""
    options = ["-nsf", ROOT / "Makefile", "FORESTWALK=forestwalk"]
    options += ["--assume-old=setup", "--assume-old=.venv/.has-tests"]
    printed = subprocess.check_output([*text.split(), *options], env={"PATH": os.environ["PATH"]})
    return printed.decode().replace("\\\n", "").splitlines()


@runs(r"make model")
def test_make_model(text, forestwalk):
    lines = recipe(text)
    assert all((ROOT / tool).is_file() for tool in re.findall(r"tools/\S+", " ".join(lines)))
    synth, train = (line for line in lines if line.startswith("forestwalk "))
    forestwalk(synth, "--frames", "6", "--jobs", "1")
    forestwalk(train, "--trees", "1", *SMALL)
    assert load_model(output_of(train)).skeleton == BODY


@runs(r"make demo( BAG=path)?$|forestwalk demo --overwrite")
def test_the_other_demos_differ_only_in_their_recording(text):
    """One start of the demo is enough here: test_demo.py plays the synthetic recording."""
    (line,) = recipe(text) if text.startswith("make") else [text]
    assert shlex.split(line) == ["forestwalk", "demo", *["path"] * ("BAG" in text), "--overwrite"]


@runs(r"make demo BAG=my_bag")
def test_make_demo(text):
    pytest.importorskip("rclpy")
    ((_, *words),) = map(shlex.split, recipe(text))
    command = [sys.executable, "-m", "forestwalk_ros.cli", *words, "--frames", "2"]
    assert "2 frames answered, 2 with people" in subprocess.check_output(command, text=True)
    assert Path("out/demo.gif").read_bytes().startswith(b"GIF")


# ROS 2


def assignments(text):
    words = shlex.split(text.replace("$PWD", shlex.quote(os.getcwd())))
    return dict(word.split(":=") for word in words if ":=" in word)


def values(node, specs):
    """A planned node's parameters, after the checks that it makes at its start."""
    given = {name: value for group in node.parameters for name, value in group.items()}
    assert set(given) <= {spec.name for spec in specs}
    return {s.name: s.checked(given[s.name]) if s.name in given else s.default for s in specs}


@runs(r"ros2 launch forestwalk_ros pose\.launch\.py |\w+:=")
def test_launching_the_pose_node(text):
    pytest.importorskip("rclpy")
    from forestwalk_ros.ros.pose_parameters import PARAMETERS, Settings, build_estimator

    given = assignments(text)
    declared = plan.SOURCE_ARGUMENTS | plan.VIEWER_ARGUMENTS | plan.node_arguments("pose_node")
    assert set(given) <= set(declared) and (ROOT / "launch/pose.launch.py").is_file()
    node = plan.pose_plan(given)
    topics = {
        "realsense": "/camera/camera/depth/image_rect_raw",
        "azure_kinect": "/depth/image_raw",
    }
    assert dict(node.remappings).get("depth/image") == topics.get(given.get("camera"))
    assert plan.is_true(given, "rviz") == ("rviz" in given)
    estimator = build_estimator(Settings(**values(node, PARAMETERS)))
    assert estimator.joint_names == JOINTS
    assert "method" not in given or estimator.settings.method == given["method"]


@runs(r"ros2 launch forestwalk_ros train\.launch\.py ")
def test_launching_the_train_node(text):
    pytest.importorskip("rclpy")
    from forestwalk_ros.ros.train_parameters import PARAMETERS, train_arguments

    given = assignments(text)
    assert set(given) <= set(plan.node_arguments("train_node"))
    assert (ROOT / "launch/train.launch.py").is_file()
    arguments = train_arguments(values(plan.node_plan("train_node", given), PARAMETERS))
    assert arguments["recordings"] == given["bags"].split(",")
    assert (arguments["output"], arguments["settings"].adapt) == (given["output"], "adapt" in given)


@runs(r"ros2 run forestwalk_ros ")
def test_an_executable_is_installed(text):
    assert f'"{text.split()[3]} = ' in (ROOT / "setup.py").read_text()
    assert "lib/forestwalk_ros" in (ROOT / "setup.cfg").read_text()  # where `ros2 run` looks


@runs(r"export FASTRTPS")
def test_the_setting_for_large_images_is_installed(text):
    assert (ROOT / text.partition(")/")[2]).is_file()
    assert '(f"share/{NAME}/config", glob("config/*.*"))' in (ROOT / "setup.py").read_text()


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """The node as the manual's `ros2 run` starts it, with a camera on the topic that it names."""
    from live import CLASSES, RELIABLE, Rig

    (command,) = matching(r"ros2 run forestwalk_ros pose_node")
    remappings = assignments(command)
    topic = remappings["depth/image"]
    with Rig(tmp_path_factory.mktemp("node"), {}, remappings) as rig:
        publisher = rig.ready().node.create_publisher
        rig.images = publisher(CLASSES.Image, topic, RELIABLE)
        rig.infos = publisher(CLASSES.CameraInfo, f"{os.path.dirname(topic)}/camera_info", RELIABLE)
        rig.wait(lambda: rig._is_matched(rig.images) and rig._is_matched(rig.infos))
        rig._settle()
        yield rig.calibrate()


@runs(r"from forestwalk_ros import JOINTS\n")
def test_a_subscriber_prints_the_wrist(text, rig, capsys):
    from live import scene

    assert rig.set(model="", method="auto").successful
    depth, (joints,) = scene()
    rig.ask_afresh(depth)
    executed(text)["on_skeletons"](rig.inbox["skeletons"][-1])
    number, *wrist = map(float, capsys.readouterr().out.split())
    assert number >= 1 and np.linalg.norm(wrist - joints[JOINTS.index("right_wrist")]) < 0.15


@runs(r"ros2 param set /forestwalk ")
def test_a_parameter_is_set(text, rig):
    from live import CAMERA, positions, scene

    name, value = text.split()[-2:]
    settings = {name: value.replace("$PWD", os.getcwd())}
    assert rig.set(**{"model": "", "method": "auto"} | settings).successful
    estimator = PoseEstimator(settings.pop("model", None), **settings)
    (person,) = Tracker(estimator).update(scene()[0], CAMERA, 0)
    np.testing.assert_array_equal(positions(rig.ask_afresh(scene()[0])), [person.joints])
