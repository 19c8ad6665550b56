"""Which message a sensor sends. A foreign type is read through the user's installed package."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image

from airhockey_policy.bringup.node_settings import SensorSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.tracking.poses import BODIES

PLAIN = ("PoseStamped", "PointStamped")
_READABLE = {"mocap": (*PLAIN, *BODIES), "camera": ("Image", "CompressedImage")}


class Source(NamedTuple):
    kind: Any
    reliable: bool = False


def sensor_type(settings: SensorSettings) -> Any:
    """The usual one, for when no publisher says."""
    if settings.tracker == "camera":
        return Image
    return PointStamped if settings.puck_type == "point" else PoseStamped


def camera_info_topic(settings: SensorSettings) -> str:
    return settings.info_topic(settings.puck_topic)


def find_source(node: Node, settings: SensorSettings) -> Source | None:
    """Return what the settings or else the graph say, or None until there is a publisher."""
    if settings.tracker == "tf":
        return Source(_imported("tf2_msgs/msg/TFMessage"))
    if settings.tracker == "mocap" and settings.puck_type != "auto":
        return Source(sensor_type(settings))
    topic, readable = node.resolve_topic_name(settings.topic), _READABLE[settings.tracker]
    publishers = node.get_publishers_info_by_topic(topic)
    usable = [p for p in publishers if p.topic_type.rpartition("/")[2] in readable]
    if publishers and not usable:
        raise AirHockeyError(
            f"{topic} carries {publishers[0].topic_type}, and tracker {settings.tracker} reads "
            f"{', '.join(readable)}: correct puck_topic or tracker"
        )
    reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in usable)
    return Source(_imported(usable[0].topic_type), reliable) if usable else None


def _imported(kind: str) -> Any:
    package, name = kind.partition("/")[0], kind.rpartition("/")[2]
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise AirHockeyError(
            f"{kind} is not installed: source the workspace that has {package}, and start again"
        ) from None
