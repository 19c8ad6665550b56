"""From a sensor's own rate to one sample per 20 ms."""

from __future__ import annotations

import math
import statistics
from collections import deque
from typing import NamedTuple

from airhockey_policy.table.geometry import (
    CHALLENGE_TABLE,
    PERIOD,
    Point,
    Table,
)

_SLOWEST_INTERVAL = 1 / 30
_LONGEST_GAP = 0.1
_MIN_WINDOW, _MAX_WINDOW = 0.002, 0.005
_MIN_AGE = 0.018


class Tick(NamedTuple):
    """`point` is None while hidden. `stamp` is the sample's in ns, or None after silence."""

    point: Point | None
    stamp: int | None


class _Sample(NamedTuple):
    point: Point
    stamp: int
    arrival: float


class TickGrid:
    """Ticks on the arrival of the sample nearest each grid time, and otherwise at `deadline`.

    A free-running timer would add up to a whole period of delay. Times are steady-clock seconds.
    """

    def __init__(self, now: float, table: Table = CHALLENGE_TABLE) -> None:
        self.interval, self._table = _SLOWEST_INTERVAL, table
        self._next = now + PERIOD
        self._gaps: deque[float] = deque(maxlen=15)
        self._arrival = -math.inf
        self._latest: _Sample | None = None
        self._earlier: _Sample | None = None
        self._uses = 0

    @property
    def deadline(self) -> float:
        """When to call `expire`, unless a sample has caused the tick by then."""
        return self._next + self._window

    def add(self, point: Point | None, stamp: int, now: float) -> Tick | None:
        """Take a sample, None if the puck is lost, and return the tick if it causes one."""
        if now - self._arrival < _LONGEST_GAP:
            self._gaps.append(now - self._arrival)
            self.interval = statistics.median(self._gaps)
        self._arrival = now
        if point is not None:
            self._earlier, self._latest, self._uses = self._latest, _Sample(point, stamp, now), 0
        elif self._uses:
            self._latest = None
        if now < self._next - self._window:
            return None
        if self._in_step:
            self._next += 0.2 * (now - self._next)
        tick = self.expire(now)
        return Tick(None, stamp) if tick.point is None else tick

    def expire(self, now: float) -> Tick:
        """Tick now. After a stall the grid restarts, so that ticks never come in a burst."""
        self._next = PERIOD + (now if now - self._next > 0.75 * PERIOD else self._next)
        sample = self._latest
        if sample is None or now - sample.arrival > max(1.2 * self.interval + 0.003, _MIN_AGE):
            self._latest = None
            return Tick(None, None)
        self._uses += 1
        return Tick(self._bridged(sample) if self._uses > 1 else sample.point, sample.stamp)

    @property
    def _in_step(self) -> bool:
        """Whether the sensor runs at our own rate, so that the grid can follow its phase."""
        return abs(self.interval - PERIOD) < 0.05 * PERIOD

    @property
    def _window(self) -> float:
        if self._in_step:
            return PERIOD / 2
        return min(max(0.55 * self.interval, _MIN_WINDOW), _MAX_WINDOW)

    def _bridged(self, sample: _Sample) -> Point:
        """Carry a slow sensor's frame forward: repeated as it is, the puck would seem to stop."""
        if self._earlier is None or sample.stamp <= self._earlier.stamp:
            return sample.point
        between = max((sample.stamp - self._earlier.stamp) / 1e9, self.interval)
        share = (self._uses - 1) * PERIOD / between
        x, y = (
            new + share * (new - old)
            for new, old in zip(sample.point, self._earlier.point, strict=True)
        )
        end, side = self._table.half_length, self._table.half_width
        return min(max(x, -end), end), min(max(y, -side), side)
