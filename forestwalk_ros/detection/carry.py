"""Carrying a body over to a video's next frame, at a twentieth of the body network's cost.

Its cells are those near its last ones, and its walks start from its last joints, moved with it.
"""

import math

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import JOINTS
from .grid import FOCAL, Cells
from .rough import HEAT, SEEN, TWINS, Rough
from .scene import Body, Scene
from .segments import gap

_REACH = 0.12  # metres that a part may move between two frames
_THICKNESS = 0.25  # metres in depth from the joints, beyond which a cell was claimed by mistake
_ON_THE_FLOOR = 0.035  # metres
_ACROSS, _DEEPER = 0.04, 0.06  # metres by which a surface may move against the body, and match
_A_HAND = 0.008  # square metres that have come just beyond the reach: a limb has outrun it
# A hand or a foot is lost once two thirds of the points around it are gone, if it had enough.
_ENDS = np.flatnonzero([name.endswith(("wrist", "ankle")) for name in JOINTS])
_FEW = 8
_CRISP = 4.5  # metres past which a change counts less, as noise grows with the distance squared
_LEFT = 0.6  # a share: more than a walker uncovers in a tenth of a second
_NO_DEPTH = 65535


def carried(body: Body, then: Scene, now: Scene, claimed: np.ndarray) -> tuple[Cells, Rough, float]:
    """A posed body of the scene `then` in the scene `now`: its cells; its rough pose, in the grid's
    frame; and how much of it has changed shape, come or gone, as a share of its cells, which is
    infinite if a hand or a foot is lost."""
    assert body.rough and body.joints is not None
    (rows, columns), grid = body.window, now.grid
    places, beliefs = _last_pose(body.joints, *body.rough, grid.to_source)
    old, frames = (body.cells, rows.start, columns.start), (then.metres, now.metres, claimed)
    *cells, change = _carry(*old, *frames, *grid.corner, now.floor, places, beliefs)
    return tuple(cells), Rough(places, beliefs), change / max(body.distance() / _CRISP, 1) ** 2


def has_left(body: Body, now: Scene) -> bool:
    """Whether the camera now sees past most of an earlier body's cells."""
    if body.grid is not now.grid:
        return False
    past = now.metres[body.window][::2, ::2] - np.float32(_DEEPER)
    own = body.cells[::2, ::2]
    return bool(np.count_nonzero((past * 1000 > own) & (own > 0)) > _LEFT * np.count_nonzero(own))


@kernel
def _last_pose(
    joints: np.ndarray, guesses: np.ndarray, believed: np.ndarray, turn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `joints` as a rough pose without rivals. They may have changed sides since `guesses`."""
    count, lead = len(joints), 0.0
    places, beliefs = np.empty((2 * count, 3)), np.zeros((count, 3), np.float32)
    for j in range(count):
        x, y, z = joints[j, 0], joints[j, 1], joints[j, 2]
        for axis in range(3):
            place = x * turn[0, axis] + y * turn[1, axis] + z * turn[2, axis]
            places[j, axis] = places[count + j, axis] = place
            lead += abs(joints[j, axis] - guesses[TWINS[j], axis])
            lead -= abs(joints[j, axis] - guesses[j, axis])
    for j in range(count):
        row = TWINS[j] if lead < 0 else j
        beliefs[j, HEAT], beliefs[j, SEEN] = believed[row, HEAT], believed[row, SEEN]
    return places, beliefs


@kernel
def _carry(
    old: np.ndarray,
    old_top: int,
    old_left: int,
    before: np.ndarray,
    metres: np.ndarray,
    claimed: np.ndarray,
    ray_x: float,
    ray_y: float,
    floor: np.ndarray,
    places: np.ndarray,
    beliefs: np.ndarray,
) -> tuple[np.ndarray, int, int, float]:
    """What lies within reach of the `old` cells, but for the floor and for what stood beside them
    `before`. Moves `places` as the cells' centre has moved."""
    f32, i32, nearest, farthest = np.float32, np.int32, np.inf, 0.0
    for j in range(len(places)):
        nearest, farthest = min(nearest, places[j, 2]), max(farthest, places[j, 2])
    distance = max((nearest + farthest) / 2, 0.3)
    zoom, noise = FOCAL / distance, 0.6 * (gap(distance) - gap(0.0))
    nearest, farthest = nearest - _THICKNESS - noise, farthest + _THICKNESS / 2 + noise
    block, reach = math.ceil(_REACH * zoom), _REACH + noise
    top, left = max(old_top - 2 * block, 0), max(old_left - 2 * block, 0)
    height = min(old_top + old.shape[0] + 2 * block, metres.shape[0]) - top
    width = min(old_left + old.shape[1] + 2 * block, metres.shape[1]) - left
    was, cells = np.zeros((height, width), np.uint16), np.empty((height, width), np.uint16)
    low, high = i32(1000 * nearest), i32(1000 * farthest)
    for v in range(old.shape[0]):
        source, target = old[v], was[v + old_top - top, old_left - left :]
        for u in range(len(source)):
            target[u] = source[u] if (source[u] > low) & (source[u] < high) else 0

    bounds, beyond = _bounds(was, block, reach), i32(0)
    lowest = f32(_ON_THE_FLOOR - floor[3] if floor[3] else -np.inf)
    slope, front, back = f32(floor[0] / FOCAL), f32(max(nearest - reach, 0)), f32(farthest)
    for y in range(height):
        rise = floor[0] * (ray_x + left / FOCAL) + floor[1] * (ray_y + (top + y) / FOCAL) + floor[2]
        line, earlier = metres[top + y, left:], before[top + y, left:]
        near, far = bounds[0, y // block], bounds[1, y // block]
        taken, own, target = claimed[top + y, left:], was[y], cells[y]
        for x in range(width):
            z, last, was_own = line[x], earlier[x], own[x] > 0
            is_high = z * (f32(rise) + slope * f32(i32(x))) > lowest
            has_come = (last - z > f32(1.5) * gap(z)) & is_high & ~taken[x]
            is_own = was_own & (is_high | (abs(z - last) < f32(0.5) * gap(z)))
            is_own = (is_own | (is_high & (last == f32(0)))) & ~taken[x] | has_come
            is_near = (z > near[x]) & (z < far[x])
            target[x] = i32(z * f32(1000) + f32(0.5)) if is_own & is_near else i32(0)
            beyond = i32(beyond + (has_come & ~is_near & (z > front) & (z < back)))

    area, u0, v0, z0, _ = _extent(was)
    count, u1, v1, z1, (first_row, end_row, first_column, end_column) = _extent(cells)
    du, dv, dz, step = round(u1 - u0), round(v1 - v0), z1 - z0, max(round(_ACROSS * zoom), 1)
    is_whole = count > 0 and beyond < _A_HAND * zoom**2
    for end in range(len(_ENDS)):
        j = _ENDS[end]
        z = max(places[j, 2], 0.1)
        u = int((places[j, 0] / z - ray_x) * FOCAL) - left
        v = int((places[j, 1] / z - ray_y) * FOCAL) - top
        there = _around(was, u, v, z, step, reach) if beliefs[j, SEEN] > 0.5 else 0
        is_whole &= there < _FEW or 3 * _around(cells, u + du, v + dv, z + dz, step, reach) > there
    for j in range(len(places)):
        places[j, 0] += (ray_x + (left + u1) / FOCAL) * z1 - (ray_x + (left + u0) / FOCAL) * z0
        places[j, 1] += (ray_y + (top + v1) / FOCAL) * z1 - (ray_y + (top + v0) / FOCAL) * z0
        places[j, 2] += dz
    step = max(step, 2)  # far outlines flicker by a cell
    changed = _unmatched(was, cells, du, dv, dz, step, _DEEPER + noise)
    changed += _unmatched(cells, was, -du, -dv, -dz, step, _DEEPER + noise)
    result = np.empty((end_row - first_row, end_column - first_column), np.uint16)
    for v in range(len(result)):
        source, target = cells[first_row + v, first_column:], result[v]
        for u in range(len(target)):
            target[u] = source[u]
    return result, top + first_row, left + first_column, changed / area if is_whole else np.inf


@kernel
def _bounds(cells: np.ndarray, block: int, reach: float) -> np.ndarray:
    """Per row of blocks and column of cells: the nearest and the farthest metres that are within
    `reach` of a cell of that block, or of a block around it."""
    height, width = cells.shape
    rows, columns = -(-height // block), -(-width // block)
    bounds, pooled = np.empty((2, rows, width), np.float32), np.zeros((2, rows + 2, columns + 2))
    ends = np.empty((2, width), np.uint16)  # the first counts back from the farthest, so 0 is none
    for row in range(rows):
        near, far = ends[0], ends[1]
        for x in range(width):
            near[x] = far[x] = 0
        for y in range(row * block, min(row * block + block, height)):
            line = cells[y]
            for x in range(width):
                near[x], far[x] = max(near[x], np.uint16(-line[x])), max(far[x], line[x])
        for column in range(columns):
            for x in range(column * block, min(column * block + block, width)):
                for k in range(2):
                    pooled[k, row + 1, column + 1] = max(pooled[k, row + 1, column + 1], ends[k, x])
    for row in range(rows):
        for column in range(columns):
            least = most = 0.0
            for y in range(row, row + 3):
                for x in range(column, column + 3):
                    least, most = max(least, pooled[0, y, x]), max(most, pooled[1, y, x])
            for x in range(column * block, min(column * block + block, width)):
                bounds[0, row, x] = max((_NO_DEPTH + 1 - least) / 1000 - reach, 0)
                bounds[1, row, x] = most / 1000 + reach
    return bounds


@kernel
def _extent(cells: np.ndarray) -> tuple[int, float, float, float, tuple[int, int, int, int]]:
    """How many cells there are; their mean column, row and metres; and their box."""
    u32, (height, width) = np.uint32, cells.shape
    counts, depths, rows = np.zeros(width, u32), np.zeros(width, u32), 0
    top, bottom, left, right = height, 0, width, 0
    for y in range(height):
        line, in_row = cells[y], u32(0)
        for x in range(width):
            counts[x] += u32(line[x] > 0)
            depths[x] += u32(line[x])
            in_row = u32(in_row + u32(line[x] > 0))
        if in_row:
            rows, top, bottom = rows + y * int(in_row), min(top, y), y + 1
    count = columns = depth = 0
    for x in range(width):
        if counts[x]:
            count, columns = count + int(counts[x]), columns + x * int(counts[x])
            depth, left, right = depth + int(depths[x]), min(left, x), x + 1
    share, box = 1 / max(count, 1), (min(top, bottom), bottom, min(left, right), right)
    return count, columns * share, rows * share, depth * share / 1000, box


@kernel
def _around(cells: np.ndarray, u: int, v: int, z: float, step: int, within: float) -> int:
    """How many of the 7×7 cells around one, a `step` apart, are `within` so many metres of z."""
    count = 0
    for y in range(v - 3 * step, v + 4 * step, step):
        for x in range(u - 3 * step, u + 4 * step, step):
            if 0 <= y < cells.shape[0] and 0 <= x < cells.shape[1]:
                count += cells[y, x] > 0 and abs(cells[y, x] / 1000 - z) < within
    return count


@kernel
def _unmatched(
    cells: np.ndarray, others: np.ndarray, du: int, dv: int, dz: float, step: int, within: float
) -> int:
    """About how many `cells`, once moved, have none of the `others` `within` so many metres of
    their depth, there or a `step` away."""
    (height, width), count = cells.shape, 0
    for v in range(0, height, step):
        line = cells[v]
        for u in range(0, width, step):
            if line[u]:
                for k in range(4, 13):  # the middle first
                    y, x = v + dv + (k // 3 % 3 - 1) * step, u + du + (k % 3 - 1) * step
                    other = others[y, x] if 0 <= y < height and 0 <= x < width else np.uint16(0)
                    if other and abs(float(other) - float(line[u]) - 1000 * dz) < 1000 * within:
                        break
                else:
                    count += step * step
    return count
