"""The people in a recording: tracked in each camera, fused across cameras, perhaps smoothed."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.errors import SettingError
from ..core.person import Person
from ..core.progress import Progress, silent
from ..core.rigid import moved_plane
from ..pipeline import PoseEstimator
from ..tracking.clock import Clock
from ..tracking.fusion import Fusion, View
from .cameras import Cameras
from .frames import Frame

Image = tuple[str, Frame]  # with its camera's name
_STEP_NS = 30_000_000  # images that are this far apart are of two moments, even at 30 Hz
_FEW_MOMENTS = 5  # when all clocks start again, the cameras follow one by one


class Seen(NamedTuple):
    """One image of one camera, with the people and the floor in its optical frame."""

    camera: str
    frame: Frame
    people: list[Person]
    floor: np.ndarray | None  # (4): n and d, so that n·p + d is a point's height in metres
    others: Sequence[Image] = ()  # of the same moment, which are not yielded themselves


class Timeline:
    """Seconds from a recording's start. They always advance, and by at most `longest_pause`."""

    def __init__(self, longest_pause: float = math.inf) -> None:
        self._clock: Clock | None = None
        self._now, self._longest_pause = 0.0, longest_pause

    def advance(self, stamp: float) -> float:
        """The time of the next frame."""
        if self._clock and not self._clock.goes_back(stamp):
            before = self._clock.now
            self._now += min(self._clock.advance(stamp) - before, self._longest_pause)
        else:
            self._now += bool(self._clock)  # a second between two videos
            self._clock = Clock()
            self._clock.advance(stamp)
        return self._now


def track_cameras(
    cameras: Cameras, estimator: PoseEstimator, *, progress: Progress = silent
) -> Iterator[Seen]:
    """Every image with the people whom its own camera tracks. The cameras need no poses."""
    pipelines = {name: estimator.pipeline.for_video() for name in cameras.recordings}
    for name, frame in _counted(cameras, "tracking", progress):
        result = pipelines[name].process(frame.for_pipeline())
        yield Seen(name, frame, result.people, result.floor)


def track_recording(
    cameras: Cameras,
    estimator: PoseEstimator,
    *,
    smooth: bool = False,
    each_image: bool = True,
    with_evidence: bool = False,
    on_fault: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> Iterator[Seen]:
    """Every image with everyone at its time, whom any camera sees. Call `cameras.place` first.

    Without `each_image`, only the last image of each moment is yielded. With `smooth`, the
    recording is read twice and all its people are in memory; they keep the evidence that masks
    need only `with_evidence`, which tracks twice. `on_fault` hears of a camera that disagrees.
    """
    is_fused = len(cameras.recordings) > 1
    steps = track_cameras(cameras, estimator, progress=progress)
    if is_fused:
        steps = _fused(_moments(steps, each_image), estimator, on_fault or cameras.first.warn)
    if not smooth:
        return steps
    if with_evidence and not is_fused:
        again = track_cameras(cameras, estimator, progress=lambda _, *at: progress("writing", *at))
    else:
        bare = (Seen(*image, [], None) for image in _counted(cameras, "writing", progress))
        again = map(_last_of, _moments(bare, each_image or not is_fused))
    return _smoothed(steps, again, estimator)


def _counted(cameras: Cameras, stage: str, progress: Progress) -> Iterator[Image]:
    total = len(cameras)
    for image in cameras:
        yield image
        progress(stage, cameras.images_read, total)


def _moments(steps: Iterable[Seen], each_image: bool) -> Iterator[list[Seen]]:
    """Images that are fused at once: close in time, and at most one of each camera."""
    if each_image:
        yield from ([step] for step in steps)
        return
    moment: list[Seen] = []
    for step in steps:
        is_later = moment and abs(step.frame.stamp_ns - moment[0].frame.stamp_ns) >= _STEP_NS
        if is_later or any(one.camera == step.camera for one in moment):
            yield moment
            moment = []
        moment.append(step)
    if moment:
        yield moment


def _last_of(moment: list[Seen]) -> Seen:
    return moment[-1]._replace(others=[(one.camera, one.frame) for one in moment[:-1]])


def _fused(
    moments: Iterable[list[Seen]], estimator: PoseEstimator, on_fault: Callable[[str], None]
) -> Iterator[Seen]:
    fusion = Fusion(estimator.skeleton, estimator.pipeline.id_memory)
    strays: Counter[str] = Counter()
    for moment in moments:
        for name, frame, people, *_ in moment:
            if frame.camera_pose is None:
                raise SettingError("cameras are fused by their poses: call their place() first")
            fusion.observe(name, View.of(people), frame.camera_pose, frame.stamp)
            pose = frame.camera_pose
        strays.update(fusion.out_of_step())
        to_optical = np.linalg.inv(pose)
        people = [person.moved(to_optical) for person in fusion.people()]
        floor = None if fusion.floor is None else moved_plane(fusion.floor, to_optical)
        yield _last_of(moment)._replace(people=people, floor=floor)
    if moved := fusion.misplaced():
        on_fault(
            f"the pose of {' or '.join(moved)} is probably wrong, since the cameras see the "
            "same people in different places: run forestwalk calibrate (see --cameras)"
        )
    for name, count in strays.items():
        if count > _FEW_MOMENTS:
            on_fault(f"{name} was left out {count} times, as the cameras' clocks had leapt apart")


def _smoothed(
    steps: Iterable[Seen], again: Iterable[Seen], estimator: PoseEstimator
) -> Iterator[Seen]:
    """`again` has the same frames as `steps`, and perhaps the same people with their evidence."""
    from ..tracking.smoothing import smooth_people  # its scipy would slow every start

    timeline, times, crowds, floors = Timeline(), [], [], []
    for _, frame, people, floor, _ in steps:
        bare = [replace(person, evidence=None) for person in people]
        pose = frame.camera_pose
        crowds.append(bare if pose is None else [person.moved(pose) for person in bare])
        times.append(timeline.advance(frame.stamp))
        floors.append(floor)
    crowds = smooth_people(times, crowds, estimator.skeleton)
    for step, people, floor in zip(again, crowds, floors, strict=True):
        if people and step.frame.camera_pose is not None:
            to_optical = np.linalg.inv(step.frame.camera_pose)
            people = [person.moved(to_optical) for person in people]
        if evidence := {person.id: person.evidence for person in step.people}:
            people = [replace(person, evidence=evidence[person.id]) for person in people]
        yield step._replace(people=people, floor=floor)
