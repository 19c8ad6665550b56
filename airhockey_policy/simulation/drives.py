"""What lies between a joint command and the servo: nothing, or a real driver's delays."""

from __future__ import annotations

from collections import deque

import numpy as np

from airhockey_policy.common.arrays import Bools, Floats
from airhockey_policy.simulation.drivers import SimulatedDriver
from airhockey_policy.simulation.world import ALL, STEPS_PER_TICK, Rows, World

_CATCH_UP_DISTANCE = 0.15  # rad
_INSTANT = 1e-9  # s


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

    Attributes:
        epoch: the time on the driver's clock, in seconds, at which the simulation began.
    """

    def __init__(self, world: World) -> None:
        super().__init__(world)
        driver = world.setup.driver
        self.driver = SimulatedDriver(driver, world.joints, world.setup.robot.chain)
        self.cycle_steps = 10 if driver.rate_hz <= 100 else 5
        self.tripped, self.epoch = self.driver.tripped, 0.0
        self._steps = self._cycles = 0
        span = max(round(self.cycle_steps / 1000 / self.driver.cycle), 1)
        self._velocities = deque[Floats](maxlen=span)

    @property
    def now(self) -> float:
        """How far the simulation has come, on the driver's clock."""
        return self.epoch + self._steps / 1000

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        super().place_arm(joints, rows)
        self.driver.place(joints, rows)

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        self.driver.send(position, duration / 1000, self.now)

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        touched, length = np.zeros_like(self.tripped[rows]), self.cycle_steps
        while steps:
            if not self._steps % length:
                self._command_the_servo()
            run = min(steps, length - self._steps % length)
            touched |= self.world.advance(run, rows)
            steps, self._steps = steps - run, self._steps + run
        return touched

    def skip_cycle(self) -> None:
        """Run the driver alone, which is cheap. `catch_up` must follow before the physics runs."""
        self._steps += self.cycle_steps
        self.run_driver()

    def catch_up(self) -> None:
        """Put the arm where the skipped cycles have led."""
        self.world.place_arm(self.driver.position)

    def run_driver(self, ahead: float = 2 * _INSTANT) -> float:
        """Run the cycles that begin within `ahead` seconds. Returns by how much they go beyond."""
        driver, until = self.driver, self._steps / 1000 + ahead
        while (time := self._cycles * driver.cycle) < until - _INSTANT:
            driver.run_cycle(self.epoch + time)
            self._velocities.append(driver.velocity)
            self._cycles += 1
        return time - until

    def _command_the_servo(self) -> None:
        driver, beyond = self.driver, self.run_driver(self.cycle_steps / 1000)
        velocity = sum(self._velocities) / len(self._velocities)
        self.world.command(
            driver.position - driver.velocity * beyond, np.asarray(velocity), self.cycle_steps
        )


class FollowingDrive(IdealDrive):
    """Shadows a real arm: `send` takes its measured state."""

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        if np.abs(position - self.world.joints).max() > _CATCH_UP_DISTANCE:
            self.place_arm(position)
        super().send(position, velocity, duration)


def drive_for(world: World) -> IdealDrive:
    """Return the drive of the world's own setup."""
    return IdealDrive(world) if world.setup.driver.is_ideal else LaggingDrive(world)
