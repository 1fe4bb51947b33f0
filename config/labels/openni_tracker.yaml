# The TF frames of openni_tracker, such as left_hand_1. Its branches disagree on which side is
# called left, so the poses decide.
sides_may_be_swapped: true
joints:
  head: head
  chest: neck
  belly: torso
  left_shoulder: left_shoulder
  right_shoulder: right_shoulder
  left_elbow: left_elbow
  right_elbow: right_elbow
  left_wrist: left_hand
  right_wrist: right_hand
  left_hip: left_hip
  right_hip: right_hip
  left_knee: left_knee
  right_knee: right_knee
  left_ankle: left_foot
  right_ankle: right_foot
