"""A rosbag2 folder of MCAP files that is complete after every `commit`."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from mcap.writer import Writer

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import write_atomically
from airhockey_policy.recording import messages
from airhockey_policy.recording.folders import check_bag_folder

# Each commit rewrites the file's index, so a file must not grow for ever.
_COMMITS_PER_FILE = 600
# In the form of Humble, which later releases read too: reliable and transient local.
_UNSET = {"sec": 0, "nsec": 0}
_LATCHED = {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1}
_LATCHED_QOS = yaml.safe_dump(
    [
        _LATCHED
        | {name: dict(_UNSET) for name in ("deadline", "lifespan", "liveliness_lease_duration")}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


class Topic(NamedTuple):
    name: str
    kind: str
    latched: bool = False

    @property
    def qos(self) -> str:
        return _LATCHED_QOS if self.latched else ""


class _Tail(io.BytesIO):
    """The part of a file that is not yet on disk. It starts at `offset`."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class _File:
    """Each commit writes the new chunk and a new index over the old index, in one call."""

    def __init__(self, path: Path, topics: Sequence[Topic]) -> None:
        self.path, self.commits = path, 0
        self._tail, self._index = _Tail(), b""
        self.writer = Writer(self._tail, use_summary_offsets=False)
        self.writer.start("ros2", "airhockey_policy")
        self._schemas: dict[str, int] = {}
        self.channels: dict[str, int] = {}
        for topic in topics:
            self.add_topic(topic)
        self._descriptor = -1

    def add_topic(self, topic: Topic) -> None:
        if (kind := topic.kind) not in self._schemas:
            definition = messages.definition(kind).encode()
            self._schemas[kind] = self.writer.register_schema(kind, "ros2msg", definition)
        self.channels[topic.name] = self.writer.register_channel(
            topic.name, "cdr", self._schemas[kind], {"offered_qos_profiles": topic.qos}
        )

    def commit(self) -> None:
        tail = self._tail
        self.writer.flush()
        data_size = tail.tell() - tail.offset
        self.writer.finish()
        content, written = tail.getvalue(), 0
        if not self.commits:
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            while written < len(content):
                written += os.pwrite(self._descriptor, content[written:], tail.offset + written)
        except OSError:
            self._roll_back()
            raise
        self._index, self.commits = content[data_size:], self.commits + 1
        tail.offset += data_size
        tail.seek(0)
        tail.truncate()

    def close(self) -> None:
        if self._descriptor >= 0:
            with suppress(OSError):
                os.fsync(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = -1

    def _roll_back(self) -> None:
        if not self.commits:
            self.path.unlink()
            return
        os.ftruncate(self._descriptor, self._tail.offset + len(self._index))
        os.pwrite(self._descriptor, self._index, self._tail.offset)


class BagWriter:
    """After an error the bag holds what was committed before, and takes no more."""

    def __init__(self, folder: Path, topics: Sequence[Topic]) -> None:
        check_bag_folder(folder)
        self.folder, self._topics = folder, list(topics)
        self.counts: Counter[str] = Counter()
        self._files: list[dict[str, Any]] = []
        self._file = self._next_file()
        self._pending = False

    def add_topic(self, topic: Topic) -> None:
        self._topics.append(topic)
        self._file.add_topic(topic)

    def add(self, topic: str, data: bytes, arrived: int, sent: int) -> None:
        if self._file.commits >= _COMMITS_PER_FILE:
            self._file.close()
            self._file = self._next_file()
        self._file.writer.add_message(self._file.channels[topic], arrived, data, sent)
        entry = self._files[-1]
        entry["start"], entry["end"] = min(entry["start"], arrived), max(entry["end"], arrived)
        entry["count"] += 1
        self.counts[topic] += 1
        self._pending = True

    def commit(self) -> None:
        if not self._pending:
            return
        self._pending = False
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._file.commit()
        except OSError as error:
            raise AirHockeyError(f"{self._file.path}: cannot write it: {error.strerror}") from None
        text = yaml.safe_dump({"rosbag2_bagfile_information": self._metadata()}, sort_keys=False)
        write_atomically(self.folder / "metadata.yaml", text.encode())

    def close(self) -> None:
        self._file.close()

    def _next_file(self) -> _File:
        name = f"{self.folder.absolute().name}_{len(self._files)}.mcap"
        self._files.append({"path": name, "start": 2**63, "end": 0, "count": 0})
        return _File(self.folder / name, self._topics)

    def _metadata(self) -> dict[str, Any]:
        def span(files: list[dict[str, Any]]) -> dict[str, Any]:
            start, end = min(f["start"] for f in files), max(f["end"] for f in files)
            return {
                "duration": {"nanoseconds": end - start},
                "starting_time": {"nanoseconds_since_epoch": start},
                "message_count": sum(f["count"] for f in files),
            }

        def described(topic: Topic) -> dict[str, Any]:
            about = {"name": topic.name, "type": topic.kind, "serialization_format": "cdr"}
            about["offered_qos_profiles"] = topic.qos
            return {"topic_metadata": about, "message_count": self.counts[topic.name]}

        return {
            "version": 5,
            "storage_identifier": "mcap",
            **span(self._files),
            "topics_with_message_count": [described(topic) for topic in self._topics],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [f["path"] for f in self._files],
            "files": [{"path": f["path"], **span([f])} for f in self._files],
        }
