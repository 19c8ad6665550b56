"""The three formats of a bag's file. Whichever it is, messages come out in ROS 2's CDR."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag1 import Reader

from airhockey_policy.common.files import MEGABYTE
from airhockey_policy.recording import messages
from airhockey_policy.recording.bag_files import MCAP, ROS_1, SQLITE, ZSTD

MAX_RECORD_BYTES = 128 * MEGABYTE
_MSG = "ros2msg"
_ROS_1_NAMES = {"tf/msg/tfMessage": messages.TF}


class Entry(NamedTuple):
    """Times are in ns. `sent` is `arrived` where the bag does not know it."""

    topic: str
    arrived: int
    sent: int
    data: bytes


class Storage(NamedTuple):
    """`topics` gives the type of each topic with messages, and `entries` those of some topics.

    `definition` gives a type's .msg text, or nothing if the file does not have it.
    """

    topics: Callable[[Path], dict[str, str]]
    entries: Callable[[Path, Collection[str]], Iterator[Entry]]
    definition: Callable[[Path, str], str]


def _unpacked(data: bytes) -> bytes:
    """Undo rosbag2's compression by message. CDR never begins as zstd does."""
    if not data.startswith(ZSTD):
        return data
    if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
        raise ValueError(f"a message is over {MAX_RECORD_BYTES // MEGABYTE} MB")
    return zstandard.decompress(data, MAX_RECORD_BYTES)


def _mcap_topics(file: Path) -> dict[str, str]:
    with suppress(Exception), file.open("rb") as stream:
        summary = SeekingReader(stream, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary and summary.statistics and summary.statistics.channel_message_counts:
            counts = summary.statistics.channel_message_counts
            used = [summary.channels[number] for number, count in counts.items() if count]
            return {channel.topic: summary.schemas[channel.schema_id].name for channel in used}
    topics = {}
    with suppress(Exception):  # Reading the entries will meet the same damage, and tell of it.
        for topic, kind, _ in _mcap_messages(file):
            topics[topic] = kind.name
    return topics


def _mcap_entries(file: Path, topics: Collection[str]) -> Iterator[Entry]:
    for topic, _, message in _mcap_messages(file):
        if topic in topics:
            sent = message.publish_time or message.log_time
            yield Entry(topic, message.log_time, sent, _unpacked(message.data))


def _mcap_definition(file: Path, kind: str) -> str:
    schema = next((schema for _, schema, _ in _mcap_messages(file) if schema.name == kind), None)
    return schema.data.decode() if schema and schema.encoding == _MSG else ""


def _mcap_messages(file: Path) -> Iterator[tuple[str, Schema, Message]]:
    kinds = {0: Schema(id=0, data=b"", encoding="", name="")}
    channels = dict[int, tuple[str, Schema]]()
    with file.open("rb") as stream:
        reader = StreamReader(stream, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        for outer in reader.records:
            if isinstance(outer, Chunk) and outer.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError(f"a chunk is over {MAX_RECORD_BYTES // MEGABYTE} MB")
            for record in breakup_chunk(outer, True) if isinstance(outer, Chunk) else [outer]:
                if isinstance(record, Message):
                    yield *channels[record.channel_id], record
                elif isinstance(record, Schema):
                    kinds[record.id] = record
                elif isinstance(record, Channel):
                    channels[record.id] = record.topic, kinds[record.schema_id]


def _connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True))


def _sqlite_topics(file: Path) -> dict[str, str]:
    query = "SELECT name, type FROM topics WHERE id IN (SELECT DISTINCT topic_id FROM messages)"
    with _connect(file) as database:
        return dict(database.execute(query))


def _sqlite_entries(file: Path, topics: Collection[str]) -> Iterator[Entry]:
    with _connect(file) as database:
        rows = database.execute("SELECT id, name FROM topics")
        names = {int(number): name for number, name in rows if name in topics}
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({','.join(map(str, names))}) ORDER BY timestamp"
        )
        for number, time, data in database.execute(query):
            yield Entry(names[number], time, time, _unpacked(data))


def _sqlite_definition(file: Path, kind: str) -> str:
    query = (
        "SELECT encoded_message_definition FROM message_definitions "
        "WHERE topic_type = ? AND encoding = ?"
    )
    # Humble writes no such table.
    with suppress(sqlite3.OperationalError), _connect(file) as database:
        return next((str(text) for (text,) in database.execute(query, (kind, _MSG))), "")
    return ""


def _ros1_name(topic: str) -> str:
    """`rosbag record tf` keeps the name as it was typed."""
    return "/" + topic.lstrip("/")


def _ros1_topics(file: Path) -> dict[str, str]:
    with Reader(file) as reader:
        used = [connection for connection in reader.connections if connection.msgcount]
        return {_ros1_name(c.topic): _ROS_1_NAMES.get(c.msgtype, c.msgtype) for c in used}


def _ros1_entries(file: Path, topics: Collection[str]) -> Iterator[Entry]:
    with Reader(file) as reader:
        wanted = [c for c in reader.connections if _ros1_name(c.topic) in topics]
        for connection, time, data in reader.messages(wanted) if wanted else ():
            kind = _ROS_1_NAMES.get(connection.msgtype, connection.msgtype)
            types = messages.typestore_for(kind, _ros1_text(connection))
            converted = bytes(types.ros1_to_cdr(data, kind))
            yield Entry(_ros1_name(connection.topic), time, time, converted)


def _ros1_definition(file: Path, kind: str) -> str:
    with Reader(file) as reader:
        return next((_ros1_text(c) for c in reader.connections if c.msgtype == kind), "")


def _ros1_text(connection: Any) -> str:
    """Older releases of rosbags give the text itself."""
    return str(getattr(connection.msgdef, "data", connection.msgdef))


# By the bytes with which a file begins.
STORAGES = {
    MCAP: Storage(_mcap_topics, _mcap_entries, _mcap_definition),
    SQLITE: Storage(_sqlite_topics, _sqlite_entries, _sqlite_definition),
    ROS_1: Storage(_ros1_topics, _ros1_entries, _ros1_definition),
}
