"""What all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

# rclpy otherwise sends an int or a numpy scalar in a float field as garbage, without an error.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # no router runs beside the tests
    del os.environ["RMW_IMPLEMENTATION"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout, which is not part of the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real recordings in ../shared are not here")
    return folder


def _fail_unless_excused(report):
    """In CI a skip is a failure, unless its reason holds a word of FORESTWALK_MAY_SKIP."""
    excuses = os.environ.get("FORESTWALK_MAY_SKIP")
    if excuses is not None and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(word in reason for word in excuses.split()):
            report.outcome, report.longrepr = "failed", f"a test may not skip here. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _fail_unless_excused((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _fail_unless_excused((yield).get_result())


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Four synthetic clips of cut-out bodies."""
    from forestwalk_ros.synthetic.generator import write_clips

    return write_clips(tmp_path_factory.mktemp("clips"), 1000)


@pytest.fixture(scope="session")
def small_model(clips):
    from frames import QUICK

    from forestwalk_ros.core.skeleton import BODY
    from forestwalk_ros.evaluation.examples import read_examples
    from forestwalk_ros.training.forests.fitting import fit

    return fit((example for path in clips for example in read_examples(path, BODY)), QUICK)
