"""The parts that the launch files share."""

from collections.abc import Callable, Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node

from . import launch_plan as plan

POSE_ARGUMENTS = plan.SOURCE_ARGUMENTS | plan.VIEWER_ARGUMENTS | plan.node_arguments("pose_node")


def described(
    arguments: Mapping[str, str],
    actions: Callable[[plan.Arguments], list[Any]],
    required: tuple[str, ...] = (),
) -> LaunchDescription:
    """Declare the arguments, then start what `actions` makes of their values."""

    def start(context: Any) -> list[Any]:
        return actions({name: context.launch_configurations[name] for name in arguments})

    declarations = []
    for name, text in arguments.items():
        default = None if name in required else ""
        declarations.append(DeclareLaunchArgument(name, default_value=default, description=text))
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def pose_actions(given: plan.Arguments, needed: bool = False) -> list[Any]:
    """`pose_node`, then RViz if asked for. If it is `needed`, the launch ends with the node."""
    node = plan.pose_plan(given)
    action = Node(**vars(node), on_exit=Shutdown() if needed else None)

    def rviz(frame: str) -> Any:
        return viewer(node, plan.rviz_arguments(frame))

    if not plan.is_true(given, "rviz"):
        return [action]
    frame = given.get("rviz_frame")
    return [action, rviz(frame) if frame else when_logged(action, plan.FRAME_PATTERN, rviz)]


def viewer(node: plan.NodePlan, arguments: list[str]) -> Any:
    """RViz, beside a node."""
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=node.namespace,
        arguments=arguments,
        parameters=node.parameters,  # for use_sim_time, wherever that was given
    )


def when_logged(node: Any, pattern: str, start: Callable[..., Any]) -> Any:
    """Launch what `start` makes of the pattern's groups, the first time that the node logs it."""
    watch = plan.once_logged(pattern, start)
    return RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=watch, on_stderr=watch))
