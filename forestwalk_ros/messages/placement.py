"""What TF says about one frame, for the live node and for offline runs alike."""

from typing import NamedTuple

import numpy as np

from .transforms import TransformBuffer, frame_name


class Placement(NamedTuple):
    """Where a camera was when it took an image; all None without TF."""

    target: tuple[str, np.ndarray] | None = None  # the outputs' frame, and the 4×4 into it
    camera_pose: np.ndarray | None = None  # these two as a `Frame` holds them
    up: np.ndarray | None = None


def place(
    buffer: TransformBuffer, frame_id: str, stamp_ns: int, target_frame: str, fixed_frame: str
) -> Placement:
    """Either frame may be empty. Only `fixed_frame` is trusted to have its z axis up."""
    target, fixed = frame_name(target_frame), frame_name(fixed_frame)
    names = filter(None, dict.fromkeys((target, fixed)))
    poses = {name: buffer.lookup(name, frame_id, stamp_ns) for name in names}
    return Placement(
        (target, poses[target]) if target else None,
        poses.get(fixed or target),
        poses[fixed][2, :3] if fixed else None,
    )
