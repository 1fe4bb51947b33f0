# Every parameter of train_node, at its default. Set bags and output. 0 or empty: not given.
/**:
  ros__parameters:
    bags: [""]           # bags or clips, or folders of them
    output: ""           # the model file to write. The report goes beside it
    overwrite: false     # replace the model and its report if they exist

    skeleton: "body"     # a skeleton's YAML file, or a bundled one's name
    adapt: false         # fit the bundled model to the data instead of starting anew
    rehearsal: 0.5       # in adapting, the share of synthetic frames
    empty: false         # nobody is in the recordings: fit the bundled model to the place
    network_steps: 400   # with empty, steps for each network
    height: 0.0          # with empty, the camera's height in metres (0: by the floor)
    pitch: 0.0           # with empty, how many degrees down it looks (0: by the floor)
    fixed_frame: ""      # without labels, a TF frame at rest with z up
    cameras: ""          # without labels, a file of the cameras' poses
    trees: 3             # trees per joint
    leaves: 32768        # the most leaves in a tree
    depth: 18            # the most splits on the way to a leaf
    leaf_size: 20        # the fewest points in a leaf
    features: 96         # candidate features per node
    points: 1000000      # the most training points per tree
    vote_trees: 3        # trees for votes and parts (0: none)
    vote_leaves: 65536   # the most leaves in one of those
    vote_depth: 20       # the most splits on the way to one
    votes_per_leaf: 2    # votes that a leaf keeps for each joint
    vote_objective: parts  # what their splits separate: parts or offsets
    refine_poses: 200000  # the most poses to train refinement on (0: none)
    refine_leaves: 512   # the most leaves in one of its trees
    augment: 20000       # add altered copies of the frames until there are about this many
    holdout: 0.2         # the share of the data kept for the report
    memory: 1024         # megabytes for frames; past it a random share is kept
    seed: 0              # the same data and seed give the same model
    jobs: 0              # trees grown at once (0: one per core, at most 8)
    scheduler: ""        # a Dask scheduler whose workers grow the trees

    depth_topic: ""      # the depth topic, where a bag has several
    info_topic: ""       # the depth's CameraInfo topic
    calibration: ""      # a camera calibration file, used in place of the recording's own
    depth_scale: 0.0     # metres per depth unit (default: 0.001 for integers, 1 for floats)
    roll: 0.0            # the camera's roll, clockwise seen from behind
    radial: false        # pixels hold the distance along their ray, not along the axis
    optical_frame: ""    # the camera's optical frame, where the images name another
    fps: 30.0            # the rate of images whose names are not stamps

    labels: ""           # where the labels are: a topic, /tf, a CSV file or self (default: the only candidate)
    label_map: ""        # which label is which joint: a YAML file, or a bundled map's name
    label_scale: 0.0     # metres per label unit (default: 1)
    label_frame: ""      # the TF frame of the labels, where they name none or a wrong one
    label_offset: 0.0    # time to add to the labels' stamps
    label_check: true    # stop when the labels miss the bodies in the depth
