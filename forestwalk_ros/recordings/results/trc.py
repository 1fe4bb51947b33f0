"""One person's joints as the markers of a TRC file, laid out as OpenSim reads it."""

from pathlib import Path
from typing import TextIO

import numpy as np

from ...core.skeleton import Skeleton
from .take import Take, as_word

_AXES = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # OpenSim's: x forward, y up, z right
_LONGEST_FILL = 0.25  # seconds; across a longer gap, a straight line would be made-up motion


def write_trc(file: TextIO, take: Take, skeleton: Skeleton) -> None:
    """Metres and seconds. Markers are NaN while the person is unseen."""
    times, rate = take.frame_times, f"{1 / take.period:.6f}"
    markers = take.at_frames((take.joints @ _AXES.T).reshape(len(take.times), -1))
    after = np.searchsorted(take.times, times).clip(max=len(take.times) - 1)
    earlier, later = take.times[(after - 1).clip(0)], take.times[after]
    is_between = np.minimum(times - earlier, later - times) > take.period / 2
    markers[is_between & (later - earlier > max(_LONGEST_FILL, 2.5 * take.period))] = np.nan
    facts = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": len(times),
        "NumMarkers": len(skeleton.names),
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": take.frames[0] + 1,
        "OrigNumFrames": len(times),
    }
    lines: list[list] = [
        ["PathFileType", 4, "(X/Y/Z)", as_word(Path(file.name).name)],
        list(facts),
        list(facts.values()),
        ["Frame#", "Time", *(f"{as_word(name)}\t\t" for name in skeleton.names)],
        ["", "", *(f"{axis}{n + 1}" for n in range(len(skeleton.names)) for axis in "XYZ")],
        [],
    ]
    file.writelines("\t".join(map(str, line)) + "\n" for line in lines)
    rows = np.column_stack([np.arange(len(times)) + 1, times, markers])
    np.savetxt(file, rows, ["%d", "%.6f", *["%.5f"] * markers.shape[1]], "\t")
