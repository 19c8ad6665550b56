"""Finding the package's data, and reading and writing users' files without loss."""

from __future__ import annotations

import itertools
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError

MEGABYTE = 1_000_000
# For a file without a byte order mark. The last one takes any bytes.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_HEAD_BYTES = 500


class ReportKind(Enum):
    """The reports that a command writes anew on each run, by how every release begins them."""

    PAGE = rb'<!DOCTYPE html>\s<html lang="en"><head><meta charset="utf-8"><title>Air hockey: '
    TRACE = rb"shot,t,puck_x,puck_y,mallet_x,mallet_y,"
    RESULTS = rb'\{"format_version": \d+, "shots": '
    JUNIT = rb"<\?xml [^>]*>\s<testsuites>\s+<testsuite name=.* tests=.* failures=.* errors="

    def describes(self, path: Path) -> bool:
        """An empty file counts too, such as one from `mktemp`."""
        try:
            with path.open("rb") as stream:
                head = stream.read(_HEAD_BYTES)
        except OSError:
            return False
        return not head or re.match(self.value, head) is not None


def share_directory() -> Path:
    """Return the folder with `models/` and `config/`, in a checkout or any kind of install."""
    package = Path(__file__).resolve().parents[1]
    candidates = [package.parent, *(p / "share" / package.name for p in package.parents)]
    for folder in candidates:
        if (folder / "package.xml").is_file():
            return folder
    raise AirHockeyError(f"no share/{package.name} folder above {package}: reinstall the package")


def read_bytes(path: Path, limit: int) -> bytes:
    """Return the content of a regular, non-empty file of at most `limit` bytes."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise AirHockeyError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise AirHockeyError(
                f"{path}: {status.st_size / MEGABYTE:.1f} MB is over the limit of "
                f"{limit / MEGABYTE:g} MB"
            )
        content = path.read_bytes()
    except OSError as error:
        raise AirHockeyError(f"{path}: cannot read it: {error.strerror}") from None
    if not content:
        raise AirHockeyError(f"{path}: the file is empty")
    return content


def read_text(path: Path, limit: int) -> str:
    """Return a text file saved as UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit  # A node that reads no file need not load it.

    text = UnicodeDammit(read_bytes(path, limit), user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise AirHockeyError(f"{path}: not a text file; save it as UTF-8 text")
    return text


def unused_name(path: Path) -> Path:
    """Return `path`, with a number before its suffix if it is taken."""
    numbered = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())


def check_writable(
    path: Path,
    inputs: Iterable[str | Path | None] = (),
    suffix: str = "",
    *,
    force: bool | None = None,
    own: ReportKind | None = None,
) -> None:
    """Refuse an output path now, before the work that would fill it.

    This is the one rule for every command: a file is replaced only with `force`, or if it is the
    command's `own` kind of report, and an input never is. `force` is None where no flag offers it.
    """
    if not path.name.lower().endswith(suffix):
        raise AirHockeyError(f"{path}: expected a name that ends in {suffix}")
    if any(source and Path(source).resolve() == path.resolve() for source in inputs):
        raise AirHockeyError(f"{path}: is also an input, expected another name for the output")
    if path.is_dir():
        raise AirHockeyError(f"{path}: is a folder, expected a file name")
    if not path.parent.is_dir():
        raise AirHockeyError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise AirHockeyError(f"{path}: no permission to write it")
    if path.is_file() and not force and not (own and own.describes(path)):
        found = "exists, and is no report of this kind" if own else "exists"
        remedy = "remove it" if force is None else "--force to replace it"
        raise AirHockeyError(f"{path} {found}: give another name, or {remedy}")


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a reader, or a crash, sees either the old content or the new."""
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to fill, with the suffix of `path`, whose place it takes if all goes well."""
    target = path.resolve()
    partial = target.with_name(f".{target.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        if path.exists() and not path.is_file():  # A pipe or device must not be replaced.
            yield path
            return
        yield partial
        with partial.open("rb") as stream:
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        raise AirHockeyError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()
