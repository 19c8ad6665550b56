"""The sensor of a simulated table."""

from __future__ import annotations

from collections import deque

from airhockey_policy.common.settings import Setting
from airhockey_policy.table.geometry import Point
from airhockey_policy.world import Setup

SENSOR_HZ = Setting(50.0, "The simulated sensor's rate", unit="Hz", low=50, high=500)


class SensorDelay:
    """Reports the puck as late as the setup's sensor does."""

    def __init__(self, setup: Setup) -> None:
        self._delay = setup.sensor.delay_ms / 1000
        self._past: deque[tuple[float, Point | None]] = deque()

    def report(self, now: float, puck: Point | None) -> Point | None:
        """Take the puck at `now`, in seconds, and return it as it was the delay ago."""
        if not self._delay:
            return puck
        past, then = self._past, now - self._delay + 1e-9
        if past and now < past[-1][0]:  # Simulated time has gone back.
            past.clear()
        past.append((now, puck))
        while len(past) > 2 and past[1][0] <= then:
            past.popleft()
        (start, old), (end, new) = past[0], past[min(1, len(past) - 1)]
        if start > then or old is None or new is None:
            return None
        share = (then - start) / max(end - start, 1e-9)
        return old[0] + share * (new[0] - old[0]), old[1] + share * (new[1] - old[1])
