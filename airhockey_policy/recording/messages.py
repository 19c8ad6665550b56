"""Definitions and decoding of the standard ROS 2 messages, without ROS."""

from __future__ import annotations

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_typestore

POSE = "geometry_msgs/msg/PoseStamped"
POINT = "geometry_msgs/msg/PointStamped"
POSE_ARRAY = "geometry_msgs/msg/PoseArray"
JOINT_STATE = "sensor_msgs/msg/JointState"
IMAGE = "sensor_msgs/msg/Image"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMAGES = IMAGE, "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"
ARRAY = "std_msgs/msg/Float64MultiArray"
DIAGNOSTIC_ARRAY = "diagnostic_msgs/msg/DiagnosticArray"
TF = "tf2_msgs/msg/TFMessage"


@cache
def typestore() -> Any:
    """The messages that we use are the same from Humble on."""
    return get_typestore(Stores.ROS2_HUMBLE)


def definition(kind: str) -> str:
    """Return the text from which a viewer decodes the type, nested types included."""
    return str(typestore().generate_msgdef(kind, ros_version=2)[0])


def decode(data: bytes, kind: str) -> Any:
    return typestore().deserialize_cdr(data, kind)
