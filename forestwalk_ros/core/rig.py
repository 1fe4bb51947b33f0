"""The file that lists several cameras and their places (docs/cameras.md)."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from .errors import ForestwalkError, SettingError
from .files import PathLike
from .yaml_text import parse_yaml

DEFAULT_FRAME = "room"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")  # as ROS allows in a namespace
_POSE_KEYS = "position", "orientation"


class RigCamera(NamedTuple):
    """One camera. Poses are 4×4 matrices into the rig's frame, in metres."""

    name: str
    depth_topic: str = ""
    optical_frame: str = ""
    pose: np.ndarray | None = None  # of the optical frame
    mount: tuple[str, np.ndarray] | None = None  # the root of the driver's own TF, and its pose
    more: Mapping[str, Any] = {}  # the other keys, which are the launch file's

    def static_transform(self) -> tuple[str, tuple[float, ...]] | None:
        """The TF frame that hangs the camera into the rig, and its x, y, z, qx, qy, qz, qw."""
        frame, pose = self.mount or (self.optical_frame, self.pose)
        if pose is None:
            return None
        if not frame:
            raise SettingError(f"the camera {self.name!r} has a position, but no optical_frame")
        return frame, tuple(value for part in _plain_pose(pose).values() for value in part)


class Rig(NamedTuple):
    """Cameras in one fixed frame, whose z is up."""

    frame: str
    cameras: list[RigCamera]


def load_rig(path: PathLike) -> Rig:
    """The rig in a YAML file; or an error that names the file, the camera and the key."""
    try:
        data = parse_yaml(Path(path).expanduser().read_bytes())
        top = _entries({"cameras": data} if isinstance(data, list) else data, "the file")
        if unknown := sorted(set(top) - {"frame", "cameras"}):
            raise SettingError(f"the file takes frame and cameras, not {unknown[0]!r}")
        listed = top.get("cameras")
        if not isinstance(listed, list) or not any(listed):
            raise SettingError("cameras is a list, each like {name: left, depth_topic: /depth}")
        cameras = [_camera(entry) for entry in listed if entry is not None]
        names = [camera.name for camera in cameras]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"two cameras are called {twice[0]!r}")
        return Rig(_text(top, "frame").lstrip("/") or DEFAULT_FRAME, cameras)
    except OSError as error:
        raise SettingError(f"cannot read the cameras' file {path}: {error.strerror}") from error
    except ForestwalkError as error:
        raise SettingError(f"{path}: {error}") from error


def rig_text(rig: Rig) -> str:
    """The YAML that `load_rig` reads."""
    cameras = []
    for camera in rig.cameras:
        entry: dict[str, Any] = {key: getattr(camera, key) for key in RigCamera._fields[:3]}
        if camera.pose is not None:
            entry |= _plain_pose(camera.pose)
        if camera.mount:
            entry["mount"] = {"frame": camera.mount[0], **_plain_pose(camera.mount[1])}
        cameras.append({key: value for key, value in entry.items() if value} | dict(camera.more))
    document = {"frame": rig.frame, "cameras": cameras}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)


def _plain_pose(pose: np.ndarray) -> dict[str, list[float]]:
    from scipy.spatial.transform import Rotation  # slow to import, and every command reads this

    parts = pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()
    return {key: (part.round(6) + 0).tolist() for key, part in zip(_POSE_KEYS, parts, strict=True)}


def _camera(data: Any) -> RigCamera:
    entries = _entries(data, "a camera")
    name = _text(entries, "name")
    if not _NAME.fullmatch(name):
        raise SettingError(
            f"a camera needs a name of letters, digits and _, as cam_1; not {name!r}"
        )
    try:
        mount = None
        if "mount" in entries:
            own = _entries(entries.pop("mount"), "mount")
            frame, pose = _text(own, "frame").lstrip("/"), _pose(own)
            if own or not frame or pose is None:
                raise SettingError("mount takes frame, position and orientation, and needs all")
            mount = frame, pose
        topic, optical = _text(entries, "depth_topic"), _text(entries, "optical_frame").lstrip("/")
        return RigCamera(name, topic, optical, _pose(entries), mount, entries)
    except SettingError as error:
        raise SettingError(f"the camera {name!r}: {error}") from error


def _entries(data: Any, what: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise SettingError(f"{what} is a mapping of keys to values, not {data!r:.60}")
    return {str(key).lower(): value for key, value in data.items() if value not in (None, "")}


def _text(entries: dict[str, Any], key: str) -> str:
    """Takes the key out."""
    value = entries.pop(key, "")
    if isinstance(value, (list, dict)):
        raise SettingError(f"{key} is one word, not {value!r:.60}")
    return str(value).strip()


def _pose(entries: dict[str, Any]) -> np.ndarray | None:
    """Takes its keys out."""
    if not any(key in entries for key in _POSE_KEYS):
        return None
    position, quaternion = (
        _vector(entries, "position", "xyz"),
        _vector(entries, "orientation", "xyzw"),
    )
    if abs(math.hypot(*quaternion) - 1) > 0.02:  # two decimals pass, and angles do not
        raise SettingError(f"orientation is a quaternion of length 1, not {quaternion}")
    from scipy.spatial.transform import Rotation

    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), position
    return pose


def _vector(entries: dict[str, Any], key: str, axes: str) -> list[float]:
    """From a list, or from a mapping by axis, as `ros2 topic echo` prints it."""
    given = values = entries.pop(key, None)
    if isinstance(given, dict) and len(given) == len(axes):
        values = [_entries(given, key).get(axis) for axis in axes]
    is_sound = isinstance(values, list) and len(values) == len(axes)
    if not is_sound or not all(type(v) in (int, float) and math.isfinite(v) for v in values):
        raise SettingError(f"{key} is the numbers [{', '.join(axes)}], not {given!r:.60}")
    return [float(value) for value in values]
