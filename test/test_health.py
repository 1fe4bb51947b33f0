"""The node's log stays short, whatever comes in."""

import time

import pytest

pytest.importorskip("rclpy", reason="rclpy is not installed")

from forestwalk_ros.ros.diagnostics import ERROR, OK, WARN
from forestwalk_ros.ros.health import Health


def test_faults_that_differ_only_in_their_numbers_are_one_line():
    lines = []
    health = Health(lines.append)
    for size in range(1000):
        health.reject(f"the image holds {size} bytes")
        health.reject(f"the encoding '{8 << size % 2}UC3' is not depth")
    assert len(lines) == 3
    assert health.counts["rejected"] == 2000


def test_ever_new_faults_do_not_flood_either():
    lines = []
    health = Health(lines.append)
    for number in range(1000):
        health.reject(f"the encoding 'x{number}' is not depth")
    assert len(lines) == 20


def test_a_fault_is_a_warning_among_answers_and_an_error_alone():
    health = Health(lambda _: None)
    health.reject("torn")
    health.answered(0.001, 1)
    assert health.report(str)[:2] == (WARN, "torn")
    assert health.report(str)[:2] == (OK, "tracking")
    health.reject("empty")
    assert health.report(str)[:2] == health.report(str)[:2] == (ERROR, "empty")


@pytest.mark.parametrize(
    ("stamps", "level"),
    [
        ([0] * 4, WARN),
        ([1, 1, 1, 2, 2, 2], WARN),
        ([1, 2, 2, 4, 3, 5], OK),
        ([0] * 9 + [1, 2, 3], OK),
    ],
)
def test_stamps_that_stand_still_are_a_warning_and_a_hiccup_is_none(stamps, level):
    health = Health(lambda _: None)
    for stamp in stamps:
        health.stamped(stamp)
        health.answered(0.001, 1)
    assert health.report(str)[0] == health.report(str)[0] == level


def test_the_fault_of_an_image_that_waited_is_reported_before_the_silence():
    health = Health(lambda _: None)
    health.heard(1, 0, time.monotonic() - 2.5)
    health.reject("no mask")
    assert [health.report(lambda: "silence")[1] for _ in range(2)] == ["no mask", "silence"]
