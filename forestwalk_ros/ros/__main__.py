"""`python -m forestwalk_ros.ros pose_node --ros-args ...` starts a node without an install."""

import sys

from .main import fusion_node, pose_node, train_node

if __name__ == "__main__":  # worker processes import this module again
    nodes = {"pose_node": pose_node, "fusion_node": fusion_node, "train_node": train_node}
    if len(sys.argv) < 2 or sys.argv[1] not in nodes:
        sys.exit(f"usage: python -m {__package__} {{{','.join(nodes)}}} [--ros-args ...]")
    sys.exit(nodes[sys.argv[1]]())
