"""A calibration seen from above: the cameras, and where each saw people walk."""

import math
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from ..core.drawing import person_colour
from ..tracking.extrinsics.calibration import Placement

_SIDE, _MARGIN = 900, 1.2  # pixels; metres around all that is drawn
_GROUND, _GRID, _TEXT = (24, 24, 28), (56, 56, 62), (200, 200, 200)
_MOST_DOTS = 3000  # for each camera


def plan_view(cameras: Mapping[str, Placement]) -> Image.Image:
    """Where the poses are right, the cameras' traces lie on each other. x is right and y up."""
    traces = [one.trace[:: 1 + len(one.trace) // _MOST_DOTS, :2] for one in cameras.values()]
    points = np.vstack([*traces, *(one.pose[:2, 3] for one in cameras.values())])
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    scale = _SIDE / (high - low).max()
    picture = Image.new("RGB", tuple(np.ceil((high - low) * scale).astype(int).tolist()), _GROUND)
    pen = ImageDraw.Draw(picture)

    def pixel(x: float, y: float) -> tuple[float, float]:
        return (x - low[0]) * scale, (high[1] - y) * scale

    for x in range(math.ceil(low[0]), math.ceil(high[0])):
        pen.line([pixel(x, low[1]), pixel(x, high[1])], _GRID)
        pen.text((pixel(x, 0)[0] + 3, picture.height - 14), f"x {x} m", _TEXT)
    for y in range(math.ceil(low[1]), math.ceil(high[1])):
        pen.line([pixel(low[0], y), pixel(high[0], y)], _GRID)
        pen.text((3, pixel(0, y)[1] - 13), f"y {y} m", _TEXT)
    for number, ((name, one), trace) in enumerate(zip(cameras.items(), traces, strict=True), 1):
        colour = tuple((2 * part + 255) // 3 for part in person_colour(number))  # blue is too dark
        for column, row in (pixel(x, y) for x, y in trace):
            pen.ellipse([column - 1.5, row - 1.5, column + 1.5, row + 1.5], colour)
        # A pyramid of view, so that a camera on the ceiling shows as a rectangle.
        ends = [(-0.3, -0.2, 0.5, 1), (0.3, -0.2, 0.5, 1), (0.3, 0.2, 0.5, 1), (-0.3, 0.2, 0.5, 1)]
        eye, corners = pixel(*one.pose[:2, 3]), [pixel(*one.pose[:2] @ end) for end in ends]
        for corner, beside in zip(corners, corners[1:] + corners[:1], strict=True):
            pen.line([eye, corner, beside], colour, 2)
        label = f"{name}\n{one.pose[2, 3]:.2f} m high\nerror {100 * one.error:.1f} cm"
        top = max(row for _, row in (eye, *corners)) + 6
        pen.multiline_text((eye[0] - 30, top), label, colour)
    return picture
