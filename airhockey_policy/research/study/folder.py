"""A study's folder: one run at a time, one set of settings, and the files for the reader."""

from __future__ import annotations

import csv
import fcntl
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import write_atomically
from airhockey_policy.research.study.scheduler import Store
from airhockey_policy.training import archive

_KIND = "study manifest"


@contextmanager
def opened(folder: Path, settings: dict[str, Any]) -> Iterator[Store]:
    manifest = folder / "jobs" / "manifest.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not manifest.parent.exists() and any(folder.iterdir()):
            raise AirHockeyError(f"{folder} holds other files, expected an empty folder or a study")
        manifest.parent.mkdir(exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise AirHockeyError(f"{folder}: cannot use it as a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AirHockeyError(f"another study is running in {folder}") from None
        if manifest.exists():
            archive.load(manifest, _KIND, settings)
        else:
            archive.save(manifest, _KIND, {}, settings=settings)
        yield Store(manifest.parent, settings)
    finally:
        os.close(lock)


def table_files(tables: Mapping[str, list[dict[str, Any]]]) -> dict[str, bytes]:
    return {f"tables/{name}.csv": _csv(rows) for name, rows in tables.items()}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, content)


def _csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue().encode()


def _inert(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
