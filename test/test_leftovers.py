"""What a stopped or repeated job leaves on the disk, and what it leaves alone."""

import os
import subprocess
import sys

import pytest
from recorded import depth_messages, label_messages, walk, write_bag

from forestwalk_ros.cli.main import main

STOPPED_TRAINING = """
import os, signal, sys, time
from forestwalk_ros.core.files import atomic_output
from forestwalk_ros.ros.main import train_node
from forestwalk_ros.training import lessons
def fit(examples, *_):
    next(examples)
    with atomic_output("out/my.npz"):
        assert os.listdir("tmp") and os.listdir("out")
        signal.raise_signal(signal.SIGTERM)
        time.sleep(60)  # as writing a large model or unpacking a long bag does
lessons.fit = fit
sys.exit(train_node())
"""


def test_train_node_leaves_no_draft_and_no_unpacked_bag_when_its_end_is_forced(tmp_path):
    pytest.importorskip("rclpy")
    from forestwalk_ros.ros.local_graph import stay_on_localhost

    stay_on_localhost()
    frames, joints = walk(count=2)
    labels = label_messages("poses", [frame.stamp_ns for frame in frames], joints)
    write_bag(tmp_path / "bag", depth_messages(frames) + labels, compression="FILE")
    (tmp_path / "tmp").mkdir()
    parameters = ["--ros-args", "-p", "bags:=bag", "-p", "output:=out/my.npz"]
    done = subprocess.run(
        [sys.executable, "-c", STOPPED_TRAINING, *parameters],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 130, done.stderr
    assert not [*tmp_path.glob("tmp/*"), *tmp_path.glob("out/*")]


def test_synth_replaces_only_its_own_clips(tmp_path):
    mine = ["synth_model.npz", "synth_00000_poses.npz"]
    for name in [*mine, "synth_00007.npz"]:
        (tmp_path / name).write_text("earlier")
    assert main(["synth", "-o", str(tmp_path), "--frames", "1", "--overwrite"]) == 0
    assert set(os.listdir(tmp_path)) == {*mine, "synth_00000.npz", "synth.json"}
