"""The parameters of `pose_node`, and the estimator that they describe."""

import os
from types import SimpleNamespace

from ..detection.search import MAX_BODIES
from ..forest.walk_forests import MAX_TREES
from ..messages.camera_info import TRANSPORTS
from ..modelfile.model import Model
from ..pipeline import PoseEstimator
from ..pose.settings import MAX_STEPS, MAX_VOTES, METHODS, PRESETS
from ..tracking.tracker import Tracker
from .parameters import Spec

Settings = SimpleNamespace  # the parameters' values, as attributes

_ESTIMATOR = (
    Spec("model", "", "Path of a model file. Empty: the bundled model."),
    Spec(
        "preset",
        "auto",
        "A ready-made choice of speed against accuracy.",
        choices=("auto", *PRESETS),
    ),
    Spec("method", "auto", "How joints are found. auto: the preset's.", choices=("auto", *METHODS)),
    Spec("trees", 0, "Trees per joint, up to the model's. 0: all.", (0, MAX_TREES)),
    Spec("steps", 0, "Steps or jumps per joint. 0: the method's default.", (0, MAX_STEPS)),
    Spec("step_size", 0.0, "Length of a step, in metres. 0: the method's default.", (0, 1)),
    Spec("votes", 0, "The most votes gathered per joint. 0: the default.", (0, MAX_VOTES)),
    Spec(
        "refine",
        "auto",
        "Refine the whole pose after the method. auto: the preset's.",
        choices=("auto", "true", "false"),
    ),
    Spec("seed", 0, "Seed of the random methods.", (0, 2**31 - 1)),
    Spec("min_depth", 0.0, "Nearer pixels are ignored, in metres.", (0, 60)),
    Spec("max_depth", 0.0, "Farther pixels are ignored, in metres. 0: no limit.", (0, 60)),
    Spec("max_people", 0, "The most people reported, nearest first. 0: all.", (0, MAX_BODIES)),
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


def build_estimator(settings: Settings, model: Model | None = None) -> PoseEstimator:
    """An estimator with its kernels ready. `model` saves loading `settings.model` again."""
    given = {name: getattr(settings, name) for name in ESTIMATOR_PARAMETERS - {"model"}}
    options = {name: value for name, value in given.items() if value not in ("auto", 0)}
    if "refine" in options:
        options["refine"] = options["refine"] == "true"
    estimator = PoseEstimator(model or os.path.expanduser(settings.model) or None, **options)
    Tracker(estimator).warm_up()
    return estimator
