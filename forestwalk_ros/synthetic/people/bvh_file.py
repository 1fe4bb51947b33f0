"""The BVH format: a hierarchy of joints, then a line of channel values for each frame."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..rotations import rotate, turn

MAX_JOINTS = 2000  # a rig with a face and all its helpers has under half as many
_ITEM = re.compile(r"\b(ROOT|JOINT|End Site|OFFSET|CHANNELS)\b([^{}\n]*)|(\})", re.IGNORECASE)
_CHANNEL = re.compile(r"([xyz])(position|rotation|scale)")
_MOTION = re.compile(r"^\s*MOTION\s+Frames:\s*(\d+)\s+Frame Time:\s*(\S+)", re.I | re.MULTILINE)


class Motion(NamedTuple):
    """Joints, parents first, and their positions (frames, J, 3) in the file's own axes and unit.

    An end site is named "". One without a length goes on as its bone does, and is in `guessed`.
    """

    names: list[str]
    parents: list[int]  # -1 for the root
    positions: np.ndarray
    guessed: set[int]


@dataclass
class _Joint:
    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: list[tuple[str, str]] = field(default_factory=list)  # axis and kind


def parse_bvh(text: str, rate: float) -> Motion:
    """About `rate` frames for each second of motion. A ValueError names any fault."""
    if not (header := _MOTION.search(text)):
        raise ValueError("it has no MOTION part with Frames: and Frame Time:")
    joints = _hierarchy(text[: header.start()])
    lines, period = list(filter(str.strip, text[header.end() :].splitlines())), float(header[2])
    if not lines or len(lines) != int(header[1]) or not period > 1e-6:
        raise ValueError(f"it declares {header[1]} frames of {period:g} s, and has {len(lines)}")
    values = np.loadtxt(lines[:: max(1, round(1 / period / rate))], ndmin=2, comments=None)
    count = sum(len(joint.channels) for joint in joints)
    if values.shape[1] != count or not np.isfinite(values).all():
        raise ValueError(f"each frame needs {count} numbers, one for each channel")
    guessed = {j for j, one in enumerate(joints) if not one.name and not one.offset.any()}
    for j in guessed:
        joints[j].offset = joints[joints[j].parent].offset / 3  # as a hand is to its forearm
    names, parents = [one.name for one in joints], [one.parent for one in joints]
    return Motion(names, parents, _forward_kinematics(joints, values), guessed)


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    current = -1
    for item in _ITEM.finditer(text):
        keyword, rest = (item[1] or item[3]).upper(), (item[2] or "").strip()
        if (keyword == "ROOT") != (current < 0):
            raise ValueError(f"its braces do not match, near {item[0].strip()!r:.60}")
        if keyword == "}":
            current = joints[current].parent
        elif keyword == "OFFSET":
            joints[current].offset = offset = np.array(rest.split(), float)
            if offset.shape != (3,) or not np.isfinite(offset).all():
                raise ValueError(f"an OFFSET has three numbers, not {rest!r:.60}")
        elif keyword == "CHANNELS":
            joints[current].channels = _CHANNEL.findall(rest.lower())
        elif len(joints) == MAX_JOINTS:
            raise ValueError(f"it has more than {MAX_JOINTS} joints")
        else:
            joints.append(_Joint("" if keyword == "END SITE" else rest, current))
            current = len(joints) - 1
    if current >= 0:
        raise ValueError("its braces do not match")
    return joints


def _forward_kinematics(joints: list[_Joint], values: np.ndarray) -> np.ndarray:
    columns, axes = iter(values.T), dict(zip("xyz", np.eye(3), strict=True))
    # One more row, which a root's parent of -1 finds.
    positions, turns = np.zeros((len(values), len(joints) + 1, 3)), {-1: np.eye(3)}
    for j, joint in enumerate(joints):
        moved, turns[j] = np.zeros((len(values), 3)), turns[joint.parent]
        for (axis, kind), column in zip(joint.channels, columns, strict=False):
            if kind == "rotation":
                turns[j] = turns[j] @ turn(axes[axis], column)
            elif kind == "position":
                moved += np.outer(column, axes[axis])
        # Most tools write a joint's whole offset into its position channels, some only the change.
        if np.linalg.norm(moved, axis=1).mean() < np.linalg.norm(joint.offset) / 2:
            moved += joint.offset
        positions[:, j] = positions[:, joint.parent] + rotate(turns[joint.parent], moved)
    return positions[:, :-1]
