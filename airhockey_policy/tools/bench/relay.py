"""The benchmark's floor: a plain rclpy node that passes a stamp on, in our message types."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

import rclpy
from geometry_msgs.msg import PointStamped, PoseArray, PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from airhockey_policy import topics
from airhockey_policy.common.scheduling import SchedulingSettings, apply_scheduling
from airhockey_policy.ros import wire

_HOPS = {
    "tracker": ((PoseStamped, topics.RAW_PUCK), (PoseArray, topics.PUCK, wire.QUEUED)),
    "policy": ((PoseArray, topics.PUCK), (PointStamped, topics.TARGET, wire.QUEUED)),
    "mallet": ((PointStamped, topics.TARGET), (JointTrajectory, "joint_trajectory", wire.COMMAND)),
}


def main(namespace: str, hop: str, priority: str = "0") -> None:
    rclpy.init(args=[])
    node, (source, sink) = Node(hop, namespace=namespace), _HOPS[hop]
    publisher, output, parent = node.create_publisher(*sink), sink[0](), os.getppid()

    def relay(message: Any) -> None:
        output.header = message.header
        publisher.publish(output)

    node.create_subscription(*source, relay, wire.SENSOR)
    node.create_timer(1.0, lambda: os.getppid() == parent or sys.exit())
    for refusal in apply_scheduling(SchedulingSettings(int(priority))):
        sys.exit(refusal)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
