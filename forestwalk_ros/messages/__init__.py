"""ROS messages to arrays and back, for live topics and bags alike, without rclpy."""
