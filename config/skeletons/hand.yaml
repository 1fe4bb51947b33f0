# A right hand, as `forestwalk synth --skeleton hand` renders it. docs/skeleton.md explains the keys.
name: hand
size: 0.4
finder: nearest
joints:
  - {name: wrist, z: [wrist, middle_base], y: [index_base, little_base]}
  - {name: thumb_base, parent: wrist, z: [thumb_base, thumb_middle]}
  - {name: thumb_middle, parent: thumb_base, z: [thumb_middle, thumb_tip]}
  - {name: thumb_tip, parent: thumb_middle}
  - {name: index_base, parent: wrist, z: [index_base, index_middle]}
  - {name: index_middle, parent: index_base, z: [index_middle, index_tip]}
  - {name: index_tip, parent: index_middle}
  - {name: middle_base, parent: wrist, z: [middle_base, middle_middle]}
  - {name: middle_middle, parent: middle_base, z: [middle_middle, middle_tip]}
  - {name: middle_tip, parent: middle_middle}
  - {name: ring_base, parent: wrist, z: [ring_base, ring_middle]}
  - {name: ring_middle, parent: ring_base, z: [ring_middle, ring_tip]}
  - {name: ring_tip, parent: ring_middle}
  - {name: little_base, parent: wrist, z: [little_base, little_middle]}
  - {name: little_middle, parent: little_base, z: [little_middle, little_tip]}
  - {name: little_tip, parent: little_middle}
