"""Topics, qualities of service and stamps that the nodes agree on."""

from __future__ import annotations

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from airhockey_policy.table.geometry import Point

PUCK, CLEAN_PUCK, TARGET = "puck", "puck/clean", "mallet/target"
CONTRACT, CALIBRATION, MALLET_STATE = "policy/contract", "tracker/calibration", "mallet/state"
ARM, STOP, RESET = "mallet/arm", "mallet/stop", "policy/reset"
DIAGNOSTICS = "/diagnostics"

# Matches a publisher of either reliability, and never queues old samples.
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# Matches a subscriber of either reliability. A command must never be latched.
COMMAND = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
QUEUED = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def nanoseconds(stamp: Time) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def to_stamp(time: int) -> Time:
    return Time(sec=time // 1_000_000_000, nanosec=time % 1_000_000_000)


def puck_position(message: PoseArray) -> Point | None:
    """Return the puck of a tracker's message, or None if it is hidden or not finite."""
    for pose in message.poses:
        x, y = pose.position.x, pose.position.y
        return (x, y) if math.isfinite(x) and math.isfinite(y) else None
    return None
