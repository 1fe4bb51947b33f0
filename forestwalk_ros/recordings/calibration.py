"""Calibration files: what camera_calibration writes, or an echoed CameraInfo message."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.errors import CameraError
from ..core.files import PathLike
from ..core.yaml_text import parse_yaml
from ..messages.camera_info import camera_from_info, is_cropped

_ROI = ("x_offset", "y_offset", "width", "height")


def load_calibration(path: PathLike, **options: Any) -> tuple[Camera, bool]:
    """The camera in a YAML file, and whether it `is_cropped`. `options`: see `camera_from_info`."""
    try:
        text = Path(path).read_bytes().replace(b"%YAML:1.0", b"")  # OpenCV's, and not YAML
        # `ros2 topic echo` ends each message with ---, which starts another document.
        info = _as_info(_lower(parse_yaml(text, first=True)))
        return camera_from_info(info, **options), is_cropped(info)
    except OSError as error:
        raise CameraError(f"cannot read the calibration {path}: {error.strerror}") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise CameraError(f"{path}: {error}") from error


def _as_info(entries: dict[str, Any]) -> SimpleNamespace:
    """With the fields of a CameraInfo."""

    def entry(*keys: str, default: Any = None) -> Any:
        value = next((entries[key] for key in keys if entries.get(key) is not None), default)
        if value is None:
            raise CameraError(f"a calibration needs {keys[0]}; this one has {', '.join(entries)}")
        return value

    def numbers(*keys: str, size: int | None = None, default: Any = None) -> np.ndarray:
        value = entry(*keys, default=default)
        values = np.array(_lower(value).get("data") if isinstance(value, dict) else value, float)
        if size and values.size != size:
            raise CameraError(f"{keys[0]} has {size} numbers, not {values.size}")
        return values.ravel()

    roi = _lower(entry("roi", default={}))
    return SimpleNamespace(
        k=numbers("camera_matrix", "k", size=9),
        width=int(entry("image_width", "width")),
        height=int(entry("image_height", "height")),
        d=numbers("distortion_coefficients", "d", default=[]),
        p=numbers("projection_matrix", "p", size=12, default=[0] * 12),
        distortion_model=str(entry("distortion_model", default="plumb_bob")),
        binning_x=int(entry("binning_x", default=0)),
        binning_y=int(entry("binning_y", default=0)),
        roi=SimpleNamespace(**{key: int(roi.get(key, 0)) for key in _ROI}),
    )


def _lower(data: Any) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise CameraError(
            "a calibration is a mapping with image_width, image_height, camera_matrix"
        )
    return {str(key).lower(): value for key, value in data.items()}
