"""People as TF frames, named as REP 155 asks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.skeleton import Skeleton
from ..tracking.clock import Clock
from .classes import Classes
from .skeleton_cloud import ORIENTATION, POSITION

MAX_NAMES = 64  # a TF listener never forgets a frame, so names are reused
REST_SECONDS = 10  # what a listener's buffer holds by default
_LINKS = {"chest": "torso"}


class BodyNames:
    """Lends each person one of MAX_NAMES names. A name rests before it goes to someone else."""

    def __init__(self) -> None:
        self._holders: list[int] = []
        self._last_used: list[float] = []
        self._clock: Clock | None = None  # which moves on while the stamps stand still
        self._elapsed = 0.0  # forwards only, so a looping bag cuts no rest short

    def assign(self, ids: Sequence[int], stamp_ns: int) -> dict[int, int]:
        """The number of each person's name. People for whom none is free are left out."""
        stamp = stamp_ns / 1e9
        if self._clock is None or self._clock.goes_back(stamp):
            self._clock = Clock()
            self._clock.advance(stamp)
        else:
            before = self._clock.now
            self._elapsed += self._clock.advance(stamp) - before
        numbers = {}
        for person in sorted(ids, key=lambda who: who not in self._holders):
            number = self._holders.index(person) if person in self._holders else self._free()
            if number is not None:
                self._holders[number : number + 1] = [person]
                self._last_used[number : number + 1] = [self._elapsed]
                numbers[person] = number
        return numbers

    def _free(self) -> int | None:
        for number, last_used in enumerate(self._last_used):
            if self._elapsed - last_used > REST_SECONDS:
                return number
        return len(self._holders) if len(self._holders) < MAX_NAMES else None


def link_name(joint: str) -> str:
    """REP 155's name for one of our joints. Any other skeleton's joints keep theirs."""
    side, _, part = joint.partition("_")
    return f"{side[0]}_{part}" if side in ("left", "right") and part else _LINKS.get(joint, joint)


def body_transforms(
    classes: Classes, skeleton: Skeleton, header: Any, body_id: str, row: np.ndarray
) -> list[Any]:
    """`body_<id>` under the header's frame, and each joint under that, from a cloud's row.

    With two hips there is also a `waist_<id>`, which lies on the body as in human_description.
    """
    from scipy.spatial.transform import Rotation  # slow to import, and most users never need it

    positions, turns = row[:, POSITION].astype(float), Rotation.from_quat(row[:, ORIENTATION])
    root = skeleton.levels[0][0]
    hips = [j for j, name in enumerate(skeleton.names) if name in ("left_hip", "right_hip")]
    origin = positions[hips].mean(axis=0) if len(hips) == 2 else positions[root]
    to_body = turns[root].inv()

    def transform(parent: Any, link: str, position: list[float], turn: list[float]) -> Any:
        (x, y, z), (qx, qy, qz, qw) = position, turn
        shift, rotation = classes.Vector3(x=x, y=y, z=z), classes.Quaternion(x=qx, y=qy, z=qz, w=qw)
        move, child = classes.Transform(translation=shift, rotation=rotation), f"{link}_{body_id}"
        return classes.TransformStamped(header=parent, child_frame_id=child, transform=move)

    body = transform(header, "body", origin.tolist(), turns[root].as_quat().tolist())
    in_body = classes.Header(stamp=header.stamp, frame_id=body.child_frame_id)
    places, rotations = to_body.apply(positions - origin), (to_body * turns).as_quat()
    joints = zip(map(link_name, skeleton.names), places.tolist(), rotations.tolist(), strict=True)
    frames = [body, *(transform(in_body, *joint) for joint in joints)]
    if len(hips) == 2 and "waist" not in skeleton.names:
        frames.append(transform(in_body, "waist", [0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]))
    return frames
