"""A camera's people as fusion takes them, from either cloud that `pose_node` publishes."""

from typing import Any

import numpy as np

from ..core.errors import RecordingError
from ..tracking.fusion import View
from .skeleton_cloud import read_cloud


def read_view(message: Any) -> View:
    """Of a message on `~/people`; or of one on `~/skeletons`, which has no scores and no floor."""
    points = read_cloud(message)
    try:
        if "joints" not in (points.dtype.names or ()):
            joints = np.stack([points["x"], points["y"], points["z"]], axis=-1)
            return View(joints, points["confidence"], points["id"][:, :1].ravel())
        people = points.ravel()  # one row
        joints, floors = people["joints"], people["floor"]
        return View(
            joints.reshape(len(people), joints.shape[1] // 3, 3),
            people["confidence"],
            people["id"],
            people["score"],
            floors[0] if len(people) and not np.isnan(floors[0, 0]) else None,
        )
    except (IndexError, ValueError) as error:
        raise RecordingError(f"its cloud holds no people: {error}") from error
