"""Skeletons from a live camera: `ros2 launch forestwalk_ros pose.launch.py camera:=realsense`."""

from launch import LaunchDescription

from forestwalk_ros.ros.launching import POSE_ARGUMENTS, described, pose_actions


def generate_launch_description() -> LaunchDescription:
    """The arguments, and what they start."""
    return described(POSE_ARGUMENTS, pose_actions)
