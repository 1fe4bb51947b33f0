"""What the launch file for several cameras starts, worked out without `launch`."""

import os
import posixpath
from difflib import get_close_matches

from ..core.errors import SettingError
from ..core.rig import Rig, RigCamera, load_rig
from .launch_plan import (
    SOURCE_ARGUMENTS,
    Arguments,
    NodePlan,
    node_arguments,
    node_plan,
    parameter_defaults,
    pose_plan,
    preset_of,
    words,
)

FUSION_ARGUMENTS = node_arguments("fusion_node") | {
    "cameras": "The YAML list of cameras, such as `forestwalk calibrate` writes.",
    "start": "What starts on this computer, such as left,fusion; by default all.",
    "rviz": "true opens RViz.",
}
del FUSION_ARGUMENTS["cameras_file"]  # which is `cameras` here


def fusion_plans(given: Arguments) -> list[NodePlan]:
    """A `pose_node` for each listed camera, under its name, and `fusion_node`."""
    path, plans = _cameras_file(given), []
    static_transforms(rig := load_rig(path))  # for its errors, before anything has started
    for camera in rig.cameras:
        try:
            plans.append((camera.name, _camera_plan(camera, given, os.path.dirname(path))))
        except SettingError as error:
            raise SettingError(f"{path}: the camera {camera.name!r}: {error}") from error
    plans.append(("fusion", fusion_plan(given)))
    names = [name for name, _ in plans]
    chosen = words(given.get("start", "")) or names
    if unknown := [name for name in chosen if name not in names]:
        raise SettingError(f"start takes some of {', '.join(names)}, not {unknown[0]!r}")
    return [plan for name, plan in plans if name in chosen]


def fusion_plan(given: Arguments) -> NodePlan:
    """`fusion_node` on the file of cameras, whose poses it publishes as static transforms."""
    return node_plan("fusion_node", {**given, "cameras": "", "cameras_file": _cameras_file(given)})


def fusion_frame(given: Arguments) -> str:
    """The frame in which the cameras' people are joined."""
    return given.get("fixed_frame") or load_rig(_cameras_file(given)).frame


def static_transforms(rig: Rig) -> dict[str, tuple[float, ...]]:
    """x, y, z, qx, qy, qz and qw in the rig's frame, by child frame.

    Of cameras on one mount the first places it, and the mount's own TF the others.
    """
    links: dict[str, tuple[float, ...]] = {}
    for camera in rig.cameras:
        if link := camera.static_transform():
            if link[0] in links and not camera.mount:
                raise SettingError(f"the camera {camera.name!r} needs an optical_frame of its own")
            links.setdefault(*link)
    return links


def _cameras_file(given: Arguments) -> str:
    return os.path.abspath(os.path.expanduser(given["cameras"]))


def _camera_plan(camera: RigCamera, given: Arguments, folder: str) -> NodePlan:
    """A camera's keys are the arguments of pose.launch.py. Its files are found from `folder`."""
    known = [*SOURCE_ARGUMENTS, "params_file", *parameter_defaults("pose_node")]
    own = {"depth_topic": camera.depth_topic, "optical_frame": camera.optical_frame}
    for key, value in camera.more.items():
        if key not in known:
            meant = get_close_matches(key, [*known, "position", "orientation", "mount"], n=1)
            raise SettingError(f"there is no key {key!r}" + "".join(f"; is it {m}?" for m in meant))
        if isinstance(value, (list, dict)):
            raise SettingError(f"{key} is one value, not {value!r:.60}")
        is_file = key in ("model", "params_file")
        own[key] = os.path.join(folder, os.path.expanduser(str(value))) if is_file else str(value)
    if not (camera.depth_topic or preset_of(own)):
        raise SettingError("it needs a depth_topic, or a preset such as camera: realsense")
    own["namespace"] = posixpath.join(given.get("namespace", ""), camera.name)
    return pose_plan({"use_sim_time": given.get("use_sim_time", ""), **own})
