"""Record a camera: `ros2 launch forestwalk_ros record.launch.py camera:=realsense bag:=PATH`."""

from typing import Any

from launch import LaunchDescription
from launch.actions import ExecuteProcess, Shutdown

from forestwalk_ros.ros import launch_plan as plan
from forestwalk_ros.ros.launching import POSE_ARGUMENTS, described, pose_actions

ARGUMENTS = {
    "bag": "The new bag; by default named after the time.",
    "topics": "More topics to record, such as the labels', separated by commas.",
    "track": "true runs pose_node meanwhile, as rviz:=true does.",
} | POSE_ARGUMENTS


def actions(given: plan.Arguments) -> list[Any]:
    """The recorder, and the node if asked for."""
    recorder = ExecuteProcess(cmd=plan.record_command(given), output="screen", on_exit=Shutdown())
    tracks = plan.is_true(given, "track") or plan.is_true(given, "rviz")
    return [recorder, *(pose_actions(given) if tracks else [])]


def generate_launch_description() -> LaunchDescription:
    """The arguments, and what they start."""
    return described(ARGUMENTS, actions)
