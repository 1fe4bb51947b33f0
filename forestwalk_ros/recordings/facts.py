"""What a recording holds, and what it lacks for running and for training."""

from itertools import islice
from typing import Any

import numpy as np

from ..core.depth import SATURATED, millimetres
from ..core.errors import ForestwalkError
from ..core.rig import Rig
from ..core.skeleton import Skeleton
from ..pipeline import PoseEstimator
from .bags import BagRecording
from .cameras import cameras_of
from .checkup import Checkup
from .clips import Clip
from .labels import LabelledRecording
from .recording import Recording

_CHECKED_FRAMES = 300  # ten seconds, so that a long recording is not read for this alone


def recording_facts(
    recording: Recording, skeleton: Skeleton, rig: Rig | None = None
) -> dict[str, Any]:
    """Plain facts. `missing_for_running` and `missing_for_training` are None if nothing is."""
    facts: dict[str, Any] = {"kind": "clip" if isinstance(recording, Clip) else "images"}
    listing = ""
    if isinstance(recording, BagRecording):
        topics = {name: topic._asdict() for name, topic in sorted(recording.bag.topics.items())}
        facts, listing = {"kind": "bag", "topics": topics}, recording.bag.listing()
    purpose = "running"
    missing: dict[str, str | None] = {"missing_for_running": None, "missing_for_training": None}
    try:
        cameras = cameras_of(recording, rig)
        _depth(cameras.first, facts)
        if len(cameras.recordings) > 1:
            facts["cameras"] = {name: len(one) for name, one in cameras.recordings.items()}
        cameras.place()
        if skeleton.finder == "people":  # the bundled model says nothing about a hand's camera
            faults, estimator = [], PoseEstimator()
            for one in cameras.recordings.values():
                *_, fault = map(Checkup(one, estimator).see, islice(one, _CHECKED_FRAMES))
                faults.append(fault)
            missing = dict.fromkeys(missing, "; ".join(filter(None, faults)) or None)
        purpose = "training"
        _labels(recording, skeleton, facts)
    except ForestwalkError as error:
        text = str(error).removeprefix(str(recording.path)).removesuffix(listing).rstrip(". ")
        text = f"it{text}" if text.startswith(" ") else text.lstrip(": ")
        missing[f"missing_for_{purpose}"] = missing["missing_for_training"] = text
    return facts | missing | {"warnings": recording.warnings}


def _depth(recording: Recording, facts: dict[str, Any]) -> None:
    if isinstance(recording, BagRecording):
        facts["depth_topic"] = recording.depth_topic
        facts["images"] = len(recording)
        facts["info_topic"] = recording.info_topic
    frames = list(islice(recording, 15))
    readings = np.concatenate([millimetres(frame.depth[::4, ::4]).ravel() for frame in frames])
    readings = readings[(readings > 0) & (readings < SATURATED)]
    span = (np.percentile(readings, [1, 99]) / 1000).tolist() if len(readings) else None
    gap = np.median(np.diff([frame.stamp for frame in frames])) if frames[1:] else 0
    camera = frames[0].camera
    names = ("width", "height", "fx", "fy", "cx", "cy", "distortion", "lens_model")
    facts |= {
        "images": len(recording),
        "rate": 1 / float(gap) if gap > 0 else None,
        "frame_id": frames[0].frame_id,
        "camera": {name: getattr(camera, name) for name in names},
        "depth_range": span,
    }


def _labels(recording: Recording, skeleton: Skeleton, facts: dict[str, Any]) -> None:
    labelled = LabelledRecording(recording, skeleton)
    facts |= {"labels": labelled.labels.name, "label_map": labelled.labels.name_map.name}
    is_labelled = np.zeros(len(labelled.skeleton.names), bool)
    for _, poses in labelled:
        is_labelled |= np.isfinite(poses[..., 0]).any(axis=0)
    seen = {name for name, known in zip(labelled.skeleton.names, is_labelled, strict=True) if known}
    facts |= {
        "labelled_images": labelled.check.frames,
        "labels_on_body": labelled.check.rate,
        "unlabelled_joints": [name for name in skeleton.names if name not in seen],
    }
