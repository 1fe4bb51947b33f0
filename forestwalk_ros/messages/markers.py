"""People as markers for RViz, each in the colour of their id."""

from collections.abc import Collection, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.drawing import person_colour
from ..core.skeleton import Skeleton
from .classes import Classes

_LINE_LIST, _SPHERE_LIST, _DELETE = 5, 7, 2
_LIFETIME_SECONDS = 2  # clears the viewer if the camera or the node stops
# Thickness as a share of the skeleton's size, so that a hand looks like a body.
_THICKNESS = {"joints": 0.028, "bones": 0.011, "walks": 0.002}


def skeleton_markers(
    classes: Classes,
    skeleton: Skeleton,
    header: Any,
    joints: Mapping[int, np.ndarray],
    gone: Collection[int],
) -> Any:
    """A MarkerArray of each id's joints (J, 3) and bones, which deletes those of `gone`."""
    bone_ends = [joint for bone in skeleton.bones for joint in bone]
    points = {person: _points(classes, positions) for person, positions in joints.items()}
    layers = {"joints": points}
    if bone_ends:
        layers["bones"] = {person: [at[j] for j in bone_ends] for person, at in points.items()}
    return _array(classes, skeleton.size, header, layers, gone)


def walk_markers(
    classes: Classes,
    skeleton: Skeleton,
    header: Any,
    paths: Mapping[int, np.ndarray],
    gone: Collection[int],
) -> Any:
    """A MarkerArray with a line for every step of each id's paths (J, steps + 1, 3)."""
    lines = {
        person: [end for walk in walks for step in pairwise(_points(classes, walk)) for end in step]
        for person, walks in paths.items()
        if walks.shape[1] > 1  # RViz flags an empty marker
    }
    return _array(classes, skeleton.size, header, {"walks": lines}, gone)


def _points(classes: Classes, positions: np.ndarray) -> list[Any]:
    return [classes.Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]


def _array(
    classes: Classes,
    size: float,
    header: Any,
    layers: Mapping[str, Mapping[int, list[Any]]],
    gone: Collection[int],
) -> Any:
    markers, lifetime = [], classes.Duration(sec=_LIFETIME_SECONDS)
    for name, layer in layers.items():
        marker = partial(classes.Marker, header=header, ns=name)
        kind = _SPHERE_LIST if name == "joints" else _LINE_LIST
        scale = classes.Vector3(**dict.fromkeys("xyz", _THICKNESS[name] * size))
        for who, points in layer.items():
            red, green, blue = person_colour(who)
            color = classes.ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)
            markers.append(
                marker(
                    id=who, type=kind, scale=scale, color=color, lifetime=lifetime, points=points
                )
            )
        markers += [marker(id=who, action=_DELETE) for who in gone]
    return classes.MarkerArray(markers=markers)
