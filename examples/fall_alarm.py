"""Says on `fall_alarm` who has lain on the floor for two seconds. This is no medical device."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from forestwalk_ros.messages.people_cloud import read_people

PATIENCE = 2.0  # seconds
BED = 0.4  # metres; hips that lie higher are on a bed or a sofa


class FallAlarm(Node):
    def __init__(self):
        super().__init__("fall_alarm")
        self.alarms = self.create_publisher(String, "fall_alarm", 10)
        self.down_since, self.reported = {}, set()  # by id, so a missed frame changes nothing
        self.create_subscription(PointCloud2, "forestwalk/people", self.on_people, 10)

    def on_people(self, message):
        now = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        for person in read_people(message):
            floor = person.floor
            is_in_bed = floor is not None and floor[:3] @ person.position + floor[3] > BED
            if person.posture != "lying" or is_in_bed:
                self.down_since.pop(person.id, None)
                self.reported.discard(person.id)
                continue
            seconds = now - self.down_since.setdefault(person.id, now)
            if seconds >= PATIENCE and person.id not in self.reported:
                self.reported.add(person.id)
                self.alarms.publish(String(data=f"person {person.id} is lying on the floor"))
                self.get_logger().warning(f"person {person.id} is lying on the floor")


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(FallAlarm())
