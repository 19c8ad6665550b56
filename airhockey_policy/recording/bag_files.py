"""Which files make up a bag, and unpacking those that rosbag2 has compressed as a whole."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml
import zstandard

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_text

ZSTD = b"\x28\xb5\x2f\xfd"
MCAP = b"\x89MCAP0"
SQLITE = b"SQLite"
ROS_1 = b"#ROSBA"
MAX_UNPACKED_BYTES = 20_000 * MEGABYTE
METADATA = "metadata.yaml"
_ROS_2 = (".mcap", ".db3")
_ROS_1 = (".bag", ".bag.active")
FOLDER_DEPTH = 2
# So many bytes of zstd unpack to 128 MB at most.
_BLOCK = 4096


def storage_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's files in the order in which they were recorded."""
    folder = path.parent if path.name == METADATA else path
    if not folder.is_dir():
        return [path]
    if files := _files_in(folder):
        return files
    raise AirHockeyError(
        f"{path}: holds no .mcap or .db3 file, nor a ROS 1 .bag, expected a bag's own folder"
    )


def missing_files(path: Path, found: list[Path]) -> list[str]:
    """Return the files that a bag's metadata.yaml lists and that are not among `found`."""
    metadata = path / METADATA if path.is_dir() else path
    if metadata.name != METADATA:
        return []
    try:
        text = read_text(metadata, 10 * MEGABYTE)
        listed = yaml.safe_load(text)["rosbag2_bagfile_information"]["relative_file_paths"]
        names = [Path(name).name for name in listed]
    except (AirHockeyError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return []  # A killed recorder leaves none, or half of one. The files need no metadata.
    present = {_plain_name(file.name) for file in found}
    return [name for name in names if _plain_name(name) not in present]


def names_bags(path: Path) -> bool:
    """Whether it is a folder, or a file that ends or begins as a bag's does."""
    if path.name.lower().endswith((*_ROS_2, *_ROS_1, ".zstd", METADATA)) or os.path.isdir(path):
        return True
    with suppress(OSError):
        return magic(path).startswith((ZSTD, MCAP, SQLITE, ROS_1))
    return False


def magic(file: Path) -> bytes:
    """Return the bytes with which it begins, or none if it is no regular file."""
    file.stat()
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(len(MCAP))


def bags_in(path: Path, depth: int = FOLDER_DEPTH) -> Iterator[tuple[Path, list[Path] | None]]:
    """Yield each bag at or under `path`. Loose files come with the other splits of their bag."""
    if not path.is_dir() or (path / METADATA).exists():
        yield path, None
        return
    splits: dict[str, list[Path]] = {}
    for file in _files_in(path):
        splits.setdefault(re.sub(r"_\d+(?=\.)", "", _plain_name(file.name)), []).append(file)
    yield from ((splits[name][0], splits[name]) for name in sorted(splits))
    for folder in sorted(path.iterdir()) if depth else ():
        if folder.is_dir() and not folder.name.startswith("."):
            yield from bags_in(folder, depth - 1)


def unpack(file: Path, target: Path) -> bool:
    """Write a zstd file's content to `target`. Returns whether it was whole."""
    decoder, size = zstandard.ZstdDecompressor().decompressobj(), 0
    with file.open("rb") as source, target.open("wb") as output:
        try:
            declared = zstandard.frame_content_size(source.read(_BLOCK))
            source.seek(0)
            block = b""
            while block := block or source.read(_BLOCK):
                if max(size, declared) > MAX_UNPACKED_BYTES:
                    break
                if decoder.eof:
                    decoder = zstandard.ZstdDecompressor().decompressobj()
                size += output.write(decoder.decompress(block))
                block = decoder.unused_data
        except zstandard.ZstdError:
            return False
    if max(size, declared) > MAX_UNPACKED_BYTES:
        raise AirHockeyError(
            f"{file}: unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB"
        )
    return decoder.eof


def _plain_name(name: str) -> str:
    return name.lower().removesuffix(".zstd")


def _files_in(folder: Path) -> list[Path]:
    suffixes = _ROS_2 if (folder / METADATA).exists() else _ROS_2 + _ROS_1
    files: dict[str, Path] = {}
    # A file that is there both ways was being compressed when its recorder died.
    for file in sorted(folder.iterdir(), key=lambda file: len(file.name)):
        name = _plain_name(file.name)
        if name.endswith(suffixes) and name[0] != "." and file.is_file() and file.stat().st_size:
            files.setdefault(name, file)
    return [files[name] for name in sorted(files, key=lambda name: (len(name), name))]
