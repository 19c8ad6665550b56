"""Getting out of the way of a puck that would glance off the mallet's back into our goal."""

from __future__ import annotations

import cmath
import math

from airhockey_policy.policy.detour import Detour
from airhockey_policy.policy.guard import CALM_SPEED
from airhockey_policy.policy.loose_puck import LoosePuck
from airhockey_policy.policy.planning.mallet import point
from airhockey_policy.table.flight import glide, place_after
from airhockey_policy.table.geometry import PERIOD, Point, ticks
from airhockey_policy.table.physics import MALLET_RUB
from airhockey_policy.world import Setup

# For a puck that has been seen for longer, or that touches later, the guard is in time.
_NEW_TICKS = ticks(80)
_URGENT_TICKS = ticks(240)
_HORIZON_TICKS = ticks(800)
_HEADINGS = [cmath.rect(1, math.tau * n / 12) for n in range(12)]
# The target begins this far ahead, and goes on at the guard's speed: a hand may be near.
_LEAD = 0.025  # m
# From a command to the mallet's being under way, beyond the driver's own lag.
_START = 0.03  # s
# A puck that nears the goal line more slowly than this stops short, or meets a post.
_HARMLESS = 0.02  # m/s


class Sidestep:
    """For a puck that is put down sliding, too near for the guard to reach its post.

    The mallet either lets it pass behind, or backs off to meet it with its front. Places and
    velocities within are x + iy.
    """

    def __init__(self, setup: Setup) -> None:
        self._table, self._physics = setup.table, setup.physics
        self._reach, self._detour = setup.kinematics.playable, Detour(setup.kinematics)
        self._delay = _START + (setup.driver.lag_ms + setup.sensor.delay_ms) / 1000
        self._heading = self._start = 0j
        self._travel = 0.0

    def target(self, mallet: Point, puck: LoosePuck) -> Point | None:
        """Return None unless the mallet must move. It keeps its heading until the puck is by."""
        start, place = complex(*mallet), puck.sample
        if not place or puck.age > _HORIZON_TICKS or not _nears(place, puck.velocity, mallet):
            self._heading = 0j
        elif self._heading:
            self._travel += CALM_SPEED * PERIOD
        elif puck.age <= _NEW_TICKS:
            self._heading = self._choose(start, place, puck.velocity)
            self._start, self._travel = start, _LEAD
        return (
            point(self._moved(self._start, self._heading, self._travel)) if self._heading else None
        )

    def _choose(self, mallet: complex, puck: Point, velocity: Point) -> complex:
        state, path = (*puck, *velocity), []
        for _ in range(_HORIZON_TICKS):
            state = glide(state, PERIOD, self._physics, self._table)
            path.append((complex(*state[:2]), complex(*state[2:])))
        if self._safety(mallet, 0j, path[:_URGENT_TICKS]) > -_HARMLESS:
            return 0j
        if not place_after(puck, velocity, 2.0, self._physics, self._table):
            return 0j  # It would score by itself, so the guard must stay in its way.
        # Noise can make a resting puck seem to slide, and that one must not be touched yet.
        ends = {way: self._moved(mallet, way, math.inf) for way in _HEADINGS}
        clear = [
            way for way in ends if self._detour.is_clear(point(mallet), point(ends[way]), puck)
        ]
        return max([0j, *clear], key=lambda heading: self._safety(mallet, heading, path))

    def _moved(self, mallet: complex, heading: complex, travel: float) -> complex:
        """One reach clears the puck's path. Running on ahead of it only puts the touch off."""
        (back, right), (front, left) = self._reach.low, self._reach.high
        x, y = point(mallet + heading * min(travel, self._table.reach))
        return complex(min(max(x, back), front), min(max(y, right), left))

    def _safety(
        self, start: complex, heading: complex, path: list[tuple[complex, complex]]
    ) -> float:
        """The puck's speed away from the goal after a touch. With none, the gap that is left."""
        reach, gap, mallet = self._table.reach, math.inf, start
        for tick, (puck, velocity) in enumerate(path, 1):
            moved = self._moved(start, heading, CALM_SPEED * max(tick * PERIOD - self._delay, 0))
            swing, mallet = (moved - mallet) / PERIOD, moved
            gap = min(gap, abs(puck - mallet) - reach)
            if gap < 0:
                normal = (puck - mallet) / (abs(puck - mallet) + 1e-9)
                relative = (velocity - swing) * normal.conjugate()
                across = max(relative.real, -self._physics.mallet_restitution * relative.real)
                return (swing + normal * complex(across, (1 - MALLET_RUB) * relative.imag)).real
        return gap


def _nears(puck: Point, velocity: Point, mallet: Point) -> bool:
    return (mallet[0] - puck[0]) * velocity[0] + (mallet[1] - puck[1]) * velocity[1] > 0
