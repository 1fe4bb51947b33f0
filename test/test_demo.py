"""`forestwalk demo`, from the command line to the animation."""

import os
import re
import subprocess
import sys

import pytest
from live import CAMERA, scene
from PIL import Image

from forestwalk_ros import ForestwalkError
from forestwalk_ros.core.drawing import person_colour
from forestwalk_ros.recordings import open_recording
from forestwalk_ros.recordings.bag_writer import write_depth_bag
from forestwalk_ros.ros import player


def demo(folder, *arguments):
    command = [sys.executable, "-m", "forestwalk_ros.cli", "demo", "-o", folder / "demo.gif"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=600)


@pytest.fixture
def bag(tmp_path):
    write_depth_bag(tmp_path / "mine", [(scene()[0], CAMERA, 10**9 + i * 10**7) for i in range(3)])
    return tmp_path / "mine"


def test_the_demo_draws_people_and_replaces_its_files_only_when_told(tmp_path, bag, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")  # and there is no router
    result = demo(tmp_path, "--frames", "10")
    assert result.returncode == 0, result.stderr
    assert "10 frames answered, 10 with people" in result.stdout
    assert "warns" not in result.stdout
    assert float(re.search(r"([\d.]+) ms in the node", result.stdout)[1]) > 0
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames == 10
        colours = [colour for _, colour in animation.convert("RGB").getcolors()]
    assert person_colour(1) in colours and person_colour(2) in colours
    assert len(open_recording(tmp_path / "demo_bag")) > 60
    assert sum(file.stat().st_size for file in (tmp_path / "demo_bag").iterdir()) <= 5e6

    refused = demo(tmp_path, bag)
    assert refused.returncode == 1 and "pass --overwrite" in refused.stderr
    assert "3 frames answered, 3 with people" in demo(tmp_path, bag, "--overwrite").stdout


def test_three_cameras_are_fused_and_drawn_from_above(tmp_path, bag):
    result = demo(tmp_path, "--cameras", "3", "--frames", "5")
    assert result.returncode == 0, result.stderr
    assert "15 frames answered" in result.stdout and "Fused, they show 3 people" in result.stdout
    with Image.open(tmp_path / "demo.gif") as animation:
        animation.seek(4)
        right_half = animation.width // 2, 0, *animation.size
        colours = {colour for _, colour in animation.convert("RGB").crop(right_half).getcolors()}
    assert colours >= set(map(person_colour, (1, 2, 3)))
    assert "for the synthetic room" in demo(tmp_path, bag, "--cameras", "3").stderr


def test_the_demo_passes_on_what_the_node_finds_wrong(tmp_path, bag):
    assert "unit is probably wrong" in demo(tmp_path, bag, "--depth-scale", "0.005").stdout


def test_a_node_that_is_never_discovered_ends_the_demo_soon_with_the_cause(monkeypatch):
    elsewhere = ["env", f"ROS_DOMAIN_ID={int(os.environ.get('ROS_DOMAIN_ID') or 0) ^ 16}"]
    command = player.node_command
    monkeypatch.setattr(player, "node_command", lambda *given: elsewhere + command(*given))
    monkeypatch.setattr(player, "use_large_images", lambda: None)  # it would outlast this test
    monkeypatch.setattr(player, "_ANSWER_SECONDS", 0.5)
    with pytest.raises(ForestwalkError, match=r"runs, but rmw_\w+ does not find it: .*router"):
        player.play([])


def test_a_node_that_cannot_start_is_explained(tmp_path, bag):
    result = demo(tmp_path, bag, "--model", "absent: 'model'.npz")
    assert result.returncode == 1
    assert "absent: 'model'.npz" in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "demo.gif").exists()
