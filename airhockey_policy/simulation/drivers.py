"""What a trajectory controller and a driver make of a stream of commands. No physics."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from airhockey_policy.arm import driver_limits
from airhockey_policy.arm.chain import Chain
from airhockey_policy.arm.limiter import MAX_SPEED_FRACTION
from airhockey_policy.arm.presets import IIWA14
from airhockey_policy.common.arrays import Bools, Floats, Ints

DRIVER_LAG_MS = 40.0


@dataclass(frozen=True)
class DriverModel:
    """The defaults are lbr_fri_ros2_stack behind the trajectory controller of Jazzy and later.

    Attributes:
        lag_ms: the time constant of the driver's filter, 0 for none.
        repeats: as on Humble, the first cycle of each message repeats the cycle before.
        speed_limit: the mallet node's parameter, as this driver's preset sets it.
    """

    cycle_ms: int = 10
    lag_ms: float = DRIVER_LAG_MS
    repeats: bool = False
    speed_limit: float = driver_limits.LBR


DRIVER_MODELS = {
    "lagging": DriverModel(),
    "humble_lbr": DriverModel(repeats=True, speed_limit=driver_limits.LBR_ON_HUMBLE),
    "humble_iiwa_ros2": DriverModel(5, 0.0, True, driver_limits.IIWA_ROS2),
}


def speed_limit(drive: str) -> float:
    return DRIVER_MODELS[drive].speed_limit if drive in DRIVER_MODELS else MAX_SPEED_FRACTION


class Driver:
    """For one arm or a batch. `position` is what the servo is given.

    A cycle beyond the position or speed limits sets `tripped`, and the arm then holds still, as
    it does when the real driver's guard, or the cabinet, ends the connection.
    """

    def __init__(self, model: DriverModel, joints: Floats, chain: Chain = IIWA14) -> None:
        self.model, self._chain = model, chain
        self.position, self._goal, self._desired = joints.copy(), joints.copy(), joints.copy()
        self.velocity = np.zeros_like(joints)
        self.tripped: Bools = np.zeros(joints.shape[:-1], bool)
        self._gain = 1 - math.exp(-model.cycle_ms / model.lag_ms) if model.lag_ms else 1.0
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
        length = self.model.cycle_ms
        if not (self.model.repeats and self._is_new):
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
