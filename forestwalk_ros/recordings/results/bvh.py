"""One person's motion as a BVH file: rigid bones, and an angle for each axis of each joint."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TextIO

import numpy as np

from ...core.skeleton import Skeleton
from .take import Take, as_word

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

_AXES = [1, 2, 0]  # x left, y up and z forward, from x forward, y left and z up
_CENTIMETRES = 100
# Euler angles lock where the middle one reaches 90°. A body turns about y, and limbs bend about x.
_ROOT_ORDER, _LIMB_ORDER = "YXZ", "ZYX"
_TIP = 1 / 3  # of the last bone, as a hand is to its forearm; importers need an end to a chain


class _Node(NamedTuple):
    """A joint of the file. The arrays have a row for each sample of the take."""

    name: str
    offset: np.ndarray  # (3) from its parent, in the parent's frame
    turn: "Rotation"  # against its parent
    children: list["_Node"]
    position: np.ndarray | None = None  # (N, 3), if it moves freely


def write_bvh(file: TextIO, take: Take, skeleton: Skeleton) -> None:
    """Centimetres and degrees. Each bone has its median length, and points as it was tracked."""
    root = _hierarchy(take, skeleton)
    file.writelines(f"{line}\n" for line in ["HIERARCHY", *_declaration(root, "ROOT")])
    file.write(f"MOTION\nFrames: {len(take.frames)}\nFrame Time: {take.period:.9f}\n")
    np.savetxt(file, np.hstack(list(_channels(root, take))), "%.3f")


def _hierarchy(take: Take, skeleton: Skeleton) -> _Node:
    from scipy.spatial.transform import Rotation  # slow to import, and most users never need it

    places, names = take.joints[..., _AXES] * _CENTIMETRES, list(map(as_word, skeleton.names))

    def node(joint: int, offset: np.ndarray, outer: Rotation) -> _Node:
        """`outer` is the parent's rotation in the world."""
        own = Rotation.from_quat(take.orientations[:, joint, [*_AXES, 3]])
        children, nodes = [c for parent, c in skeleton.bones if parent == joint], []
        for child in children:
            bone = own.inv().apply(places[:, child] - places[:, joint])
            lengths = np.linalg.norm(bone, axis=1)
            rest = _units(np.median(_units(bone), axis=0))
            swing = Rotation.from_quat(_swings(rest, _units(bone)))
            inner = node(child, rest * np.median(lengths), aimed := own * swing)
            if len(children) == 1:
                own = aimed
            else:  # one rotation cannot aim several bones, so each gets a joint without a length
                inner = _Node(f"{names[joint]}_to_{names[child]}", np.zeros(3), swing, [inner])
            nodes.append(inner)
        return _Node(names[joint], offset, outer.inv() * own, nodes)

    first, *others = skeleton.levels[0]
    root = node(first, np.zeros(3), Rotation.identity())
    for other in others:  # a file has one root
        position = root.turn.inv().apply(places[:, other] - places[:, first])
        root.children.append(node(other, np.zeros(3), root.turn)._replace(position=position))
    return root._replace(position=places[:, first])


def _units(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 1e-9, vectors / np.maximum(lengths, 1e-9), (0, 1, 0))


def _swings(start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Quaternions (N, 4), not of length 1, of the smallest turns from one unit vector to others."""
    turns = np.column_stack([np.cross(start, ends), 1 + ends @ start])
    across = np.cross(start, np.eye(3)[np.abs(start).argmin()])
    turns[turns[:, 3] < 1e-9] = *across, 0
    return turns


def _declaration(node: _Node, keyword: str = "JOINT") -> list[str]:
    channels = [f"{axis}position" for axis in "XYZ" if node.position is not None]
    channels += [f"{axis}rotation" for axis in _order(node)]
    lines = [_offset(node.offset), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    lines += [line for child in node.children for line in _declaration(child)]
    if not node.children:
        lines += ["End Site", "{", f"\t{_offset(node.offset * _TIP)}", "}"]
    return [f"{keyword} {node.name}", "{", *(f"\t{line}" for line in lines), "}"]


def _offset(offset: np.ndarray) -> str:
    return "OFFSET {:.3f} {:.3f} {:.3f}".format(*offset)


def _order(node: _Node) -> str:
    return _LIMB_ORDER if node.position is None else _ROOT_ORDER


def _channels(node: _Node, take: Take) -> Iterator[np.ndarray]:
    """Blocks of columns (frames, 3), in the order of the declaration."""
    if node.position is not None:
        yield take.at_frames(node.position)
    turns = node.turn.as_quat()
    is_flipped = np.einsum("ij,ij->i", turns[1:], turns[:-1]) < 0  # q and -q are one rotation
    turns[1:][is_flipped.cumsum() % 2 == 1] *= -1
    yield _angles(node.turn.from_quat(take.at_frames(turns)), _order(node))
    for child in node.children:
        yield from _channels(child, take)


def _angles(turns: "Rotation", order: str) -> np.ndarray:
    """Euler angles in degrees that do not leap, since players interpolate each by itself."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")  # the rotation is still right
        angles = turns.as_euler(order)
    twins = np.pi + angles * (1, -1, 1)  # the same rotations, by the other side of the lock
    stay, cross = (np.cos(one[1:] - angles[:-1]).sum(axis=1) for one in (angles, twins))
    is_twin = np.r_[False, (cross > stay).cumsum() % 2 == 1]
    return np.degrees(np.unwrap(np.where(is_twin[:, None], twins, angles), axis=0))
