"""The parameters of `pose_node`, and the estimator that they describe."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from types import SimpleNamespace

from ..core.settings import declared, setting
from ..messages.topic_names import TRANSPORTS
from ..modelfile.model import Model
from ..pipeline import PoseEstimator
from ..pose.settings import IgnoredSettingError, Options
from ..recordings.frames import SourceOptions
from ..tracking.primary import PrimaryOptions
from .parameters import Spec

Settings = SimpleNamespace  # the values of all PARAMETERS, as attributes
_QOS = ("auto", "reliable", "best_effort")


@dataclass(frozen=True)
class OutputOptions(PrimaryOptions):
    """The settings of a node's `Publishers`."""

    publish_tf: bool = setting(False, "publish each person's joints on /tf, with REP 155's names")
    publish_hri: bool = setting(False, "publish ROS4HRI's topics under /humans/bodies, and /tf")


@dataclass(frozen=True)
class NodeOptions:
    """The settings that only the live node has."""

    model: str | None = setting(None, "a model file, in place of the bundled one")
    image_transport: str = setting("raw", "the depth's transport", choices=("raw", *TRANSPORTS))
    reliability: str = setting("auto", "the depth's QoS; auto is its publisher's", choices=_QOS)
    max_rate: float | None = setting(None, "the most frames processed per second", "HZ", 0, 1000)
    target_frame: str | None = setting(None, "the outputs' TF frame, in place of the camera's")
    fixed_frame: str | None = setting(None, "a TF frame at rest with z up, for a moving camera")
    use_mask: bool = setting(False, "take the people from the topic people_mask")
    autostart: bool = setting(True, "configure and activate at the start")


_OF_THE_CAMERA = ("depth_scale", "roll", "radial", "optical_frame")  # as for a recording
PARAMETERS = tuple(
    Spec.of(one, read_only=one.name in ("image_transport", "autostart"))
    for group in (Options, SourceOptions, OutputOptions, NodeOptions)
    for one in declared(group)
    if group is not SourceOptions or one.name in _OF_THE_CAMERA
)
ESTIMATOR_PARAMETERS = frozenset(["model", *(one.name for one in declared(Options))])


def build_estimator(
    settings: Settings, model: Model | None = None, changed: Collection[str] = ESTIMATOR_PARAMETERS
) -> PoseEstimator:
    """An estimator with its kernels ready. `model` saves loading `settings.model` again.

    A parameter that the method ignores is refused if it is among those `changed`. Otherwise it is
    left from an earlier method, and waits for one that reads it.
    """
    given = {name: getattr(settings, name) for name in ESTIMATOR_PARAMETERS - {"model"}}
    options = {name: value for name, value in given.items() if value not in ("auto", 0)}
    if "refine" in options:
        options["refine"] = options["refine"] == "true"
    try:
        estimator = PoseEstimator(model or os.path.expanduser(settings.model) or None, **options)
    except IgnoredSettingError as error:
        if error.name in changed:
            raise
        return build_estimator(Settings(**vars(settings) | {error.name: 0}), model, changed)
    estimator.pipeline.for_video().warm_up(extras=settings.use_mask)
    return estimator
