"""Several cameras: `ros2 launch forestwalk_ros fusion.launch.py cameras:=cameras.yaml`."""

from typing import Any

from launch import LaunchDescription
from launch_ros.actions import Node

from forestwalk_ros.ros import launch_plan as plan
from forestwalk_ros.ros.fusion_plan import FUSION_ARGUMENTS, fusion_frame, fusion_plan, fusion_plans
from forestwalk_ros.ros.launching import described, viewer


def actions(given: plan.Arguments) -> list[Any]:
    """This computer's nodes, and RViz if asked for."""
    nodes = [Node(**vars(one)) for one in fusion_plans(given)]
    if not plan.is_true(given, "rviz"):
        return nodes
    arguments = plan.rviz_arguments(fusion_frame(given), "fusion")
    return [*nodes, viewer(fusion_plan(given), arguments)]


def generate_launch_description() -> LaunchDescription:
    """The arguments, and what they start."""
    return described(FUSION_ARGUMENTS, actions, required=("cameras",))
