"""Qualities of service and stamps that the nodes agree on."""

from __future__ import annotations

from typing import Any

from builtin_interfaces.msg import Time
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Matches a publisher of either reliability, and never queues old samples.
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# Matches a subscriber of either reliability. A command must never be latched.
COMMAND = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
QUEUED = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
BURST = QoSProfile(depth=16, reliability=ReliabilityPolicy.BEST_EFFORT)
# A large image is lost with any one of its datagrams, unless that is sent again.
RESENT = QoSProfile(depth=2, reliability=ReliabilityPolicy.RELIABLE)
RECENT = QoSProfile(depth=64, reliability=ReliabilityPolicy.BEST_EFFORT)
# For those who only look now and then, and must neither miss a message nor hold up its sender.
BUFFERED = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)
LOSSLESS = QoSProfile(depth=2000, reliability=ReliabilityPolicy.RELIABLE)
IMAGES = QoSProfile(depth=60, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED_HISTORY = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Whoever listens late or was held up still gets each of the referee's calls.
CALLS = QoSProfile(depth=2000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def type_name(kind: type) -> str:
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


def node_name(endpoint: Any) -> str:
    """Return the full name of the node behind a publisher or a subscription in the graph."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def to_stamp(time: int) -> Time:
    return Time(sec=time // 1_000_000_000, nanosec=time % 1_000_000_000)
