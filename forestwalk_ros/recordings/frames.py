# ruff: noqa: RUF009  (`setting` only wraps `field`)
"""What every kind of recording and the live topic yield, and the options for reading them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core import frame
from ..core.camera import Camera
from ..core.errors import SettingError
from ..core.settings import setting
from ..messages.transforms import TransformBuffer, frame_name

OPTICAL_FRAME = "camera_depth_optical_frame"  # for recordings that name none


class Mount(NamedTuple):
    """Where a camera is that TF does not place."""

    frame: str
    pose: np.ndarray  # (4, 4): from the optical frame to that one


class Frame(NamedTuple):
    """One depth image, in uint16 millimetres or float32 metres, and what ROS says about it."""

    depth: np.ndarray
    camera: Camera
    stamp_ns: int
    frame_id: str = OPTICAL_FRAME
    mask: np.ndarray | None = None  # these three as the pipeline's frame has them
    up: np.ndarray | None = None
    camera_pose: np.ndarray | None = None
    target: tuple[str, np.ndarray] | None = None  # the outputs' frame, and the 4×4 into it

    @property
    def stamp(self) -> float:
        """Seconds."""
        return self.stamp_ns / 1e9

    def for_pipeline(self) -> frame.Frame:
        """As `Pipeline.process` takes it."""
        hints = self.mask, self.up, self.camera_pose
        return frame.Frame(self.depth, self.camera, self.stamp, *hints)

    def placed(
        self, tf: TransformBuffer, time_ns: int, target: str, fixed: str, mount: Mount | None = None
    ) -> "Frame":
        """With what TF says then. Either frame may be empty; only `fixed` must have z up."""
        target, fixed = frame_name(target), frame_name(fixed)
        own = mount.frame if mount else self.frame_id
        poses = {
            name: tf.lookup(name, own, time_ns) for name in dict.fromkeys((target, fixed)) if name
        }
        if mount:
            poses = {name: pose @ mount.pose for name, pose in poses.items()}
        return self._replace(
            up=poses[fixed][2, :3] if fixed else None,
            camera_pose=poses.get(fixed or target),
            target=(target, poses[target]) if target else None,
        )


@dataclass(frozen=True)
class SourceOptions:
    """What a recording may leave unsaid. Each field is also an option of the commands."""

    depth_topic: str | None = setting(
        None,
        "the depth topic, where a bag has several; to fuse some, list them with commas",
        "TOPIC",
    )
    info_topic: str | None = setting(None, "the depth's CameraInfo topic", "TOPIC")
    calibration: str | Path | None = setting(
        None, "a camera calibration file, used in place of the recording's own", "YAML"
    )
    depth_scale: float | None = setting(
        None, "metres per depth unit (default: 0.001 for integers, 1 for floats)", "METRES"
    )
    roll: float = setting(0.0, "the camera's roll, clockwise seen from behind", "DEGREES")
    radial: bool = setting(False, "pixels hold the distance along their ray, not along the axis")
    optical_frame: str | None = setting(
        None, "the camera's optical frame, where the images name another", "FRAME"
    )
    fps: float = setting(30.0, "the rate of images whose names are not stamps", "HZ")
    labels: str | Path | None = setting(
        None,
        "where the labels are (default: the only source): a topic, /tf, a CSV file, csv for each "
        "recording's own such file, or in training self for the bundled model's",
        "SOURCE",
    )
    label_map: str | Path | None = setting(
        None, "which label is which joint: a YAML file, or a bundled map's name", "MAP"
    )
    label_scale: float | None = setting(None, "metres per label unit (default: 1)", "METRES")
    label_frame: str | None = setting(
        None, "the TF frame of the labels, where they name none or a wrong one", "FRAME"
    )
    label_offset: float = setting(0.0, "time to add to the labels' stamps", "SECONDS")
    label_check: bool = setting(True, "stop when the labels miss the bodies in the depth")

    def __post_init__(self) -> None:
        for name in ("depth_scale", "fps", "label_scale"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise SettingError(f"{name} must be above 0, not {value:g}")
        for name in ("roll", "label_offset"):
            if not math.isfinite(getattr(self, name)):
                raise SettingError(f"{name} must be a finite number")
