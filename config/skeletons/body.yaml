# The human body. docs/skeleton.md explains the keys, and gives each joint's anatomical place.
name: body
size: 2.56
finder: people
joints:
  - {name: head, parent: chest, z: [chest, head]}
  - {name: chest, parent: belly, z: [belly, chest], y: [right_shoulder, left_shoulder]}
  - {name: belly, z: [belly, chest], y: [right_hip, left_hip]}
  - {name: left_shoulder, parent: chest, mirror: right_shoulder, z: [left_elbow, left_shoulder]}
  - {name: right_shoulder, parent: chest, mirror: left_shoulder, z: [right_elbow, right_shoulder]}
  - {name: left_elbow, parent: left_shoulder, mirror: right_elbow, z: [left_wrist, left_elbow]}
  - {name: right_elbow, parent: right_shoulder, mirror: left_elbow, z: [right_wrist, right_elbow]}
  - {name: left_wrist, parent: left_elbow, mirror: right_wrist}
  - {name: right_wrist, parent: right_elbow, mirror: left_wrist}
  - {name: left_hip, parent: belly, mirror: right_hip, z: [left_knee, left_hip]}
  - {name: right_hip, parent: belly, mirror: left_hip, z: [right_knee, right_hip]}
  - {name: left_knee, parent: left_hip, mirror: right_knee, z: [left_ankle, left_knee]}
  - {name: right_knee, parent: right_hip, mirror: left_knee, z: [right_ankle, right_knee]}
  - {name: left_ankle, parent: left_knee, mirror: right_ankle}
  - {name: right_ankle, parent: right_knee, mirror: left_ankle}
