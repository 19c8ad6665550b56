"""Streaming a ROS 2 or ROS 1 bag, as far as it is whole. It needs no metadata.yaml."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.recording import messages
from airhockey_policy.recording.bag_files import ZSTD, magic, missing_files, storage_files, unpack
from airhockey_policy.recording.storage import MAX_RECORD_BYTES, STORAGES, Entry, Storage

__all__ = ["MAX_RECORD_BYTES", "Bag", "Entry"]
# The decoder would take any other encoding, such as XCDR2, for one of these.
_PLAIN_CDR = (b"\0\0", b"\0\1")


class Bag:
    """`topics` maps those with messages to their types. `warnings` tell of damage met so far.

    `path` is one file or a folder. With `files`, the bag is those, and `path` only names it.
    """

    def __init__(self, path: Path, files: list[Path] | None = None) -> None:
        self.path, self.warnings = path, list[str]()
        self.topics: dict[str, str] = {}
        self._typestores: dict[str, Any] = {}
        self._parts: list[tuple[str, Path, Storage]] = []
        try:
            files = files or storage_files(path)
            for name in missing_files(path, files):
                self.warnings.append(f"{name} is listed in metadata.yaml, but is missing or empty.")
            for file in files:
                self._open(file, alone=len(files) == 1)
        except OSError as error:
            raise AirHockeyError(f"{path}: cannot read it: {error.strerror}") from None
        if not self.topics:
            raise AirHockeyError(f"{path}: holds no message. {' '.join(self.warnings)}")

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        for name, file, storage in self._parts:
            try:
                yield from storage.entries(file, topics)
            except Exception as error:  # Damage surfaces as almost any error of any decoder.
                self._warn(name, str(error) or type(error).__name__)

    def decode(self, entry: Entry) -> Any:
        with self.blaming(entry.topic):
            if (encoding := bytes(entry.data[:2])) not in _PLAIN_CDR:
                raise ValueError(f"it is encoded as 0x{encoding.hex()}, expected plain CDR")
            if (kind := self.topics[entry.topic]) not in self._typestores:
                texts = (storage.definition(file, kind) for _, file, storage in self._parts)
                recorded = "" if messages.is_standard(kind) else next(filter(None, texts), "")
                self._typestores[kind] = messages.typestore_for(kind, recorded)
            return self._typestores[kind].deserialize_cdr(entry.data, kind)

    @contextmanager
    def blaming(self, topic: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A foreign or damaged message can fail in any way.
            raise AirHockeyError(
                f"{self.path}: cannot use a message on {topic}: {error!s:.200}"
            ) from None

    def _open(self, file: Path, alone: bool) -> None:
        plain = file
        if magic(file).startswith(ZSTD):
            plain = self._scratch / str(len(self._parts))
            if not unpack(file, plain):
                self._warn(file.name, "its compression breaks off")
        storage = STORAGES.get(magic(plain))
        if storage is None:
            cause = "not a ROS 2 bag or a ROS 1 one, expected an MCAP, SQLite or .bag file"
            if alone and not self.warnings:
                raise AirHockeyError(f"{file}: {cause}")
            self.warnings.append(f"{file.name} was left out: {cause}.")
            return
        self._parts.append((file.name, plain, storage))
        try:
            self.topics |= storage.topics(plain)
        except Exception as error:  # As above.
            self._warn(file.name, str(error) or type(error).__name__)

    @cached_property
    def _scratch(self) -> Path:
        """Unpacked files go here, never into the bag's own folder."""
        folder = tempfile.mkdtemp(prefix="airhockey-bag-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def _warn(self, name: str, cause: str) -> None:
        text = f"{name} is cut short or damaged, and was read up to there"
        if not any(warning.startswith(text) for warning in self.warnings):
            self.warnings.append(f"{text} ({cause:.100}).")
