"""Definitions and decoding of ROS 2 messages, without ROS."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import read_text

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
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
TF = "tf2_msgs/msg/TFMessage"
MAX_DEFINITION_BYTES = 100_000


@cache
def typestore() -> Any:
    """The messages that we use are the same from Humble on."""
    return get_typestore(Stores.ROS2_HUMBLE)


def definition(kind: str) -> str:
    """Return the text from which a viewer decodes the type, nested types included."""
    return str(typestore().generate_msgdef(kind, ros_version=2)[0])


def is_standard(kind: str) -> bool:
    return kind in typestore().fielddefs


@cache
def typestore_for(kind: str, recorded: str) -> Any:
    """Return one that knows `kind`: as a bag has `recorded` it, or else as it is installed."""
    if is_standard(kind):
        return typestore()
    if len(recorded) > MAX_DEFINITION_BYTES:
        raise AirHockeyError(f"the definition of {kind} is over {MAX_DEFINITION_BYTES} bytes")
    known = get_types_from_msg(recorded, kind) if recorded else {}
    store = get_typestore(Stores.ROS2_HUMBLE)
    wanted, types = [kind], {}
    while wanted:
        if not is_standard(name := wanted.pop()) and name not in types:
            types[name] = (known if name in known else _installed(name))[name]
            wanted += re.findall(r"\w+/msg/\w+", str(types[name][1]))
    store.register(types)
    return store


def _installed(kind: str) -> Any:
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (file := Path(prefix, "share", f"{kind}.msg")).is_file():
            return get_types_from_msg(read_text(file, MAX_DEFINITION_BYTES), kind)
    raise AirHockeyError(
        f"{kind} is neither defined in the bag nor installed: source the workspace that has it"
    )
