# Azure Kinect body tracking: k4abt_joint_id_t. The ROS driver numbers its markers 100 * body +
# joint.
order: [
  pelvis, spine_navel, spine_chest, neck, clavicle_left, shoulder_left, elbow_left, wrist_left,
  hand_left, handtip_left, thumb_left, clavicle_right, shoulder_right, elbow_right, wrist_right,
  hand_right, handtip_right, thumb_right, hip_left, knee_left, ankle_left, foot_left, hip_right,
  knee_right, ankle_right, foot_right, head, nose, eye_left, ear_left, eye_right, ear_right,
]
joints:
  head: head
  chest: neck
  belly: spine_navel
  left_shoulder: shoulder_left
  right_shoulder: shoulder_right
  left_elbow: elbow_left
  right_elbow: elbow_right
  left_wrist: wrist_left
  right_wrist: wrist_right
  left_hip: hip_left
  right_hip: hip_right
  left_knee: knee_left
  right_knee: knee_right
  left_ankle: ankle_left
  right_ankle: ankle_right
