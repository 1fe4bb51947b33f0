"""Triangle meshes to depth images."""

from typing import NamedTuple

import numpy as np

from ..core.camera import Camera
from ..core.jit import kernel
from .rotations import X, Y, Z, turn

CORNERS = np.array([1, 1, 1, 0], np.int32)  # the columns of a face that number vertices
NEAREST = 0.05  # metres; triangles that come closer are left out


class Figure(NamedTuple):
    """A posed mesh with its joints, in metres."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 4) int32: three vertices, and a tag that its pixels get
    joints: np.ndarray  # (J, 3)

    def moved(self, rotation: np.ndarray, shift: np.ndarray) -> "Figure":
        """Multiplied by a 3×3 matrix, and then shifted."""
        return Figure(
            self.vertices @ rotation.T + shift, self.faces, self.joints @ rotation.T + shift
        )

    def standing(self, x: float, distance: float, yaw: float) -> "Figure":
        """On the floor of a world in which the camera is above the origin and looks along -z."""
        middle = self.joints.mean(axis=0)
        foot = np.array([middle[0], self.vertices[:, 1].min(), middle[2]])
        rotation = turn(Y, yaw)
        return self.moved(rotation, x * X - distance * Z - rotation @ foot)


class Canvas(NamedTuple):
    """Depth along the axis, and what each pixel shows; both (height, width)."""

    metres: np.ndarray  # float32, infinite where empty
    tags: np.ndarray  # uint8


def optical_axes(pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """World (y up) to optical frame, for a camera along -z that looks down by `pitch` degrees."""
    return turn(Z, -roll) @ turn(X, pitch + 180.0)


def tube_faces(rings: int, sides: int) -> np.ndarray:
    """Triangles over vertices that are listed ring by ring, with the tag 0."""
    here = np.arange((rings - 1) * sides).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    corners = [
        (here, beside, here + sides, 0 * here),
        (beside, beside + sides, here + sides, 0 * here),
    ]
    return np.moveaxis(np.array(corners), 1, -1).reshape(-1, 4).astype(np.int32)


def draw(canvas: Canvas, figure: Figure, camera: Camera) -> None:
    """Add a figure in the optical frame."""
    depths = np.ascontiguousarray(figure.vertices[:, 2], np.float64)
    _fill(*canvas, camera.project(figure.vertices), depths, figure.faces)


def blank(camera: Camera) -> Canvas:
    """An empty canvas of the camera's size."""
    shape = camera.height, camera.width
    return Canvas(np.full(shape, np.inf, np.float32), np.zeros(shape, np.uint8))


@kernel
def _fill(
    canvas: np.ndarray, tags: np.ndarray, pixels: np.ndarray, depths: np.ndarray, faces: np.ndarray
) -> None:
    height, width = canvas.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if min(depths[a], depths[b], depths[c]) < NEAREST:
            continue
        ax, ay, bx, by = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1]
        cx, cy = pixels[c, 0], pixels[c, 1]
        left, right = np.ceil(max(min(ax, bx, cx), 0.0)), min(max(ax, bx, cx), width - 1.0)
        top, bottom = np.ceil(max(min(ay, by, cy), 0.0)), min(max(ay, by, cy), height - 1.0)
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if left > right or top > bottom or not 1e-9 < abs(area) < 1e9:
            continue
        per_area, at_a, at_b, at_c = 1 / area, 1 / depths[a], 1 / depths[b], 1 / depths[c]
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                to_b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) * per_area
                to_c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) * per_area
                to_a = 1 - to_b - to_c
                if (to_a >= -1e-9) & (to_b >= -1e-9) & (to_c >= -1e-9):
                    depth = 1 / (to_a * at_a + to_b * at_b + to_c * at_c)
                    if depth < canvas[y, x]:
                        canvas[y, x], tags[y, x] = depth, faces[face, 3]
