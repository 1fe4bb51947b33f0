# ruff: noqa: SIM905  (lists of words read better as text)
"""The fields of the messages that `rosbags` lacks, which a bag has to spell out.

They are those of vision_msgs' ROS 2 branch and of hri_msgs 2.0.0.
"""

_HEADER = "std_msgs/Header header"
# OpenPose's COCO order, as Skeleton2D has it.
KEYPOINTS = (
    "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist "
    "right_hip right_knee right_ankle left_hip left_knee left_ankle "
    "left_eye right_eye left_ear right_ear"
).split()
_POSTURES = "other standing sitting crouching laying".split()
HRI_GESTURES = (
    "other hands_on_face arms_crossed left_hand_raised right_hand_raised both_hands_raised waving"
).split()


def _constants(names: list[str]) -> list[str]:
    return [f"uint8 {name.upper()}={number}" for number, name in enumerate(names)]


def _floats(names: str) -> list[str]:
    return [f"float32 {name}" for name in names.split()]


# By package and message, the lines of its .msg file.
DEFINITIONS = {
    "vision_msgs": {
        "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
        "ObjectHypothesis": ["string class_id", "float64 score"],
        "ObjectHypothesisWithPose": [
            "ObjectHypothesis hypothesis",
            "geometry_msgs/PoseWithCovariance pose",
        ],
        "Detection3D": [
            _HEADER,
            "ObjectHypothesisWithPose[] results",
            "BoundingBox3D bbox",
            "string id",
        ],
        "Detection3DArray": [_HEADER, "Detection3D[] detections"],
    },
    "hri_msgs": {
        "IdsList": [_HEADER, "string[] ids"],
        "NormalizedRegionOfInterest2D": [_HEADER, *_floats("xmin ymin xmax ymax c")],
        "NormalizedPointOfInterest2D": _floats("x y c"),
        "Skeleton2D": [_HEADER, *_constants(KEYPOINTS), "NormalizedPointOfInterest2D[18] skeleton"],
        "BodyPosture": [_HEADER, *_constants(_POSTURES), "uint8 posture"],
        "Gesture": [_HEADER, *_constants(HRI_GESTURES), "uint8 gesture"],
    },
}
