# OpenPose's BODY_25, lifted to 3D. It has no belly.
order: [
  Nose, Neck, RShoulder, RElbow, RWrist, LShoulder, LElbow, LWrist, MidHip, RHip, RKnee, RAnkle,
  LHip, LKnee, LAnkle, REye, LEye, REar, LEar, LBigToe, LSmallToe, LHeel, RBigToe, RSmallToe,
  RHeel,
]
joints:
  head: [LEar, REar]
  chest: Neck
  left_shoulder: LShoulder
  right_shoulder: RShoulder
  left_elbow: LElbow
  right_elbow: RElbow
  left_wrist: LWrist
  right_wrist: RWrist
  left_hip: LHip
  right_hip: RHip
  left_knee: LKnee
  right_knee: RKnee
  left_ankle: LAnkle
  right_ankle: RAnkle
