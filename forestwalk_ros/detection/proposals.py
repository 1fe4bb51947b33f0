"""Proposing people: the scene network's input, and the centres that its cells vote for.

Each cell says whether it is on a person and where that person's centre is, as in Hough voting
(Gall et al. 2011). Lengths are metres, in the grid's frame.
"""

import numpy as np

from ..core.jit import Narrow, kernel
from ..network.runtime import CHANNELS, ZERO
from .grid import FOCAL

SHRINK = 2  # grid cells per pixel of the network's input
CELL = 4  # of those pixels per cell of its output
HOLE = np.uint64(0x8080808080808040)  # the bytes of a pixel without a reading
_MULTIPLE = 16  # the network halves its input four times
_PROBE = 0.4  # metres: just past a person's side
_REACH = 0.8  # metres in depth from a centre, within which a reading may be that person's
_VOTER = -1.5  # the logit from which a cell votes
_SAME = 0.27  # metres between votes for one person; two people's centres are 0.38 apart or more


@kernel
def squash(difference: Narrow, half: Narrow) -> Narrow:
    """A byte for a difference: fine near 0, and half way to its limit at `half`."""
    return np.uint64(
        np.int32(np.float32(ZERO + 0.5) + np.float32(127) * difference / (abs(difference) + half))
    )


def scene_image(metres: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The network's input (H, W, CHANNELS), and the depth (H, W) that it is made from.

    The channels are: there is a reading; its depth; the slope to the right, and down; how far
    behind it the scene is to the left, to the right and above; and the row's ray `ys`.
    """
    rows, columns = -(-metres.shape[0] // SHRINK), -(-metres.shape[1] // SHRINK)
    height, width = -(-rows // _MULTIPLE) * _MULTIPLE, -(-columns // _MULTIPLE) * _MULTIPLE
    small = np.zeros((height + 1, width + 1), np.float32)
    image = np.empty((height, width, CHANNELS), np.uint8)
    _fill_image(metres, ys, rows, columns, small, image.view(np.uint32))
    return image, small[:height, :width]


@kernel
def _fill_image(
    metres: np.ndarray,
    ys: np.ndarray,
    rows: int,
    columns: int,
    small: np.ndarray,
    image: np.ndarray,
) -> None:
    """A pixel is two words as wide as a float, so that the vectors are full."""
    f32, i32, u32, (height, width, _) = np.float32, np.int32, np.uint32, image.shape
    source, flat, words, stride = metres.flat, small.flat, image.flat, width + 1
    for y in range(rows):
        for x in range(columns):
            small[y, x] = source[SHRINK * (y * metres.shape[1] + x)]
    places, probes = np.empty((3, width), u32), np.empty((3, width), f32)
    for y in range(height):
        start = y * stride
        for x in range(width):
            reach = i32(f32(_PROBE * FOCAL / SHRINK) / max(small[y, x], f32(0.5)))
            places[0, x] = start + max(i32(x - reach), i32(0))
            places[1, x] = start + min(i32(x + reach), i32(columns - 1))
            places[2, x] = max(i32(y - reach), i32(0)) * stride + x
        for side in range(3 if y < rows else 0):
            for x in range(columns):
                probes[side, x] = flat[places[side, x]]
        ray = squash(ys[min(SHRINK * y, len(ys) - 1)], f32(1))
        for x in range(width):
            z, right, below = small[y, x], flat[start + x + 1], flat[start + x + stride]
            to_left, to_right, above = probes[0, x], probes[1, x], probes[2, x]
            steep = f32(3 * SHRINK / FOCAL) * z + f32(0.01)
            low = u32(192) | u32(i32(f32(255) * z / (z + f32(3)))) << u32(8)
            low |= squash(right - z if right > f32(0) else f32(0), steep) << u32(16)
            low |= squash(below - z if below > f32(0) else f32(0), steep) << u32(24)
            high = squash(to_left - z if to_left > f32(0) else f32(3), f32(0.4)) | ray << u32(24)
            high |= squash(to_right - z if to_right > f32(0) else f32(3), f32(0.4)) << u32(8)
            high |= squash(above - z if above > f32(0) else f32(3), f32(0.4)) << u32(16)
            words[2 * (y * width + x)] = u32(low) if z > f32(0) else u32(HOLE)
            words[2 * (y * width + x) + 1] = u32(high) if z > f32(0) else u32(HOLE >> np.uint64(32))


@kernel
def cell_point(
    small: np.ndarray, row: int, column: int, left: float, top: float
) -> tuple[float, float, float]:
    """Where a cell's vote starts: on its middle ray, as far as its nearest reading, or infinitely.

    `left` and `top` are the rays of the grid's first column and row.
    """
    z = np.inf
    for y in range(CELL * row, CELL * row + CELL):
        for x in range(CELL * column, CELL * column + CELL):
            z = min(z, small[y, x] if small[y, x] > 0 else np.inf)
    step, middle = CELL * SHRINK / FOCAL, (CELL - 1) * SHRINK / 2 / FOCAL
    return (left + middle + step * column) * z, (top + middle + step * row) * z, z


@kernel
def gather_votes(
    person: np.ndarray, to_centre: np.ndarray, small: np.ndarray, left: float, top: float
) -> tuple[np.ndarray, np.ndarray]:
    """Proposals (P, 4), each a centre and the highest logit that voted for it, likeliest first; and
    per cell, the proposal that it voted for, or -1."""
    votes, voters, count = np.empty((person.size, 4)), np.empty(person.size, np.int64), 0
    for row in range(person.shape[0]):
        for column in range(person.shape[1]):
            if person[row, column, 0] > _VOTER:
                point = cell_point(small, row, column, left, top)
                for axis in range(3):
                    votes[count, axis] = point[axis] + to_centre[row, column, axis]
                votes[count, 3] = person[row, column, 0]
                voters[count] = row * person.shape[1] + column
                count += point[2] < np.inf and votes[count, 2] > 0.1
    proposals, found, choices = np.empty((count, 4)), 0, np.empty(person.shape[:2], np.int64)
    for cell in range(choices.size):
        choices.flat[cell] = -1
    while count:  # mean shift from the surest vote, whose neighbours are then spent
        seed = 0
        for i in range(count):
            seed = i if votes[i, 3] > votes[seed, 3] else seed
        x, y, z, logit = votes[seed, 0], votes[seed, 1], votes[seed, 2], votes[seed, 3]
        for _ in range(3):
            sum_x = sum_y = sum_z = total = 0.0
            for i in range(count):
                if _is_near(votes[i, 0], votes[i, 1], votes[i, 2], x, y, z, 0.75 * _SAME):
                    weight = min(votes[i, 3], 3.0) - _VOTER
                    sum_x, sum_y = sum_x + weight * votes[i, 0], sum_y + weight * votes[i, 1]
                    sum_z, total = sum_z + weight * votes[i, 2], total + weight
            if total:
                x, y, z = sum_x / total, sum_y / total, sum_z / total
        proposals[found, 0], proposals[found, 1] = x, y
        proposals[found, 2], proposals[found, 3] = z, logit
        kept = 0
        for i in range(count):
            if i == seed or _is_near(votes[i, 0], votes[i, 1], votes[i, 2], x, y, z, _SAME):
                choices.flat[voters[i]] = found
            else:
                for k in range(4):
                    votes[kept, k] = votes[i, k]
                voters[kept], kept = voters[i], kept + 1
        count, found = kept, found + 1
    return proposals[:found], choices


@kernel
def unclaimed_support(
    choices: np.ndarray,
    proposals: np.ndarray,
    person: np.ndarray,
    metres: np.ndarray,
    claimed: np.ndarray,
) -> np.ndarray:
    """Per proposal: square metres, near its distance, of its cells in which no person has been
    found, each weighed by the chance that it is on one."""
    side, totals = CELL * SHRINK, np.zeros(len(proposals))
    for row in range(choices.shape[0]):
        for column in range(choices.shape[1]):
            if choices[row, column] < 0:
                continue
            near, taken, distance = 0, 0, proposals[choices[row, column], 2]
            for y in range(side * row, min(side * row + side, metres.shape[0]), SHRINK):
                for x in range(side * column, min(side * column + side, metres.shape[1]), SHRINK):
                    is_near = metres[y, x] > 0 and abs(metres[y, x] - distance) < _REACH
                    near, taken = near + is_near, taken + (is_near and claimed[y, x])
            area = (near if 8 * taken <= near else 0) * (distance * SHRINK / FOCAL) ** 2
            totals[choices[row, column]] += area / (1 + np.exp(-person[row, column, 0]))
    return totals


@kernel
def _is_near(
    x: float, y: float, z: float, to_x: float, to_y: float, to_z: float, radius: float
) -> bool:
    """Height counts half, since people stand side by side; and far depth is coarse."""
    scale = to_z / z
    across, down = x * scale - to_x, (y * scale - to_y) / 2
    return across**2 + down**2 + ((z - to_z) / (1 + to_z / 8)) ** 2 < radius**2
