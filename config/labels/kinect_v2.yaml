# Kinect for Windows SDK 2: JointType.
order: [
  SpineBase, SpineMid, Neck, Head, ShoulderLeft, ElbowLeft, WristLeft, HandLeft, ShoulderRight,
  ElbowRight, WristRight, HandRight, HipLeft, KneeLeft, AnkleLeft, FootLeft, HipRight, KneeRight,
  AnkleRight, FootRight, SpineShoulder, HandTipLeft, ThumbLeft, HandTipRight, ThumbRight,
]
joints:
  head: Head
  chest: SpineShoulder
  belly: SpineMid
  left_shoulder: ShoulderLeft
  right_shoulder: ShoulderRight
  left_elbow: ElbowLeft
  right_elbow: ElbowRight
  left_wrist: WristLeft
  right_wrist: WristRight
  left_hip: HipLeft
  right_hip: HipRight
  left_knee: KneeLeft
  right_knee: KneeRight
  left_ankle: AnkleLeft
  right_ankle: AnkleRight
