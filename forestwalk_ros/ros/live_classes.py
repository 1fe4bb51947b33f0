"""rclpy's message classes, in the form that the builders in `messages` take."""

from array import array
from importlib import import_module
from typing import Any

import numpy as np

from ..core.errors import SettingError
from ..messages.classes import PACKAGES, Classes

# The packages that only some users need, and what to say when one is missing.
_OPTIONAL = {
    "tf2_msgs": "TF needs the tf2_msgs package; see docs/install.md",
    "vision_msgs": "this needs the vision_msgs package: apt install ros-$ROS_DISTRO-vision-msgs",
    "hri_msgs": "ROS4HRI's topics need version 2 of the hri_msgs package: "
    "apt install ros-$ROS_DISTRO-hri-msgs, or on Kilted build github.com/ros4hri/hri_msgs",
}


def _installed() -> dict[str, Any]:
    found = {}
    for name, package in PACKAGES.items():
        try:
            found[name] = getattr(import_module(f"{package}.msg"), name)
        except (ImportError, AttributeError):
            if package not in _OPTIONAL:
                raise
    return found


def _octets(values: np.ndarray) -> array:
    """rclpy checks bytes one by one, but takes an array as it is."""
    octets = array("B")
    octets.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return octets


CLASSES = Classes(
    octets=_octets,
    doubles=lambda values: np.asarray(values, float).ravel().tolist(),
    **_installed(),
)


def message_class(message_type: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`, or an error that says how to get it."""
    package, _, name = message_type.split("/")
    if name not in vars(CLASSES):
        raise SettingError(_OPTIONAL[package])
    return vars(CLASSES)[name]


def tf_message_class() -> Any:
    """tf2_msgs/TFMessage, which the rclpy wheels lack, so that only TF's users need it."""
    return message_class("tf2_msgs/msg/TFMessage")
