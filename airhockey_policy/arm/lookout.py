"""Whether a step, and the braking after it, are free of collisions: mostly without looking."""

from __future__ import annotations

import numpy as np

from airhockey_policy.arm.collisions import MARGIN, Collisions
from airhockey_policy.common.arrays import Bools, Floats

# Near a collision, the way to rest is checked at these shares of its length.
_STATIONS = np.linspace(0, 1, 5)[:, None, None]
_ROUNDING = 1e-9  # m


class Lookout:
    """It remembers the clearances at one pose of each arm. Joints that stay near enough to that
    pose cannot use any of them up."""

    def __init__(self, collisions: Collisions) -> None:
        self._collisions = collisions
        self._pose: Floats = np.empty(0)
        self._space: Floats = np.empty(0)

    def survey(self, joints: Floats) -> None:
        """Remember this pose, (..., n)."""
        if not np.array_equal(joints, self._pose):
            self._pose, self._space = joints.copy(), self._space_at(joints)

    def is_clear(self, start: Floats, position: Floats, run_out: Floats) -> Bools:
        """For a step from `start` to `position`. An arm within the margin may get no nearer."""
        if self._pose.shape != start.shape:
            self.survey(start)
        if (clear := self._is_near(position, run_out)).all():
            return clear
        stale = ~clear & (self._pose != start).any(-1)
        if stale.any():
            self._pose[stale], self._space[stale] = start[stale], self._space_at(start[stale])
            clear = self._is_near(position, run_out)
        if (close := ~clear).any():
            way = position[close] + _STATIONS * run_out[close]
            least = np.minimum(self._space[close], 0) - _ROUNDING
            clear[close] = (self._space_at(way) >= least).all(axis=(0, -1))
        return clear

    def _is_near(self, position: Floats, run_out: Floats) -> Bools:
        travel = np.abs(position - self._pose) + np.abs(run_out)
        return np.asarray((travel @ self._collisions.levers <= self._space).all(-1))

    def _space_at(self, joints: Floats) -> Floats:
        return self._collisions.clearances(joints) - MARGIN
