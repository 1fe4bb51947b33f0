"""The parameters of `pose_node`, and the estimator that they describe."""

import os
import sys
from collections.abc import Collection
from types import SimpleNamespace

from ..core.settings import Setting, declared
from ..messages.camera_info import TRANSPORTS
from ..modelfile.model import Model
from ..pipeline import PoseEstimator, Tracker
from ..pose.settings import IgnoredSettingError, Options
from .parameters import Spec

Settings = SimpleNamespace  # the parameters' values, as attributes


def _spec(setting: Setting) -> Spec:
    """A parameter cannot be None, so `auto` or 0 stands for that."""
    unit = ", in metres" * (setting.metavar == "METRES")
    text = f"{setting.help[0].upper()}{setting.help[1:]}{unit}."
    if setting.range:
        limits = 0, min(setting.range[1], sys.float_info.max)
        return Spec(setting.name, setting.kind(), f"{text} 0: the default.", limits)
    choices = "auto", *(setting.choices or ("true", "false"))
    return Spec(setting.name, "auto", f"{text} auto: the default.", choices=choices)


_ESTIMATOR = (
    Spec("model", "", "Path of a model file. Empty: the bundled model."),
    *map(_spec, declared(Options)),
)
PARAMETERS = (
    *_ESTIMATOR,
    Spec(
        "image_transport",
        "raw",
        "Read the depth topic through this transport.",
        choices=("raw", *TRANSPORTS),
        read_only=True,
    ),
    Spec(
        "reliability",
        "auto",
        "QoS of the depth subscription. auto: the publisher's.",
        choices=("auto", "reliable", "best_effort"),
    ),
    Spec(
        "depth_scale", 0.0, "Metres per depth unit. 0: 0.001 for integers, 1 for floats.", (0, 10)
    ),
    Spec("max_rate", 0.0, "The most frames processed per second. 0: no limit.", (0, 1000)),
    Spec("roll", 0.0, "The camera's roll in degrees, clockwise seen from behind.", (-360, 360)),
    Spec("radial", False, "The pixels hold the distance along their ray, not along the axis."),
    Spec("optical_frame", "", "Replaces the images' frame_id, where that is not an optical frame."),
    Spec("target_frame", "", "TF frame of the outputs. Empty: the camera's."),
    Spec("fixed_frame", "", "A TF frame at rest with z up, such as odom, for a moving camera."),
    Spec("use_mask", False, "Take the people from the people_mask topic instead of finding them."),
    Spec("publish_tf", False, "Publish each person's joints on /tf, with REP 155's names."),
    Spec("autostart", True, "Configure and activate at start.", read_only=True),
)
ESTIMATOR_PARAMETERS = frozenset(spec.name for spec in _ESTIMATOR)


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
    Tracker(estimator).warm_up()
    return estimator
