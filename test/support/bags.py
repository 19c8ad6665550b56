"""Bags as others would write them, made with the `rosbags` library from one of ours."""

import json

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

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
