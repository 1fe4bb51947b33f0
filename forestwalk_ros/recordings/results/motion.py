"""Results as motion capture: a file for each person, at an even rate, upright on the floor."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...core.errors import OutputError
from ...core.files import atomic_output, check_output
from ...core.rigid import moved_plane, moved_points, turned_quaternions
from ...core.skeleton import Skeleton
from ..tracked import Seen, Timeline
from .bvh import write_bvh
from .take import Take
from .trc import write_trc

_WRITERS = {".bvh": write_bvh, ".trc": write_trc}
_USUAL_PERIOD, _SHORTEST_PERIOD = 1 / 30, 0.004  # seconds; no depth camera is faster
_LONGEST_PAUSE = 60.0  # seconds; one wild stamp must not fill the disk with frames
_UPRIGHT = math.cos(math.radians(5))  # a frame this level is taken as it is
_NO_MOVE = np.eye(4)


class NobodyError(OutputError):
    """A recording has no motion to write."""


def write_motion(
    path: Path, steps: Iterable[Seen], skeleton: Skeleton, overwrite: bool
) -> list[Path]:
    """`path` gets the person who is seen most, and files beside it the others. Returns those."""
    earlier, suffix = _companions(path), path.suffix.lower()
    for one in (path, *earlier):
        check_output(one, overwrite)
    takes = _takes(steps, skeleton)
    names = [path]
    for take in takes[1:]:  # a BVH file cannot say when it starts
        start = f".frame{take.frames[0]}" * (suffix == ".bvh")
        names.append(path.with_name(f"{path.stem}.id{take.id}{start}{path.suffix}"))
    if suffix == ".bvh":
        takes[0] = takes[0]._replace(frames=range(takes[0].frames.stop))
    with ExitStack() as drafts:
        for name, take in zip(names, takes, strict=True):
            draft = drafts.enter_context(atomic_output(name, overwrite))
            with draft.open("w", encoding="utf-8", newline="") as file:
                _WRITERS[suffix](file, take, skeleton)
    for stale in set(earlier) - set(names):
        stale.unlink()
    return names[1:]


def _companions(path: Path) -> list[Path]:
    """The files of other people that an earlier run left."""
    name = re.compile(rf"{re.escape(path.stem)}\.id\d+(\.frame\d+)?{re.escape(path.suffix)}")
    return [one for one in path.parent.glob("*") if name.fullmatch(one.name) and one.is_file()]


def _takes(steps: Iterable[Seen], skeleton: Skeleton) -> list[Take]:
    """Everyone's, the fullest first."""
    timeline, times, ups, floors = Timeline(_LONGEST_PAUSE), array("d"), array("d"), array("d")
    samples: dict[int, tuple[array, ...]] = defaultdict(lambda: tuple(array("d") for _ in range(3)))
    for step in steps:
        frame = step.frame
        matrix = frame.target[1] if frame.target else frame.camera_pose
        times.append(timeline.advance(frame.stamp))
        if step.people and frame.up is not None:
            ups.extend(matrix[:3, :3] @ frame.up)  # type: ignore[index]
        if step.people and step.floor is not None:
            floors.extend(step.floor if matrix is None else moved_plane(step.floor, matrix))
        for person in step.people:
            joints, turns = person.joints, person.orientations
            if matrix is not None:
                joints, turns = (
                    moved_points(joints, matrix),
                    turned_quaternions(turns, matrix[:3, :3]),
                )
            for values, more in zip(samples[person.id], (times[-1], joints, turns), strict=True):
                values.frombytes(np.asarray(more, np.float64).tobytes())
    if not samples:
        raise NobodyError("nobody was found, so there is no motion to write")
    period, count = _period(np.diff(times)), len(skeleton.joints)
    takes = [
        Take.of(
            who,
            period,
            np.frombuffer(at),
            *(np.frombuffer(v).reshape(len(at), count, -1) for v in pose),
        )
        for who, (at, *pose) in samples.items()
    ]
    floor = np.median(np.reshape(floors, (-1, 4)), axis=0) if floors else None
    up = (_NO_MOVE if matrix is None else matrix)[:3, :3] @ frame.camera.up
    up = np.median(np.reshape(ups, (-1, 3)), axis=0) if ups else up if floor is None else floor[:3]
    if matrix is None or up[2] < _UPRIGHT * np.linalg.norm(up):
        level = _level(up, floor, takes)
        for number, take in enumerate(takes):
            takes[number] = take.moved(level)
    return sorted(takes, key=lambda take: -len(take.times))


def _period(gaps: np.ndarray) -> float:
    """The camera's own, whatever its jitter and its dropped frames."""
    if not len(gaps):
        return _USUAL_PERIOD
    usual = gaps[gaps < 1.5 * max(np.median(gaps), _SHORTEST_PERIOD)]
    rough = max(usual.mean(), _SHORTEST_PERIOD)
    return float(gaps.sum() / max(round(gaps.sum() / rough), 1))


def _level(up: np.ndarray, floor: np.ndarray | None, takes: list[Take]) -> np.ndarray:
    """The 4×4 into a frame on the floor beneath the origin, with z up.

    People who face an optical frame's camera look along the new x.
    """
    z, (right, _, ahead) = up / np.linalg.norm(up), np.eye(3)
    # An image's right is level also under the ceiling, unless the camera lies on its side.
    x = np.cross(right, z) if abs(z[0]) < 0.7 else (ahead @ z) * z - ahead
    x /= np.linalg.norm(x)
    matrix = np.eye(4)
    matrix[:3, :3] = x, np.cross(z, x), z
    if floor is None:  # people stand on it, and some joints are wild
        lowest = np.concatenate([(take.joints @ z).min(axis=1) for take in takes])
        matrix[2, 3] = -np.percentile(lowest, 10)
    else:
        matrix[2, 3] = floor[3]
    return matrix
