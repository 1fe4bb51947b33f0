"""The methods as one would first write them in numba, on the trees of one of our models.

One joint, tree and step at a time, with each probe projected inline into the full image.
"""

import numba
import numpy as np

from forestwalk_ros.core.patch import SIDE
from forestwalk_ros.forest.walk_forests import WEIGHT_SUM, leaf_means

kernel = numba.njit(cache=True, error_model="numpy")


def flatten(trees):
    """Rows of two probes, threshold, and first child (or -1 - leaf); and each tree's root."""
    tables, roots, leaves = [], [0], 0
    for tree in trees:
        table = np.zeros((len(tree.is_split), 6), np.int32)
        children = roots[-1] + 1 + 2 * np.arange(len(tree.thresholds))
        table[tree.is_split] = np.column_stack([tree.probes, tree.thresholds, children])
        table[~tree.is_split, 5] = -1 - leaves - np.arange(tree.leaf_count)
        tables.append(table)
        roots.append(roots[-1] + len(table))
        leaves += tree.leaf_count
    return np.concatenate(tables), np.array(roots[:-1])


def walks(estimator):
    model, settings = estimator.model, estimator.settings
    greedy = settings.method == "gfw"
    nodes, roots = flatten(model.walks.trees)
    roots = roots.reshape(-1, model.trees)[:, : settings.trees].copy()
    leaves = np.concatenate([tree.leaves["directions"] for tree in model.walks.trees])
    leaves = (leaf_means(leaves) if greedy else leaves).astype(np.float32)
    order, parents = np.concatenate(model.skeleton.levels), np.array(model.skeleton.parents)
    plan = nodes, roots, leaves, order, parents, settings.steps, settings.step_size, greedy
    return lambda depth, camera: _walk(depth, camera.lens, model.skeleton.size / SIDE, *plan)


def votes(estimator):
    forest, unit = estimator.model.votes, estimator.skeleton.size / SIDE
    tuning = forest.tunings["votes"]
    plan = (*flatten(forest.trees), *forest.ballots("votes", tuning.threshold))
    learned = tuning.bandwidth * unit, tuning.shift * unit, estimator.settings.votes
    return lambda depth, camera: _vote(depth, camera.lens, unit, *plan, *learned)


@kernel
def _centre(depth, lens):
    x = y = z = count = 0.0
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if depth[row, column]:
                x, y, z, count = x + column, y + row, z + depth[row, column], count + 1
    z /= count * 1000
    return (x / count - lens[2]) / lens[0] * z, (y / count - lens[3]) / lens[1] * z, z


@numba.njit(inline="always")
def _leaf(depth, lens, unit, nodes, node, x, y, z, centre_z):
    height, width = depth.shape
    column, row = lens[0] * x / z + lens[2] + 0.5, lens[1] * y / z + lens[3] + 0.5
    scale_x, scale_y = lens[0] * unit / centre_z, lens[1] * unit / centre_z
    far = centre_z + 63.5 * unit
    while nodes[node, 5] >= 0:
        u, v = int(column + nodes[node, 0] * scale_x), int(row + nodes[node, 1] * scale_y)
        first = far
        if 0 <= u < width and 0 <= v < height and depth[v, u]:
            first = depth[v, u] * 0.001
        second = z
        if nodes[node, 0] != nodes[node, 2] or nodes[node, 1] != nodes[node, 3]:
            u, v = int(column + nodes[node, 2] * scale_x), int(row + nodes[node, 3] * scale_y)
            second = far
            if 0 <= u < width and 0 <= v < height and depth[v, u]:
                second = depth[v, u] * 0.001
        node = nodes[node, 5] + (first - second >= (nodes[node, 4] - 0.5) * unit / 2)
    return -1 - nodes[node, 5]


@kernel
def _walk(depth, lens, unit, nodes, roots, leaves, order, parents, steps, step_size, greedy):
    np.random.seed(0)
    centre = _centre(depth, lens)
    joints = np.zeros((len(order), 3))
    for joint in order:
        x, y, z = centre
        if parents[joint] >= 0:
            x, y, z = joints[parents[joint]]
        for step in range(steps):
            dx = dy = dz = 0.0
            draw = np.random.random() * WEIGHT_SUM * roots.shape[1] if not greedy else 0.0
            for root in roots[joint]:
                leaf = _leaf(depth, lens, unit, nodes, root, x, y, z, centre[2])
                for k in range(leaves.shape[1]):
                    if greedy or 0 <= draw < leaves[leaf, k, 3]:
                        dx += leaves[leaf, k, 0]
                        dy += leaves[leaf, k, 1]
                        dz += leaves[leaf, k, 2]
                    draw -= leaves[leaf, k, 3]
            scale = step_size / max(np.sqrt(dx * dx + dy * dy + dz * dz), 1.0)
            x, y, z = x + dx * scale, y + dy * scale, max(z + dz * scale, 0.1)
            if step >= steps // 4:
                joints[joint, 0] += x
                joints[joint, 1] += y
                joints[joint, 2] += z
        joints[joint] /= steps - steps // 4
    return joints


@kernel
def _vote(depth, lens, unit, nodes, roots, starts, ballots, bandwidths, shifts, most):
    """As many pixels vote as on our lattice, and mean shift does as much work as ours."""
    centre = _centre(depth, lens)
    stride = max(1, round(2 * unit * lens[0] / centre[2]))
    cast, counts = np.empty((len(shifts), 20_000, 4)), np.zeros(len(shifts), np.int64)
    for row in range(0, depth.shape[0], stride):
        for column in range(0, depth.shape[1], stride):
            z = depth[row, column] * 0.001
            if z == 0:
                continue
            x, y = (column - lens[2]) / lens[0] * z, (row - lens[3]) / lens[1] * z
            for root in roots:
                leaf = _leaf(depth, lens, unit, nodes, root, x, y, z, centre[2])
                for vote in range(starts[leaf], starts[leaf + 1]):
                    joint = ballots[vote, 0]
                    i = min(counts[joint], cast.shape[1] - 1)
                    cast[joint, i, 0] = x + ballots[vote, 1] * unit / 2
                    cast[joint, i, 1] = y + ballots[vote, 2] * unit / 2
                    cast[joint, i, 2] = z + ballots[vote, 3] * unit / 2
                    cast[joint, i, 3] = ballots[vote, 4] * z * z
                    counts[joint] = i + 1
    joints = np.empty((len(shifts), 3))
    for joint in range(len(shifts)):
        kept = min(counts[joint], most)
        points = cast[joint][np.arange(kept) * counts[joint] // max(kept, 1)]
        joints[joint] = _best_mode(points, bandwidths[joint], centre) + shifts[joint]
    return joints


@kernel
def _best_mode(points, bandwidth, fallback):
    best, best_density, tried = np.array(fallback), 0.0, min(len(points), 20)
    seeds = points[np.arange(tried) * len(points) // max(tried, 1)]
    for seed in seeds:
        seed[3] = _shifted(points, seed[0], seed[1], seed[2], bandwidth)[3]
    for _ in range(min(3, tried)):
        x, y, z, density = seeds[np.argmax(seeds[:, 3])]
        if density <= 0:
            break
        for _ in range(8):
            last = x, y, z
            x, y, z, density = _shifted(points, x, y, z, bandwidth)
            if (x - last[0]) ** 2 + (y - last[1]) ** 2 + (z - last[2]) ** 2 < (bandwidth / 20) ** 2:
                break
        if density > best_density:
            best, best_density = np.array([x, y, z]), density
        for seed in seeds:
            square = (seed[0] - x) ** 2 + (seed[1] - y) ** 2 + (seed[2] - z) ** 2
            seed[3] *= square > (1.5 * bandwidth) ** 2
    return best


@kernel
def _shifted(points, x, y, z, bandwidth):
    sum_x = sum_y = sum_z = total = 0.0
    for i in range(len(points)):
        square = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
        weight = points[i, 3] * np.exp(-square / bandwidth**2)
        sum_x += weight * points[i, 0]
        sum_y += weight * points[i, 1]
        sum_z += weight * points[i, 2]
        total += weight
    return sum_x / total, sum_y / total, sum_z / total, total
