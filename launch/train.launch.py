"""Train a model: `ros2 launch forestwalk_ros train.launch.py bags:=A,B output:=my.npz`."""

from launch import LaunchDescription
from launch_ros.actions import Node

from forestwalk_ros.ros import launch_plan as plan
from forestwalk_ros.ros.launching import described


def generate_launch_description() -> LaunchDescription:
    """The arguments, and what they start."""
    return described(
        plan.node_arguments("train_node"),
        lambda given: [Node(**vars(plan.node_plan("train_node", given)))],
    )
