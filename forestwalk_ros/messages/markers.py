"""People as markers for RViz, each in the colour of their id."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.drawing import person_colour
from ..core.person import Person
from ..core.skeleton import Skeleton
from .classes import Classes
from .poses import pose

_ARROW, _LINE_LIST, _SPHERE_LIST, _TEXT, _DELETE = 0, 5, 7, 9, 2
_LIFETIME_SECONDS = 2  # clears the viewer if the camera or the node stops
# By namespace: the type, and the scale as a share of the skeleton's size, so that a hand looks
# like a body. An arrow's is its shaft, and the width and the length of its head.
_STYLES = {
    "joints": (_SPHERE_LIST, (0.028,) * 3),
    "bones": (_LINE_LIST, (0.011,) * 3),
    "walks": (_LINE_LIST, (0.002,) * 3),
    "label": (_TEXT, (0.0, 0.0, 0.05)),
    "velocity": (_ARROW, (0.012, 0.03, 0.04)),
    "pointing": (_ARROW, (0.005, 0.02, 0.04)),
}
_DOUBTFUL, _FAINT = 0.5, 0.25  # the confidence below which a joint is drawn with this opacity
_MOVING = 0.08  # skeleton sizes a second; below 0.2 m/s a body's arrow would only show noise

Layers = dict[str, dict[str, Any]]  # by namespace, the fields that differ between people


def skeleton_layers(classes: Classes, skeleton: Skeleton, person: Person) -> Layers:
    """Joints and bones, a label above them, a second's travel, and the ray of a pointing arm."""
    points, ends = _points(classes, person.joints), [j for bone in skeleton.bones for j in bone]
    layers: Layers = {"joints": {"points": points}, "bones": {"points": [points[j] for j in ends]}}
    if person.confidence.min() < _DOUBTFUL:
        shades = [_colour(classes.ColorRGBA, person.id, alpha) for alpha in (1.0, _FAINT)]
        is_faint = (person.confidence < _DOUBTFUL).tolist()
        layers["joints"]["colors"] = [shades[faint] for faint in is_faint]
        bones = [is_faint[parent] or is_faint[child] for parent, child in skeleton.bones]
        layers["bones"]["colors"] = [shades[faint] for faint in bones for _ in range(2)]
    words = [str(person.id), person.posture, *person.gestures]
    layers["label"] = {"text": " ".join(words), "pose": _above(classes, person, skeleton.size)}
    shown = namespaces(skeleton, person)
    if "velocity" in shown:
        arrow = np.array([person.position, person.position + person.velocity])
        layers["velocity"] = {"points": _points(classes, arrow)}
    if ray := person.pointing:
        end = ray.origin + ray.direction if ray.on_floor is None else ray.on_floor
        layers["pointing"] = {"points": _points(classes, np.array([ray.origin, end]))}
    return {name: layers[name] for name in shown}


def namespaces(skeleton: Skeleton, person: Person) -> list[str]:
    """Those of `skeleton_layers` that have something to show; RViz flags an empty marker."""
    is_moving = math.hypot(*person.velocity) > _MOVING * skeleton.size
    optional = {"bones": skeleton.bones, "velocity": is_moving, "pointing": person.pointing}
    return ["joints", *(name for name, is_shown in optional.items() if is_shown), "label"]


def walk_layers(classes: Classes, person: Person) -> Layers:
    """The path of each joint."""
    steps = [step for path in person.paths for step in pairwise(_points(classes, path))]
    return {"walks": {"points": [end for step in steps for end in step]}} if steps else {}


def marker_array(
    classes: Classes,
    size: float,
    header: Any,
    people: Sequence[Person],
    layers: Callable[[Person], Layers],
    before: Sequence[tuple[str, int]],
) -> Any:
    """Everyone's layers. The namespaces and ids of `before` are deleted, unless drawn again."""
    markers, lifetime = [], classes.Duration(sec=_LIFETIME_SECONDS)
    for person in people:
        colour = _colour(classes.ColorRGBA, person.id, 1.0)
        shared = {"header": header, "id": person.id, "color": colour, "lifetime": lifetime}
        for name, own in layers(person).items():
            kind, scale = _STYLES[name][0], _scale(classes.Vector3, name, size)
            markers.append(classes.new_marker(ns=name, type=kind, scale=scale, **shared, **own))
    drawn = {(marker.ns, marker.id) for marker in markers}
    for name, who in before:
        if (name, who) not in drawn:
            markers.append(classes.new_marker(header=header, ns=name, id=who, action=_DELETE))
    return classes.MarkerArray(markers=markers)


def _points(classes: Classes, positions: np.ndarray) -> list[Any]:
    return [classes.Point(x=x, y=y, z=z) for x, y, z in positions.tolist()]


@lru_cache(maxsize=256)
def _colour(message: Any, who: int, opacity: float) -> Any:
    red, green, blue = person_colour(who)
    return message(r=red / 255, g=green / 255, b=blue / 255, a=opacity)


@lru_cache(maxsize=32)
def _scale(message: Any, namespace: str, size: float) -> Any:
    x, y, z = _STYLES[namespace][1]
    return message(x=x * size, y=y * size, z=z * size)


def _above(classes: Classes, person: Person, size: float) -> Any:
    x, y, z, w = person.box.orientation.tolist()
    up = np.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
    place = person.box.centre + up * (person.box.size[2] / 2 + 0.06 * size)
    return pose(classes, place.tolist(), (0.0, 0.0, 0.0, 1.0))
