"""Dark clothes return no reading in blotches, and the forests have seen few such holes."""

import numpy as np

from ..core.camera import CX, CY
from ..core.jit import kernel
from ..core.skeleton import JOINTS
from .grid import FOCAL

# Pairs of joints, and the metres around the line between them that are surely on the body.
_CAPSULES = (
    ("chest", "belly", 0.13),
    ("left_shoulder", "right_shoulder", 0.05),
    ("left_hip", "right_hip", 0.08),
    *(("belly", f"{side}_hip", 0.08) for side in ("left", "right")),
    *(
        (f"{side}_elbow", f"{side}_{end}", 0.04)
        for side in ("left", "right")
        for end in ("shoulder", "wrist")
    ),
)
_ENDS = np.array([(JOINTS.index(a), JOINTS.index(b)) for a, b, _ in _CAPSULES])
_RADII = np.array([radius for *_, radius in _CAPSULES])
_REACH = 0.15  # metres from a hole to the readings that fill it
_RIDDLED = 0.15  # a trunk with this share of holes wears dark clothes; on any other, holes are left


@kernel
def inpainted(
    cells: np.ndarray, top: int, left: int, metres: np.ndarray, lens: np.ndarray, joints: np.ndarray
) -> np.ndarray:
    """A body's `cells`, with the holes in a dark jacket filled from the readings around them.

    They start at the row `top` and the column `left` of the scene's `metres`. `lens` is the grid's,
    and `joints` the rough pose (15, 3) in its frame.
    """
    result, (height, width) = cells.copy(), cells.shape
    holes = inside = 0
    for capsule in range(len(_ENDS)):
        if capsule == 1 and holes < _RIDDLED * inside:
            break
        a, b = joints[_ENDS[capsule, 0]], joints[_ENDS[capsule, 1]]
        zoom = FOCAL / max((a[2] + b[2]) / 2, 0.3)
        ax, ay = a[0] / a[2] * FOCAL + lens[CX] - left, a[1] / a[2] * FOCAL + lens[CY] - top
        dx, dy = (b[0] / b[2] - a[0] / a[2]) * FOCAL, (b[1] / b[2] - a[1] / a[2]) * FOCAL
        radius, reach = _RADII[capsule] * zoom, int(_REACH * zoom)
        for y in _span(ay, dy, radius, height):
            for x in _span(ax, dx, radius, width):
                t = min(max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy + 1e-6), 0.0), 1.0)
                if (x - ax - t * dx) ** 2 + (y - ay - t * dy) ** 2 < radius**2:
                    inside += 1
                    if metres[top + y, left + x] == 0:
                        holes, result[y, x] = holes + 1, _around(cells, y, x, reach)
    return result


@kernel
def _span(start: float, way: float, radius: float, size: int) -> range:
    low, high = start + min(way, 0) - radius, start + max(way, 0) + radius + 1
    return range(int(min(max(low, 0), size)), int(min(max(high, 0), size)))


@kernel
def _around(cells: np.ndarray, y: int, x: int, reach: int) -> int:
    """The mean of the nearest readings in four directions, by inverse distance; 0 if none."""
    total = weights = 0.0
    for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        for step in range(1, reach + 1):
            v, u = y + step * dy, x + step * dx
            if 0 <= v < cells.shape[0] and 0 <= u < cells.shape[1] and cells[v, u]:
                total, weights = total + cells[v, u] / step, weights + 1 / step
                break
    return int(total / weights) if weights else 0
