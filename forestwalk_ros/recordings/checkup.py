"""The live node's diagnosis of a camera's set-up, for a recording."""

import re

from ..diagnosis import Diagnosis
from ..pipeline import PoseEstimator
from .frames import Frame
from .recording import Recording


class Checkup:
    """Diagnoses a few of the frames that it is shown: all the recording's, or `count`."""

    def __init__(self, recording: Recording, estimator: PoseEstimator, count: int = 0) -> None:
        self._recording, self._diagnosis = recording, Diagnosis(estimator)
        # Each second, or often in a short recording.
        self._stride = min((count or len(recording)) // 8 + 1, 30)
        self._count, self._fault = 0, ""

    def see(self, frame: Frame) -> str:
        """Take the next frame, and give the likely cause of any fault so far with its cure."""
        count, self._count = self._count, self._count + 1
        # A dropout says nothing new: if all frames are blank, the first has shown it.
        if count % self._stride or (count and not (frame.depth > 0).any()):
            return self._fault
        scale, is_cropped = self._recording.depth_scale, self._recording.is_cropped
        fault = self._diagnosis.check(
            frame.depth, frame.camera, up=frame.up, depth_scale=scale, is_cropped=is_cropped
        )
        names = re.findall(r"depth_scale|roll|fixed_frame|m.._depth", fault)
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in names)
        self._fault = f"{fault} (see {flags})" if flags else fault
        if fault and (where := self._recording.where.strip()):
            self._fault = f"{where} {self._fault}"
        return self._fault
