"""The least that a Python node can do with a depth image: publish its header. See node.py."""

import sys
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

if __name__ == "__main__":
    namespace, reliability = sys.argv[1:]
    rclpy.init(args=[])
    node = rclpy.create_node("echo", namespace=namespace)
    headers = node.create_publisher(Header, "echo", 10)
    qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[reliability.upper()])
    node.create_subscription(Image, "depth/image", lambda image: headers.publish(image.header), qos)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
