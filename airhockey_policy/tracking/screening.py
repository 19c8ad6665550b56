"""Deciding which sensor samples to believe."""

from __future__ import annotations

import math
import statistics
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from airhockey_policy.common.settings import setting
from airhockey_policy.rules.shot import MAX_SPEED
from airhockey_policy.table.geometry import Point, Table
from airhockey_policy.tracking.bodies import Bodies
from airhockey_policy.tracking.calibration import Calibration

# The goals reach this far behind the goal lines.
_GOAL_DEPTH = 0.2  # m
_JUMP_SLACK = 0.02  # m
# Drivers that poll at 100 Hz stamp a burst of frames almost alike.
_SHORTEST_INTERVAL = 0.01  # s
_LONGEST_INTERVAL = 0.05  # s
_DELAY_SAMPLING = 0.04  # s


@dataclass(frozen=True)
class ScreenSettings:
    repeat_is_lost: bool = setting(True, "Whether an exactly repeated pose means a lost puck")
    max_height_mm: float = setting(
        40.0, "A puck further from the table's plane is lifted", unit="mm", low=1, high=1000
    )
    max_puck_speed: float = setting(
        MAX_SPEED, "A lone sample that implies more is a jump", unit="m/s", low=1, high=50
    )
    max_lateness_ms: float = setting(
        50.0, "Largest departure from the sensor's usual delay", unit="ms", low=5, high=10_000
    )


def _is_a_position(raw: Sequence[float]) -> bool:
    return any(raw) and all(map(math.isfinite, raw))


class Screen:
    """Judges a sensor's samples in order of arrival, and counts each reason for a rejection."""

    def __init__(
        self,
        settings: ScreenSettings,
        calibration: Calibration | None,
        table: Table,
    ) -> None:
        self._settings, self._calibration, self._table = settings, calibration, table
        self.rejected: Counter[str] = Counter()
        self.usual_delay = 0.0
        self.bodies = Bodies(settings.max_puck_speed)
        self._delays: deque[float] = deque(maxlen=51)
        self._least_delays: deque[float] = deque(maxlen=51)
        self._least_delay, self._delay = 0.0, math.inf
        self._delay_sampled = self._stamp = self._now = -math.inf
        self._raw: tuple[float, ...] = ()
        self._accepted: tuple[Point, float] | None = None
        self._doubted: tuple[Point, float] | None = None

    def is_another_body(self, raw: Sequence[float] | None, stamp: float) -> bool:
        """Ask this first. Such a sample says nothing about the puck, not even that it is hidden."""
        if self._calibration is None or not raw or not _is_a_position(raw):
            return False
        position = self._calibration.to_table(raw)
        if another := self.bodies.is_another(position, stamp, not self._misplacement(*position)):
            self._reject("another body")
        return another

    def is_timely(self, stamp: float, now: float) -> bool:
        """Whether a sample is in order and not late. Both times are in seconds.

        Lateness is relative to the usual delay, which includes any offset between two clocks.
        """
        delay, margin = now - stamp, self._settings.max_lateness_ms / 1000
        if now < self._now - margin:  # A simulator has gone back, and so will the stamps.
            self._stamp = self._delay_sampled = -math.inf
        if now - self._delay_sampled >= _DELAY_SAMPLING:
            self._delay_sampled = now
            # This may be the first and oldest of a burst, and the one before it the freshest.
            self._delays.append(delay)
            self._least_delays.append(min(delay, self._delay))
            self.usual_delay = statistics.median_low(self._delays)
            self._least_delay = statistics.median_low(self._least_delays)
        self._now, self._delay = now, delay
        if not self._least_delay - margin <= delay <= self.usual_delay + margin:
            self._reject("late")
            return False
        # A stamp far behind that is not late means that the sensor's clock was set back.
        if 0 <= self._stamp - stamp < 0.5:
            self._reject("reordered")
            return False
        self._stamp = stamp
        return True

    def locate(self, raw: Sequence[float] | None, stamp: float) -> Point | None:
        """Return a sensor position in the table frame, or None if it shows no puck in play."""
        previous, self._raw = self._raw, tuple(raw or ())
        if self._calibration is None:
            return self._lose("uncalibrated")
        if not raw or not _is_a_position(raw):
            return self._lose("lost")
        if self._settings.repeat_is_lost and self._raw == previous:
            return self._lose("repeated")
        x, y, z = self._calibration.to_table(raw)
        if reason := self._misplacement(x, y, z):
            return self._lose(reason)
        sample = (x, y), stamp
        if self._accepted and self._jumped(self._accepted, sample):
            doubted, self._doubted = self._doubted, sample
            if doubted is None or self._jumped(doubted, sample):
                return self._reject("jump")
        self._accepted, self._doubted = sample, None
        return x, y

    def _misplacement(self, x: float, y: float, z: float) -> str:
        if not abs(z) <= self._settings.max_height_mm / 1000:
            return "lifted"
        inside = (
            abs(x) <= self._table.half_length + _GOAL_DEPTH and abs(y) <= self._table.half_width
        )
        return "" if inside else "off the table"

    def _jumped(self, old: tuple[Point, float], new: tuple[Point, float]) -> bool:
        interval = max(abs(new[1] - old[1]), _SHORTEST_INTERVAL)
        reach = self._settings.max_puck_speed * interval + _JUMP_SLACK
        return interval <= _LONGEST_INTERVAL and math.dist(old[0], new[0]) > reach

    def _lose(self, reason: str) -> Point | None:
        self._accepted = self._doubted = None  # After a loss the puck may reappear anywhere.
        return self._reject(reason)

    def _reject(self, reason: str) -> Point | None:
        self.rejected[reason] += 1
        return None
