"""What a tracker would have made of a sensor's recorded samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from airhockey_policy.table.geometry import PERIOD, Point
from airhockey_policy.tracking.grid import TickGrid
from airhockey_policy.world import Setup

# Longer than any shot survives. The rest of a silence, which may last for days, gets no ticks.
_LONGEST_SILENCE = 3.0


class Sample(NamedTuple):
    """A time in ns, and the puck in the table frame or None."""

    time: int
    point: Point | None


def on_grid(samples: Iterable[Sample], setup: Setup) -> Iterator[Sample]:
    """Yield one tick per 20 ms, at the time when it would have been made."""
    grid, origin, last = None, 0, 0.0
    for time, point in samples:
        now = (time - origin) / 1e9
        if grid:
            resumes = 0 <= now - last <= _LONGEST_SILENCE
            yield from _silence(grid, origin, now if resumes else last + _LONGEST_SILENCE)
        if not grid or not resumes:
            grid, origin, now = TickGrid(-PERIOD, setup), time, 0.0
        last = now
        if tick := grid.add(point, time, now):
            yield Sample(time, tick.point)


def _silence(grid: TickGrid, origin: int, until: float) -> Iterator[Sample]:
    while (deadline := grid.deadline) <= until:
        yield Sample(origin + round(1e9 * deadline), grid.expire(deadline).point)
