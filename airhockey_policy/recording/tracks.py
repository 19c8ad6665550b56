"""The puck's samples in any number of bags, for those who measure or replay them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import describe
from airhockey_policy.recording.bag_files import bags_in
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.puck import RecordedPuck
from airhockey_policy.recording.roles import Roles
from airhockey_policy.table.geometry import Table

T = TypeVar("T")
# The table's size is not known yet, so only a puck that is off every table is screened out.
_LARGEST = Table(describe(Table)["length"].high, describe(Table)["width"].high)


def each_bag(
    paths: Sequence[Path], options: TopicOptions, read: Callable[[Roles], T], notes: list[str]
) -> Iterator[T]:
    """Yield what `read` makes of each bag. One that fails is only noted, unless all do."""
    bags, failures = list[tuple[Path, list[Path] | None]](), list[AirHockeyError]()
    for path in paths:
        try:
            found = list(bags_in(path))
        except OSError as error:
            raise AirHockeyError(f"{error.filename}: cannot read it: {error.strerror}") from None
        if not found:
            raise AirHockeyError(f"{path}: holds no bag, expected .bag, .mcap or .db3 files in it")
        bags += [bag for bag in found if bag not in bags]
    for bag, files in bags:
        try:
            recording = Roles(bag, options, files)
            result = read(recording)
        except AirHockeyError as error:
            failures.append(error)
            notes.append(f"Left out {error}")
        else:
            notes += recording.bag.warnings
            yield result
    if len(failures) == len(bags):
        raise failures[0]


def track(recording: Roles) -> Floats:
    """Return the puck's (time, x, y), in seconds from its first sample."""
    seen = [(s.time, s.point) for s in RecordedPuck(recording).samples(_LARGEST) if s.point]
    return np.array([((time - seen[0][0]) / 1e9, *point) for time, point in seen])
