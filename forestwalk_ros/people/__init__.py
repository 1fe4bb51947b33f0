"""From a scene to bodies: the floor, segmentation, the body patch and tracking."""
