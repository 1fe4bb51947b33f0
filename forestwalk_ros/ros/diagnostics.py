"""One node's status on `/diagnostics`."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from .endpoints import advertise

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnostics:
    """The status is named after the node and its namespace, so that two nodes can be told apart."""

    def __init__(self, node: Node, task: str, hardware_id: str) -> None:
        self._node, self._hardware_id = node, hardware_id
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: {task}"
        self.publisher = advertise(node, DiagnosticArray, "/diagnostics", 10)

    def publish(self, level: bytes, message: str, values: Mapping[str, object]) -> None:
        """Send the status, stamped with the node's clock."""
        status = DiagnosticStatus(name=self._name, hardware_id=self._hardware_id)
        status.level, status.message = level, message
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self.publisher.publish(array)
