"""A stand-in for vrpn_mocap: the simulator's puck as Motive would stream it.

Y-up, millimetres, best effort, a little noise, and the last pose repeated while the puck is gone.
"""

import contextlib
import math

import numpy as np

from airhockey_policy.ros.transport import choose_transport

TOPIC = "/vrpn_mocap/puck/pose"
NOISE_MM = 0.3


def to_sensor(x, y):
    """The sensor's frame is turned by 30 degrees, and its origin is on the floor."""
    cos, sin = math.cos(math.radians(30)), math.sin(math.radians(30))
    return np.array([1000 * (cos * x - sin * y) + 400, 780.0, -1000 * (sin * x + cos * y) + 1500])


def main():
    choose_transport()  # As the manual asks of a lab's drivers.
    import rclpy
    from geometry_msgs.msg import PoseStamped
    from rclpy.executors import ExternalShutdownException
    from rclpy.qos import qos_profile_sensor_data

    rclpy.init()
    node, rng, message = rclpy.create_node("vrpn_mocap"), np.random.default_rng(0), PoseStamped()
    publisher = node.create_publisher(PoseStamped, TOPIC, qos_profile_sensor_data)
    message.header.frame_id = "world"

    def relay(truth):
        true, sent = truth.pose.position, message.pose.position
        if math.isfinite(true.x):
            sent.x, sent.y, sent.z = rng.normal(to_sensor(true.x, true.y), NOISE_MM).tolist()
        message.header.stamp = truth.header.stamp
        publisher.publish(message)

    node.create_subscription(PoseStamped, "/standin/puck/raw", relay, qos_profile_sensor_data)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
