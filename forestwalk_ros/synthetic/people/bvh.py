"""Poses from BVH files of any rig: only joint positions are used, never rest poses or units."""

import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pybvh

from ...core.errors import RecordingError
from ...core.progress import Progress, silent
from ..rotations import X, frame, inverse, rotate, turn, unit
from ..split import part_of
from .poses import Poses, joined, sided

RATE = 15  # poses kept per second of motion; more would only repeat them
_SIDES = {"left": r"left|^l(?!ow|e)|[._ ]l$", "right": r"right|^r|[._ ]r$"}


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
        with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
            link = Path(folder, "motion.bvh")  # pybvh refuses a suffix in capitals
            link.symlink_to(path.resolve())
            warnings.simplefilter("ignore")  # about the rest pose, which is not used
            motion = pybvh.read_bvh_file(link, world_up="+y")
        stride = max(1, round(motion.fps / RATE))
        positions = motion.node_positions()[::stride]
        if not len(positions) or not np.isfinite(positions).all():
            raise ValueError("it has no frames, or values that are not numbers")
        index = {id(node): i for i, node in enumerate(motion.nodes)}
        parents = [index.get(id(node.parent), -1) for node in motion.nodes]
        names = [node.name.split(":")[-1].lower() for node in motion.nodes]
        return _Rig(names, parents, positions).poses()
    except Exception as error:  # pybvh raises many kinds, the bare Exception among them
        raise RecordingError(f"cannot use the motion file {path}: {error}") from error


class _Rig:
    """Finds limbs from their ends, because rigs disagree on what "shoulder" and "leg" mean."""

    def __init__(self, names: list[str], parents: list[int], positions: np.ndarray) -> None:
        self.names, self.parents, self.positions = names, parents, positions

    def poses(self) -> Poses:
        arms = np.stack([self._limb("hand|wrist", side) for side in _SIDES], axis=1)
        legs = np.stack([self._limb("foot|ankle", side) for side in _SIDES], axis=1)
        hips, shoulders = legs[:, :, 0], arms[:, :, 0]
        low, high = hips.mean(axis=1), shoulders.mean(axis=1)
        head = self._find("head")
        spine = self.positions[:, self._chain(head)]
        from_middle = np.linalg.norm(spine - (low + high)[:, None] / 2, axis=-1).mean(axis=0)
        middle = spine[:, from_middle.argmin()]
        pelvis = frame(hips[:, 0] - hips[:, 1], middle - low)
        chest = frame(shoulders[:, 0] - shoulders[:, 1], high - middle)

        def bones(limbs: np.ndarray, trunk: np.ndarray) -> np.ndarray:
            return sided(rotate(inverse(trunk)[:, None, None], unit(np.diff(limbs, axis=2))))

        neck = rotate(inverse(chest), unit(self._tip(head) - high))
        fields = pelvis, inverse(pelvis) @ chest, neck, bones(arms, chest), bones(legs, pelvis)
        return Poses(*(field.astype(np.float32) for field in fields))

    def _limb(self, end: str, side: str) -> np.ndarray:
        """(frames, 4, 3): shoulder or hip, elbow or knee, wrist or ankle, and the tip."""
        last = self._find(end, side)
        chain = [j for j in self._chain(last) if not re.search("twist|roll", self.names[j])]
        if len(chain) < 4:
            raise ValueError(f"its joint {self.names[last]!r} does not end a limb of two bones")
        return np.hstack([self.positions[:, chain[2::-1]], self._tip(last)[:, None]])

    def _find(self, pattern: str, side: str = "") -> int:
        for joint, name in enumerate(self.names):
            if re.search(pattern, name) and re.search(_SIDES.get(side, ""), name):
                return joint
        wanted = f"{side} {pattern.replace('|', ' or ')}".strip()
        raise ValueError(f"no joint is named as a {wanted}")

    def _chain(self, joint: int) -> list[int]:
        return [joint, *self._chain(self.parents[joint])] if joint >= 0 else []

    def _tip(self, joint: int) -> np.ndarray:
        below = self.positions[:, [j for j in range(len(self.names)) if joint in self._chain(j)]]
        return below[:, np.linalg.norm(below[0] - self.positions[0, joint], axis=-1).argmax()]
