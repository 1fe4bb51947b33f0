"""People as markers for RViz, each in the colour of their id."""

from collections.abc import Mapping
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


class MarkerLayer:
    """Builds the arrays of one topic, and deletes the markers of whoever has left."""

    def __init__(self, classes: Classes, skeleton: Skeleton) -> None:
        self._classes = classes
        self._bone_ends = [joint for bone in skeleton.bones for joint in bone]
        self._shown: set[tuple[str, int]] = set()
        self._lifetime = classes.Duration(sec=_LIFETIME_SECONDS)
        self._scales = {
            name: classes.Vector3(**dict.fromkeys("xyz", share * skeleton.size))
            for name, share in _THICKNESS.items()
        }

    def skeletons(self, header: Any, joints: Mapping[int, np.ndarray]) -> Any:
        """Spheres and bones, from each person's joints (J, 3)."""
        markers = []
        for person, positions in joints.items():
            points = self._points(positions)
            markers.append(self._marker(header, "joints", person, points))
            if self._bone_ends:
                ends = [points[joint] for joint in self._bone_ends]
                markers.append(self._marker(header, "bones", person, ends))
        return self._array(header, markers)

    def walks(self, header: Any, paths: Mapping[int, np.ndarray]) -> Any:
        """A line for every step, from each person's paths (J, steps + 1, 3)."""
        markers = []
        for person, walks in paths.items():
            ends: list[Any] = []
            for points in map(self._points, walks):
                ends += (point for step in pairwise(points) for point in step)
            if ends:
                markers.append(self._marker(header, "walks", person, ends))
        return self._array(header, markers)

    def _points(self, positions: np.ndarray) -> list[Any]:
        point = self._classes.Point
        return [point(x=x, y=y, z=z) for x, y, z in positions.tolist()]

    def _marker(self, header: Any, name: str, person: int, points: list[Any]) -> Any:
        red, green, blue = person_colour(person)
        return self._classes.Marker(
            header=header,
            ns=name,
            id=person,
            type=_SPHERE_LIST if name == "joints" else _LINE_LIST,
            scale=self._scales[name],
            color=self._classes.ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0),
            lifetime=self._lifetime,
            points=points,
        )

    def _array(self, header: Any, markers: list[Any]) -> Any:
        before, self._shown = self._shown, {(marker.ns, marker.id) for marker in markers}
        for name, person in sorted(before - self._shown):
            markers.append(self._classes.Marker(header=header, ns=name, id=person, action=_DELETE))
        return self._classes.MarkerArray(markers=markers)
