"""Settings are declared once, and everything else agrees with that."""

import re
from pathlib import Path

import pytest
import yaml

from forestwalk_ros import PoseEstimator
from forestwalk_ros.cli.main import main
from forestwalk_ros.core.settings import declared
from forestwalk_ros.pose.settings import Options

ROOT = Path(__file__).parents[1]
SETTINGS = declared(Options)


def rows(page, heading):
    """The rows of the table under a heading, by each name in their first cell."""
    section = (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return {name: line for line in lines for name in re.findall(r"`(\w+)`", line.split("|")[1])}


def test_the_manual_lists_each_setting_with_its_choices():
    python, node = rows("docs/python.md", "Settings"), rows("docs/node.md", "Parameters")
    assert set(python) == {setting.name for setting in SETTINGS} <= set(node)
    for setting in SETTINGS:
        for choice in setting.choices:
            assert f"`{choice}`" in python[setting.name] and f"`{choice}`" in node[setting.name]
        if setting.kind is int and setting.name != "seed":
            assert f"up to {setting.range[1]}" in python[setting.name]


def test_the_nodes_file_leaves_each_setting_at_its_default_and_lists_its_choices():
    text = (ROOT / "config/pose_node.yaml").read_text()
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    for setting in SETTINGS:
        assert repr(values[setting.name]) == repr(setting.kind() if setting.range else "auto")
        (line,) = re.findall(rf" {setting.name}: .*", text)
        assert all(choice in line for choice in setting.choices)


def test_the_help_lists_each_setting_with_its_choices(capsys):
    with pytest.raises(SystemExit):
        main(["bench", "--help"])
    printed = capsys.readouterr().out
    for setting in SETTINGS:
        assert f"--{setting.name.replace('_', '-')}" in printed
        assert ",".join(setting.choices) in printed


@pytest.mark.parametrize("setting", [s for s in SETTINGS if s.range], ids=lambda s: s.name)
def test_a_keyword_is_held_to_its_type_and_range(setting):
    low, high = setting.range
    assert getattr(Options(**{setting.name: high}), setting.name) == high
    for value in (low - 1, 2 * high if high < 1e300 else float("nan"), "1", True):
        with pytest.raises(ValueError, match=f"^{setting.name} must be"):
            Options(**{setting.name: value})


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ({"method": "votes", "steps": 8}, "steps"),
        ({"method": "parts", "step_size": 0.05}, "step_size"),
        ({"method": "rfj", "step_size": 0.05}, "step_size"),
        ({"preset": "fast", "votes": 50}, "votes"),
        ({"steps": 8, "votes": 50}, "votes"),
    ],
)
def test_a_setting_that_the_method_would_ignore_is_refused(settings, ignored):
    with pytest.raises(ValueError, match=f"^{ignored} is for .* ignored"):
        PoseEstimator(**settings)


def test_a_live_node_may_change_its_method_and_leave_an_earlier_ones_steps():
    pytest.importorskip("rclpy")
    from forestwalk_ros.ros.pose_parameters import PARAMETERS, Settings, build_estimator

    values = {spec.name: spec.default for spec in PARAMETERS} | {"method": "votes", "steps": 8}
    assert build_estimator(Settings(**values), changed={"method"}).settings.method == "votes"
    with pytest.raises(ValueError, match="steps is for"):
        build_estimator(Settings(**values), changed={"steps"})
