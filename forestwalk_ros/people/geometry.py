"""People in a room by geometry: off the floor, of one piece, and of a person's size."""

import numpy as np

from ..jit import kernel
from .floor import roughness
from .grid import Grid
from .segments import connect, measure, relabel, standing_out

MIN_AREA, MAX_AREA = 0.14, 1.5  # square metres, as seen
MIN_LENGTH, MAX_LENGTH = 0.65, 2.6  # metres, along the longest side
_LIMB_AREA = 0.12  # a smaller piece just in front of a body is its arm
_LIMB_REACH = 0.75
_SOLE = 2.0  # the floor is removed up to this many times its roughness; feet are then put back


def label_people(
    metres: np.ndarray, grid: Grid, up: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A number per cell, and the SEGMENT of each number; numbers that are nobody have no cells."""
    camera = grid.camera
    on_its_side = abs(up[0]) > abs(up[1])
    across = np.array([up[1], -up[0], 0.0]) if up[0] or up[1] else np.array([1.0, 0.0, 0.0])
    return _label_people(
        metres, grid.rays, across, up, floor, 1 / camera.fx, 1 / camera.fy, on_its_side
    )


@kernel
def _label_people(
    metres: np.ndarray,
    rays: np.ndarray,
    across: np.ndarray,
    up: np.ndarray,
    floor: np.ndarray,
    cell_width: float,
    cell_height: float,
    on_its_side: bool,
) -> tuple[np.ndarray, np.ndarray]:
    axes = np.empty((3, 3))
    axes[0], axes[1] = across / np.sqrt(np.sum(across**2)), up
    for k in range(3):
        axes[2, k] = axes[0, k - 2] * up[k - 1] - axes[0, k - 1] * up[k - 2]
    cell_area = cell_width * cell_height
    things = _above_floor(metres, rays, floor, _SOLE)
    labels, count = connect(things, 1.0)
    segments = measure(things, rays, labels, count, axes, cell_area)

    # Someone close to a wall or a sofa is of one piece with it: keep what stands out of such pieces.
    too_large = np.array([_is_too_large(segment) for segment in segments])
    if too_large.any():
        if on_its_side:
            proud = standing_out(metres.T.copy(), cell_height).T.copy()
        else:
            proud = standing_out(metres, cell_width)
        for y in range(len(things)):
            for x in range(things.shape[1]):
                things[y, x] *= proud[y, x] | ~too_large[np.uint32(labels[y, x])]
        labels, count = connect(things, 1.0)
        segments = measure(things, rays, labels, count, axes, cell_area)

    owners = _owners(things, labels, segments)
    relabel(labels, owners)
    for label in range(count):
        if owners[label] != label:
            segments[label].cells = 0
    _restore_feet(_above_floor(metres, rays, floor, 0.5), things, labels, up)
    return labels, segments


@kernel
def _is_too_large(segment: np.record) -> bool:
    return segment.area > MAX_AREA or _length(segment) > MAX_LENGTH


@kernel
def _length(segment: np.record) -> float:
    low, high = segment.low, segment.high
    return max(high[0] - low[0], high[1] - low[1], high[2] - low[2])


@kernel
def _above_floor(
    metres: np.ndarray, rays: np.ndarray, floor: np.ndarray, times: float
) -> np.ndarray:
    """Without the cells that are less than `times` its roughness above the floor."""
    if floor[3] == 0:
        return metres.copy()
    result = np.empty_like(metres)
    nx, ny, nz, d = floor.astype(np.float32)
    depths, xs, ys, kept = metres.ravel(), rays[0].ravel(), rays[1].ravel(), result.ravel()
    for i in range(len(depths)):
        z = depths[i]
        height = (nx * xs[i] + ny * ys[i] + nz) * z + d
        kept[i] = z if height > np.float32(times) * roughness(z) else np.float32(0)
    return result


@kernel
def _owners(metres: np.ndarray, labels: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Per label: itself for a body, the body for a limb that a depth edge parts from it, or 0."""
    is_body = np.array(
        [s.area >= MIN_AREA and _length(s) >= MIN_LENGTH and not _is_too_large(s) for s in segments]
    )
    owners = (np.arange(len(segments)) * is_body).astype(np.int32)
    for y in range(len(labels)):
        for x in range(labels.shape[1] - 1):
            if labels[y, x] != labels[y, x + 1]:
                for piece, body in ((x, x + 1), (x + 1, x)):
                    label, other = labels[y, piece], labels[y, body]
                    if label and is_body[other] and segments[label].area < _LIMB_AREA:
                        ahead = segments[other].depth - segments[label].depth
                        if -0.15 < ahead < _LIMB_REACH:
                            owners[label] = other
    return owners


@kernel
def _restore_feet(low: np.ndarray, things: np.ndarray, labels: np.ndarray, up: np.ndarray) -> None:
    """Extend each body downwards over the cells that were taken with the floor but are not on it."""
    height, width = labels.shape
    dy, dx = (0, -int(np.sign(up[0]))) if abs(up[0]) > abs(up[1]) else (-int(np.sign(up[1])), 0)
    for y in range(height):
        for x in range(width):
            if labels[y, x] == 0 or things[y, x] == 0:
                continue
            v, u = y + dy, x + dx
            while 0 <= v < height and 0 <= u < width and things[v, u] == 0 and labels[v, u] == 0:
                if low[v, u] == 0 or abs(low[v, u] - things[y, x]) > 0.15:
                    break
                labels[v, u] = labels[y, x]
                v, u = v + dy, u + dx
