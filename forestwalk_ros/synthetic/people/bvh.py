"""Poses from BVH files of any rig: only joint positions are used, never rest poses or units."""

import re
from pathlib import Path

import numpy as np

from ...core.errors import RecordingError
from ...core.progress import Progress, silent
from ...recordings.labels.name_map import words
from ..rotations import X, frame, inverse, rotate, turn, unit
from ..split import part_of
from .bvh_file import Motion, parse_bvh
from .poses import Poses, joined, sided

RATE = 15  # poses kept per second of motion; more would only repeat them
# The patterns search a name's words, as in "bip01 l hand". {end} may be written onto its side.
_SIDES = {"left": "l|left|lf|lt", "right": "r|right|rt"}
_SIDED = r"\b({side})\b|\b({side})({end})|({end})({side})\b"
_HELPER = r"twist|roll|\b(ik|mch|pole|target)\b"  # no joints of the body
_LONG_BONE = "upper|lower|fore|thigh|shin|calf"  # which some rigs cut into numbered pieces
_HEADS = ("(?<!fore)head", "spine 006", "neck")  # the second is Rigify's


def read_motions(folder: Path, progress: Progress = silent, held_out: bool = False) -> Poses:
    """The poses in the BVH files at or below `folder`: those for training, or those held out."""
    paths = [folder] if folder.is_file() else sorted(folder.rglob("*.[bB][vV][hH]"))
    if not paths:
        raise RecordingError(f"{folder} holds no .bvh file (an archive must be unpacked first)")
    paths, clips = [paths[number] for number in part_of(len(paths), held_out)], []
    if not paths:
        raise RecordingError(f"{folder} holds too few .bvh files for any to be held out")
    for done, path in enumerate(paths, 1):
        clips.append(read_bvh(path))
        progress("reading motions", done, len(paths))
    poses = joined(clips)
    if poses.pelvis[:, 2, 1].mean() > 0.7:  # trunks point along z: these files are z up
        poses = poses._replace(pelvis=turn(X, -90.0) @ poses.pelvis)
    return _straightened(poses).facing_forward()


def _straightened(poses: Poses) -> Poses:
    """Rigs set the spine behind the hips by various amounts, which reads as a constant stoop."""
    stoop = turn(X, np.degrees(np.arcsin(np.median(poses.chest[:, 2, 1])))).astype(np.float32)
    return poses._replace(
        pelvis=poses.pelvis @ stoop, chest=stoop.T @ poses.chest, legs=poses.legs @ stoop
    )


def read_bvh(path: Path) -> Poses:
    """One file's poses, with the pelvis in the file's own world axes."""
    try:
        return _Rig(parse_bvh(path.read_text("utf-8-sig", "replace"), RATE)).poses()
    except (OSError, ValueError) as error:
        raise RecordingError(f"cannot use the motion file {path}: {error}") from error


class _Rig:
    """Finds limbs from their ends, because rigs disagree on what "shoulder" and "leg" mean."""

    def __init__(self, motion: Motion) -> None:
        self.names = [" ".join(words(name.split(":")[-1])) for name in motion.names]
        self.positions, self.guessed = motion.positions, motion.guessed
        self.chains: list[list[int]] = []  # each joint, then its ancestors
        for joint, parent in enumerate(motion.parents):
            self.chains.append([joint, *(self.chains[parent] if parent >= 0 else ())])

    def poses(self) -> Poses:
        arm_joints = [self._limb("hand|wrist|palm", side) for side in _SIDES]
        leg_joints = [self._limb("foot|ankle", side) for side in _SIDES]
        arms, legs = self.positions[:, arm_joints], self.positions[:, leg_joints]
        hips, shoulders = legs[:, :, 0], arms[:, :, 0]
        low, high = hips.mean(axis=1), shoulders.mean(axis=1)
        for side, (_, _, ankle, tip) in enumerate(leg_joints):
            if tip in self.guessed and self.chains[tip][1] == ankle:  # no toes: square to the shin
                shin = unit(legs[:, side, 1] - legs[:, side, 2])
                legs[:, side, 3] = legs[:, side, 2] + np.cross(hips[:, 0] - hips[:, 1], shin)
        if not (heads := [joint for pattern in _HEADS for joint in self._named(pattern)]):
            raise ValueError("no joint is named as a head")
        spine = self.positions[:, self.chains[heads[0]]]
        from_middle = np.linalg.norm(spine - (low + high)[:, None] / 2, axis=-1).mean(axis=0)
        middle = spine[:, from_middle.argmin()]
        pelvis = frame(hips[:, 0] - hips[:, 1], middle - low)
        chest = frame(shoulders[:, 0] - shoulders[:, 1], high - middle)

        def bones(limbs: np.ndarray, trunk: np.ndarray) -> np.ndarray:
            return sided(rotate(inverse(trunk)[:, None, None], unit(np.diff(limbs, axis=2))))

        neck = rotate(inverse(chest), unit(self.positions[:, self._tip(heads[0])] - high))
        fields = pelvis, inverse(pelvis) @ chest, neck, bones(arms, chest), bones(legs, pelvis)
        return Poses(*(field.astype(np.float32) for field in fields))

    def _limb(self, end: str, side: str) -> list[int]:
        """The shoulder or hip, the elbow or knee, the wrist or ankle, and the tip."""
        if not (ends := self._named(end, _SIDED.format(side=_SIDES[side], end=end))):
            raise ValueError(f"no joint is named as a {side} {end.replace('|', ' or ')}")
        for last in ends:
            if len(chain := list(filter(self._bends, self.chains[last][1:]))) >= 3:
                return [chain[1], chain[0], last, self._tip(last)]
        raise ValueError(f"its joint {self.names[ends[0]]!r} does not end a limb of two bones")

    def _named(self, *patterns: str) -> list[int]:
        return [
            joint
            for joint, name in enumerate(self.names)
            if all(re.search(one, name) for one in patterns) and not re.search(_HELPER, name)
        ]

    def _bends(self, joint: int) -> bool:
        """Whether a limb bends here, and does not merely twist."""
        own, *parent = (re.sub(r"[\d ]", "", self.names[j]) for j in self.chains[joint][:2])
        is_piece = [own] == parent and re.search(_LONG_BONE, own)
        return not is_piece and not re.search(_HELPER, self.names[joint])

    def _tip(self, joint: int) -> int:
        below, first = [chain[0] for chain in self.chains if joint in chain], self.positions[0]
        return below[np.linalg.norm(first[below] - first[joint], axis=-1).argmax()]
