"""Streaming a rosbag2 bag, MCAP or SQLite, as far as it is whole. It needs no metadata.yaml."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from airhockey_policy.errors import AirHockeyError
from airhockey_policy.files import MEGABYTE, read_text

MAX_RECORD_BYTES = 128 * MEGABYTE
_MCAP, _SQLITE = b"\x89MCAP0", b"SQLite"
_COMPRESSED = "is compressed as a whole or by message: unpack it with `ros2 bag convert` first"


class Entry(NamedTuple):
    """Times are in ns. `sent` is `arrived` where the bag does not know it."""

    topic: str
    arrived: int
    sent: int
    data: bytes


class Bag:
    """`topics` maps those with messages to their types. `warnings` tell of damage met so far."""

    def __init__(self, path: Path) -> None:
        self.path, self.warnings = path, list[str]()
        self.topics: dict[str, str] = {}
        try:
            self._files = {file: _is_mcap(file) for file in _storage_files(path)}
        except OSError as error:
            raise AirHockeyError(f"{path}: cannot read it: {error.strerror}") from None
        for file, is_mcap in self._files.items():
            try:
                self.topics |= _mcap_topics(file) if is_mcap else _sqlite_topics(file)
            except Exception as error:  # Damage surfaces as almost any error of any decoder.
                self._warn(file, error)
        if not self.topics:
            raise AirHockeyError(f"{path}: holds no message. {' '.join(self.warnings)}")

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        for file, is_mcap in self._files.items():
            try:
                if is_mcap:
                    yield from (entry for entry, _ in _mcap_entries(file) if entry.topic in topics)
                else:
                    yield from _sqlite_entries(file, topics)
            except Exception as error:  # As above.
                self._warn(file, error)

    def _warn(self, file: Path, error: Exception) -> None:
        text = f"{file.name} is cut short or damaged, and was read up to there"
        if not any(warning.startswith(text) for warning in self.warnings):
            self.warnings.append(f"{text} ({str(error) or type(error).__name__:.100}).")


def _storage_files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    with suppress(FileNotFoundError):
        if (metadata := folder / "metadata.yaml").stat().st_size:
            mode = r"compression_mode:\W*(file|message)\b"
            if re.search(mode, read_text(metadata, 10 * MEGABYTE), re.IGNORECASE):
                raise AirHockeyError(f"{path}: {_COMPRESSED}")
    files = [f for f in folder.iterdir() if f.suffix in (".mcap", ".db3") and f.stat().st_size]
    if not files:
        raise AirHockeyError(f"{path}: holds no .mcap or .db3 file, expected a bag's own folder")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _is_mcap(file: Path) -> bool:
    file.stat()
    magic = b""
    if file.is_file():
        with file.open("rb") as stream:
            magic = stream.read(len(_MCAP))
    if magic not in (_MCAP, _SQLITE):
        raise AirHockeyError(f"{file}: not a ROS 2 bag, expected an MCAP or SQLite file")
    return magic == _MCAP


def _mcap_topics(file: Path) -> dict[str, str]:
    with suppress(Exception), file.open("rb") as stream:
        summary = SeekingReader(stream, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary and summary.statistics and summary.statistics.channel_message_counts:
            counts = summary.statistics.channel_message_counts
            used = [summary.channels[number] for number, count in counts.items() if count]
            return {channel.topic: summary.schemas[channel.schema_id].name for channel in used}
    topics = {}
    with suppress(Exception):  # `entries` will meet the same damage, and tell of it.
        for entry, kind in _mcap_entries(file):
            topics[entry.topic] = kind
    return topics


def _mcap_entries(file: Path) -> Iterator[tuple[Entry, str]]:
    kinds, channels = {0: ""}, dict[int, tuple[str, str]]()
    with file.open("rb") as stream:
        reader = StreamReader(stream, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        for outer in reader.records:
            if isinstance(outer, Chunk) and outer.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError(f"a chunk is over {MAX_RECORD_BYTES // MEGABYTE} MB")
            for record in breakup_chunk(outer, True) if isinstance(outer, Chunk) else [outer]:
                if isinstance(record, Message):
                    topic, kind = channels[record.channel_id]
                    sent = record.publish_time or record.log_time
                    yield Entry(topic, record.log_time, sent, record.data), kind
                elif isinstance(record, Schema):
                    kinds[record.id] = record.name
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
            yield Entry(names[number], time, time, data)
