"""The puck in any number of bags and tracks, for those who measure or replay it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import describe
from airhockey_policy.recording.bag_files import bags_in, names_bags
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.puck import RecordedPuck, no_puck
from airhockey_policy.recording.roles import Roles
from airhockey_policy.recording.track_files import read_track, tracks_in
from airhockey_policy.table.geometry import Table
from airhockey_policy.tracking.calibration import IDENTITY, load_calibration
from airhockey_policy.tracking.screening import Screen, ScreenSettings

T = TypeVar("T")
# Where the table's size is not known yet, only a puck that is off every table is screened out.
LARGEST_TABLE = Table(describe(Table)["length"].high, describe(Table)["width"].high)


class TrackFile:
    """Its samples are screened as the tracker would screen a sensor's."""

    def __init__(self, path: Path) -> None:
        self.path, self._rows = path, read_track(path)

    def puck(self, table: Table) -> Floats:
        """Return rows (time, x, y) of the puck in play. Times are seconds from the first row."""
        screen = Screen(ScreenSettings(), load_calibration(IDENTITY, "mocap"), table)
        rows = self._rows[:, :3] - (self._rows[0, 0], 0, 0)
        samples = map(np.ndarray.tolist, rows)
        seen: Floats = rows[[bool(screen.locate((x, y, 0.0), time)) for time, x, y in samples]]
        if len(seen) < 2:
            raise no_puck(self.path, screen, "expected metres from the table's centre")
        return seen

    @cached_property
    def mallet(self) -> Floats:
        """As `puck`, and empty if it is not tracked."""
        rows: Floats = self._rows[:, [0, 3, 4]] - (self._rows[0, 0], 0, 0)
        return rows[~np.isnan(rows).any(1)]


class BagTrack:
    """`origin` is known once `puck` has been read: in ns, on the clock of `Roles.clock_shift`."""

    def __init__(self, roles: Roles) -> None:
        self.path, self.roles, self.origin = roles.bag.path, roles, 0

    def puck(self, table: Table) -> Floats:
        """Return rows (time, x, y) of the puck in play. Times are seconds from `origin`."""
        puck = RecordedPuck(self.roles)
        seen = (sample for sample in puck.samples(table) if sample.point)
        first = next(seen)
        points = (((t - first.time) / 1e9, *point) for t, point in chain([first], seen) if point)
        rows: Floats = np.fromiter(chain.from_iterable(points), float).reshape(-1, 3)
        self.origin = first.time + puck.correction
        return rows


Track = TrackFile | BagTrack


def each_track(
    paths: Sequence[Path], options: TopicOptions, read: Callable[[Track], T], notes: list[str]
) -> Iterator[T]:
    """Yield what `read` makes of each recording. One that fails is only noted, unless all do."""
    bags, files = _find(paths)
    if not bags and (options.puck_frame or options.table_frame or options.calibration):
        raise AirHockeyError(
            f"{paths[0]}: a track is in the table frame, so it takes no frames or calibration"
        )
    failures = []
    for path in (*bags, *files):
        try:
            track = BagTrack(Roles(path, options, bags[path])) if path in bags else TrackFile(path)
            result = read(track)
        except AirHockeyError as error:
            failures.append(error)
            notes.append(f"Left out {error}")
        else:
            notes += track.roles.bag.warnings if isinstance(track, BagTrack) else ()
            yield result
    if len(failures) == len(bags) + len(files):
        raise failures[0]


def _find(paths: Sequence[Path]) -> tuple[dict[Path, list[Path] | None], list[Path]]:
    """Return the bags, each with its files if they lie loose, and the tracks."""
    bags, files = dict[Path, list[Path] | None](), list[Path]()
    for path in paths:
        if not names_bags(path):
            files.append(path)
            continue
        try:
            found, tracks = dict(bags_in(path)), list(tracks_in(path)) if path.is_dir() else []
        except OSError as error:
            raise AirHockeyError(f"{error.filename}: cannot read it: {error.strerror}") from None
        if not (found or tracks):
            raise AirHockeyError(
                f"{path}: holds no bag or track, expected .bag, .mcap, .db3 or .csv files in it"
            )
        bags, files = bags | found, files + tracks
    return bags, list(dict.fromkeys(files))
