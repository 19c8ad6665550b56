"""The last gate before the arm: every joint command passes through it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from airhockey_policy.arm.kinematics import shrink
from airhockey_policy.arm.lookout import Lookout
from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.common.arrays import Floats
from airhockey_policy.table.geometry import PERIOD

# A 50 Hz staircase through the LBR driver's filter peaks 12% above its mean speed.
MAX_SPEED_FRACTION = 0.85
_ACCELERATION_SHARE = 0.99


class Command(NamedTuple):
    """A joint command, each field (..., n).

    `velocity` is the servo's velocity set point. `rate` is the change of `position` since the
    command before, per second. They differ when a step is added to the measured position.
    """

    position: Floats
    velocity: Floats
    rate: Floats

    @classmethod
    def at_rest(cls, position: Floats) -> Command:
        return cls(position.copy(), np.zeros_like(position), np.zeros_like(position))

    def continued(self, rate: Floats) -> Command:
        """Return the command one period later, at `rate`."""
        return Command(self.position + rate * PERIOD, rate, rate)

    def towards(self, position: Floats) -> Command:
        """Return the command that is at `position` one period later."""
        return self.continued((position - self.position) / PERIOD)


class Limiter:
    """Keeps a stream of commands within the speed, acceleration and position limits.

    A command passes only if the arm could brake from it without leaving the constraints or
    colliding. Otherwise the arm brakes now, which the command before was checked for.
    """

    def __init__(self, kinematics: PlacedArm, speed_scale: float, speed_limit: float) -> None:
        self._kinematics = kinematics
        self.speed_limits = speed_scale * speed_limit * kinematics.robot.chain.speeds
        self.speed_step = _ACCELERATION_SHARE * kinematics.robot.accelerations * PERIOD
        self._lookout = Lookout(kinematics.collisions)

    def prepare(self, command: Command) -> None:
        """Work out now, while nothing waits, what the step after `command` will need."""
        self._lookout.survey(command.position)

    def seconds(self, move: Floats) -> float:
        """How long one arm's move takes at the allowed speeds."""
        return float(max(map(abs, (move / self.speed_limits).tolist())))

    def brake(self, previous: Command) -> Command:
        """Return the next command of the fastest allowed stop, a straight line in joint space."""
        return previous.continued(previous.rate - shrink(previous.rate, self.speed_step))

    def limit(self, previous: Command, position: Floats, velocity: Floats) -> Command:
        """Return the allowed command nearest to the wanted `position` and `velocity`."""
        position, _, rate = self.limit_motion(previous, position)
        command = Command(position, shrink(velocity, self.speed_limits), rate)
        run_out = _braking_distance(rate, self.speed_step)
        ahead = self.room(np.array([position, position + run_out / 2, position + run_out]))
        clear = self._lookout.is_clear(previous.position, position, run_out)
        if ahead.min() >= 0 and clear.all():
            return command
        # From outside a margin the arm may still move, as long as it gets no worse. NaN fails.
        no_worse = (ahead >= np.minimum(self.room(previous.position), 0)).all(axis=(0, -1))
        safe = np.asarray(no_worse & clear)
        pairs = zip(command, self.brake(previous), strict=True)
        return Command(*(np.where(safe[..., None], go, stop) for go, stop in pairs))

    def limit_motion(self, previous: Command, position: Floats) -> Command:
        """Bound speed and acceleration alone, for a path whose poses were checked in advance."""
        rate = shrink((position - previous.position) / PERIOD, self.speed_limits)
        return previous.continued(previous.rate + shrink(rate - previous.rate, self.speed_step))

    def room(self, joints: Floats) -> Floats:
        """Return how far inside each margin the poses (..., n) are."""
        limits = self._kinematics.constraints
        room: Floats = limits.clearances(joints, self._kinematics.pose(joints)) - limits.margins
        return room


def _braking_distance(rate: Floats, step: Floats) -> Floats:
    """Sum the steps that repeated calls of `brake` would take."""
    periods = np.maximum((np.abs(rate) / step).max(axis=-1, keepdims=True), 1.0)
    whole = np.floor(periods)
    distance: Floats = rate * (PERIOD * whole * (1 - (whole + 1) / (2 * periods)))
    return distance
