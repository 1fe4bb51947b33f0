"""One body in the messages of ROS4HRI (REP 155), as hri_msgs 2 and libhri have them."""

from typing import Any

import numpy as np

from ..core.camera import Camera
from ..core.depth import Window
from ..core.person import Person
from ..core.skeleton import Skeleton
from ..tracking.posture import POSTURES
from .classes import Classes
from .definitions import HRI_GESTURES, KEYPOINTS

_HANDS = ("left_hand_raised", "right_hand_raised")


def region(classes: Classes, header: Any, camera: Camera, window: Window, score: float) -> Any:
    """A NormalizedRegionOfInterest2D, from the outer edges of a window's pixels."""
    rows, columns = window
    return classes.NormalizedRegionOfInterest2D(
        header=header,
        xmin=columns.start / camera.width,
        ymin=rows.start / camera.height,
        xmax=columns.stop / camera.width,
        ymax=rows.stop / camera.height,
        c=float(score),
    )


def skeleton_2d(
    classes: Classes, header: Any, camera: Camera, skeleton: Skeleton, person: Person
) -> Any:
    """A Skeleton2D. A point that we lack, or that is outside the image, has no confidence."""
    places = (camera.project(person.joints) + 0.5) / (camera.width, camera.height)
    inside = np.nan_to_num(places).clip(0, 1)
    confidence = person.confidence * (inside == places).all(axis=1)
    known = dict(zip(skeleton.names, np.c_[inside, confidence].tolist(), strict=True))
    known.setdefault("neck", known.get("chest", [0.0] * 3))
    points = (known.get(name, [0.0] * 3) for name in KEYPOINTS)
    keypoints = [classes.NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in points]
    return classes.Skeleton2D(header=header, skeleton=keypoints)


def posture(classes: Classes, header: Any, person: Person) -> Any:
    """A BodyPosture."""
    return classes.BodyPosture(header=header, posture=POSTURES.index(person.posture))


def gesture(classes: Classes, header: Any, person: Person) -> Any:
    """A Gesture, which holds only one: a wave comes before a raised hand."""
    hands = [hand for hand in _HANDS if hand in person.gestures]
    name = ("other", *hands[:1], "both_hands_raised")[len(hands)]
    name = "waving" if "waving" in person.gestures else name
    return classes.Gesture(header=header, gesture=HRI_GESTURES.index(name))
