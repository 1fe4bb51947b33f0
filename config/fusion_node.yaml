# Every parameter of fusion_node, at its default. docs/fusion_node.md explains them.
/**:
  ros__parameters:
    cameras: [""]          # the pose_nodes' namespaces; none: the file's, or all that there are
    cameras_file: ""       # as `forestwalk calibrate` writes it
    fixed_frame: ""        # at rest and z up; empty: the file's, or room
    id_memory: 0.0         # seconds; 0 means the default
    max_rate: 33.0         # outputs per second

    target_frame: ""
    primary: nearest       # or raised_hand
    primary_id: 0          # a person's id, in place of that rule
    publish_tf: false
    publish_hri: false     # needs hri_msgs
    use_sim_time: false
