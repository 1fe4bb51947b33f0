"""What an install declares, and what the ROS 2 distributions need to be told."""

import ast
import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[1]
DISTRIBUTIONS = {"PIL": "pillow", "yaml": "pyyaml", "backports": "backports.zstd"}
NOT_FROM_PIP = {"forestwalk_ros", "compression"}  # the second is in the standard library from 3.14
PART_OF = {"llvmlite": "numba"}


def from_ros():
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    return {entry.text for entry in manifest.iter("exec_depend")}


def test_every_imported_package_is_declared():
    imported = set()
    for path in ROOT.glob("forestwalk_ros/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    imported -= sys.stdlib_module_names | NOT_FROM_PIP | from_ros()
    needed = {(DISTRIBUTIONS | PART_OF).get(name, name) for name in imported}
    setup = (ROOT / "setup.py").read_text().split("install_requires")[1].split("entry_points")[0]
    assert "numpy" in needed and needed <= set(re.findall(r'"([\w.]+)', setup))


def test_rosdep_brings_the_tools_of_the_documented_install():
    assert {"python3-pip", "python3-venv"} <= from_ros()


def test_large_images_are_set_up_under_the_old_name_and_under_kilteds(monkeypatch):
    pytest.importorskip("rclpy")
    from forestwalk_ros.ros.local_graph import use_large_images

    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    for name in names:
        monkeypatch.setenv(name, "")
    use_large_images()
    assert all(Path(os.environ[name]).name == "fastdds_large_images.xml" for name in names)
