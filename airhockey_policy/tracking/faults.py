"""Tracking faults, injected into clean samples. Evaluation and the tracker node share this."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from airhockey_policy.common.settings import setting
from airhockey_policy.table.geometry import (
    PERIOD,
    Point,
    Table,
    ticks,
)

_TICK_MS = 1000 * PERIOD
_MAX_DELAY_MS = 500
# The ticks that latency and jitter can reach back.
HISTORY = ticks(2 * _MAX_DELAY_MS) + 2


def _fault(default: float, help: str, unit: str, high: float, low: float = 0.0) -> float:
    return setting(default, help, unit=unit, low=low, high=high, live=True)


@dataclass(frozen=True)
class FaultSettings:
    """Blackout times are rounded to whole 20 ms ticks."""

    blackout_ms: float = _fault(0.0, "How long the puck is hidden in each shot", "ms", 10_000)
    # A shot is recognised on its third sample, so nothing earlier can be hidden.
    blackout_onset_ms: float = _fault(100.0, "Start of the blackout after launch", "ms", 2500, 60)
    blackout_spread_ms: float = _fault(0.0, "Largest random delay of that start", "ms", 2500)
    blackout_gap_ms: float = _fault(0.0, "Visible time before it repeats; 0 for never", "ms", 2500)
    flicker: float = _fault(0.0, "Probability that a sample is hidden", "", 1)
    noise_mm: float = _fault(0.0, "Standard deviation of white noise on each axis", "mm", 100)
    correlated_noise_mm: float = _fault(0.0, "The same for slowly varying noise", "mm", 100)
    correlation_ms: float = _fault(200.0, "Time constant of that noise", "ms", 60_000, 1)
    bias_x_mm: float = _fault(0.0, "Constant error along the table", "mm", 100, -100)
    bias_y_mm: float = _fault(0.0, "Constant error across the table", "mm", 100, -100)
    latency_ms: float = _fault(0.0, "Age of the reported position", "ms", _MAX_DELAY_MS)
    jitter_ms: float = _fault(0.0, "Largest random age on top of that", "ms", _MAX_DELAY_MS)
    false_detections: float = _fault(0.0, "Probability of a sample anywhere on the table", "", 1)


# A long blackout at any moment of a shot, on top of a poor sensor.
HARD_FAULTS = FaultSettings(
    blackout_ms=400, blackout_spread_ms=300, flicker=0.1, noise_mm=5, latency_ms=20
)


class FaultInjector:
    """Corrupts one stream of samples, one call per tick. `settings` may be replaced at any time."""

    def __init__(self, settings: FaultSettings, rng: np.random.Generator, table: Table) -> None:
        self.settings, self.rng, self._table = settings, rng, table
        self._past: deque[Point | None] = deque(maxlen=HISTORY)
        self._wander: Point | None = None
        self._last_step: int | None = None
        self._onset_share = 0.0

    def apply(self, sample: Point | None, shot_step: int | None) -> Point | None:
        """Return what the policy gets to see. `shot_step` is 0 at a launch, None between shots."""
        settings, rng = self.settings, self.rng
        self._past.appendleft(sample)
        # An empty table draws no random number, so the wait for a first shot changes no fault.
        if shot_step is None and not (settings.false_detections or any(self._past)):
            self._last_step = None
            return None
        if settings.latency_ms or settings.jitter_ms:
            sample = self._delayed(settings.latency_ms + settings.jitter_ms * rng.random())
        dx, dy = self._error()
        hidden = self._in_blackout(shot_step)
        if settings.false_detections and rng.random() < settings.false_detections:
            x, y = self._table.half_length, self._table.half_width
            return rng.uniform(-x, x), rng.uniform(-y, y)
        if sample is None or hidden or (settings.flicker and rng.random() < settings.flicker):
            return None
        return sample[0] + dx, sample[1] + dy

    def apply_to_origin(self, origin: Point) -> Point | None:
        """Corrupt where a launch came from. A sensor that is late has not seen the launch yet."""
        if self.settings.latency_ms or self.settings.jitter_ms:
            return None
        dx, dy = self._error()
        return origin[0] + dx, origin[1] + dy

    def _in_blackout(self, step: int | None) -> bool:
        settings, last_step, self._last_step = self.settings, self._last_step, step
        if step is None:
            return False
        if settings.blackout_spread_ms and (last_step is None or step <= last_step):
            self._onset_share = self.rng.random()
        since = step - ticks(
            settings.blackout_onset_ms + self._onset_share * settings.blackout_spread_ms
        )
        length = ticks(settings.blackout_ms)
        if since > 0 and settings.blackout_gap_ms:
            since %= length + max(ticks(settings.blackout_gap_ms), 1)
        return 0 <= since < length

    def _delayed(self, milliseconds: float) -> Point | None:
        whole, share = divmod(milliseconds / _TICK_MS, 1)
        newer, older = (
            self._past[index] if index < len(self._past) else None
            for index in (int(whole), int(whole) + (share > 0))
        )
        if newer is None or older is None:
            return older if share > 0.5 else newer
        return newer[0] + share * (older[0] - newer[0]), newer[1] + share * (older[1] - newer[1])

    def _error(self) -> Point:
        settings = self.settings
        x, y = settings.bias_x_mm, settings.bias_y_mm
        if settings.noise_mm:
            white_x, white_y = self.rng.normal(0.0, settings.noise_mm, 2).tolist()
            x, y = x + white_x, y + white_y
        if settings.correlated_noise_mm:
            kept = math.exp(-_TICK_MS / settings.correlation_ms) if self._wander else 0.0
            old_x, old_y = self._wander or (0.0, 0.0)
            new_x, new_y = self.rng.normal(0.0, math.sqrt(1 - kept**2), 2).tolist()
            self._wander = kept * old_x + new_x, kept * old_y + new_y
            x += settings.correlated_noise_mm * self._wander[0]
            y += settings.correlated_noise_mm * self._wander[1]
        return x / 1000, y / 1000
