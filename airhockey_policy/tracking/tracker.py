"""The tracker's half of the control path: a sensor's samples in, one sample per 20 ms out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.calibration import Calibration
from airhockey_policy.tracking.faults import FaultInjector, FaultSettings
from airhockey_policy.tracking.grid import Tick, TickGrid
from airhockey_policy.tracking.screening import Screen, ScreenSettings
from airhockey_policy.tracking.shot_detector import ShotDetector, ShotSettings
from airhockey_policy.world import Setup

# A position in the sensor's own coordinates, or None if it has lost the puck.
Raw = Sequence[float] | None


@dataclass(frozen=True)
class TrackingSettings(ShotSettings, FaultSettings, ScreenSettings):
    """All that a `Tracker` is set up by."""


class Tracked(NamedTuple):
    """The puck on one tick: `clean` as the sensor has it, and `seen` after the injected faults.

    Each is None while hidden. `stamp` is the sample's in ns, or None after silence.
    With a fast sensor, the first tick of a fast shot has `before`: where the puck would have been
    seen a tick earlier, had it always moved as it does now.
    """

    clean: Point | None
    seen: Point | None
    stamp: int | None
    before: Point | None = None


class Tracker:
    """Screens samples, puts them on the 20 ms grid, and injects faults last. It knows no ROS.

    In real time, give each sample to `take`, and call `expire` at `deadline`. A sensor that
    gives one sample for each tick, as a simulation in lockstep does, goes to `step`.
    `now` is in seconds on any one steady clock, and stamps are in nanoseconds.
    """

    def __init__(
        self,
        setup: Setup,
        calibration: Calibration | None,
        settings: TrackingSettings,
        seed: int = 0,
        now: float = 0.0,
    ) -> None:
        self.screen = Screen(settings, calibration, setup.table)
        self.faults = FaultInjector(settings, np.random.default_rng(seed), setup.table)
        self.grid = TickGrid(now, setup)
        self._detector = ShotDetector(settings, setup.table)
        self._unsurveyed: tuple[Raw, float] | None = None

    @property
    def deadline(self) -> float:
        """When to call `expire`, unless a sample has caused the tick by then."""
        return self.grid.deadline

    def take(self, raw: Raw, stamp: int, received: int, now: float) -> Tracked | None:
        """Return the tick if this sample causes one. `received` is on the stamps' clock."""
        if not self.accepts(raw, stamp, received):
            return None
        point = self.screen.locate(raw, stamp / 1e9)
        tick = self.grid.add(point, stamp, now, watchful=not self._detector.in_shot)
        return None if tick is None else self._with_faults(tick)

    def accepts(self, raw: Raw, stamp: int, received: int) -> bool:
        """Whether a sample is of the puck's own body, in order and not late."""
        self.catch_up()
        if self.screen.bodies.alone:
            self._unsurveyed = raw, stamp / 1e9
        elif self.screen.is_another_body(raw, stamp / 1e9):
            return False
        return self.screen.is_timely(stamp / 1e9, received / 1e9)

    def catch_up(self) -> None:
        """Look for a second body in the last sample. Call this once the tick is out."""
        if self._unsurveyed:
            sample, self._unsurveyed = self._unsurveyed, None
            self.screen.is_another_body(*sample)

    def expire(self, now: float) -> Tracked | None:
        """Return the tick if it is due, and no sample has caused it."""
        return self._with_faults(self.grid.expire(now)) if now >= self.deadline else None

    def step(self, raw: Raw, stamp: int) -> Tracked:
        return self._with_faults(Tick(self.screen.locate(raw, stamp / 1e9), stamp))

    def _with_faults(self, tick: Tick) -> Tracked:
        seen = self.faults.apply(tick.point, self._detector.update(tick.point, tick.before))
        before = self.faults.apply_to_origin(tick.before) if seen and tick.before else None
        return Tracked(tick.point, seen, tick.stamp, before)
