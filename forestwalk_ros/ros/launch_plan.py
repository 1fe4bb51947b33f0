"""What the launch files start, worked out without `launch`, so that it is tested without it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import SettingError
from ..core.files import bundled
from ..core.yaml_text import parse_yaml
from ..messages.topic_names import info_topic

Arguments = Mapping[str, str]

CAMERAS = parse_yaml(bundled("config/cameras.yaml").read_bytes())
READY = "ready: "  # in the line that pose_node logs once it listens
IN_FRAME = "the images are in the frame "  # then its name in quotes, once an image has come
FRAME_PATTERN = f'{IN_FRAME}"(.*)"'
SOURCE_ARGUMENTS = {
    "camera": f"The driver's preset: {', '.join(CAMERAS)}.",
    "depth_topic": "The depth image topic, in place of a preset's.",
    "mask_topic": "Another node's mask of the people, for use_mask:=true.",
    "info_topic": "Its CameraInfo, if that is not the camera_info beside it.",
}
NODE_ARGUMENTS = {
    "namespace": "The node's namespace.",
    "params_file": "A parameter file. Arguments named like a parameter win over it.",
}
VIEWER_ARGUMENTS = {
    "rviz": "true opens RViz, once the first image has come.",
    "rviz_frame": "RViz's fixed frame; by default that of the images.",
}


@dataclass
class NodePlan:
    """The keyword arguments of launch_ros's Node action."""

    executable: str
    namespace: str | None
    parameters: list[Any]
    remappings: list[tuple[str, str]]
    package: str = "forestwalk_ros"
    output: str = "screen"


def parameter_defaults(executable: str) -> dict[str, Any]:
    """A node's parameters, from its bundled parameter file."""
    document = parse_yaml(bundled(f"config/{executable}.yaml").read_bytes())
    return document["/**"]["ros__parameters"]


def node_arguments(executable: str) -> dict[str, str]:
    """Name and description of a node's launch arguments: each parameter is one."""
    own = parameter_defaults(executable).items()
    return NODE_ARGUMENTS | {name: f"The parameter; by default {value!r}." for name, value in own}


def is_true(given: Arguments, name: str) -> bool:
    """A yes-or-no argument; no when left out."""
    word = given.get(name, "").strip().lower()
    if word not in ("", "false", "0", "no", "off", "true", "1", "yes", "on"):
        raise SettingError(f"{name} is true or false, not {given[name]!r}")
    return word in ("true", "1", "yes", "on")


def node_plan(executable: str, given: Arguments, defaults: Mapping[str, Any] = {}) -> NodePlan:
    """Parameters come from `defaults`, then the parameter file, then the arguments."""
    parameters: list[Any] = [dict(defaults)] if defaults else []
    if path := os.path.expanduser(given.get("params_file", "")):
        if not os.path.isfile(path):  # launch would only warn, and start with the defaults
            raise SettingError(f"params_file {path} does not exist")
        parameters.append(path)
    own = parameter_defaults(executable)
    overrides = {name: _typed(given, name, own[name]) for name in own if given.get(name)}
    parameters += [overrides] if overrides else []
    return NodePlan(executable, given.get("namespace") or None, parameters, [])


def pose_plan(given: Arguments) -> NodePlan:
    """`pose_node` on the chosen camera."""
    preset = preset_of(given)
    plan = node_plan("pose_node", given, preset.get("parameters", {}))
    topics = {
        "depth/image": given.get("depth_topic") or preset.get("depth_topic"),
        "depth/camera_info": given.get("info_topic"),
        "people_mask": given.get("mask_topic"),
    }
    plan.remappings = [(name, topic) for name, topic in topics.items() if topic]
    return plan


def rviz_arguments(frame: str, config: str = "forestwalk") -> list[str]:
    """RViz's command line, for a fixed frame."""
    return ["-d", str(bundled(f"config/{config}.rviz")), *(["-f", frame] if frame else [])]


def once_logged(pattern: str, start: Callable[..., Any]) -> Callable[[Any], Any]:
    """A handler of a process's output, which calls `start` with the first match's groups."""
    heard: bytes | None = b""

    def on_output(event: Any) -> Any:
        nonlocal heard
        if heard is None:
            return None
        heard = heard.rpartition(b"\n")[2] + event.text  # a line may come in pieces
        if found := re.search(pattern, heard.decode(errors="replace")):
            heard = None
            return start(*found.groups())
        return None

    return on_output


def replay_arguments(given: Arguments) -> dict[str, str]:
    """The arguments, with what the user left out taken from the bag."""
    from ..recordings import SourceOptions, open_recording

    options = SourceOptions(
        depth_topic=given.get("depth_topic") or preset_of(given).get("depth_topic"),
        info_topic=given.get("info_topic") or None,
        optical_frame=given.get("optical_frame") or None,
    )
    bag: Any = open_recording(os.path.expanduser(given["bag"]), options)
    if not hasattr(bag, "depth_topic") or bag.path.suffix == ".bag":
        raise SettingError(
            f"{bag.path} is not a ROS 2 bag; `forestwalk demo` plays the other kinds"
        )
    found = {
        "bag": str(bag.path),
        "use_sim_time": "true",
        "rviz_frame": given.get("optical_frame") or next(iter(bag)).frame_id,  # opens it at once
    }
    chosen = {name: text for name, text in given.items() if text and name != "bag"}
    return found | chosen | {"depth_topic": bag.depth_topic, "info_topic": bag.info_topic or ""}


def play_command(given: Arguments) -> list[str]:
    """`ros2 bag play`, after a moment in which the node can find its publishers."""
    options = ["--rate", given.get("rate") or "1.0", *(["--loop"] * is_true(given, "loop"))]
    return ["ros2", "bag", "play", given["bag"], "--delay", "1", *options, "--clock"]


def record_command(given: Arguments) -> list[str]:
    """`ros2 bag record` of all that tracking and training need."""
    depth = given.get("depth_topic") or preset_of(given).get("depth_topic")
    if not depth:
        raise SettingError("say what to record: camera:=NAME or depth_topic:=TOPIC")
    if (transport := given.get("image_transport") or "raw") != "raw":
        depth += f"/{transport}"
    topics = [depth, given.get("info_topic") or info_topic(depth), "/tf", "/tf_static"]
    topics += words(given.get("topics", ""))
    # Of the ways to name topics, only the pattern is the same in every distribution.
    pattern = "|".join(re.escape("/" + topic.lstrip("/")) for topic in topics)
    output = ["--output", os.path.expanduser(given["bag"])] if given.get("bag") else []
    return ["ros2", "bag", "record", *output, "--regex", f"^({pattern})$"]


def preset_of(given: Arguments) -> dict[str, Any]:
    name = given.get("camera", "").strip().lower().replace("-", "_")
    if name and name not in CAMERAS:
        raise SettingError(f"camera is one of {', '.join(CAMERAS)}, not {given['camera']!r}")
    return CAMERAS.get(name, {})


def _typed(given: Arguments, name: str, default: Any) -> Any:
    text = given[name]
    if isinstance(default, bool):
        return is_true(given, name)
    if isinstance(default, list):
        return words(text)
    try:
        return type(default)(text)
    except ValueError as error:
        raise SettingError(f"{name} takes a number such as {default}, not {text!r}") from error


def words(text: str) -> list[str]:
    """The items of `a,b` or of `[a, 'b']`."""
    text = text.strip()
    text = text[1:-1] if text[:1] + text[-1:] == "[]" else text
    return [word for item in text.split(",") if (word := item.strip().strip("'\""))]
