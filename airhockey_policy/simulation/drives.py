"""What lies between a joint command and the servo: nothing, or a real driver's delays."""

from __future__ import annotations

from collections import deque

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.simulation.drivers import SimulatedDriver
from airhockey_policy.simulation.world import ALL, STEPS_PER_TICK, Rows, World

_CATCH_UP_DISTANCE = 0.15  # rad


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
    """The setup's controller and driver before the servo: positions only, and a guard that trips.

    The servo gets a set point every `cycle_steps` ms, from however many cycles fall into those.
    """

    def __init__(self, world: World) -> None:
        super().__init__(world)
        driver = world.setup.driver
        self._driver = SimulatedDriver(driver, world.joints, world.setup.robot.chain)
        self.cycle_steps = 10 if driver.rate_hz <= 100 else 5
        self.tripped = self._driver.tripped
        self._into_cycle, self._ahead_ms = 0, 0.0
        # An unfiltered stream stops and goes within each tick. No servo is fed that forward.
        span = self.cycle_steps if driver.lag_ms else STEPS_PER_TICK
        self._velocities = deque[Floats](maxlen=max(round(span / self._driver.cycle_ms), 1))

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        super().place_arm(joints, rows)
        self._driver.place(joints, rows)

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        self._driver.send(position, duration)

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        touched, length = np.zeros_like(self.tripped[rows]), self.cycle_steps
        while steps:
            if not self._into_cycle:
                self._command_the_servo()
            run = min(steps, length - self._into_cycle)
            touched |= self.world.advance(run, rows)
            steps, self._into_cycle = steps - run, (self._into_cycle + run) % length
        return touched

    def _command_the_servo(self) -> None:
        driver = self._driver
        self._ahead_ms -= self.cycle_steps
        while self._ahead_ms < -1e-9:
            driver.cycle()
            self._velocities.append(driver.velocity)
            self._ahead_ms += driver.cycle_ms
        position = driver.position - driver.velocity * (self._ahead_ms / 1000)
        self.world.command(position, np.mean(self._velocities, axis=0), self.cycle_steps)


class FollowingDrive(IdealDrive):
    """Shadows a real arm: `send` takes its measured state."""

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        if np.abs(position - self.world.joints).max() > _CATCH_UP_DISTANCE:
            self.place_arm(position)
        super().send(position, velocity, duration)


def drive_for(world: World) -> IdealDrive:
    """Return the drive of the world's own setup."""
    return IdealDrive(world) if world.setup.driver.is_ideal else LaggingDrive(world)
