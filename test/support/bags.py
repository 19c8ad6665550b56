"""Bags as others would write them, made with the `rosbags` library."""

import json
import math

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

TYPES = get_typestore(Stores.ROS2_JAZZY)


def read(bag, *topics):
    """Return (time, message) pairs by topic, decoded from the bag's own definitions."""
    found = {}
    with AnyReader([bag]) as reader:
        for connection, time, data in reader.messages():
            if not topics or connection.topic in topics:
                message = reader.deserialize(data, connection.msgtype)
                found.setdefault(connection.topic, []).append((time, message))
    return found


def rewrite(source, target, names, storage="mcap", change=lambda topic, data: data):
    """Copy the topics that `names` maps to new names."""
    plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
    with AnyReader([source]) as reader, Writer(target, version=9, storage_plugin=plugin) as writer:
        connections = {
            old.topic: writer.add_connection(names[old.topic], old.msgtype, typestore=TYPES)
            for old in reader.connections
            if old.topic in names
        }
        for old, time, data in reader.messages():
            if old.topic in names:
                writer.write(connections[old.topic], time, change(old.topic, data))
    return target


def with_fields(data, **fields):
    """Change a serialised JSON message."""
    message = TYPES.deserialize_cdr(data, "std_msgs/msg/String")
    message.data = json.dumps(json.loads(message.data) | fields)
    return bytes(TYPES.serialize_cdr(message, "std_msgs/msg/String"))


def header(seconds, frame):
    kinds, nanoseconds = TYPES.types, round(1e9 * seconds)
    stamp = kinds["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
    return kinds["std_msgs/msg/Header"](stamp, frame)


def transform(seconds, parent, child, position, yaw=0.0):
    """A TFMessage with one transform."""
    kinds = TYPES.types
    turn = kinds["geometry_msgs/msg/Quaternion"](0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    move = kinds["geometry_msgs/msg/Transform"](kinds["geometry_msgs/msg/Vector3"](*position), turn)
    stamped = kinds["geometry_msgs/msg/TransformStamped"](header(seconds, parent), child, move)
    return kinds["tf2_msgs/msg/TFMessage"]([stamped])


def point(seconds, position):
    kinds = TYPES.types
    place = kinds["geometry_msgs/msg/Point"](*position)
    return kinds["geometry_msgs/msg/PointStamped"](header(seconds, "world"), place)


def write(path, messages, storage="mcap", compression=None):
    """Write (seconds, topic, message) as a ROS 1 file if `path` ends in .bag, else as rosbag2."""
    ros_1 = path.suffix == ".bag"
    if ros_1:
        writer, types = Ros1Writer(path), get_typestore(Stores.ROS1_NOETIC)
        definition = "geometry_msgs/TransformStamped[] transforms"
        types.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    else:
        plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
        writer, types = Writer(path, version=9, storage_plugin=plugin), TYPES
        if compression:
            writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for seconds, topic, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            data = TYPES.serialize_cdr(message, kind)
            data = TYPES.cdr_to_ros1(data, kind) if ros_1 else data
            writer.write(connections[topic], round(1e9 * seconds), data)
    return path


def knocked_about(*legs, start=1000.0, gap=2.0):
    """Yield (seconds, x, y) at 120 Hz with a little noise. A leg is a speed, and its corners."""
    rng = np.random.default_rng(0)
    for speed, *corners in legs:
        times = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()] / speed
        for time in np.arange(0, times[-1], 1 / 120):
            x, y = (np.interp(time, times, axis) for axis in np.transpose(corners))
            yield start + time, *rng.normal((x, y), 0.0005).tolist()
        start += times[-1] + gap


# Into the goal at -x, off its end rim, off a side rim into the goal at +x, and cut off half way.
RALLY = (
    (2.0, (0.6, 0.2), (-0.95, 0.085)),
    (1.8, (0.7, 0.0), (-0.942, 0.35), (-0.2, 0.45)),
    (2.5, (-0.6, 0.1), (0.2, 0.487), (0.95, -0.05)),
    (1.5, (0.5, 0.0), (-0.3, 0.1)),
)
FRAMES = ("--puck-frame", "Puck", "--table-frame", "Table")


def motion_capture(samples, yaw=0.5):
    """TF as a lab has it: the puck and a turned table in one world."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    for time, x, y in samples:
        place = (1.7 + cos * x - sin * y, 0.8 + sin * x + cos * y, 0.103)
        yield time, "/tf", transform(time, "world", "Table", (1.7, 0.8, 0.1), yaw)
        yield time, "/tf", transform(time, "world", "Puck", place)
