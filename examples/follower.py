"""Drives after whoever raises a hand. It avoids nothing: on a real robot, let Nav2 drive.

ros2 launch forestwalk_ros pose.launch.py camera:=realsense \
    primary:=raised_hand target_frame:=base_link fixed_frame:=odom
"""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import String

DISTANCE, TOP_SPEED, TOP_TURN = 1.5, 0.6, 1.0  # metres, m/s and rad/s


class Follower(Node):
    def __init__(self):
        super().__init__("follower")
        self.wheels, self.status = self.create_publisher(Twist, "cmd_vel", 10), ""
        self.create_subscription(PoseStamped, "forestwalk/primary", self.on_person, 1)
        self.create_subscription(String, "forestwalk/primary_status", self.on_status, 10)
        # It fires once the poses stop, be it the person or the camera that has gone.
        self.watchdog = self.create_timer(0.3, lambda: self.wheels.publish(Twist()))

    def on_person(self, message):
        if message.header.frame_id != "base_link":
            self.get_logger().error("set target_frame:=base_link", once=True)
            return
        place, command = message.pose.position, Twist()
        bearing, gap = math.atan2(place.y, place.x), math.hypot(place.x, place.y) - DISTANCE
        command.linear.x = min(max(gap, 0.0), TOP_SPEED) * max(math.cos(bearing), 0.0)
        command.angular.z = min(max(2 * bearing, -TOP_TURN), TOP_TURN)
        self.wheels.publish(command)
        self.watchdog.reset()

    def on_status(self, message):
        if message.data != self.status:
            self.status = message.data
            self.get_logger().info(f"the person to follow: {self.status}")


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Follower())
