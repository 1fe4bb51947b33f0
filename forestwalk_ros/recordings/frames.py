# ruff: noqa: RUF009  (`_option` only wraps `field`)
"""What every kind of recording yields, and the options for reading one."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.errors import SettingError

DEFAULT_FRAME = "camera_depth_optical_frame"  # for recordings that name none


class Frame(NamedTuple):
    """One depth image: uint16 millimetres or float32 metres."""

    depth: np.ndarray
    camera: Camera
    stamp_ns: int
    frame_id: str = DEFAULT_FRAME

    @property
    def stamp(self) -> float:
        """Seconds."""
        return self.stamp_ns / 1e9


def _option(text: str, default: object = None, metavar: str | None = None) -> Any:
    return field(default=default, metadata={"help": text, "metavar": metavar})


@dataclass(frozen=True)
class SourceOptions:
    """What a recording may leave unsaid. Each field's metadata holds its `help`."""

    depth_topic: str | None = _option("the depth topic, where a bag has several", metavar="TOPIC")
    info_topic: str | None = _option("the depth's CameraInfo topic", metavar="TOPIC")
    calibration: str | Path | None = _option(
        "a camera calibration file, used in place of the recording's own", metavar="YAML"
    )
    depth_scale: float | None = _option(
        "metres per depth unit (default: 0.001 for integers, 1 for floats)", metavar="METRES"
    )
    roll: float = _option("the camera's roll, clockwise seen from behind", 0.0, "DEGREES")
    radial: bool = _option("pixels hold the distance along their ray, not along the axis", False)
    optical_frame: str | None = _option(
        "the camera's optical frame, where the images name another", metavar="FRAME"
    )
    fps: float = _option("the rate of images whose names are not stamps", 30.0, "HZ")
    labels: str | Path | None = _option(
        "where the labels are: a topic, /tf or a CSV file (default: the only candidate)",
        metavar="SOURCE",
    )
    label_map: str | Path | None = _option(
        "which label is which joint: a YAML file, or a bundled map's name", metavar="MAP"
    )
    label_scale: float | None = _option("metres per label unit (default: 1)", metavar="METRES")
    label_frame: str | None = _option(
        "the TF frame of the labels, where they name none or a wrong one", metavar="FRAME"
    )
    label_offset: float = _option("time to add to the labels' stamps", 0.0, "SECONDS")
    label_check: bool = _option("stop when the labels miss the bodies in the depth", True)

    def __post_init__(self) -> None:
        for name in ("depth_scale", "fps", "label_scale"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise SettingError(f"{name} must be above 0, not {value:g}")
        for name in ("roll", "label_offset"):
            if not math.isfinite(getattr(self, name)):
                raise SettingError(f"{name} must be a finite number")
