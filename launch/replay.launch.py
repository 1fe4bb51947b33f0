"""Skeletons from a bag: `ros2 launch forestwalk_ros replay.launch.py bag:=PATH rviz:=true`."""

from typing import Any

from launch import LaunchDescription
from launch.actions import ExecuteProcess, Shutdown

from forestwalk_ros.ros import launch_plan as plan
from forestwalk_ros.ros.launching import POSE_ARGUMENTS, described, pose_actions, when_logged

ARGUMENTS = {
    "bag": "The ROS 2 bag. Its depth topic is found by type.",
    "rate": "The speed of playing; 1 is real time.",
    "loop": "true plays the bag again and again.",
} | POSE_ARGUMENTS


def actions(given: plan.Arguments) -> list[Any]:
    """The node, RViz if asked for, and the player once the node is ready."""
    given = plan.replay_arguments(given)
    node, *viewer = pose_actions(given, needed=True)
    ending = None if viewer else Shutdown()
    player = ExecuteProcess(cmd=plan.play_command(given), output="screen", on_exit=ending)
    # A first start compiles the kernels, and a short bag would be over by then.
    return [when_logged(node, plan.READY, lambda: player), node, *viewer]


def generate_launch_description() -> LaunchDescription:
    """The arguments, and what they start."""
    return described(ARGUMENTS, actions, required=("bag",))
