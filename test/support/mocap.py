"""Publishes a puck at (0.5, 0.1) as one kind of driver does. A line of input sets the table's y."""

import contextlib
import importlib
import math
import select
import sys
import time

import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile

TYPES = {"tf": "tf2_msgs.TFMessage", "bodies": "mocap4r2_msgs.RigidBodies"}
TYPES |= {"odometry": "nav_msgs.Odometry", "transform": "geometry_msgs.TransformStamped"}


def place(point, x, y, z):
    point.x, point.y, point.z = x + 1e-6 * math.sin(1000 * time.time()), y, z


def link(stamp, parent, child, *offset):
    message = TransformStamped(child_frame_id=child)
    message.header.stamp, message.header.frame_id = stamp, parent
    place(message.transform.translation, *offset)
    return message


def main(form):
    package, name = TYPES[form].split(".")
    module = importlib.import_module(f"{package}.msg")
    kind, shift = getattr(module, name), 0.0
    rclpy.init()
    node = rclpy.create_node("mocap")
    publisher = node.create_publisher(kind, "/tf" if form == "tf" else "/mocap/bodies", 10)
    if form == "tf":
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        fixed = link(node.get_clock().now().to_msg(), "markers", "Table", -1.0, 0.0, 0.0)
        node.create_publisher(kind, "/tf_static", latched).publish(kind(transforms=[fixed]))
    while rclpy.ok():
        stamp, message = node.get_clock().now().to_msg(), kind()
        if select.select([sys.stdin], [], [], 0.01)[0] and (line := sys.stdin.readline()):
            shift = float(line)
        if form == "tf":
            publisher.publish(kind(transforms=[link(stamp, "world", "markers", 3.0, shift, 0.8)]))
            message.transforms = [link(stamp, "world", "Puck", 2.5, 0.1, 0.8)]
        elif form == "transform":
            publisher.publish(link(stamp, "world", "Mallet", -0.4, 0.0, 0.0))
            message = link(stamp, "world", "Puck", 0.5, 0.1, 0.0)
        elif form == "odometry":
            message.header.stamp, message.child_frame_id = stamp, "Puck"
            place(message.pose.pose.position, 0.5, 0.1, 0.0)
        else:
            message.header.stamp = stamp
            message.rigidbodies = [module.RigidBody(rigid_body_name=n) for n in ("Mallet", "Puck")]
            place(message.rigidbodies[0].pose.position, -0.4, 0.0, 0.0)
            place(message.rigidbodies[1].pose.position, 0.5, 0.1, 0.0)
        publisher.publish(message)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main(sys.argv[1])
