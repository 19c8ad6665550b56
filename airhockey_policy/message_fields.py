"""Reading messages, whether rclpy delivered them or they were decoded from a bag."""

from __future__ import annotations

import math
from typing import Any

from airhockey_policy.table.geometry import Point


def stamp_of(message: Any) -> int:
    """Return the stamp of a message's header, in nanoseconds."""
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)


def puck_position(message: Any) -> Point | None:
    """Return the puck of a tracker's PoseArray, or None if it is hidden or not finite."""
    for pose in message.poses:
        x, y = pose.position.x, pose.position.y
        return (x, y) if math.isfinite(x) and math.isfinite(y) else None
    return None
