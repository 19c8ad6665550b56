"""Where a bag goes. Importable without the libraries that write one."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, unused_name

# The key of the recorder's diagnostics that holds `free_megabytes`.
FREE_MB = "free_mb"
# About nine hours of motion capture, or half a minute of images.
_LITTLE_MB = 1000


def free_megabytes(folder: Path) -> int:
    try:
        return shutil.disk_usage(folder).free // MEGABYTE
    except OSError:  # The folder or its disk has gone.
        return 0


def disk_problem(free_mb: int) -> str:
    return f"only {free_mb} MB are free for the bag" if free_mb < _LITTLE_MB else ""


def dated_folder() -> Path:
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return unused_name(home / "airhockey_bags" / time.strftime("%Y-%m-%d_%H-%M-%S"))


def check_bag_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, or that could not be made."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        taken = folder.is_dir() and any(folder.iterdir())
    except OSError as error:
        raise AirHockeyError(f"{folder}: cannot record there: {error.strerror}") from None
    if taken or (nearest == folder and not folder.is_dir()):
        raise AirHockeyError(f"{folder} exists, and a bag is never overwritten: record elsewhere")
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise AirHockeyError(f"{folder}: cannot record there: {nearest} is no writable folder")
