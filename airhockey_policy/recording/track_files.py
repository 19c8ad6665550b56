"""A track: a CSV file of the puck in the table frame, and perhaps of a mallet."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.spreadsheet import Layout, each_row
from airhockey_policy.recording.bag_files import FOLDER_DEPTH, METADATA

_TIME = "t_s"
_PUCK = ("puck_x_m", "puck_y_m")
_MALLET = ("mallet_x_m", "mallet_y_m")
TRACK = Layout(
    (_TIME, *_PUCK), _MALLET, may_be_empty=_PUCK + _MALLET, allows_others=True, max_rows=1_000_000
)
_SUFFIXES = (".csv", ".tsv")
# A hidden file, and a spreadsheet's lock.
_NO_DOCUMENTS = (".", "~$")
# Samples further apart than this, in seconds, show no puck's flight.
_SLOWEST_INTERVAL = 0.2


def tracks_in(folder: Path, depth: int = FOLDER_DEPTH) -> Iterator[Path]:
    """Yield each file that may be a track. Those in a bag's own folder are its exports."""
    if (folder / METADATA).exists():
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_NO_DOCUMENTS):
            continue
        if path.is_dir():
            yield from tracks_in(path, depth - 1) if depth else ()
        elif path.suffix.lower() in _SUFFIXES:
            yield path


def read_track(path: Path) -> Floats:
    """Return rows of the time, the puck's x and y and the mallet's, with NaN for what is hidden.

    Of rows with one time, the first counts.
    """
    names, values, last = (_TIME, *_PUCK, *_MALLET), array("d"), -math.inf
    for line, cells in each_row(path, TRACK):
        if (time := cells[_TIME]) < last:
            raise AirHockeyError(
                f"{path}: line {line}: {_TIME} goes back from {last} to {time}, expected the rows "
                "of one recording in order"
            )
        if (_PUCK[0] in cells) != (_PUCK[1] in cells):
            raise AirHockeyError(
                f"{path}: line {line}: only one of {' and '.join(_PUCK)} has a number, expected "
                "both, or neither for a hidden puck"
            )
        if time > last:
            values.extend([cells.get(name, math.nan) for name in names])
        last = time
    rows: Floats = np.frombuffer(values).reshape(-1, len(names))
    if len(rows) > 1 and (interval := np.median(np.diff(rows[:, 0]))) > _SLOWEST_INTERVAL:
        raise AirHockeyError(
            f"{path}: {_TIME} goes up by {interval:g} in a row, expected seconds, and samples at "
            f"most {_SLOWEST_INTERVAL:g} s apart"
        )
    return rows
