"""People as TF frames, named as REP 155 asks."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..core.rigid import turned_quaternions
from ..core.skeleton import Skeleton
from ..tracking.clock import Clock
from .cdr import START, Stamped, align, string, uint32
from .skeleton_cloud import ORIENTATION, POSITION
from .transforms import pose_matrix

MAX_NAMES = 64  # a TF listener never forgets a frame, so names are reused
REST_SECONDS = 10  # what a listener's buffer holds by default
_LINKS = {"chest": "torso"}


class BodyNames:
    """Lends each person one of MAX_NAMES names. A name rests before it goes to someone else."""

    def __init__(self) -> None:
        self._holders: list[int] = []
        self._last_used: list[float] = []
        self._clock = Clock()  # so that neither stalled stamps nor a looping bag upset a rest

    def assign(self, ids: Sequence[int], stamp_ns: int) -> dict[int, int]:
        """The number of each person's name. People for whom none is free are left out."""
        now, numbers = self._clock.advance(stamp_ns / 1e9), {}
        for person in sorted(ids, key=lambda who: who not in self._holders):
            number = self._holders.index(person) if person in self._holders else self._free(now)
            if number is not None:
                self._holders[number : number + 1] = [person]
                self._last_used[number : number + 1] = [now]
                numbers[person] = number
        return numbers

    def _free(self, now: float) -> int | None:
        for number, last_used in enumerate(self._last_used):
            if now - last_used > REST_SECONDS:
                return number
        return len(self._holders) if len(self._holders) < MAX_NAMES else None


def link_name(joint: str) -> str:
    """REP 155's name for one of our joints. Any other skeleton's joints keep theirs."""
    side, _, part = joint.partition("_")
    return f"{side[0]}_{part}" if side in ("left", "right") and part else _LINKS.get(joint, joint)


def body_transforms(header: Stamped, skeleton: Skeleton, rows: Mapping[str, np.ndarray]) -> bytes:
    """A TFMessage of a cloud's rows, by body id: `body_<id>` under the header's frame, and each
    joint under that.

    With two hips there is also a `waist_<id>`, which lies on the body as in human_description.
    """
    (links, hips), root = _links(skeleton.names), skeleton.levels[0][0]
    message = bytearray(START + uint32(len(rows) * len(links)))
    for body_id, row in rows.items():
        positions = row[:, POSITION].astype(float)
        origin = (positions[hips[0]] + positions[hips[1]]) / 2 if hips else positions[root]
        poses, joints = np.zeros((len(links), 7), "<f8"), slice(1, len(row) + 1)
        poses[0, :3], poses[0, 3:], poses[-1, 6] = origin, row[root, ORIENTATION], 1
        turn = pose_matrix(poses[0].tolist())[:3, :3]
        poses[joints, :3] = (positions - origin) @ turn
        poses[joints, 3:] = turned_quaternions(row[:, ORIENTATION], turn.T)
        parent, in_body = header.serialised(), Stamped(header[0], f"body_{body_id}").serialised()
        for link, pose in zip(links, poses, strict=True):
            message += parent + string(f"{link}_{body_id}")
            align(message)
            message += pose.tobytes()
            parent = in_body
    return bytes(message)


@lru_cache(maxsize=4)
def _links(joints: tuple[str, ...]) -> tuple[list[str], list[int]]:
    """The names of a body's frames; and its two hips, or none."""
    hips = [j for j, name in enumerate(joints) if name in ("left_hip", "right_hip")]
    hips = hips if len(hips) == 2 else []
    waist = ["waist"] if hips and "waist" not in joints else []
    return ["body", *map(link_name, joints), *waist], hips
