"""From a sensor's own rate to one sample per 20 ms."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from airhockey_policy.table.flight import rebound
from airhockey_policy.table.geometry import (
    PERIOD,
    Point,
)
from airhockey_policy.tracking.arrivals import LONGEST_GAP, Arrivals
from airhockey_policy.tracking.fast_samples import Sample, averaged, launch_origin
from airhockey_policy.world import Setup

_MIN_WINDOW = 0.002  # s
_MAX_WINDOW = 0.005  # s
_MIN_AGE = 0.018  # s
_SHORTEST_BASELINE = 0.015  # s


class Tick(NamedTuple):
    """`point` is None while hidden. `stamp` is the sample's in ns, or None after silence.

    `before` is set on the tick that a launch has brought forward: see `launch_origin`.
    """

    point: Point | None
    stamp: int | None
    before: Point | None = None


class TickGrid:
    """Ticks on the arrival of the sample nearest each grid time, and otherwise at `deadline`.

    A free-running timer would add up to a whole period of delay. Between the bursts of a sensor
    that has them, the puck is carried forward. Times are seconds on the node's clock.
    """

    def __init__(self, now: float, setup: Setup) -> None:
        self._arrivals, self._table = Arrivals(), setup.table
        self._restitution = setup.physics.rim_restitution
        self._next = now + PERIOD
        self._recent: deque[Sample] = deque(maxlen=32)
        self._latest: Sample | None = None
        self._earlier: Sample | None = None
        self._uses, self._lost = 0, False

    @property
    def interval(self) -> float:
        """The usual seconds from one sample to the next."""
        return self._arrivals.interval

    @property
    def deadline(self) -> float:
        """When to call `expire`, unless a sample has caused the tick by then."""
        return self._next + self._window

    def add(
        self, point: Point | None, stamp: int, now: float, watchful: bool = False
    ) -> Tick | None:
        """Take a sample, None if the puck is lost, and return the tick if it causes one.

        While `watchful`, the launch of a fast shot causes one at once, and the grid follows it.
        """
        self._arrivals.add(now)
        self._lost = point is None
        if point is not None:
            self._earlier, self._latest, self._uses = self._latest, Sample(point, stamp, now), 0
            if self._earlier is None or stamp < self._earlier.stamp:
                self._recent.clear()
            self._recent.append(self._latest)
            if watchful and (before := launch_origin(self._recent)):
                self._next = now
                return Tick(point, self.expire(now).stamp, before)
        elif self._uses:
            self._latest = None
        if now < self._next - self._window or self._arrivals.pause:
            return None
        if self._in_step:
            self._next += 0.2 * (now - self._next)
        tick = self.expire(now)
        return Tick(None, stamp) if tick.point is None else tick

    def expire(self, now: float) -> Tick:
        """Tick now. After a stall the grid restarts, so that ticks never come in a burst."""
        self._next = PERIOD + (now if now - self._next > 0.75 * PERIOD else self._next)
        sample, pause = self._latest, self._arrivals.pause
        patience = pause + PERIOD if pause else max(1.2 * self.interval + 0.003, _MIN_AGE)
        if sample is None or now - sample.arrival > patience or (self._lost and self._uses):
            self._latest = None
            return Tick(None, None)
        self._uses += 1
        if pause:
            return self._carried(sample, now)
        return Tick(
            self._bridged(sample) if self._uses > 1 else averaged(self._recent), sample.stamp
        )

    @property
    def _in_step(self) -> bool:
        """Whether the sensor runs at our own rate, so that the grid can follow its phase."""
        return abs(self.interval - PERIOD) < 0.05 * PERIOD

    @property
    def _window(self) -> float:
        if self._in_step:
            return PERIOD / 2
        return min(max(0.55 * self.interval, _MIN_WINDOW), _MAX_WINDOW)

    def _bridged(self, sample: Sample) -> Point:
        """Carry a slow sensor's frame forward: repeated as it is, the puck would seem to stop."""
        if self._earlier is None or sample.stamp <= self._earlier.stamp:
            return sample.point
        between = max((sample.stamp - self._earlier.stamp) / 1e9, self.interval)
        return self._onward(self._earlier.point, sample.point, (self._uses - 1) * PERIOD / between)

    def _carried(self, sample: Sample, now: float) -> Tick:
        """Return where a sample would show the puck if it came now, and as fast as any has."""
        transit = min(recent.arrival - recent.stamp / 1e9 for recent in self._recent)
        lead = min(max(now - transit - sample.stamp / 1e9, 0), LONGEST_GAP)
        for earlier in reversed(self._recent):
            if (between := (sample.stamp - earlier.stamp) / 1e9) >= _SHORTEST_BASELINE:
                point = self._onward(earlier.point, sample.point, lead / between)
                return Tick(point, sample.stamp + round(1e9 * lead))
        return Tick(sample.point, sample.stamp)

    def _onward(self, old: Point, new: Point, share: float) -> Point:
        x, y = (b + share * (b - a) for a, b in zip(old, new, strict=True))
        end, side = self._table.half_length, max(self._table.rim_y, abs(new[1]))
        y = rebound(y, y, side, self._restitution)[0]
        return min(max(x, -end), end), min(max(y, -side), side)
