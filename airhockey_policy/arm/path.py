"""Where the controller is to be at each time: the steps so far, and then a way to rest."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.limiter import Command
from airhockey_policy.arm.trajectory import Trajectory, interpolate
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD

_INSTANT = 1e-5  # s
_HISTORY = 2 * PERIOD
# The controller refuses a message that has ended, so one that is at rest goes on for this long.
_STANDING = 0.25  # s


class Path(NamedTuple):
    """Times are on the controller's clock. From `command`, at the time `reached`, it brakes."""

    times: list[float]
    points: list[Floats]
    command: Command
    reached: float

    @classmethod
    def resting(cls, position: Floats, time: float) -> Path:
        return cls([time], [position], Command.at_rest(position), time)

    def at(self, time: float) -> Floats:
        return interpolate(self.times, self.points, time)

    def continued(
        self, start: float, origin: Floats, command: Command, reached: float, speed_step: Floats
    ) -> Path:
        """Leave this path at the time `start`, when it is at `origin`, for `command`."""
        first = max(bisect_right(self.times, start - 2 * _HISTORY) - 1, 0)
        kept = slice(first, bisect_right(self.times, start - _INSTANT))
        times = [*self.times[kept], start, reached]
        points = [*self.points[kept], origin, command.position]
        # As repeated calls of `Limiter.brake`, which scale the rate down evenly.
        steps, gone = max(np.abs(command.rate / speed_step).tolist()), 0.0
        for index in range(1, math.ceil(steps)):
            gone += PERIOD * (1 - index / steps)
            times.append(reached + index * PERIOD)
            points.append(command.position + gone * command.rate)
        return Path(times, points, command, reached)

    def message(self, stamp: float) -> Trajectory:
        """Return the part from `stamp` on."""
        first = bisect_right(self.times, stamp + _INSTANT)
        times = [0.0, *[time - stamp for time in self.times[first:]]]
        points = [self.at(stamp), *self.points[first:]]
        if times[-1] < _HISTORY:
            return Trajectory(stamp, [*times, _STANDING], [*points, points[-1]])
        return Trajectory(stamp, times, points)
