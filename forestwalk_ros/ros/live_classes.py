"""rclpy's message classes, in the form that the builders in `messages` take."""

from array import array
from importlib import import_module
from typing import Any

import numpy as np

from ..core.errors import SettingError
from ..messages.classes import PACKAGES, Classes

# rclpy checks bytes one by one, but takes an array as it is.
CLASSES = Classes(
    octets=lambda values: array("B", values.tobytes()),
    doubles=lambda values: np.asarray(values, float).ravel().tolist(),
    **{name: getattr(import_module(f"{package}.msg"), name) for name, package in PACKAGES.items()},
)


def message_class(message_type: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`."""
    return vars(CLASSES)[message_type.rpartition("/")[2]]


def tf_message_class() -> Any:
    """tf2_msgs/TFMessage, which the rclpy wheels lack, so that only TF's users need it."""
    try:
        return import_module("tf2_msgs.msg").TFMessage
    except ImportError as error:
        raise SettingError("TF needs the tf2_msgs package; see docs/install.md") from error
