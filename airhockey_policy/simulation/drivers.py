"""What a controller, its manager and a driver make of a stream of commands. No physics."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque

import numpy as np

from airhockey_policy.arm.chain import Chain
from airhockey_policy.arm.trajectory import Trajectory, interpolate
from airhockey_policy.common.arrays import Bools, Floats, Ints
from airhockey_policy.simulation.trajectory_controller import TrajectoryController
from airhockey_policy.world.driver import Driver

_INSTANT = 1e-6  # s
# Any stamp will do but zero, which means "on receipt".
_EPOCH = -1.0  # s
_ROUNDING = 1e-9


class SimulatedDriver:
    """For one arm or a batch. `position` is what the servo is given. Times are in seconds.

    A cycle beyond the position or speed limits sets `tripped`, and the arm then holds still, as
    it does when the real driver's guard, or the cabinet, ends the connection.

    Attributes:
        enforces_limits: the manager's `enforce_command_limits`.
    """

    def __init__(self, driver: Driver, joints: Floats, chain: Chain) -> None:
        link = driver.link
        self.cycle, self._lead, self._gain = link.cycle, link.lead, link.filter_gain
        self.controller = TrajectoryController(joints, self.cycle, driver.humble)
        self.enforces_limits = False
        self.position, self.velocity = joints.copy(), np.zeros_like(joints)
        self.tripped: Bools = np.zeros(joints.shape[:-1], bool)
        self._chain, self._reach = chain, chain.speeds * self.cycle
        self._wanted = joints.copy()
        self._times, self._points = [_EPOCH], [joints.copy()]
        self._arriving: deque[tuple[float, Trajectory]] = deque()

    def place(self, joints: Floats, rows: Ints | slice) -> None:
        self.controller.place(joints, rows)
        for values in (self.position, self._wanted, *self._points):
            values[rows] = joints
        self.tripped[rows] = False

    def receive(self, message: Trajectory, arrival: float) -> None:
        """The first cycle from `arrival` on takes the message."""
        self._arriving.append((arrival, message))

    def send(self, position: Floats, duration: float, now: float) -> None:
        """Do as a `Stream` that is on time and loses nothing, for a batch too."""
        times, points, start = self._times, self._points, now + self._lead
        goal = np.where(np.isfinite(position).all(-1, keepdims=True), position, points[-1])
        first = max(bisect_right(times, now - self.cycle) - 1, 0)
        kept = slice(first, bisect_right(times, start - _INSTANT))
        self._times = [*times[kept], start, start + max(duration, _INSTANT)]
        self._points = [*points[kept], interpolate(times, points, start), goal]
        path = Trajectory(_EPOCH, [time - _EPOCH for time in self._times], self._points)
        self.controller.receive(path, now)

    def run_cycle(self, now: float) -> None:
        while self._arriving and self._arriving[0][0] <= now:
            arrival, message = self._arriving.popleft()
            self.controller.receive(message, arrival)
        wanted, (low, high) = self.controller.update(now), self._chain.ends
        if self.enforces_limits:
            wanted = wanted.clip(self._wanted - self._reach, self._wanted + self._reach)
        self._wanted = wanted
        step = self._gain * (wanted - self.position)
        position, too_fast = self.position + step, np.abs(step) > self._reach + _ROUNDING
        self.tripped |= (too_fast | (position < low) | (position > high)).any(-1)
        step[self.tripped] = 0
        self.position += step
        self.velocity = step / self.cycle
