"""Training: from nothing, from the bundled model, for other skeletons, and on a cluster."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from frames import QUICK, QVGA, VGA, cut_out, errors

from forestwalk_ros import JOINTS, PoseEstimator
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.errors import OutputError, RecordingError, SettingError
from forestwalk_ros.core.progress import silent
from forestwalk_ros.core.settings import declared
from forestwalk_ros.core.skeleton import BODY, MAX_JOINTS, load_skeleton
from forestwalk_ros.core.yaml_text import parse_yaml
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.evaluation.fixed_sets import on_fixed_bodies
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.recordings import SourceOptions
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.synthetic.generator import write_clips
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.training.forests import cascade_training, fitting
from forestwalk_ros.training.forests.patches import augmented, labelled_patches, pack
from forestwalk_ros.training.lessons import Lessons, split_recordings
from forestwalk_ros.training.trainer import TrainSettings, fit, train
from forestwalk_ros.training.verdicts import judge_on_people

TINY = replace(QUICK, points=3000, vote_trees=0, refine_poses=0)


@pytest.fixture(scope="module")
def examples(clips):
    return list(read_examples(clips[0], BODY))


def same_trees(one, other):
    pairs = zip(one.walks.trees, other.walks.trees, strict=True)
    return all(np.array_equal(a.arrays()[k], b.arrays()[k]) for a, b in pairs for k in a.arrays())


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    """Frames of bodies that no model is trained on."""
    (path,) = write_clips(tmp_path_factory.mktemp("unseen"), 100, held_out=True, seed=1)
    return list(read_examples(path, BODY))


def median_error(model, examples, method=None):
    locate = PoseEstimator(model, method=method).locate
    return np.median([errors(locate(one.depth, one.camera), one.joints) for one in examples])


@pytest.mark.parametrize("method", [None, "gfw", "gfj", "votes", "parts"])
def test_a_small_model_has_learned_where_joints_are(small_model, unseen, method):
    depth, truth = cut_out(distance=3.0)
    found = PoseEstimator(small_model, method=method).locate(depth, VGA)
    assert np.median(errors(found, truth)) < 0.13
    centre = np.median([np.linalg.norm(e.joints - e.joints.mean(axis=0), axis=1) for e in unseen])
    # People face any way here, so a model this small often has left and right wrong.
    assert median_error(small_model, unseen, method) < 0.8 * centre


def test_the_offsets_objective_trains_too(examples):
    model = fit(examples, replace(QUICK, leaves=2, vote_objective="offsets", votes_per_leaf=1))
    depth, truth = cut_out(distance=3.0)
    assert np.median(errors(PoseEstimator(model, method="votes").locate(depth, VGA), truth)) < 0.15


def test_a_model_without_votes_walks_and_says_what_it_lacks(examples):
    model = fit(examples, TINY)
    assert not PoseEstimator(model).settings.refine
    for setting, lacking in (({"method": "votes"}, "voting forest"), ({"refine": True}, "cascade")):
        with pytest.raises(SettingError, match=lacking):
            PoseEstimator(model, **setting)


def test_the_command_holds_out_whole_recordings_and_replaces_nothing(clips, tmp_path, capsys):
    options = "--trees 1 --points 3000 --augment 0 --vote-trees 0 --refine-poses 0".split()  # noqa: SIM905
    command = ["train", str(clips[0].parent), "-o", str(tmp_path / "m.npz"), *options]
    assert main(command) == 0 and "worse than bundled" in (said := capsys.readouterr().out)
    assert "all recordings are of one subject" in said
    assert sorted(p.name for p in tmp_path.iterdir()) == ["m.npz", "m.report.html"]
    assert load_model(tmp_path / "m.npz").notes["frames"] == 250 * (len(clips) - 1)
    with pytest.raises(OutputError, match="exists"):
        train(clips, tmp_path / "m.npz")


@pytest.mark.parametrize("seed", range(5))
def test_whole_subjects_are_held_out_and_the_main_one_is_kept(seed):
    names = [f"ann_{n}" for n in range(7)] + ["bob_1.npz", "bob_2/metadata.yaml", "cy.mcap", "cy_2"]
    training, held_out = split_recordings(list(map(Path, names)), TrainSettings(seed=seed))
    assert sorted(map(str, held_out)) in (names[7:9], names[9:]) and len(training) == 9


def test_checkpoints_and_models_in_the_data_folder_are_no_recordings(clips, tmp_path):
    def die(stage, done, total):
        if stage == "growing trees" and done == 2:
            raise KeyboardInterrupt

    for clip in clips[:2]:
        shutil.copy(clip, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train([tmp_path], tmp_path / "m.npz", settings=TINY, progress=die)
    for _ in range(2):
        result = train([tmp_path], tmp_path / "m.npz", settings=TINY, overwrite=True)
        assert result.model.notes["frames"] == 250 and len(result.held_out) == 1


def test_a_killed_run_resumes_to_the_same_model(clips, tmp_path, monkeypatch):
    def die(stage, done, total):
        if stage == "growing trees" and done == 9:
            raise KeyboardInterrupt

    settings = replace(TINY, jobs=1)
    with pytest.raises(KeyboardInterrupt):
        train(clips[:2], tmp_path / "m.npz", settings=settings, progress=die)
    assert not (tmp_path / "m.npz").exists()
    whole = train(clips[:2], tmp_path / "whole.npz", settings=replace(settings, jobs=2)).model
    grow, calls = fitting.train_walk_tree, []
    monkeypatch.setattr(fitting, "train_walk_tree", lambda *a: calls.append(1) or grow(*a))
    assert same_trees(train(clips[:2], tmp_path / "m.npz", settings=settings).model, whole)
    assert len(calls) == 15 - 9


def test_refinement_resumes_from_its_last_stage_and_needs_no_votes(examples, tmp_path, monkeypatch):
    def die(stage, done, total):
        if stage.startswith("refining") and done == total - 1:
            raise KeyboardInterrupt

    settings = replace(TINY, refine_poses=500)
    with pytest.raises(KeyboardInterrupt):
        fit(examples, settings, die, tmp_path)
    whole, boost, calls = fit(examples, replace(settings, jobs=1)), cascade_training.boost, []
    monkeypatch.setattr(cascade_training, "boost", lambda *a: calls.append(1) or boost(*a))
    resumed = fit(examples, settings, checkpoints=tmp_path)
    one, other = (PoseEstimator(model).locate(cut_out()[0], VGA) for model in (whole, resumed))
    assert len(calls) == 1 and (one.joints == other.joints).all()
    assert (
        PoseEstimator(resumed).settings.method == "gfw" and PoseEstimator(resumed).settings.refine
    )


def without(examples, names):
    lost = np.isin(JOINTS, names)[:, None]
    return [one._replace(joints=np.where(lost, np.nan, one.joints)) for one in examples]


def test_a_joint_that_is_never_labelled_is_left_out(examples):
    model = fit(without(examples, ["belly", "left_elbow"]), replace(TINY, vote_trees=1))
    parents = {joint.name: joint.parent for joint in model.skeleton.joints}
    assert len(parents) == 13 and parents["chest"] is parents["left_hip"] is None
    assert parents["left_wrist"] == "left_shoulder"
    assert PoseEstimator(model).locate(cut_out()[0], VGA).joints.shape == (13, 3)


def test_adapting_learns_a_convention_and_keeps_what_is_unlabelled(examples):
    lower = np.outer(np.array(JOINTS) == "chest", (0, 0.15, 0)).astype(np.float32)
    shifted = [one._replace(joints=one.joints + lower) for one in without(examples, ["belly"])]
    model, (depth, truth) = fit(shifted, replace(QUICK, adapt=True)), cut_out(distance=3.0)
    assert model.skeleton == BODY and model.walks.tree(2, 0) is load_model().walks.tree(2, 0)
    assert len(model.guided.cascade.stages) > len(load_model().guided.cascade.stages)
    for method in (None, "gfw", "gfj", "parts"):
        assert (
            errors(PoseEstimator(model, method=method).locate(depth, VGA), truth + lower)[1] < 0.06
        )


def test_adapting_without_training_refinement_keeps_the_bundled_one(examples, unseen):
    lower = np.outer(np.array(JOINTS) == "chest", (0, 0.2, 0)).astype(np.float32)
    shifted = [one._replace(joints=one.joints + lower) for one in examples]
    model = fit(shifted, replace(TINY, adapt=True))
    depth, truth = cut_out(distance=3.0)
    assert PoseEstimator(model).settings.refine
    assert errors(PoseEstimator(model).locate(depth, VGA), truth + lower)[1] < 0.06
    unseen = [one._replace(joints=one.joints + lower) for one in unseen]
    assert median_error(model, unseen) < 0.9 * median_error(model, unseen, "votes")


def test_adapting_to_one_pose_keeps_the_others_and_says_what_is_lost(tmp_path):
    """Labels as a poor tracker gives them: raised arms often hang."""
    actors = [Actor(0.1 * n - 0.5, 3, 4 * n - 20, "t_pose", n) for n in range(10)]
    depths = [render_room([one], QVGA, floor=False, wall=None, seed=0)[0] for one in actors]
    labels = [render_room([one._replace(pose="stand")], QVGA)[1][0] for one in actors]
    labels = [
        pose if n < 4 else render_room([actors[n]], QVGA)[1][0] for n, pose in enumerate(labels)
    ]
    write_clip(tmp_path / "ann.npz", depths, QVGA, np.arange(10.0), labels)
    paths, scores = [tmp_path / "ann.npz"], []
    for share in (0.5, 0):
        lessons = Lessons(
            BODY, replace(QUICK, adapt=True, rehearsal=share, augment=400), SourceOptions()
        )
        model = lessons.learn(paths, silent)
        scores.append(on_fixed_bodies(PoseEstimator(model)))
    assert scores[0] > scores[1] + 0.01 and "leaves" not in model.notes
    said = judge_on_people(model, lessons, paths, [], silent).findings[-1]
    assert "has lost" in said and f"{scores[1]:.3f} against" in said


def test_adapting_says_at_once_which_sizes_it_ignores(tmp_path, caplog):
    write_clip(tmp_path / "bare.npz", [cut_out()[0]], VGA, [0.0])
    with pytest.raises(RecordingError, match="no labels"):
        train([tmp_path], tmp_path / "m.npz", settings=TrainSettings(adapt=True, leaves=64))
    assert "these do nothing: leaves" in caplog.text


def test_a_skeleton_of_the_most_joints_trains_and_refines(examples, tmp_path):
    bones = np.resize(BODY.bones, (MAX_JOINTS, 2))
    shares = np.linspace(0.1, 0.9, MAX_JOINTS)[:, None]

    def along_bones(joints):
        return (joints[bones[:, 0]] * shares + joints[bones[:, 1]] * (1 - shares)).astype("f4")

    joints = [{"name": f"j{j}", "parent": "j0" if j else None} for j in range(MAX_JOINTS)]
    (tmp_path / "many.yaml").write_text(json.dumps({"size": 2.56, "joints": joints}))
    many = [one._replace(joints=along_bones(one.joints), parts=None) for one in examples[:200]]
    settings = replace(TINY, skeleton=str(tmp_path / "many.yaml"), vote_trees=1, refine_poses=200)
    fit(many, settings).save(tmp_path / "many.npz")
    estimator, (depth, truth) = PoseEstimator(tmp_path / "many.npz"), cut_out(distance=3.0)
    assert estimator.settings.refine
    assert np.median(errors(estimator.locate(depth, VGA), along_bones(truth))) < 0.15


def test_a_hand_trains_and_is_found_as_the_nearest_blob(tmp_path):
    *learn, test = write_clips(tmp_path, 1050, skeleton="hand")
    hand = load_skeleton("hand")
    model = fit(
        (e for path in learn for e in read_examples(path, hand)), replace(QUICK, skeleton="hand")
    )
    estimator, gaps = PoseEstimator(model), []
    for example in read_examples(test, hand):
        (found,) = estimator.detect(
            np.where(example.depth, example.depth, 1500).astype(np.uint16), example.camera
        )
        gaps.append(errors(found, example.joints))
    assert estimator.joint_names == hand.names and np.mean(np.array(gaps) < 0.02) > 0.65


def test_memory_is_bounded_by_keeping_a_fair_share(examples):
    patches = list(labelled_patches(examples, BODY))
    numbered = (p._replace(joints=np.full((15, 3), n)) for n, p in enumerate(patches * 20))
    kept = pack(numbered, 2**20, 0)
    assert sum(array.nbytes for array in kept) <= 2**20
    assert np.quantile(kept.joints[:, 0, 0], [0.25, 0.75]) == pytest.approx([1250, 3750], abs=600)


def test_altered_copies_keep_joints_and_parts_on_their_pixels(examples):
    patches, agree = pack(labelled_patches(examples[:20], BODY), 2**30, 0), []
    for picture, parts, joints in augmented(patches, BODY, 8, 0):
        for joint in (5, 6, 11, 12):
            rows, columns = np.nonzero(parts == 1 + joint)
            if len(rows) > 8:
                assert (picture[rows, columns] < 255).all()
                agree.append(
                    np.hypot(columns.mean() - joints[joint, 0], rows.mean() - joints[joint, 1]) < 5
                )
    assert len(agree) > 200 and np.mean(agree) > 0.95


@pytest.mark.parametrize(
    "setting",
    [{"trees": 0}, {"holdout": 2.0}, {"vote_objective": "x"}, {"adapt": True, "skeleton": "hand"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        TrainSettings(**setting)


def test_the_manual_and_the_parameter_file_hold_the_declared_settings():
    root, settings = Path(__file__).parents[1], declared(TrainSettings)
    manual = (root / "docs/training.md").read_text()
    rows = []
    for one in settings:
        allowed = " to ".join(map(str, one.range)) or " or ".join(one.choices)
        rows.append(
            f"| `--{one.name.replace('_', '-')}` | {one.default} | {allowed} | {one.help} |"
        )
    assert [line for line in manual.splitlines() if line.startswith("| `--")] == rows
    file = parse_yaml((root / "config/train_node.yaml").read_bytes())["/**"]["ros__parameters"]
    assert TrainSettings(**{one.name: file[one.name] for one in settings}) == TrainSettings()


def test_a_cluster_survives_one_worker_and_names_the_loss_of_all(examples, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address, workers = cluster.scheduler_address, []
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        try:
            for name in "ab":  # each in a folder of its own, so that they share no files
                (folder := tmp_path / name).mkdir()
                options = (
                    "--nthreads=1",
                    "--no-nanny",
                    "--no-dashboard",
                    f"--local-directory={folder}",
                )
                environment = os.environ | {"TMPDIR": str(folder)}
                workers.append(subprocess.Popen([*command, *options], cwd=folder, env=environment))
            deadline = time.monotonic() + 90
            while len(cluster.scheduler.workers) < 2 and time.monotonic() < deadline:
                time.sleep(0.1)
            assert len(cluster.scheduler.workers) == 2

            def killing(worker, at):
                return lambda stage, done, total: done == at and worker.kill()

            settings = replace(TINY, trees=2, scheduler=address)
            remote = fit(examples, settings, killing(workers[0], 4))
            assert workers[0].wait(10) != 0 and workers[1].poll() is None
            with pytest.raises(SettingError, match="has no workers, or has lost"):
                # So many trees that the worker cannot finish before it is killed.
                fit(examples, replace(settings, trees=8, points=30_000), killing(workers[1], 1))
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert same_trees(remote, fit(examples, replace(TINY, trees=2)))
