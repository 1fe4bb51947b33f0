"""A recording together with its labels."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...core.errors import RecordingError
from ...core.skeleton import BODY, Skeleton
from ..frames import Frame
from ..recording import Recording
from .check import LabelCheck
from .sides import bends_knees_backwards, faces_away
from .sources import find_labels
from .timeline import MAX_GAP_NS


class LabelledRecording:
    """Yields each frame with its labelled people (P, J, 3): metres, optical frame, NaN if unknown.

    The rows are those of `self.skeleton`, which for a part of the body is the whole body: the
    other labels still help to check, and to tell whose pixels are whose. After the last frame,
    labels that miss the depth raise a RecordingError.
    """

    def __init__(self, recording: Recording, skeleton: Skeleton) -> None:
        self.recording = recording
        is_part = set(skeleton.names) <= set(BODY.names) and skeleton.finder == BODY.finder
        self.skeleton = BODY if is_part else skeleton
        self.labels = find_labels(recording, self.skeleton, skeleton.names)
        self.check = LabelCheck(self.skeleton, recording.options)

    def __iter__(self) -> Iterator[tuple[Frame, np.ndarray]]:
        self.check = LabelCheck(self.skeleton, self.recording.options)
        rows = self.skeleton.mirrored if self._sides_are_swapped() else slice(None)
        stamps = []
        for frame, poses in self._poses():
            stamps.append(frame.stamp_ns)
            poses = poses[:, rows]
            if len(poses):
                self.check.add(frame, poses)
            yield frame, poses
        self._report(stamps)

    def _poses(self) -> Iterator[tuple[Frame, np.ndarray]]:
        for frame, people in self.labels.frames():
            poses = [joints for joints in people.values() if not np.isnan(joints).all()]
            yield frame, np.array(poses).reshape(-1, len(self.skeleton.names), 3)

    def _sides_are_swapped(self) -> bool:
        if not self.labels.name_map.sides_may_be_swapped or self.skeleton.mirrored is None:
            return False
        labelled = ((frame.camera.up, poses) for frame, poses in self._poses() if len(poses))
        if not (first := list(islice(labelled, 300))):
            return False
        poses = np.concatenate([poses for _, poses in first])
        swapped = bends_knees_backwards(poses, self.skeleton)
        swapped = faces_away(poses, self.skeleton, first[0][0]) if swapped is None else swapped
        if swapped:
            self.recording.warn("the labels' left is the person's right, so the sides are swapped")
        return swapped

    def _report(self, stamps: list[int]) -> None:
        labels, recording = self.labels, self.recording
        where = f"{recording.path}: the labels ({labels.name})"
        if labels.is_timed and 2 * len(set(stamps)) < len(stamps):  # a driver may send each twice
            raise RecordingError(
                f"{where} cannot be matched by time, since the images' stamps do not advance. "
                "Mend the driver's stamps, or give the labels in a CSV file with a frame column"
            )
        if labels.placeholders:
            example = ", ".join(f"{value:g}" for value in next(iter(labels.placeholders.values())))
            recording.warn(
                f"labels such as ({example}) are placeholders for a lost joint, and count as "
                f"unlabelled: some of {', '.join(labels.placeholders)}"
            )
        if not self.check.frames:
            raise RecordingError(f"{where} {self._why_none(stamps[0])}")
        if labels.fault:
            recording.warn(f"some labels are left out: {labels.fault}")
        if not recording.options.label_check:
            return
        if fault := self.check.fault():
            raise RecordingError(
                f"{where} miss the body: {fault}. To use them as they are, pass --no-label-check"
            )
        if doubt := self.check.doubt():
            recording.warn(doubt)

    def _why_none(self, first_stamp_ns: int) -> str:
        if self.labels.fault:
            return (
                f"cannot be moved into the camera's frame: {self.labels.fault}. "
                "Record /tf and /tf_static too, or see --label-frame"
            )
        if self.labels.first_stamp_ns is None:
            return "hold nobody"
        first, image = self.labels.first_stamp_ns / 1e9, first_stamp_ns / 1e9
        return (
            f"match no image in time. They start at {first:.3f} s and the images at {image:.3f} s: "
            f"if their clock has an offset, try --label-offset {image - first:.3f}. Labels that "
            f"are not stamped like their images must be under {MAX_GAP_NS / 1e9:g} s apart"
        )
