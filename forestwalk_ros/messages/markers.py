"""People as markers for RViz, each in the colour of their id."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.drawing import person_colour
from .classes import Classes

_LINE_LIST, _SPHERE_LIST, _DELETE = 5, 7, 2
_LIFETIME_SECONDS = 2  # clears the viewer if the camera or the node stops
# Thickness as a share of the skeleton's size, so that a hand looks like a body.
_THICKNESS = {"joints": 0.028, "bones": 0.011, "walks": 0.002}

Layer = Mapping[int, list[Any]]  # the `marker_points` of each id


def marker_points(classes: Classes, positions: np.ndarray) -> list[Any]:
    """Positions (N, 3) as geometry_msgs/Point."""
    return [classes.Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]


def marker_array(
    classes: Classes, size: float, header: Any, gone: Collection[int], **layers: Layer
) -> Any:
    """Spheres for `joints`, lines between pairs for `bones` and `walks`; `gone` are deleted."""
    markers, lifetime = [], classes.Duration(sec=_LIFETIME_SECONDS)
    for name, layer in layers.items():
        kind = _SPHERE_LIST if name == "joints" else _LINE_LIST
        scale = classes.Vector3(**dict.fromkeys("xyz", _THICKNESS[name] * size))
        marker = partial(classes.Marker, header=header, ns=name)
        shown = partial(marker, type=kind, scale=scale, lifetime=lifetime)
        for who, points in layer.items():
            red, green, blue = person_colour(who)
            color = classes.ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)
            markers.append(shown(id=who, color=color, points=points))
        markers += [marker(id=who, action=_DELETE) for who in gone]
    return classes.MarkerArray(markers=markers)
