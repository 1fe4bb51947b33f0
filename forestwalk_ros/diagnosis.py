"""Why a camera gives no skeletons, or wrong ones: the likely cause in its set-up, and the cure."""

import math
from dataclasses import replace

import numpy as np

from .core.camera import Camera
from .core.depth import SATURATED, check_depth
from .core.frame import Frame
from .detection.scene import survey
from .pipeline import PoseEstimator

_OFF_CENTRE = 0.15  # of the image; real lenses stay within 0.04, and 848 columns for 640 give 0.16
_FOCAL_RANGE = 0.1, 10.0  # in image widths: a view of 157 to 6 degrees
_UNITS = (1.0, 0.01, 0.001, 0.00025, 0.0002, 0.000125, 0.0001)  # metres, as drivers have them
_USUAL = 2.5  # metres: the median depth of real rooms is 0.9 to 5.9
_TOO_FAR, _TOO_NEAR = 7.5, 0.75  # metres, for the median and for all but the farthest twentieth
_CLEAR, _CLEARER = 0.65, 0.2  # mean confidences
_UPRIGHT, _LYING = 0.6, 1.1  # the cosine of a spine with up, and metres above the floor
# A sideways floor's share of the readings, and its cosine with the image plane. A real robot's had
# 0.55 and 0.91, and the likest wall of the real rooms 0.46 and 0.81.
_FLOOR_SHARE, _FLOOR_LEVEL = 0.5, 0.85


class Diagnosis:
    """Looks at one camera's frames, about one a second.

    A frame costs up to four detections until somebody has been seen clearly, and then next to none.
    """

    def __init__(self, estimator: PoseEstimator) -> None:
        self._estimator = estimator
        self._setup: tuple | None = None
        self._works, self._roll = False, ""

    def check(
        self,
        depth: np.ndarray,
        camera: Camera,
        *,
        up: np.ndarray | None = None,
        depth_scale: float | None = None,
        is_cropped: bool = False,
    ) -> str:
        """What seems wrong after this frame and those before it, with its cure; "" if nothing.

        `depth`, `camera` and `up` are as for `detect`. `depth_scale` is the one that was applied to
        `depth`, and `is_cropped` says that the camera has a region of interest.
        """
        check_depth(depth, camera)
        if (setup := (camera.roll, camera.width, camera.height, depth_scale)) != self._setup:
            self._setup, self._works, self._roll = setup, False, ""
        if fault := _calibration_fault(camera, is_cropped):
            return fault
        sees_people = self._estimator.skeleton.finder == "people"
        is_open = sees_people and not self._works
        upright = self._clearest(depth, camera, up, may_lie=True) if is_open else 0.0
        self._works |= upright > _CLEAR
        fault = self._depth_fault(depth, depth_scale, sees_people)
        if fault or self._works or up is not None or not sees_people:
            return fault
        turned = [replace(camera, roll=(camera.roll + turn) % 360) for turn in (90, 270, 180)]
        clarity, best = max((self._clearest(depth, one), i) for i, one in enumerate(turned))
        if clarity > max(_CLEAR, upright + _CLEARER):  # which holds after they have left
            self._roll = _roll_fault("people stand upright", turned[best])
        if not self._roll and not _floor_share(depth, camera, 0.0):
            for one in turned[:2]:  # upside down, a ceiling would pass for the floor
                if _floor_share(depth, one, _FLOOR_LEVEL) > _FLOOR_SHARE:
                    return _roll_fault("there is a floor", one)
        return self._roll

    def _clearest(
        self, depth: np.ndarray, camera: Camera, up: np.ndarray | None = None, may_lie: bool = False
    ) -> float:
        """The best mean confidence of anyone who is upright, or perhaps lies on the floor.

        People are found whichever way up they are, so it is their pose that tells.
        """
        _, people, floor = self._estimator.pipeline.process(Frame(depth, camera, up=up))
        clearest, root = 0.0, self._estimator.skeleton.parents.index(-1)
        for person in people:
            x, y, z, w = person.orientations[root]  # whose z axis runs up the spine
            spine = 2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)
            lies = (
                may_lie
                and floor is not None
                and np.abs(person.joints @ floor[:3] + floor[3]).max() < _LYING
            )
            if lies or up is not None or np.dot(spine, camera.up) > _UPRIGHT:
                clearest = max(clearest, float(person.confidence.mean()))
        return clearest

    def _depth_fault(self, depth: np.ndarray, scale: float | None, sees_people: bool) -> str:
        unit = 1.0 if depth.dtype.kind == "f" else 0.001
        values = np.ma.filled(depth[::8, ::8], 0).astype(np.float64)
        metres = values[np.isfinite(values) & (values > 0) & (values != SATURATED)] * unit
        if len(metres) and not self._works:
            median, farthest = np.percentile(metres, [50, 95])
            if median > _TOO_FAR or (sees_people and farthest < _TOO_NEAR):
                return _unit_fault(median, scale or unit)
        near, far = self._estimator.min_depth, self._estimator.max_depth
        if ((metres >= near) & (metres <= far)).any():
            return ""
        return (
            f"the image has no depth between {near:g} and {far:g} m; "
            "check the camera, depth_scale, min_depth and max_depth"
        )


def _calibration_fault(camera: Camera, is_cropped: bool) -> str:
    size = f"{camera.width}x{camera.height}"
    if is_cropped:
        return ""
    if max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5)) > _OFF_CENTRE:
        return (
            f"the calibration is suspect: its centre ({camera.cx:g}, {camera.cy:g}) is far from "
            f"the middle of the {size} image; unless that is cropped, calibrate at this resolution"
        )
    if not _FOCAL_RANGE[0] < camera.fx / camera.width < _FOCAL_RANGE[1]:
        return (
            f"the calibration is suspect: a focal length of {camera.fx:g} does not suit "
            f"a {size} image; give it in pixels"
        )
    return ""


def _unit_fault(median: float, scale: float) -> str:
    misfit = {unit: abs(math.log(median * unit / scale / _USUAL)) for unit in _UNITS}
    best, *others = sorted(_UNITS, key=misfit.__getitem__)
    rivals = " or ".join(f"{unit:g}" for unit in others if misfit[unit] < 1)
    return (
        f"the depth's unit is probably wrong, since the median reading is {median:.4g} m: "
        f"set depth_scale to the metres per unit, such as {best:g}"
    ) + f" (or {rivals})" * bool(rivals)


def _roll_fault(sign: str, camera: Camera) -> str:
    roll = camera.roll - 360 * (camera.roll > 180)
    mounting = {0: "upright", 180: "upside down"}.get(round(roll), "on its side")
    return (
        f"the camera is probably {mounting}, since {sign} only when the image is turned: "
        f"set roll to {roll:g}, or give a fixed_frame, so that TF says which way is up"
    )


def _floor_share(depth: np.ndarray, camera: Camera, least_level: float) -> float:
    """Of the readings; 0 unless the floor's normal has that cosine with the camera's up."""
    scene = survey(Frame(depth, camera), with_floor=False).with_floor()
    *normal, height = scene.floor
    if not height or -normal[1] < least_level:
        return 0.0
    xs, ys = scene.grid.rays
    heights = (normal[0] * xs + normal[1] * ys[:, None] + normal[2]) * scene.metres + height
    return float(np.mean(np.abs(heights[scene.metres > 0]) < 0.05))
