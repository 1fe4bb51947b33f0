"""Plain, slow versions of the kernels, written straight from the papers."""

import numpy as np

from forestwalk_ros.core.patch import BACKGROUND, SIDE
from forestwalk_ros.forest.cascade import MOVE, SWITCH, TURN
from forestwalk_ros.forest.walk_forests import WEIGHT_SUM, leaf_means


def feature(picture, probes, column, row, level):
    """Equation 7 on a metric patch; equal probes compare with the walker's own depth."""

    def depth(dx, dy):
        x, y = column + dx, row + dy
        inside = 0 <= x < picture.shape[1] and 0 <= y < picture.shape[0]
        return int(picture[y, x]) if inside else BACKGROUND

    x1, y1, x2, y2 = map(int, probes)
    second = level if (x1, y1) == (x2, y2) else depth(x2, y2)
    return min(max(depth(x1, y1) - second, -255), 255)


def leaf(tree, picture, column, row, level):
    node = 0
    while tree.is_split[node]:
        split = int(np.count_nonzero(tree.is_split[:node]))
        value = feature(picture, tree.probes[split], column, row, level)
        node = 2 * split + (1 if value < tree.thresholds[split] else 2)
    return int(np.count_nonzero(~tree.is_split[:node]))


def walk(model, settings, picture, draws):
    """Algorithms 1 to 4, down the kinematic tree: every joint, and the path to it."""
    joints, paths = {}, {}
    greedy, jumps = settings.method in ("gfw", "gfj"), settings.method in ("gfj", "rfj")
    table = "offsets" if jumps else "directions"
    for joint in (joint for level in model.skeleton.levels for joint in level):
        forest = [model.walks.tree(joint, index) for index in range(settings.trees)]
        path = [joints.get(model.skeleton.parents[joint], model.walks.origins[joint])]
        for step in range(settings.steps):
            x, y, z = path[-1]
            leaves = [t.leaves[table][leaf(t, picture, int(x), int(y), int(2 * z))] for t in forest]
            if greedy:
                move = leaf_means(np.array(leaves))[:, 0, :3].mean(axis=0)
            else:
                union = np.concatenate(leaves).astype(int)
                assert union[:, 3].sum() == WEIGHT_SUM * len(forest)
                move = np.repeat(union[:, :3], union[:, 3], axis=0)[draws[joint, step]]
            if jumps:
                move = move / 2
            elif move.any():
                move = move / np.linalg.norm(move) * settings.step_size * SIDE / model.skeleton.size
            path.append(np.clip(path[-1] + move, 0, SIDE - 0.5))
        joints[joint], paths[joint] = np.mean(path[1 + settings.steps // 4 :], axis=0), path
    return (np.array([table[joint] for joint in sorted(table)]) for table in (joints, paths))


def cast_votes(forest, method, picture):
    """Per joint, rows of x, y, z and weight: the first half of Girshick's algorithm 1."""
    threshold, cast = forest.tunings[method].threshold, [[] for _ in range(forest.joints)]
    for tree in forest.trees:
        ends = np.cumsum(tree.leaves["vote_counts"], dtype=int)
        for row, column in 2 * np.argwhere(picture[::2, ::2] != BACKGROUND):
            level = int(picture[row, column])
            place, at = (
                np.array([column + 0.5, row + 0.5, level / 2 + 0.25]),
                leaf(tree, picture, column, row, level),
            )
            if method == "parts":
                for part, weight in tree.leaves["parts"][at].tolist():
                    if 1 <= part <= forest.joints and weight > threshold[part - 1] * 127:
                        cast[part - 1].append([*place, weight])
                continue
            for joint, *offset, weight in tree.leaves["votes"][
                ends[at - 1] * (at > 0) : ends[at]
            ].tolist():
                if np.linalg.norm(offset) / 2 <= threshold[joint]:
                    cast[joint].append([*(place + np.array(offset) / 2), weight])
    return [np.array(votes).reshape(-1, 4) for votes in cast]


def densest_mode(votes, bandwidth):
    """Mean shift from every vote, to convergence, with the true Gaussian: the place and density."""
    places = votes[:, :3]
    for _ in range(60):
        weights = votes[:, 3] * np.exp(
            -np.sum((places[:, None] - votes[:, :3]) ** 2, axis=2) / bandwidth**2
        )
        places = weights @ votes[:, :3] / weights.sum(axis=1, keepdims=True)
    return places[weights.sum(axis=1).argmax()], weights.sum(axis=1).max()


def offsets(picture, joints, neighbours, table):
    """A cascade's pixels around each joint, as depth from that of its bone."""
    share, along, across, right, down = table.transpose(1, 0, 2).astype(float)
    bones = (joints[neighbours] - joints)[:, :, None].astype(float)
    unit = bones[:, :2] / np.sqrt(np.sum(bones[:, :2] ** 2, axis=1, keepdims=True) + 9)
    x, y, z = (joints[:, :, None] + share[:, None] * bones).transpose(1, 0, 2)
    x = x + along * unit[:, 0] - across * unit[:, 1] + right
    y = y + along * unit[:, 1] + across * unit[:, 0] + down
    bordered = np.pad(picture, (0, 1), constant_values=BACKGROUND)
    seen = bordered[y.clip(0, SIDE).astype(int), x.clip(0, SIDE).astype(int)]
    return np.where(seen == BACKGROUND, seen, (seen - 2 * z + 128).clip(0, 254).astype(int))


def applied(stage, vector, pose, twins):
    """The pose after one stage of a cascade."""
    page, pose = vector.reshape(-1, 64), pose.copy()
    sums = sum(t.leaves["values"][leaf(t, page, 0, 0, 0)].astype(int) for t in stage.trees)
    if stage.kind == MOVE:
        pose[:, 0, :3] += sums.T / 16
    elif stage.kind == SWITCH:
        for now, found, rival in (pose[joint] for joint in np.flatnonzero(sums[0] > 0)):
            now[:], found[:], rival[:] = rival, rival, [*now[:3], found[3]]
    elif stage.kind == TURN:
        return pose[twins] if sums[0, 0] > 0 else pose
    else:
        pose[:, 0, 3] = 1 / (1 + np.exp(-sums[0] / 32))
    return pose
