"""`forestwalk bench` reports every stage. How long they take is the benchmarks' matter."""

import json

import pytest

from forestwalk_ros.cli import bench
from forestwalk_ros.cli.main import main


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr(bench, "_FRAMES", 4)


def test_it_times_a_synthetic_room(capsys):
    assert main(["bench", "--size", "160", "120", "--people", "2", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["width"], round(figures["people"])) == (160, 2)
    assert {"finding people", "finding joints", "Tracker.update"} < set(figures["milliseconds"])
    assert min(figures["milliseconds"].values()) > 0


def test_it_times_a_recording(clips, capsys):
    assert main(["bench", str(clips[0]), "--preset", "fast"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("320x240") and "of one core" in printed


def test_too_many_people_are_refused(capsys):
    assert main(["bench", "--people", "7"]) == 1 and "--people" in capsys.readouterr().err
