"""What lies between a joint command and the servo: nothing, or a real driver's delays."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.arm import iiwa
from airhockey_policy.arrays import Bools, Floats
from airhockey_policy.simulation.model import TIMESTEP
from airhockey_policy.simulation.world import ALL, STEPS_PER_TICK, Rows, World

_CYCLE_STEPS = 10
_CYCLE = _CYCLE_STEPS * TIMESTEP
DRIVER_LAG_MS = 40.0
_CATCH_UP_DISTANCE = 0.15


class IdealDrive:
    """The paper's arm: position and velocity go straight to the servo. Durations are in ms."""

    cycle_steps = STEPS_PER_TICK

    def __init__(self, world: World) -> None:
        self.world = world
        self.tripped = np.zeros(len(world.joints), bool)

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        self.world.place_arm(joints, rows)

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        self.world.command(position, velocity, max(duration, 1))

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        return self.world.advance(steps, rows)


class LaggingDrive(IdealDrive):
    """A trajectory controller and lbr_fri_ros2_stack: positions only, 100 Hz, a 40 ms filter.

    A filtered command beyond the position or speed limits sets `tripped`, and the arm then holds
    still, as it does when the real driver's guard ends the connection.
    """

    cycle_steps = _CYCLE_STEPS

    def __init__(self, world: World, lag_ms: float = DRIVER_LAG_MS) -> None:
        super().__init__(world)
        self._filter_gain = 1 - math.exp(-_CYCLE_STEPS / lag_ms)
        self._goal, self._desired, self._filtered = world.joints, world.joints, world.joints
        self._time_to_goal = 0
        self._into_cycle = 0

    def place_arm(self, joints: Floats, rows: Rows = ALL) -> None:
        super().place_arm(joints, rows)
        self._goal[rows] = self._desired[rows] = self._filtered[rows] = joints
        self.tripped[rows] = False

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        np.copyto(self._goal, position, where=np.isfinite(position).all(-1, keepdims=True))
        self._time_to_goal = duration

    def advance(self, steps: int = STEPS_PER_TICK, rows: Rows = ALL) -> Bools:
        touched = np.zeros_like(self.tripped[rows])
        while steps:
            if not self._into_cycle:
                self._cycle()
            run = min(steps, _CYCLE_STEPS - self._into_cycle)
            touched |= self.world.advance(run, rows)
            steps, self._into_cycle = steps - run, (self._into_cycle + run) % _CYCLE_STEPS
        return touched

    def _cycle(self) -> None:
        share = _CYCLE_STEPS / max(self._time_to_goal, _CYCLE_STEPS)
        self._time_to_goal -= _CYCLE_STEPS
        self._desired += share * (self._goal - self._desired)
        step = self._filter_gain * (self._desired - self._filtered)
        too_fast = np.abs(step) > iiwa.SPEED_LIMITS * _CYCLE
        self.tripped |= (too_fast | (np.abs(self._filtered + step) > iiwa.POSITION_LIMITS)).any(-1)
        step[self.tripped] = 0
        self._filtered += step
        self.world.command(self._filtered, step / _CYCLE, _CYCLE_STEPS)


class FollowingDrive(IdealDrive):
    """Shadows a real arm: `send` takes its measured state."""

    def send(self, position: Floats, velocity: Floats, duration: int = STEPS_PER_TICK) -> None:
        if np.abs(position - self.world.joints).max() > _CATCH_UP_DISTANCE:
            self.place_arm(position)
        super().send(position, velocity, duration)


DRIVES = {"ideal": IdealDrive, "lagging": LaggingDrive}
