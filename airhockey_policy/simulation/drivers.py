"""What a trajectory controller and a driver make of a stream of commands. No physics."""

from __future__ import annotations

import math

import numpy as np

from airhockey_policy.arm.chain import Chain
from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.world.driver import Driver


class SimulatedDriver:
    """For one arm or a batch. `position` is what the servo is given.

    A cycle beyond the position or speed limits sets `tripped`, and the arm then holds still, as
    it does when the real driver's guard, or the cabinet, ends the connection.
    """

    def __init__(self, driver: Driver, joints: Floats, chain: Chain) -> None:
        self.cycle_ms, self._repeats, self._chain = 1000 / driver.rate_hz, driver.humble, chain
        self.position, self._goal, self._desired = joints.copy(), joints.copy(), joints.copy()
        self.velocity = np.zeros_like(joints)
        self.tripped: Bools = np.zeros(joints.shape[:-1], bool)
        self._gain = 1 - math.exp(-self.cycle_ms / driver.lag_ms) if driver.lag_ms else 1.0
        self._time_to_goal = 0.0
        self._is_new = False

    def place(self, joints: Floats, rows: Ints | slice) -> None:
        for values in (self._goal, self._desired, self.position):
            values[rows] = joints
        self.tripped[rows] = False

    def send(self, position: Floats, duration_ms: float) -> None:
        np.copyto(self._goal, position, where=np.isfinite(position).all(-1, keepdims=True))
        self._time_to_goal, self._is_new = duration_ms, True

    def cycle(self) -> None:
        length = self.cycle_ms
        if not (self._repeats and self._is_new):
            self._desired += length / max(self._time_to_goal, length) * (self._goal - self._desired)
            self._time_to_goal -= length
        self._is_new = False
        step = self._gain * (self._desired - self.position)
        chain, position = self._chain, self.position + step
        too_fast = np.abs(step) > chain.speeds * length / 1000
        self.tripped |= (too_fast | (position < chain.low) | (position > chain.high)).any(-1)
        step[self.tripped] = 0
        self.position += step
        self.velocity = step / (length / 1000)
