# The TF frames of REP 155 (ROS4HRI), such as l_wrist_abcde. pose_node publishes these too.
# Their waist lies midway between the hips and is no joint of ours. Only pose_node has a belly.
joints:
  head: head
  chest: torso
  belly: belly
  left_shoulder: l_shoulder
  right_shoulder: r_shoulder
  left_elbow: l_elbow
  right_elbow: r_elbow
  left_wrist: l_wrist
  right_wrist: r_wrist
  left_hip: l_hip
  right_hip: r_hip
  left_knee: l_knee
  right_knee: r_knee
  left_ankle: l_ankle
  right_ankle: r_ankle
