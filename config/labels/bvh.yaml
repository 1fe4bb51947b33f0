# Motion capture with the bone names of BVH files such as CMU's. A bone's origin is the joint at
# its upper end.
joints:
  head: Head
  chest: Neck
  belly: Spine
  left_shoulder: LeftArm
  right_shoulder: RightArm
  left_elbow: LeftForeArm
  right_elbow: RightForeArm
  left_wrist: LeftHand
  right_wrist: RightHand
  left_hip: LeftUpLeg
  right_hip: RightUpLeg
  left_knee: LeftLeg
  right_knee: RightLeg
  left_ankle: LeftFoot
  right_ankle: RightFoot
