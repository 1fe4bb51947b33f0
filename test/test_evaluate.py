import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from frames import QVGA
from recorded import CAMERA, OPTICAL, START, labelled_bag, link, tf, walk

from forestwalk_ros import JOINTS, PoseEstimator
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation import pictures
from forestwalk_ros.evaluation.convention import Convention
from forestwalk_ros.evaluation.evaluate import evaluate
from forestwalk_ros.evaluation.scores import aligned, score
from forestwalk_ros.evaluation.summary import verdict
from forestwalk_ros.forest.walk_forests import WalkForests
from forestwalk_ros.modelfile.model import Model, load_model
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.synthetic.rotations import unit

NAN, INF = np.nan, np.inf
QUICK_TRAINING = "--trees 1 --refine-poses 0 --points 3000 --augment 0 --features 16 --jobs 1"


def evaluated(capsys, *words, status=0):
    assert main(["evaluate", "--json", *map(str, words)]) == status
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def clip(path, joints):
    write_clip(
        path, [frame.depth for frame in walk(alone=True)[0]], CAMERA, np.arange(30) / 25, joints
    )
    return path


@pytest.fixture(scope="module")
def estimates():
    estimator = PoseEstimator()
    return np.array([estimator.locate(frame.depth, CAMERA).joints for frame in walk(alone=True)[0]])


def test_figures_by_hand():
    misses = np.array([[0.02, 0.08], [0.12, NAN], [INF, INF]])
    found = score(
        misses[..., None] * [0.6, 0.64, 0.48],
        np.array(["a", "a", "b"]),
        ["head", "left_wrist"],
        0.1,
    )
    assert (found.accuracy, found.elbows_and_wrists, found.missed) == (2 / 5, 1 / 2, 1)
    assert found.mean_error == pytest.approx(0.22 / 3)
    assert found.per_joint == {"head": 1 / 3, "left_wrist": 1 / 2}
    assert found.per_subject == {"a": 2 / 3, "b": 0}
    assert [found.curve[at] for at in (0.01, 0.05, 0.15)] == [0, 1 / 5, 3 / 5]


def test_alignment_removes_each_subject_s_own_mean_and_keeps_misses():
    offsets = np.array([1, 3, INF, NAN, 10])[:, None, None] * np.ones(3)
    result = aligned(offsets, np.array(list("aaaab")))
    np.testing.assert_array_equal(result[:, 0, 0], [-1, 1, INF, NAN, 0])


def test_a_constant_offset_counts_raw_but_not_aligned(tmp_path, capsys, estimates):
    for subject, sign in (("ann", 1), ("bob", -1)):
        labels = estimates.copy()
        labels[:, JOINTS.index("left_wrist"), 1] += 0.12 * sign
        labels[:, JOINTS.index("belly")] = NAN
        clip(tmp_path / f"{subject}_1.npz", labels)
    figures = evaluated(capsys, tmp_path, "--align")
    assert (figures["bodies"], figures["accuracy"], len(figures["per_joint"])) == (60, 1, 14)
    assert figures["raw"]["accuracy"] == pytest.approx(13 / 14)
    assert figures["raw"]["elbows_and_wrists"] == 3 / 4
    assert figures["raw"]["per_joint_error"]["left_wrist"] == pytest.approx(0.12, abs=1e-5)
    assert evaluated(capsys, tmp_path, "--threshold", 0.13)["accuracy"] == 1


def test_a_gain_that_is_only_the_labels_convention_is_called_so(tmp_path, estimates):
    class Shifted(PoseEstimator):
        def __init__(self):
            super().__init__()
            locate = self.pipeline.locate
            self.pipeline.locate = lambda *a: replace(one := locate(*a), joints=one.joints + lower)

    lower = np.outer(np.arange(15) < 3, (0, 0.12, 0))
    data = clip(tmp_path / "ann.npz", estimates + lower)
    text = verdict(evaluate({"new": Shifted(), "old": PoseEstimator()}, [data]))
    assert text.startswith("new is about as good as old: 1.000 against 1.000")
    assert "1.000 against 0.800: +0.200 of that difference is only where the labels" in text


def test_the_worst_frames_are_the_worst_and_an_error_in_depth_shows(tmp_path, estimates):
    errors = np.random.default_rng(0).permutation(30) / 100
    labels = estimates * (1 + errors[:, None, None] / np.linalg.norm(estimates, axis=2)[..., None])
    worst = evaluate({"a": PoseEstimator()}, [clip(tmp_path / "a.npz", labels)]).worst
    assert [miss.error for miss in worst] == pytest.approx(np.arange(29, 17, -1) / 100, abs=1e-4)

    def blue(view):
        return np.all(np.array(view(worst[0], BODY)) == pictures.LABEL, axis=2).sum()

    assert blue(pictures.from_the_side) > 500 > 10 * blue(pictures.from_the_front)


def test_a_convention_turns_with_the_body(estimates):
    turned = estimates @ np.diag([-1.0, -1, 1])  # a handstand

    def kinect(joints):  # narrower hips, and a head that is farther back
        joints, inwards = joints.copy(), unit(joints[:, 10] - joints[:, 9])
        joints[:, 9:11] += 0.03 * np.stack([inwards, -inwards], axis=1)
        return joints + np.outer(np.arange(15) == 0, (0, 0, 0.09))

    labels = kinect(estimates)
    labels[::2, 13] = labels[:, 2] = NAN
    found = Convention.between(estimates, labels, BODY).applied(turned)
    assert np.abs(found - kinect(turned)).max() < 0.001


def test_a_wrong_depth_unit_is_named(tmp_path, capsys):
    frames, joints = walk(count=3)
    depths = [frame.depth * 4 for frame in frames]
    for name, labels, status in (("a.npz", joints[:, 0], 1), ("b.npz", 4 * joints[:, 0], 3)):
        write_clip(tmp_path / name, depths, CAMERA, np.arange(3) / 30, labels)
        assert main(["evaluate", str(tmp_path / name), "--no-label-check"]) == status
        assert "unit is probably wrong" in capsys.readouterr().err


def test_progress_moves_inside_a_recording(tmp_path, estimates):
    calls, paths = [], [clip(tmp_path / f"{name}.npz", estimates) for name in "ab"]
    evaluate({"bundled": PoseEstimator()}, paths, progress=lambda *call: calls.append(call))
    assert len(calls) == 60 and calls == sorted(calls) and calls[-1] == ("evaluating", 100, 100)


def test_the_centre_guess_scores_what_is_known_for_the_real_set(shared, capsys):
    figures = evaluated(capsys, shared / "data/eval", "--align", "--method", "gfj")
    assert figures["bodies"] == 8460
    assert figures["centre_guess"]["accuracy"] == pytest.approx(0.41, abs=0.005)


@pytest.mark.parametrize("through", ["detect", "track"])
def test_in_a_room_a_missed_person_is_all_misses(tmp_path, capsys, through):
    frames, joints = walk(others=(Actor(x=-1.1, distance=2.4),), count=5)
    bag = labelled_bag(tmp_path / "bag", frames, joints)
    both = evaluated(capsys, bag, "--through", through, "--threshold", 0.6)
    nearest = evaluated(capsys, bag, "--through", through, "--threshold", 0.6, "--max-people", 1)
    assert (both["bodies"], both["missed"], nearest["missed"]) == (10, 0, 5)
    assert both["accuracy"] > 0.9 and 0.45 < nearest["accuracy"] <= 0.5


@pytest.mark.parametrize("through", ["detect", "track"])
def test_a_fixed_frame_gives_gravity_as_it_does_to_run(tmp_path, capsys, through):
    frames, joints = walk(count=5)
    frames = [frame._replace(depth=frame.depth[::-1, ::-1].copy()) for frame in frames]
    joints, upside_down = joints * np.float32([-1, -1, 1]), np.eye(4)
    upside_down[:3] = [[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 1]]
    mount = [("/tf_static", START, tf(link("odom", OPTICAL, 0, upside_down)))]
    bag = labelled_bag(tmp_path / "bag", frames, joints, more=mount)
    # A preset would stand the person upright by their rough pose, with gravity or without.
    plain = "--method", "votes", "--refine"
    words = bag, "--through", through, *plain
    figures = evaluated(capsys, *words, "--fixed-frame", "odom")
    assert figures["accuracy"] > 0.8 and evaluated(capsys, *words, status=3)["accuracy"] < 0.5
    if through == "track":
        output = tmp_path / "poses.npz"
        assert main(["run", str(bag), "-o", str(output), "--fixed-frame", "odom", *plain]) == 0
        misses = np.linalg.norm(np.load(output)["joints"] - joints[:, 0], axis=2)
        assert figures["mean_error"] == pytest.approx(misses.mean(), abs=1e-5)
    assert main(["evaluate", *map(str, words), "--fixed-frame", "map"]) == 1
    assert "TF has no frame 'map'" in capsys.readouterr().err
    assert main(["evaluate", str(bag), "--fixed-frame", "odom"]) == 1


def test_models_are_compared_on_the_joints_they_share(tmp_path, capsys, estimates):
    model = load_model()
    walks = WalkForests([model.walks.tree(joint, 0) for joint in range(5)], 5)
    Model(model.skeleton.subset(JOINTS[:5]), walks).save(tmp_path / "top.npz")
    data = clip(tmp_path / "data.npz", estimates)
    figures = evaluated(capsys, data, "--model", "bundled", "--model", tmp_path / "top.npz")
    (other,) = figures["other_models"]
    assert (figures["model"], other["model"]) == ("bundled", "top.npz")
    assert tuple(figures["per_joint"]) == tuple(other["per_joint"]) == JOINTS[:5]
    assert other["accuracy"] == figures["accuracy"] == 1


INPUTS = ["data/ann_1", "data/ann_1/metadata.yaml", "data/bob_1.npz", "data/bob_1.csv", "link"]
NAMED = {"--labels": "l.csv", "--label-map": "m.yaml", "--calibration": "c.yaml", "--skeleton": "s"}


@pytest.mark.parametrize("command", [("train", "-o"), ("evaluate", "--report")])
def test_no_output_replaces_an_input(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    frames, joints = walk(alone=True)
    labelled_bag(Path("data/ann_1"), frames, joints)
    clip("data/bob_1.npz", None)
    Path("link").symlink_to("data/bob_1.npz")
    named = NAMED | ({"--model": "my.npz"} if command[0] == "evaluate" else {})
    for name in ["data/bob_1.csv", "x.report.html", *named.values()]:
        Path(name).write_text("mine")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    cases = [[name] for name in INPUTS] + [[name, option, name] for option, name in named.items()]
    if command[0] == "train":
        cases.append(["x.npz", "--labels", "x.report.html"])
    for case in cases:
        assert main([command[0], "data", "--overwrite", command[1], *case]) == 1
        assert "would replace the input" in capsys.readouterr().err, case
    options = ["--adapt"] * (command[0] == "train")  # and no --overwrite, in case this fails
    assert main([command[0], "data", *options, command[1], str(bundled("models/body.npz"))]) == 1
    assert "would replace the input" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_models_and_results_in_the_data_folder_are_passed_over(tmp_path, capsys, estimates):
    data = clip(tmp_path / "ann_1.npz", estimates)
    shutil.copy(Path(__file__).parent / "fixtures/format_1/anew.npz", tmp_path)
    assert main(["run", str(data), "-o", str(tmp_path / "poses.npz")]) == 0
    capsys.readouterr()
    assert evaluated(capsys, tmp_path)["recordings"] == 1


@pytest.mark.parametrize("through", ["locate", "track"])
def test_radial_depth_scores_as_depth_along_the_axis_does(tmp_path, capsys, through):
    depth, joints = render_room([Actor(x=1.1, distance=2.8)], QVGA)
    rays = QVGA.rays(np.indices(depth.shape)[::-1].reshape(2, -1).T).reshape(*depth.shape, 3)
    radial = (depth * np.linalg.norm(rays, axis=2)).round().astype(depth.dtype)
    for name, image in (("axis", depth), ("ray", radial)):
        write_clip(tmp_path / f"{name}.npz", [image] * 3, QVGA, np.arange(3) / 30, [joints[0]] * 3)
    plain = evaluated(capsys, tmp_path / "axis.npz", "--through", through)
    found = evaluated(capsys, tmp_path / "ray.npz", "--through", through, "--radial")
    assert found["mean_error"] == pytest.approx(plain["mean_error"], abs=0.005)
    guesses = (one["centre_guess"]["mean_error"] for one in (plain, found))
    assert next(guesses) == pytest.approx(next(guesses), abs=0.002)


def test_a_subject_is_never_in_its_own_training(tmp_path, capsys):
    # Only the two subjects' labels differ, so each model learns the other's convention.
    for subject, depth in (("ann", -0.1), ("bob", 0.2)):
        clip(tmp_path / f"{subject}_1.npz", walk(alone=True)[1][:, 0] * (1 + depth / 3))
    figures = evaluated(
        capsys, tmp_path, "--leave-one-subject-out", "--align", *QUICK_TRAINING.split()
    )
    assert figures["other_models"][0]["model"] == "bundled" and figures["bodies"] == 60
    assert figures["raw"]["mean_error"] == pytest.approx(0.3, abs=0.05)
    assert figures["accuracy"] > 0.8 and figures["raw"]["accuracy"] < 0.05
    assert main(["evaluate", str(tmp_path / "ann_1.npz"), "--leave-one-subject-out"]) == 1
    assert "every recording is of 'ann'" in capsys.readouterr().err
    assert main(["evaluate", str(tmp_path), "--adapt"]) == 1


def test_the_report_stands_alone_keeps_names_as_text_and_replaces_nothing(
    tmp_path, capsys, estimates
):
    labels = estimates.copy()
    labels[17, 0, 1] += 0.15
    data, report = clip(tmp_path / "<script>$x$_1.npz", labels), tmp_path / "report.html"
    words = ["evaluate", str(data), "--report", str(report)]
    assert main(words) == 0
    assert "bundled is better than centre guess" in capsys.readouterr().out
    tags, parser, page = [], HTMLParser(), report.read_text()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    images = [attributes for tag, attributes in tags if tag == "img"]
    assert {"script", "link"}.isdisjoint(tag for tag, _ in tags)
    assert all(picture["src"].startswith("data:image/png") for picture in images)
    views = [picture["alt"] for picture in images[2:]]
    assert views[:2] == [f"{data.name} at 0.68 s, from the {side}" for side in ("front", "side")]
    assert len(set(views)) == 24
    assert main(words) == 1 and "--overwrite" in capsys.readouterr().err
    assert main([*words, "--overwrite"]) == 0
