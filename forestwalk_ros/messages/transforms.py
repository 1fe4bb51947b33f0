"""A small TF buffer in numpy, fed from `/tf` and `/tf_static` or from a bag."""

import math
import struct
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.errors import ForestwalkError
from ..core.rigid import inverse

MAX_FRAMES = 1024  # past it, the frame that has been silent longest is forgotten
MAX_SAMPLES = 4096  # per frame

Pose = tuple[float, ...]  # x, y, z, then a quaternion x, y, z, w
# By the byte that says little-endian: a length, a stamp with a string's length, and a pose.
_CDR = [[struct.Struct(order + part) for part in ("I", "iII", "7d")] for order in "><"]


class TransformError(ForestwalkError):
    """No transform is known between two frames at the time asked for."""


def stamp_nanoseconds(stamp: Any) -> int:
    """A header's stamp as one integer."""
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def frame_name(frame_id: str) -> str:
    """A frame's name without the leading slash that ROS 1 allows."""
    return frame_id.lstrip("/")


@dataclass
class _Link:
    """The poses of one frame in its parent, in order of time."""

    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)


class TransformBuffer:
    """The last `keep` seconds of every frame. Look-ups interpolate, and never wait.

    A look-up may lie up to `reach` seconds past a frame's samples, and then continues their motion.
    """

    def __init__(self, keep: float = 10.0, reach: float = 0.1) -> None:
        self._keep, self._reach = keep * 1e9, reach * 1e9
        self._links: dict[str, _Link] = {}
        self._rigid: dict[tuple[str, str], np.ndarray] = {}  # look-ups through static links alone

    @property
    def frames(self) -> set[str]:
        """Every frame heard of, parents included."""
        return set(self._links) | {link.parent for link in self._links.values()}

    def add(self, message: Any, static: bool = False) -> None:
        """Take in a TFMessage, leaving out what tf2 would discard."""
        for stamped in message.transforms:
            t, q, header = stamped.transform.translation, stamped.transform.rotation, stamped.header
            pose, stamp = (t.x, t.y, t.z, q.x, q.y, q.z, q.w), stamp_nanoseconds(header.stamp)
            self._insert(header.frame_id, stamped.child_frame_id, stamp, pose, static)

    def add_serialised(self, raw: bytes, static: bool = False, until_ns: float = math.inf) -> None:
        """The same for its bytes, less what is cut off or stamped after `until_ns`.

        A robot sends thousands of transforms a second, and rclpy would make six objects of each.
        """
        (length, header, numbers), at = _CDR[raw[1] & 1], 8
        try:
            for _ in range(length.unpack_from(raw, 4)[0]):
                seconds, nanoseconds, size = header.unpack_from(raw, at)
                parent, at = _name(raw, at + 12, size), at + 12 + size + -size % 4
                (size,) = length.unpack_from(raw, at)
                child, at = _name(raw, at + 4, size), at + 4 + size
                at += (4 - at) % 8  # as `cdr.align`
                if (stamp := seconds * 1_000_000_000 + nanoseconds) <= until_ns:
                    self._insert(parent, child, stamp, numbers.unpack_from(raw, at), static)
                at += numbers.size
        except struct.error:  # DDS drops such a message too, unless it is asked for the bytes
            pass

    def clear(self) -> None:
        """Forget what changes with time. Static transforms stay: nobody sends them again."""
        self._links = {child: link for child, link in self._links.items() if link.static}

    def lookup(
        self, target: str, source: str, stamp_ns: int, source_stamp_ns: int | None = None
    ) -> np.ndarray:
        """The 4×4 transform that takes points from `source` to `target` at that time.

        `source_stamp_ns` is that time on the clock of whoever publishes the source's branch.
        """
        source_stamp_ns = stamp_ns if source_stamp_ns is None else source_stamp_ns
        target, source = frame_name(target), frame_name(source)
        if (known := self._rigid.get((target, source))) is not None:
            return known.copy()
        up_from_target, up_from_source = self.ancestry(target), self.ancestry(source)
        common = next((frame for frame in up_from_source if frame in up_from_target), None)
        if common is None:
            unknown = [frame for frame in (source, target) if frame not in self.frames]
            reason = f"TF has no frame {unknown[0]!r}" if unknown else "TF does not connect them"
            raise TransformError(f"no transform from {source!r} to {target!r}: {reason}")
        up, down = (chain[: chain.index(common)] for chain in (up_from_source, up_from_target))
        result = np.eye(4)
        try:
            for frame in up:
                result = pose_matrix(self._pose(frame, source_stamp_ns)) @ result
            for frame in reversed(down):
                result = inverse(pose_matrix(self._pose(frame, stamp_ns))) @ result
        except TransformError as error:
            raise TransformError(f"no transform from {source!r} to {target!r}: {error}") from error
        if (up or down) and all(self._links[frame].static for frame in up + down):
            self._rigid[target, source] = result.copy()
        return result

    def stamps_around(self, frame: str, stamp_ns: int) -> list[int]:
        """The nearest sample on each side of a time, of the frame or of what it is fixed to."""
        for ancestor in self.ancestry(frame)[:-1]:
            if not (link := self._links[ancestor]).static:
                at = bisect_left(link.stamps, stamp_ns)
                return link.stamps[max(at - 1, 0) : at + 1]
        return []

    def _insert(self, parent: str, child: str, stamp: int, pose: Pose, static: bool) -> None:
        parent, child, (x, y, z, w) = frame_name(parent), frame_name(child), pose[3:]
        is_unit = abs(x * x + y * y + z * z + w * w - 1) < 0.01
        if not (parent and child and parent != child and is_unit and math.isfinite(sum(pose))):
            return
        link = self._links.pop(child, None)
        if (
            link is None
            or static
            or (link.parent, link.static) != (parent, static)
            or stamp < link.stamps[-1] - self._keep  # the clock jumped back
        ):
            link, self._rigid = _Link(parent, static), {}
        self._links[child] = link
        at = bisect_left(link.stamps, stamp)
        end = at + (link.stamps[at : at + 1] == [stamp])
        link.stamps[at:end], link.poses[at:end] = [stamp], [pose]
        # One sample older than `keep` stays, so that a slow frame can still be interpolated.
        old = bisect_left(link.stamps, link.stamps[-1] - self._keep) - 1
        old = max(old, len(link.stamps) - MAX_SAMPLES, 0)
        del link.stamps[:old], link.poses[:old]
        if len(self._links) > MAX_FRAMES:
            del self._links[min(self._links, key=lambda frame: self._links[frame].static)]

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to its root."""
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _pose(self, frame: str, stamp: int) -> Pose:
        link = self._links[frame]
        stamps, poses = link.stamps, link.poses
        at = bisect_left(stamps, stamp)
        if stamps[at : at + 1] == [stamp]:
            return poses[at]
        if link.static or stamp == 0:  # to tf2, a zero stamp means the newest
            return poses[-1]
        if not stamps[0] - self._reach <= stamp <= stamps[-1] + self._reach:
            side = "older" if at else "newer"
            distance = (stamp - stamps[-1] if at else stamps[0] - stamp) / 1e9
            raise TransformError(f"TF of {frame!r} is {distance:.3f} s {side} than the image")
        if len(stamps) == 1:
            return poses[0]
        after = min(max(at, 1), len(stamps) - 1)
        gap = stamps[after] - stamps[after - 1]
        # Far past two close samples, their noise would outgrow their motion.
        share = min(max((stamp - stamps[after - 1]) / gap, -4), 5)
        return _between(poses[after - 1], poses[after], share)


def _name(raw: bytes, start: int, size: int) -> str:
    return raw[start : start + size - 1].decode(errors="replace")  # less the closing 0


def _between(first: Pose, second: Pose, share: float) -> Pose:
    """Linear in position, slerp in rotation. With `pose_matrix`, a tenth of the time of scipy's."""
    cosine = sum(a * b for a, b in zip(first[3:], second[3:], strict=True))
    angle = math.acos(min(abs(cosine), 1.0))
    early, late = 1 - share, share
    if angle > 1e-6:
        early, late = math.sin(early * angle), math.sin(late * angle)
    late *= math.copysign(1, cosine)  # q and -q are one rotation: take the short way
    return (
        *(a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True)),
        *(early * a + late * b for a, b in zip(first[3:], second[3:], strict=True)),
    )


def pose_matrix(pose: Pose) -> np.ndarray:
    """The 4×4 transform of a position and a quaternion of any length."""
    tx, ty, tz, x, y, z, w = pose
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
