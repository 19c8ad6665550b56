"""What lies between a joint command and the servo: nothing, or a real driver's delays."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.simulation.drivers import DRIVER_LAG_MS, DRIVER_MODELS, Driver, DriverModel
from airhockey_policy.simulation.world import ALL, STEPS_PER_TICK, Rows, World

__all__ = ["DRIVER_LAG_MS", "DRIVES", "FollowingDrive", "IdealDrive", "LaggingDrive"]
_CATCH_UP_DISTANCE = 0.15


class IdealDrive:
    """The paper's arm: position and velocity go straight to the servo. Durations are in ms."""

    cycle_steps = STEPS_PER_TICK

    def __init__(self, world: World) -> None:
        self.world = world
        self.tripped: Bools = np.zeros(len(world.joints), bool)

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        self.world.place_arm(joints, rows)

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        self.world.command(position, velocity, max(duration, 1))

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        return self.world.advance(steps, rows)


class LaggingDrive(IdealDrive):
    """A real controller and driver before the servo: positions only, with a guard that may trip.

    `lag_ms` replaces the filter of a `model` that has one.
    """

    cycle_steps = DriverModel.cycle_ms

    def __init__(
        self, world: World, lag_ms: float = DRIVER_LAG_MS, model: DriverModel | None = None
    ) -> None:
        super().__init__(world)
        model = model or DriverModel()
        filtered = replace(model, lag_ms=model.lag_ms and lag_ms)
        self._driver = Driver(filtered, world.joints, world.setup.robot.chain)
        self.cycle_steps, self.tripped = model.cycle_ms, self._driver.tripped
        self._into_cycle = 0
        # An unfiltered stream stops and goes within each tick. No servo is fed that forward.
        self._velocities = deque[Floats](
            maxlen=1 if model.lag_ms else STEPS_PER_TICK // model.cycle_ms
        )

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        super().place_arm(joints, rows)
        self._driver.place(joints, rows)

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        self._driver.send(position, duration)

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        touched, driver, length = np.zeros_like(self.tripped[rows]), self._driver, self.cycle_steps
        while steps:
            if not self._into_cycle:
                driver.cycle()
                self._velocities.append(driver.velocity)
                self.world.command(driver.position, np.mean(self._velocities, axis=0), length)
            run = min(steps, length - self._into_cycle)
            touched |= self.world.advance(run, rows)
            steps, self._into_cycle = steps - run, (self._into_cycle + run) % length
        return touched


class FollowingDrive(IdealDrive):
    """Shadows a real arm: `send` takes its measured state."""

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        if np.abs(position - self.world.joints).max() > _CATCH_UP_DISTANCE:
            self.place_arm(position)
        super().send(position, velocity, duration)


DRIVES: dict[str, Callable[..., IdealDrive]] = {"ideal": IdealDrive, "lagging": LaggingDrive} | {
    name: partial(LaggingDrive, model=model)
    for name, model in DRIVER_MODELS.items()
    if model != DriverModel()
}
