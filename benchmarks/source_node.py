"""Publishes serialised messages forwards and backwards without end. See fusion_node.py.

The wall clock says which is due, so that all sources show the same instant.
"""

import pickle
import struct
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import rclpy

RATE = 30


def main(topics, every, clock_error, delay):
    """`topics` maps a name to a type of sensor_msgs and its messages, of which each `every`th goes
    out, `delay` seconds after its instant and with a stamp that is off by `clock_error`."""
    rclpy.init(args=[])
    node, types = rclpy.create_node("source"), import_module("sensor_msgs.msg")
    streams = [
        (node.create_publisher(getattr(types, kind), topic, 10), messages + messages[::-1])
        for topic, (kind, messages) in topics.items()
    ]
    while rclpy.ok():
        number = (int((time.time() - delay) * RATE) // every + 1) * every
        time.sleep(max(number / RATE + delay - time.time(), 0) + 1e-4)
        stamp = struct.pack("<iI", *divmod(round((number / RATE + clock_error) * 1e9), 10**9))
        for publisher, messages in streams:
            data = messages[number % len(messages)]
            publisher.publish(data[:4] + stamp + data[12:])  # in CDR, a header's stamp comes first


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*pickle.loads(Path(sys.argv[1]).read_bytes()))
