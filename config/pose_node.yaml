# Every parameter of pose_node, at its default. docs/node.md explains them.
/**:
  ros__parameters:
    model: ""              # empty: the bundled one
    preset: auto           # fast, balanced or accurate
    method: auto           # gfw, rfw, gfj, rfj, votes, parts or network
    trees: 0               # here and below, 0 means the default
    steps: 0
    step_size: 0.0         # metres
    votes: 0
    refine: auto           # true or false
    seed: 0
    min_depth: 0.0         # metres
    max_depth: 0.0         # metres
    max_people: 0
    id_memory: 0.0         # seconds

    image_transport: raw   # compressedDepth, compressed or zstd
    reliability: auto      # reliable or best_effort
    depth_scale: 0.0       # metres per unit
    max_rate: 0.0          # frames per second
    roll: 0.0              # degrees, clockwise seen from behind the camera
    radial: false          # true if pixels hold the distance along their ray
    optical_frame: ""
    fixed_frame: ""        # at rest and z up, such as odom
    use_mask: false

    target_frame: ""
    primary: nearest       # or raised_hand
    primary_id: 0          # a person's id, in place of that rule
    publish_tf: false
    publish_hri: false     # needs hri_msgs
    autostart: true
    use_sim_time: false
